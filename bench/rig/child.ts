import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const COMMAND = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const running = new Set<Child>();

/** A program that this one started. */
export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  /** The exit status, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  hasExited = false;
  stderr = '';

  constructor(readonly command: readonly string[]) {
    this.process = spawn(command[0], command.slice(1));
    this.process.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.process.on('error', (error) => (this.stderr += error.message));
    running.add(this);
    this.exited = new Promise((resolve) => {
      this.process.once('close', (code, signal) => {
        this.hasExited = true;
        running.delete(this);
        resolve(code ?? signal ?? 1);
      });
    });
  }

  lines(): AsyncIterable<string> {
    return createInterface(this.process.stdout);
  }

  /** Waits for success, and returns the standard output. */
  async output(): Promise<string> {
    let text = '';
    this.process.stdout.setEncoding('utf8').on('data', (more) => (text += more));
    if ((await this.exited) !== 0) throw await this.failure();
    return text;
  }

  async failure(): Promise<Error> {
    return new Error(`${this.command.join(' ')} ended with ${await this.exited}:\n${this.stderr.slice(-3000)}`);
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | string> {
    this.process.kill(signal);
    return this.exited;
  }
}

/** Starts the built command. */
export function blockjoin(...args: string[]): Child {
  return new Child([process.execPath, COMMAND, ...args]);
}

export async function killChildren(): Promise<void> {
  await Promise.all([...running].map((child) => child.kill()));
}

export async function until(what: string, holds: () => unknown, intervalMs = 20): Promise<void> {
  for (const deadline = Date.now() + 180_000; !(await holds()); await sleep(intervalMs)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
  }
}
