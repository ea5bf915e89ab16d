import type { RowBuffer } from './row-buffer.ts';

export const NO_ROW = -1;

/**
 * Finds ids among the last `reach` rows that a side has read, and knows which of those rows are held.
 *
 * Rows with the same hash bucket are chained from newest to oldest, as in deflate. Nothing is ever removed:
 * a search stops where its chain runs out of reach.
 */
export class RecentRows {
  /** The oldest row within reach. */
  start: number;
  /** One past the newest row. */
  end: number;
  readonly #rows: RowBuffer;
  readonly #reach: number;
  /** The newest row of each bucket. Rows are doubles because an endless job outlives 32 bits. */
  #heads = new Float64Array(32).fill(NO_ROW);
  // Rings, indexed by the low bits of the row. They grow on demand, so a generous window costs nothing until used.
  #previous = new Float64Array(16);
  #hashes = new Int32Array(16);
  #held = new Uint8Array(16);
  #mask = 15;

  constructor(rows: RowBuffer, start: number, reach: number) {
    this.#rows = rows;
    this.#reach = reach;
    this.start = this.end = start;
  }

  /** Adds row `end`. */
  push(hash: number, held: boolean): void {
    if (this.end - this.start >= this.#reach) this.start++;
    if (this.end - this.start > this.#mask) this.#grow();
    this.#link(this.end++, hash, held);
  }

  isHeld(row: number): boolean {
    return this.#held[row & this.#mask] === 1;
  }

  letGo(row: number): void {
    this.#held[row & this.#mask] = 0;
  }

  has(hash: number, bytes: Uint8Array, start: number, end: number): boolean {
    return this.#search(this.#heads[hash & (this.#heads.length - 1)], hash, bytes, start, end) !== NO_ROW;
  }

  /** The oldest row with this id, which is the only one that can be held; or {@link NO_ROW}. */
  first(hash: number, bytes: Uint8Array, start: number, end: number): number {
    let first = NO_ROW;
    let from = this.#heads[hash & (this.#heads.length - 1)];
    for (;;) {
      const row = this.#search(from, hash, bytes, start, end);
      if (row === NO_ROW) return first;
      if (this.isHeld(row)) return row;
      first = row;
      from = this.#previous[row & this.#mask];
    }
  }

  #search(from: number, hash: number, bytes: Uint8Array, start: number, end: number): number {
    for (let row = from; row >= this.start; row = this.#previous[row & this.#mask]) {
      if (this.#hashes[row & this.#mask] === hash && this.#rows.hasId(row, bytes, start, end)) return row;
    }
    return NO_ROW;
  }

  #link(row: number, hash: number, held: boolean): void {
    const bucket = hash & (this.#heads.length - 1);
    const slot = row & this.#mask;
    this.#previous[slot] = this.#heads[bucket];
    this.#hashes[slot] = hash;
    this.#held[slot] = held ? 1 : 0;
    this.#heads[bucket] = row;
  }

  #grow(): void {
    const [hashes, held, mask] = [this.#hashes, this.#held, this.#mask];
    const capacity = hashes.length * 2;
    this.#heads = new Float64Array(capacity * 2).fill(NO_ROW);
    this.#previous = new Float64Array(capacity);
    this.#hashes = new Int32Array(capacity);
    this.#held = new Uint8Array(capacity);
    this.#mask = capacity - 1;
    for (let row = this.start; row < this.end; row++) this.#link(row, hashes[row & mask], held[row & mask] === 1);
  }
}
