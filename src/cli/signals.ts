import { constants } from 'node:os';

/** A stop that takes longer than this is stuck, on a broker that is down for one. Leaving at any moment is safe. */
const GRACE_MS = 5000;

/**
 * Aborts on SIGINT or SIGTERM. A second signal ends the process at once.
 * @param meaning `interrupts` makes the exit status say so, since the work is unfinished. `ends` is for a command
 * that has no other way to end.
 */
export function stopSignal(meaning: 'interrupts' | 'ends'): AbortSignal {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      if (meaning === 'interrupts') process.exitCode = 128 + constants.signals[name];
      if (stop.signal.aborted) process.exit();
      setTimeout(() => process.exit(), GRACE_MS).unref();
      stop.abort();
    });
  }
  return stop.signal;
}
