import { setFlagsFromString } from 'node:v8';

/**
 * For the commands that run workers. Left alone, V8 lets a small heap fill to four times what is live, and dead buffers
 * wait as long. This takes about 100 MB off a busy worker, at the price of more collections.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=70');
}
