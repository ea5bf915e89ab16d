import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';

export const COMMAND = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** Starts the built command. It is killed when the test ends. */
export function start(
  args,
  { cwd, env = {}, input, command = COMMAND }: { cwd?: string; env?: object; input?: unknown; command?: string } = {},
) {
  // No test needs the machine's own certificates, and Node takes a tenth of a second to load them.
  const childEnv = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env };
  const child = spawn(process.execPath, [command, ...args.map(String)], { cwd, env: childEnv });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => {});
  if (input !== undefined) child.stdin.end(input);
  const exited = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    child.on('close', (code) => resolve({ code, ...output }));
  });
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, output, exited };
}

/** A folder that goes when the test ends, with the command at hand in it. */
export function workspace(env = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'blockjoin-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const path = (...parts) => join(dir, ...parts);
  const attempt = (...args) => start(args, { cwd: dir, env, input: '' }).exited;
  /** Runs a command that has to succeed, and returns its standard output. */
  const run = async (...args) => {
    const { code, stdout, stderr } = await attempt(...args);
    if (code !== 0) throw new Error(`blockjoin ${args.join(' ')} exited with ${code}:\n${stderr}`);
    return stdout;
  };
  return {
    dir,
    path,
    attempt,
    run,
    json: async (...args) => JSON.parse(await run(...args, '-o', 'json')),
    lines: async (...args) => jsonLines(await run(...args)),
    start: (...args) => start(args, { cwd: dir, env }),
    /** Writes text or bytes as they are, and an object as YAML. */
    write: (name, content) => {
      writeFileSync(
        path(name),
        typeof content === 'string' || content instanceof Uint8Array ? content : stringify(content),
      );
      return path(name);
    },
  };
}

/** The lines that are complete. */
export function jsonLines(text) {
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
