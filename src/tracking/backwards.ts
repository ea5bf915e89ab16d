import { hasCode } from '../base/errors.ts';
import type { At, Entry, Log } from '../storage/log/log.ts';

const MAX_STEP = 4096;

/**
 * A partition's entries from the newest to the oldest, in growing steps, so that the last few cost the same however
 * many there are. It never waits: what lies behind an open transaction is left out.
 * @param from The lowest offset of interest.
 * @param firstStep How many offsets to read at first: few, where messages are large.
 */
export async function* readBackwards(log: Log, at: At, from = 0, firstStep = 16): AsyncGenerator<Entry> {
  const { start, end } = await log.bounds(at);
  const lowest = Math.max(start, from);
  for (let to = end, step = firstStep; to > lowest; to -= step, step = Math.min(step * 4, MAX_STEP)) {
    try {
      yield* (await readBetween(log, at, Math.max(lowest, to - step), to)).reverse();
    } catch (error) {
      // Retention has moved the start meanwhile.
      if (hasCode(error, 'TRUNCATED')) return;
      throw error;
    }
  }
}

async function readBetween(log: Log, at: At, from: number, to: number): Promise<Entry[]> {
  const pages: (readonly Entry[])[] = [];
  for (let offset = from; offset < to; ) {
    const { entries, next } = await log.read(at, offset);
    if (next === offset) break;
    pages.push(entries);
    offset = next;
  }
  return pages.flat().filter(({ offset }) => offset < to);
}
