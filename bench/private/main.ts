/** `npm run bench:private [-- IDS]`: the private join beside its bare group operations and OpenMined's PSI. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child, COMMAND } from '../rig/child.ts';
import { startMeter } from '../rig/meter.ts';

const ids = Number(process.argv[2] ?? 30_000);
const offset = Math.floor(ids / 5);
const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** The rivals live in a cache, so that neither is a dependency. */
function installRivals(): string {
  const folder = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'blockjoin', 'openmined-2.0.6');
  const install = (program: string, ...args: string[]) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });
  if (!existsSync(join(folder, 'node_modules')))
    install('npm', 'install', '--ignore-scripts', '--prefix', folder, '@openmined/psi.js@2.0.6');
  if (!existsSync(join(folder, 'python')))
    install('python3', '-m', 'pip', 'install', '--quiet', '--target', join(folder, 'python'), 'openmined.psi==2.0.6');
  return folder;
}

async function measure(command: string[], pairsIn: (output: string) => number = Number) {
  const child = new Child(command);
  const stop = startMeter([child]);
  const pairs = pairsIn(await child.output());
  if (pairs !== ids - offset) throw new Error(`${command.join(' ')} found ${pairs} pairs, not ${ids - offset}.`);
  return stop();
}

const rivals = installRivals();
const folder = mkdtempSync(join(tmpdir(), 'blockjoin-bench-'));
try {
  const files = [0, offset].map((first) => {
    const path = join(folder, `${first}.csv`);
    writeFileSync(path, `id\n${Array.from({ length: ids }, (_, at) => `person-${first + at}@example.com\n`).join('')}`);
    return path;
  });
  const ours = (cores: string) => {
    const flags = ['--private', '--out', join(folder, cores), '-o', 'json'];
    return measure(
      ['taskset', '-c', cores, process.execPath, COMMAND, 'join', ...files, ...flags],
      (json) => JSON.parse(json).pairs,
    );
  };
  const bare = Number(await new Child([process.execPath, beside('bare.mjs'), String(ids)]).output());
  const [one, two] = [await ours('0'), await ours('0,1')];
  const wasm = await measure([process.execPath, beside('openmined.cjs'), rivals, ...files]);
  const native = await measure(['python3', beside('openmined.py'), join(rivals, 'python'), ...files]);

  const row = (name: string, { cpuSeconds, seconds }: { cpuSeconds: number; seconds: number }) =>
    `| ${name} | ${Math.round((cpuSeconds / ids) * 1e6)} | ${(cpuSeconds / two.cpuSeconds).toFixed(2)} | ${seconds.toFixed(1)} |`;
  console.log(`${ids} ids a side, on ${cpus()[0].model} with Node ${process.versions.node}.\n`);
  console.log('| | CPU µs for a pair of ids | Times ours on two cores | Seconds |\n| --- | --- | --- | --- |');
  console.log(row('Bare group operations', { cpuSeconds: bare, seconds: bare }));
  console.log(row('`join --private`, two cores', two));
  console.log(row('`join --private`, one core', one));
  console.log(row('`@openmined/psi.js` 2.0.6', wasm));
  console.log(row('`openmined.psi` 2.0.6, native', native));
  console.log(`\nCost over the bare operations: ${(two.cpuSeconds / bare).toFixed(2)} times (target: at most 1.3).`);
  console.log(`Two cores over one: ${(one.seconds / two.seconds).toFixed(2)} times as fast (target: at least 1.7).`);
} finally {
  rmSync(folder, { recursive: true });
}
