import { hasCode } from '../../base/errors.ts';
import type { JobLog } from '../../job/job-log.ts';
import { readRange } from '../../job/reading.ts';
import type { HomeTopic } from '../../protocol/topics.ts';
import type { Bounds, Entry } from '../../storage/log/log.ts';

/** The next refresh reads on, so a long backlog holds up no page. */
const REFRESH_BYTES = 16 << 20;

export type Placed<T> = T & { readonly partition: number; readonly offset: number; readonly timeMs: number };

export interface TailView<T> {
  /** For each partition, oldest first. */
  readonly items: readonly (readonly Placed<T>[])[];
  /** The partitions that hold older entries than these. */
  readonly cut: readonly number[];
  /** False while newer entries have yet to be read. */
  readonly isCaughtUp: boolean;
}

/** The latest entries of a topic, for a report that is made again and again. Each entry is read once. */
export class Tail<T extends object> {
  readonly #partitions: { next: number; items: Placed<T>[] }[] = [];

  /**
   * @param offsets How far back it reaches, shared among the partitions that have entries.
   * @param keep What to keep of an entry, if anything.
   */
  constructor(
    private readonly topic: HomeTopic,
    private readonly offsets: number,
    private readonly keep: (entry: Entry) => T | undefined,
  ) {}

  /** @param floors For each partition, an offset before which nothing is of interest. */
  async refresh(job: JobLog, floors: readonly (number | undefined)[] = []): Promise<TailView<T>> {
    const boundsOf = async (index: number): Promise<Bounds> => {
      const { start, end } = await job.log.bounds(job.at(this.topic, index)).catch(ifGone({ start: 0, end: 0 }));
      return { start: Math.max(start, floors.at(index) ?? 0), end };
    };
    const bounds = await Promise.all(job.partitions.map(boundsOf));
    const share = Math.ceil(this.offsets / Math.max(1, bounds.filter(({ start, end }) => end > start).length));
    let bytes = 0;
    const reads = bounds.map(async ({ start, end }, partition) => {
      const own = (this.#partitions[partition] ??= { next: 0, items: [] });
      // The topic has been made again.
      if (own.next > end) Object.assign(own, { next: 0, items: [] });
      const first = Math.max(start, end - share);
      own.items = own.items.filter(({ offset }) => offset >= first);
      const range = { from: Math.max(first, own.next), to: end };
      for await (const entry of readRange(job.log, job.at(this.topic, partition), range)) {
        // Another refresh may have got further in the meantime.
        if (entry.offset < own.next) continue;
        own.next = entry.offset + 1;
        const kept = this.keep(entry);
        if (kept) own.items.push({ ...kept, partition, offset: entry.offset, timeMs: entry.timestampMs });
        bytes += entry.value?.length ?? 0;
        if (bytes > REFRESH_BYTES && own.next < end) return false;
      }
      return true;
    });
    // Retention may have moved the start meanwhile.
    const isCaughtUp = (await Promise.all(reads.map((read) => read.catch(ifGone(false))))).every(Boolean);
    const cut = job.partitions.filter((index) => bounds[index].end - share > bounds[index].start);
    return { items: this.#partitions.map(({ items }) => items), cut, isCaughtUp };
  }
}

/** For a `catch`. A job goes on without these topics or their past, and so does its page. */
export function ifGone<T>(instead: T): (error: unknown) => T {
  return (error) => {
    if (hasCode(error, 'NOT_FOUND', 'TRUNCATED')) return instead;
    throw error;
  };
}
