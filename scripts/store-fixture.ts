/** Stores jobs that this release has half done, as test/fixtures/VERSION.tar.gz. Every later release must finish them. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { ROLES, roleOf } from '../src/base/roles.ts';
import { softwareVersion } from '../src/base/version.ts';
import { sleep } from '../src/base/waiting.ts';
import { loadPipeline, openParty, Tracker } from '../src/index.ts';
import { HALVES, LATER_PIPELINES, PIPELINES } from '../test/release/halfway.ts';
import { csvOf } from '../test/support/samples.ts';

const command = resolve('dist/cli/main.js');
const cwd = mkdtempSync(join(tmpdir(), 'blockjoin-fixture-'));
const blockjoin = (...args: string[]) => execFileSync(process.execPath, [command, ...args], { cwd });

blockjoin('keygen', 'key.txt');
for (const role of ROLES) writeFileSync(join(cwd, `${role}-1.csv`), `${csvOf(role, HALVES[role][0])},1,no id\n`);
for (const spec of [...PIPELINES, ...LATER_PIPELINES]) {
  const file = join(cwd, `${spec.name}.yaml`);
  writeFileSync(file, stringify(spec));
  const pipeline = await loadPipeline(file);
  for (const party of pipeline.parties) blockjoin('produce', '-f', file, '--role', party, `${roleOf(party)}-1.csv`);

  const worker = spawn(process.execPath, [command, 'run', '-f', file], { stdio: 'ignore' });
  const leader = await openParty(pipeline, { role: 'leader' });
  while ((await leader.summary()).blocks === 0) await sleep(100);
  // Long enough for the window and the open block to be committed.
  await sleep(2500);
  worker.kill('SIGKILL');
  await once(worker, 'exit');
  await leader.close();

  blockjoin('consume', '-f', file, '--role', 'leader', '--group', 'trainer');
  const tracker = await Tracker.open(pipeline, { role: 'leader', component: 'trainer' });
  await tracker.saveSummary({ epochs: 3 });
  await tracker.close();
}

mkdirSync('test/fixtures', { recursive: true });
const anonymous = ['--owner=0', '--group=0', '--numeric-owner', '--exclude=lock.mdb'];
execFileSync('tar', ['-czf', resolve(`test/fixtures/${softwareVersion()}.tar.gz`), ...anonymous, '.'], { cwd });
rmSync(cwd, { recursive: true });
