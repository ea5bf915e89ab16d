import { availableParallelism } from 'node:os';
import type { Piscina } from 'piscina';
import type { Cipher, Operation, Result } from './cipher.ts';

const IDLE_THREAD_MS = 60_000;

/** Runs the cryptography on a thread for each core, so the main thread's heartbeats go on. They start on first use. */
export function threadedCipher(): Cipher {
  const lanes = availableParallelism();
  let pool: Promise<Piscina<Operation, Result>> | undefined;
  const open = async (): Promise<Piscina<Operation, Result>> => {
    const { Piscina } = await import('piscina');
    const filename = new URL('./perform.js', import.meta.url).href;
    // With a second task queued at each, a thread never waits for the main one.
    return new Piscina({
      filename,
      minThreads: 0,
      maxThreads: lanes,
      concurrentTasksPerWorker: 2,
      idleTimeout: IDLE_THREAD_MS,
      recordTiming: false,
    });
  };
  return {
    lanes,
    perform: async (operation) => (await (pool ??= open())).run(operation),
    close: async () => (await pool)?.destroy(),
  };
}
