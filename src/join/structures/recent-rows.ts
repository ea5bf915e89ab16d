import type { RowBuffer } from './row-buffer.ts';

export const NO_ROW = -1;
export const TOO_MANY = -2;
/** How many held rows of one id a search goes through. */
const LONGEST_LINE = 256;

const BUCKETS_PER_ROW = 4;

/**
 * Finds ids among the last `reach` rows that a side has read, and knows which of those rows are held.
 *
 * Rows with the same hash bucket are chained from newest to oldest, as in deflate. Nothing is ever removed: a search
 * goes by age, 1 being the newest row, and stops where its chain runs out of reach.
 */
export class RecentRows {
  /** The oldest row within reach. */
  start: number;
  /** One past the newest row. */
  end: number;
  readonly #rows: RowBuffer;
  readonly #reach: number;
  /**
   * The low 32 bits of each bucket's newest row. A bucket that is unused, or was last used 2^32 rows ago, may lead
   * into another's chain. That is harmless, since every id is compared.
   */
  #heads = new Int32Array(16 * BUCKETS_PER_ROW);
  // Rings, indexed by the low bits of the row. They grow on demand, so a generous window costs nothing until used.
  /** For each row its hash, then how much older the next row of its chain is. */
  #links = new Int32Array(2 * 16);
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
    const slot = this.end & this.#mask;
    this.#links[2 * slot] = hash;
    this.#links[2 * slot + 1] = this.#newestAge(hash);
    this.#held[slot] = held ? 1 : 0;
    this.#heads[hash & (this.#heads.length - 1)] = this.end++;
  }

  isHeld(row: number): boolean {
    return this.#held[row & this.#mask] === 1;
  }

  letGo(row: number): void {
    this.#held[row & this.#mask] = 0;
  }

  has(hash: number, bytes: Uint8Array, start: number, end: number): boolean {
    return this.#search(this.#newestAge(hash), hash, bytes, start, end) !== NO_ROW;
  }

  /** The oldest row with this id, which is the only one that can be held; or {@link NO_ROW}. */
  first(hash: number, bytes: Uint8Array, start: number, end: number): number {
    let row = this.#search(this.#newestAge(hash), hash, bytes, start, end);
    while (row !== NO_ROW && !this.isHeld(row)) {
      const older = this.#search(this.end - row + this.#links[2 * (row & this.#mask) + 1], hash, bytes, start, end);
      if (older === NO_ROW) break;
      row = older;
    }
    return row;
  }

  /** Where an id can have several held rows, which are its newest: the oldest of them, {@link NO_ROW} or {@link TOO_MANY}. */
  firstInLine(hash: number, bytes: Uint8Array, start: number, end: number): number {
    let first = NO_ROW;
    for (let age = this.#newestAge(hash), length = 0; length <= LONGEST_LINE; length++) {
      const row = this.#search(age, hash, bytes, start, end);
      if (row === NO_ROW || !this.isHeld(row)) return first;
      first = row;
      age = this.end - row + this.#links[2 * (row & this.#mask) + 1];
    }
    return TOO_MANY;
  }

  /** The age of the bucket's newest row. It is beyond reach if there is none. */
  #newestAge(hash: number): number {
    const age = (this.end - this.#heads[hash & (this.#heads.length - 1)]) | 0;
    return age > 0 ? age : this.#mask + 2;
  }

  #search(fromAge: number, hash: number, bytes: Uint8Array, start: number, end: number): number {
    const links = this.#links;
    for (let age = fromAge, oldest = this.end - this.start; age <= oldest; ) {
      const row = this.end - age;
      const slot = row & this.#mask;
      if (links[2 * slot] === hash && this.#rows.hasId(row, bytes, start, end)) return row;
      age += links[2 * slot + 1];
    }
    return NO_ROW;
  }

  #grow(): void {
    const [links, held, mask, end] = [this.#links, this.#held, this.#mask, this.end];
    const capacity = held.length * 2;
    this.#heads = new Int32Array(capacity * BUCKETS_PER_ROW);
    this.#links = new Int32Array(2 * capacity);
    this.#held = new Uint8Array(capacity);
    this.#mask = capacity - 1;
    this.end = this.start;
    for (let row = this.start; row < end; row++) this.push(links[2 * (row & mask)], held[row & mask] === 1);
  }
}
