import { count, EMPTY, merge, type Observable, Subject, takeUntil, takeWhile, timeout } from 'rxjs';
import { type BufferPool, recycle } from '../base/buffers.ts';
import { MAX_STRETCH_BYTES } from '../base/limits.ts';
import { completion } from '../operators/completion.ts';
import { BlockPace } from './block-pace.ts';
import { type Rows, rowsWith } from './row-reader.ts';

const MOST_PATIENCE = 5;
/** The scan reads on while no more than this part of its share is in use. */
const READING_SHARE = 0.6;
/** Beyond that, when waiting has not helped, it reads this part at a time. */
const CRAMPED_SHARE = 0.25;
const MIN_PAGE_BYTES = 256 << 10;
/** About what a row's id, time and ends take. */
const ROW_OVERHEAD_BYTES = 32;

/** A stretch of the raw topic, as `scan` found it. */
export interface Scanned {
  readonly runs: readonly Rows[];
  /** The memory that they keep in use, and how to give it back. */
  readonly bytes: number;
  readonly release: () => void;
}

export function bytesOfRecords(runs: readonly Pick<Rows, 'payloads'>[]): number {
  return runs.reduce((sum, { payloads }) => sum + payloads.bytes.length + ROW_OVERHEAD_BYTES * payloads.length, 0);
}

/** The memory for the caches of a worker's partitions, which have equal shares of it. */
export class CacheRoom {
  readonly caches = new Set<RowCache>();

  constructor(
    readonly bytes: number,
    readonly buffers: BufferPool,
  ) {}

  get shareBytes(): number {
    return this.bytes / Math.max(1, this.caches.size);
  }
}

/**
 * The records that `scan` has fetched and `dump` has yet to use, so that the raw topic is read once. The log stays the
 * only truth: whatever is not here is fetched again.
 *
 * A stretch costs the two parties some thirty requests on its way to blocks, whatever its size. So a partition fills its
 * whole share with one read, and waits until that has been used. The worker's other partitions fill the pauses.
 */
export class RowCache {
  readonly #stretches: Scanned[] = [];
  #runs: Rows[] = [];
  #bytes = 0;
  /** The row after the last that has been scanned, whether or not it was kept. */
  #end = 0;
  readonly #pace: BlockPace;
  /** `dump` has moved on, whether or not through rows that are here. */
  readonly #moved = new Subject<void>();

  constructor(
    private readonly room: CacheRoom,
    blockRows: number,
  ) {
    this.#pace = new BlockPace(blockRows);
    room.caches.add(this);
  }

  /** How much to read at once. */
  get pageBytes(): number {
    const { shareBytes } = this.room;
    const bytes = this.#hasRoom ? shareBytes - this.#bytes : CRAMPED_SHARE * shareBytes;
    return Math.min(Math.max(Math.ceil(bytes), MIN_PAGE_BYTES), MAX_STRETCH_BYTES);
  }

  /** Whether waiting can make room. With too few rows scanned for another block, only reading on can. */
  get isWorthWaiting(): boolean {
    return !this.#hasRoom && this.#end >= this.#pace.endOfNextBlock;
  }

  get #hasRoom(): boolean {
    return this.#bytes < READING_SHARE * this.room.shareBytes;
  }

  /**
   * Resolves once it is no longer worth waiting, or when `dump` has not moved for `patienceMs`.
   * @param stirs While this emits, work is under way that may yet move it, and the patience lasts a few times as long.
   */
  awaitRoom(patienceMs: number, stirs: Observable<unknown>, signal: AbortSignal): Promise<void> {
    const unlessSilent = (eachMs: number) => timeout({ each: eachMs, with: () => EMPTY });
    const roomy = this.#moved.pipe(
      unlessSilent(MOST_PATIENCE * patienceMs),
      takeWhile(() => this.isWorthWaiting),
      takeUntil(merge(this.#moved, stirs).pipe(unlessSilent(patienceMs), count())),
    );
    return completion(roomy, signal);
  }

  /** Takes the stretch over. With no room, it is let go at once: those before it are needed sooner. */
  keep(stretch: Scanned): void {
    const last = stretch.runs.at(-1);
    if (last) this.#end = endOf(last);
    const isFull = this.#bytes >= this.room.shareBytes;
    if (!last || isFull || !this.room.caches.has(this)) return stretch.release();
    this.#stretches.push(stretch);
    this.#runs = this.#runs.concat(stretch.runs);
    this.#bytes += stretch.bytes;
  }

  /** The rows around one. They are good until the next `passBlock` or `shrink`. */
  around(row: number): Rows | undefined {
    return rowsWith(this.#runs, row);
  }

  /** Lets go of what no later block is likely to need, given the lowest and the highest row of one that has been built. */
  passBlock(lowest: number, highest: number): void {
    this.#pace.observe(lowest, highest);
    while (this.#stretches[0]?.runs.every((rows) => endOf(rows) <= this.#pace.firstNeeded)) this.#replaceFirst([]);
    this.#moved.next();
  }

  /** For when `dump` has to wait. The last rows of a stretch, which await their block, stop holding all of its memory. */
  shrink(): void {
    const [{ runs = [] } = {}, { firstNeeded }] = [this.#stretches.at(0), this.#pace];
    const last = runs.at(-1);
    // Unless that frees half of it, each small block would have the same rows copied again.
    if (this.#hasRoom || !last || firstNeeded < (runs[0].firstRow + endOf(last)) / 2) return;
    this.#replaceFirst([copyFrom(firstNeeded, runs, this.room.buffers)]);
    this.#moved.next();
  }

  /** A stage that is being stopped may still read its rows, so they are left to the collector. */
  close(): void {
    this.room.caches.delete(this);
  }

  #replaceFirst(kept: readonly Scanned[]): void {
    const [{ runs, bytes, release }] = this.#stretches.splice(0, 1, ...kept);
    this.#runs = kept.flatMap((each) => each.runs).concat(this.#runs.slice(runs.length));
    this.#bytes += kept.reduce((sum, each) => sum + each.bytes, -bytes);
    release();
  }
}

function endOf({ firstRow, ids }: Rows): number {
  return firstRow + ids.length;
}

function copyFrom(row: number, all: readonly Rows[], buffers: BufferPool): Scanned {
  const runs = all
    .filter((rows) => endOf(rows) > row)
    .map(({ layout, ids, times, payloads, firstRow }) => {
      const from = Math.max(0, row - firstRow);
      const copies = {
        ids: ids.slice(from).copy(),
        times: times.slice(from),
        payloads: payloads.slice(from).copy(buffers),
      };
      return { ...copies, layout, firstRow: firstRow + from };
    });
  return { runs, bytes: bytesOfRecords(runs), release: () => runs.forEach(({ payloads }) => recycle(payloads.bytes)) };
}
