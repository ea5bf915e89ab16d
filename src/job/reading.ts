import { hasCode } from '../base/errors.ts';
import type { At, Entry, Log, Page } from '../storage/log/log.ts';
import { truncated } from '../storage/log/rules.ts';

/* Ways to walk a partition of any log. */

/** How long a read waits on a quiet partition before it asks again. A new message ends the wait at once. */
export const IDLE_WAIT_MS = 5000;
/** How long it takes a transaction that has just been committed to become readable, generously. */
export const SETTLING_WAIT_MS = 500;
/** A page's last batch is cut short and read again, so one who gives each page back reads large ones. */
export const SKIMMED_PAGE_BYTES = 4 << 20;

/** Every page from an offset on, empty ones too, until `signal` aborts. The first comes without waiting. */
export async function* followPages(
  log: Log,
  at: At,
  from: number,
  signal: AbortSignal,
  idleMs = IDLE_WAIT_MS,
): AsyncGenerator<Page> {
  for (let offset = from, waitMs = 0; !signal.aborted; waitMs = idleMs) {
    const page = await log.read(at, offset, { waitMs, signal });
    offset = page.next;
    if (!signal.aborted) yield page;
  }
}

/** Where each partition of a topic ends now. */
export async function endsOf(log: Log, topic: string): Promise<number[]> {
  const length = await log.partitionCount(topic);
  return Promise.all(Array.from({ length }, (_, partition) => log.end({ topic, partition })));
}

export interface Range {
  /** Default: the first offset that is kept. */
  readonly from?: number;
  /** Default: the partition's end when reading starts. */
  readonly to?: number;
  /**
   * Wait for open transactions to end, however long that takes. Whoever acts on what it reads has to. A report stops
   * at an open transaction, since a killed worker's can stay open for many seconds.
   */
  readonly patient?: boolean;
  /** An entry is good only until the next is asked for, and its memory is then used again. */
  readonly skimming?: boolean;
}

/** The end comes from {@link Log.end}, and never from a page, which after an election can hide what is committed. */
export async function* readRange(log: Log, at: At, { from, to, patient, skimming }: Range = {}): AsyncGenerator<Entry> {
  const held = from === undefined ? await log.bounds(at) : { start: from, end: to ?? (await log.end(at)) };
  if (to === undefined && held.start > held.end) throw truncated(at, held.start, await log.bounds(at));
  for (let offset = held.start, end = to ?? held.end, waitMs = 0; offset < end; ) {
    const page = await log.read(at, offset, { waitMs, ...(skimming && { maxBytes: SKIMMED_PAGE_BYTES }) });
    for (const entry of page.entries) if (entry.offset < end) yield entry;
    if (skimming) page.release?.();
    if (page.next >= page.end && page.next < end) end = Math.min(end, await log.end(at));
    const isStuck = page.next === offset;
    if (isStuck && waitMs > 0 && !patient) return;
    waitMs = isStuck ? SETTLING_WAIT_MS : 0;
    offset = page.next;
  }
}

/** The latest entry with this key. It reads backwards in growing steps, so it does not depend on compaction. */
export async function lastOf(log: Log, at: At, key: Buffer, patient = false): Promise<Entry | undefined> {
  const { start, end } = await log.bounds(at);
  for (let to = end, step = 6; to > start; to -= step, step *= 4) {
    const last = await lastIn(readRange(log, at, { from: Math.max(start, to - step), to, patient }), key);
    if (last) return last;
  }
  // A writer may have replaced the entry meanwhile, and compaction removed the old one. It may do so again, so no
  // end is fixed before the read.
  return lastIn(readRange(log, at, { from: end, to: Infinity, patient }), key);
}

async function lastIn(entries: AsyncIterable<Entry>, key: Buffer): Promise<Entry | undefined> {
  let last: Entry | undefined;
  for await (const entry of entries) if (entry.key?.equals(key)) last = entry;
  return last;
}

/** Whether a page that brought nothing lies at the partition's true end. */
export async function isAtEnd(log: Log, at: At, { entries, next, end }: Page): Promise<boolean> {
  return entries.length === 0 && next >= end && next >= (await log.end(at));
}

/**
 * Bisects a partition whose entries pass `isEarly` up to some point and fail it from there on.
 * @returns The offset of the last that passes, or the first offset kept if none does.
 */
export async function seek(log: Log, at: At, isEarly: (entry: Entry) => boolean): Promise<number> {
  for (;;) {
    try {
      return await lastEarlyOffset(log, at, isEarly);
    } catch (error) {
      // Retention has moved the start meanwhile.
      if (!hasCode(error, 'TRUNCATED')) throw error;
    }
  }
}

async function lastEarlyOffset(log: Log, at: At, isEarly: (entry: Entry) => boolean): Promise<number> {
  const { start, end } = await log.bounds(at);
  let found = start;
  for (let low = start, high = end; low < high; ) {
    const middle = Math.floor((low + high) / 2);
    const entry = await firstEntry(log, at, middle, high);
    if (entry && isEarly(entry)) {
      found = entry.offset;
      low = found + 1;
    } else {
      high = middle;
    }
  }
  return found;
}

async function firstEntry(log: Log, at: At, from: number, to: number): Promise<Entry | undefined> {
  for (let offset = from; offset < to; ) {
    const { entries, next } = await log.read(at, offset, { maxBytes: 1 });
    if (entries.length > 0 || next === offset) return entries.find((entry) => entry.offset < to);
    offset = next;
  }
  return undefined;
}
