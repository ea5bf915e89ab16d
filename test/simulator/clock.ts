import { setImmediate as nextTurn } from 'node:timers/promises';

const START_MS = Date.UTC(2024, 0, 1);

/**
 * Runs `main` in simulated time: whenever nothing else can happen, the clock jumps to the next timer.
 * `main` gets a function that moves the clock on at once, as if every machine had slept. The limit then counts anew.
 * The fake timers of test libraries wait a real millisecond at each, which thousands of seeds cannot afford.
 */
export async function inSimulatedTime(limitMs, main) {
  const { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate } = globalThis;
  const real = { timers: { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate }, now: Date.now };
  let nowMs = START_MS;
  /** By the time at which they are due, then by the order in which they were set. */
  const timers: any[] = [];
  const schedule = (timer) => {
    timer.dueMs = nowMs + Math.max(0, Math.ceil(timer.delayMs || 0));
    timers.splice(timers.findLastIndex(({ dueMs }) => dueMs <= timer.dueMs) + 1, 0, timer);
    return timer;
  };
  const set = (repeats) => (run, delayMs) => schedule({ run, delayMs, repeats, unref() {} });
  const clear = (timer) => timers.includes(timer) && timers.splice(timers.indexOf(timer), 1);
  Object.assign(globalThis, {
    setTimeout: set(false),
    setInterval: set(true),
    setImmediate: set(false),
    clearTimeout: clear,
    clearInterval: clear,
  });
  Date.now = () => nowMs;

  try {
    let isOver = false;
    let lastMs = START_MS + limitMs;
    const result = main((ms) => {
      nowMs += ms;
      lastMs = nowMs + limitMs;
    });
    result.catch(() => {}).finally(() => (isOver = true));
    for (await nextTurn(); !isOver; await nextTurn()) {
      const timer = timers.shift();
      if (!timer || timer.dueMs > lastMs) throw new Error('The job is stuck.');
      nowMs = Math.max(nowMs, timer.dueMs);
      if (timer.repeats) schedule(timer);
      timer.run();
    }
    return await result;
  } finally {
    Object.assign(globalThis, real.timers);
    Date.now = real.now;
  }
}
