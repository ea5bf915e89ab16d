import { ByteColumn, concatKeys, type Keys, pickKeys } from '../../base/batch.ts';
import { asBuffer } from '../../base/bytes.ts';
import type { TaggedRows } from './key-spill.ts';
import type { Scratch, Spill } from './spill.ts';

const SEGMENT_ENTRIES = 16_384;
/** How many segments share a file, in spans of time. A file only gives its room back as a whole. */
const SPANS_PER_FILE = 4;
/** Entries that lie this close together are read in one piece. */
const NEAR_ENTRIES = 64;

/** A segment's buckets. Its filters, one for each key, follow these. */
const [IDS, TIMES, NUMBERS, FILTERS] = [0, 1, 2, 3];
/** An entry's numbers: its row, when its wait began, and where its id starts and ends. */
const [ROW, SINCE, ID_START, ID_END, NUMBERS_EACH] = [0, 1, 2, 3, 4];

/** Every round reads the filters, so they stay in memory longest. */
const FILTERS_WORTH = 8;

interface Spills {
  readonly entries: Spill;
  readonly filters: Spill;
}

/** The keys of one message of a journal. */
export interface Addition extends Keys {
  readonly rows: readonly number[];
  /** For each key, a hash of each row's value. */
  readonly hashes: readonly Int32Array[];
  readonly sequence: number;
  readonly arrivedMs: number;
  readonly sinceMs: number;
  /** No round has seen them. */
  readonly isNew: boolean;
}

/**
 * Keys with their rows, in the order of their arrival, in segments that are dropped whole. A segment's filter is the
 * 32-bit hash of each of its entries, so a search reads four bytes of an entry that it does not want.
 */
export class Segments {
  #all: Segment[] = [];
  #file: { readonly spills: Spills; readonly openedMs: number; buckets: number } | undefined;
  #isClosed = false;

  /** @param spanMs A segment takes entries for at most this long. */
  constructor(
    private readonly scratch: Scratch,
    private readonly spanMs: number,
  ) {}

  /** Oldest first. */
  get all(): readonly Segment[] {
    if (this.#isClosed) throw new Error('The segments have been closed.');
    return this.#all;
  }

  add(addition: Addition): void {
    if (addition.rows.length === 0) return;
    const last = this.all.at(-1);
    const hasRoom = last && last.length < SEGMENT_ENTRIES && addition.arrivedMs < last.openedMs + this.spanMs;
    (hasRoom ? last : this.#open(addition)).add(addition);
  }

  drop(isOver: (segment: Segment) => boolean): void {
    const dropped = new Set(this.#all.filter(isOver));
    this.#all = this.#all.filter((segment) => !dropped.has(segment));
    const used = new Set(this.#all.map(({ spills }) => spills));
    for (const segment of dropped) {
      if (used.has(segment.spills)) segment.free();
      else for (const spill of [segment.spills.entries, segment.spills.filters]) spill.close();
    }
    if (this.#file && !used.has(this.#file.spills)) this.#file = undefined;
  }

  close(): void {
    this.drop(() => true);
    this.#isClosed = true;
  }

  #open({ hashes, sequence, arrivedMs }: Addition): Segment {
    if (!this.#file || arrivedMs >= this.#file.openedMs + SPANS_PER_FILE * this.spanMs) {
      const spills = { entries: this.scratch.spill(), filters: this.scratch.spill(FILTERS_WORTH) };
      this.#file = { spills, openedMs: arrivedMs, buckets: 0 };
    }
    const segment = new Segment(this.#file.spills, this.#file.buckets, hashes.length, sequence, arrivedMs);
    this.#file.buckets += FILTERS + hashes.length;
    this.#all.push(segment);
    return segment;
  }
}

export class Segment {
  length = 0;
  /** How many entries, from the first, a round has seen. */
  seen = 0;
  /** Bounds on its entries, or on those that were left when it was last surveyed. */
  oldestMs = Infinity;
  newestMs = 0;
  lowestRow = Infinity;
  /** The lowest row of any entry. */
  firstRow = Infinity;
  #idBytes = 0;

  /** @param sequence The number of its first message. */
  constructor(
    readonly spills: Spills,
    private readonly bucket: number,
    private readonly keyCount: number,
    readonly sequence: number,
    readonly openedMs: number,
  ) {}

  add({ ids, times, rows, hashes, sinceMs, isNew }: Addition): void {
    const numbers = new Float64Array(NUMBERS_EACH * rows.length);
    for (let at = 0, to = 0; at < rows.length; at++, to += NUMBERS_EACH) {
      numbers[to + ROW] = rows[at];
      numbers[to + SINCE] = sinceMs;
      numbers[to + ID_START] = this.#idBytes + ids.start(at);
      numbers[to + ID_END] = this.#idBytes + ids.ends[at];
      this.lowestRow = Math.min(this.lowestRow, rows[at]);
    }
    [ids.bytes, times, numbers, ...hashes].forEach((column, at) => {
      this.#spillOf(at)
        .writer(this.bucket + at)
        .write(asBuffer(column));
    });
    this.spills.entries.settle();
    this.spills.filters.settle();
    this.#idBytes += ids.bytes.length;
    this.length += rows.length;
    if (!isNew) this.seen = this.length;
    this.firstRow = Math.min(this.firstRow, this.lowestRow);
    this.oldestMs = Math.min(this.oldestMs, sinceMs);
    this.newestMs = Math.max(this.newestMs, sinceMs);
  }

  /** The hashes of one key, from an entry on. */
  filter(key: number, from = 0): Int32Array {
    return new Int32Array(this.#read(FILTERS + key, 4 * from, 4 * this.length));
  }

  /** Visits every entry, without its id. */
  forEach(visit: (at: number, row: number, sinceMs: number) => void): void {
    const numbers = this.#numbers(0, this.length);
    for (let at = 0, from = 0; at < this.length; at++, from += NUMBERS_EACH) {
      visit(at, numbers[from + ROW], numbers[from + SINCE]);
    }
  }

  /** Narrows its bounds to the entries that still count. */
  survey(counts: (row: number) => boolean): void {
    this.oldestMs = this.lowestRow = Infinity;
    this.forEach((_, row, sinceMs) => {
      if (!counts(row)) return;
      this.oldestMs = Math.min(this.oldestMs, sinceMs);
      this.lowestRow = Math.min(this.lowestRow, row);
    });
  }

  /** Those that count of some entries, which are given in rising order. Each is tagged with when its wait began. */
  pick(entries: readonly number[], counts: (row: number) => boolean): TaggedRows {
    const parts: Keys[] = [];
    const [rows, tags]: number[][] = [[], []];
    for (let first = 0, next = 1; first < entries.length; first = next++) {
      while (next < entries.length && entries[next] - entries[next - 1] <= NEAR_ENTRIES) next++;
      const [from, to] = [entries[first], entries[next - 1] + 1];
      const numbers = this.#numbers(from, to);
      const number = (at: number, which: number): number => numbers[NUMBERS_EACH * at + which];
      const wanted = entries.slice(first, next).flatMap((at) => (counts(number(at - from, ROW)) ? at - from : []));
      const start = number(0, ID_START);
      const ends = new Uint32Array(to - from).map((_, at) => number(at, ID_END) - start);
      const ids = new ByteColumn(Buffer.from(this.#read(IDS, start, start + ends[to - from - 1])), ends);
      parts.push(pickKeys({ ids, times: new BigInt64Array(this.#read(TIMES, 8 * from, 8 * to)) }, wanted));
      for (const at of wanted) {
        rows.push(number(at, ROW));
        tags.push(number(at, SINCE));
      }
    }
    return { ...concatKeys(parts), rows, tags };
  }

  free(): void {
    for (let column = 0; column < FILTERS + this.keyCount; column++) this.#spillOf(column).drop(this.bucket + column);
  }

  #numbers(from: number, to: number): Float64Array {
    return new Float64Array(this.#read(NUMBERS, 8 * NUMBERS_EACH * from, 8 * NUMBERS_EACH * to));
  }

  #read(column: number, from: number, to: number): ArrayBuffer {
    return this.#spillOf(column).read(this.bucket + column, from, to);
  }

  #spillOf(column: number): Spill {
    return column < FILTERS ? this.spills.entries : this.spills.filters;
  }
}
