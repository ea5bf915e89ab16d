import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LARGE_HEAP_BYTES = 150 << 20;

/** For the commands that run workers. The library leaves V8 as its host has set it. */
export function tuneEngine(): void {
  // Left alone, V8 lets a small heap fill to four times what is live, and dead buffers wait as long.
  setFlagsFromString('--heap-growing-percent=130');
  // A large heap, as of hundreds of partitions, is held closer still.
  const watching = setInterval(() => {
    if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    setFlagsFromString('--heap-growing-percent=50');
    clearInterval(watching);
  }, 2000).unref();
  // Dead buffers also wait in the young generation, which would grow to 32 MB and be collected twice a second.
  setFlagsFromString('--semi-space-growth-factor=1');
}

/** For every command, before its code is loaded: Node's own loader would be the first to be optimised. */
export function optimiseLess(): void {
  // A loop over records earns this at once. Code that runs once a request costs more to optimise than that saves.
  setFlagsFromString('--interrupt-budget=600000');
}
