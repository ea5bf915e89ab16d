import type { ByteColumn } from '../../base/batch.ts';
import { ByteWriter } from '../../base/bytes.ts';

/**
 * FNV-1a, then MurmurHash3's finaliser so that every bit is usable. It owes nothing to Kafka's murmur2, on which all
 * the ids of a partition partly agree. Signed, which V8 passes without boxing.
 */
export function seededHash(bytes: Uint8Array, start: number, end: number, seed: number): number {
  let hash = seed ^ 0x811c9dc5;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** Whether two runs of `length` bytes are equal. On ids, a loop is faster than a call into the runtime. */
export function sameBytes(a: Uint8Array, aStart: number, b: Uint8Array, bStart: number, length: number): boolean {
  for (let at = 0; at < length; at++) if (a[aStart + at] !== b[bStart + at]) return false;
  return true;
}

/** Numbers distinct ids densely from 0. Unlike a `Map`, it makes no string per id and has no limit of 2^24. */
export class IdTable {
  readonly #ids = new ByteWriter();
  /** Id `n` lies between `#bounds[n]` and `#bounds[n + 1]`. */
  #bounds: Uint32Array;
  #hashes: Int32Array;
  /** Open addressing, at most half full. A slot holds an id's number plus one, or 0 when free. */
  #slots: Int32Array;
  #size = 0;

  /** @param expected How many ids it has room for before it grows. */
  constructor(expected = 0) {
    const capacity = 2 ** Math.ceil(Math.log2(Math.max(16, expected)));
    [this.#bounds, this.#hashes] = [new Uint32Array(capacity + 1), new Int32Array(capacity)];
    this.#slots = new Int32Array(2 * capacity);
  }

  get size(): number {
    return this.#size;
  }

  /** The number of the id at `index`: its old one, or else the next. */
  intern(column: ByteColumn, index: number): number {
    if (this.#size === this.#hashes.length) this.#grow();
    const start = column.start(index);
    const end = column.ends[index];
    const hash = seededHash(column.bytes, start, end, 0);
    const slot = this.#probe(column.bytes, start, end, hash);
    if (this.#slots[slot] === 0) {
      this.#ids.write(column.bytes, start, end);
      this.#hashes[this.#size++] = hash;
      this.#bounds[this.#size] = this.#ids.length;
      this.#slots[slot] = this.#size;
    }
    return this.#slots[slot] - 1;
  }

  /** The number of the id at `index`, or -1. */
  find(column: ByteColumn, index: number): number {
    const start = column.start(index);
    const end = column.ends[index];
    return this.#slots[this.#probe(column.bytes, start, end, seededHash(column.bytes, start, end, 0))] - 1;
  }

  /** The slot that holds this id, or the free one where it belongs. */
  #probe(bytes: Uint8Array, start: number, end: number, hash: number): number {
    for (let slot = this.#home(hash); ; slot = this.#after(slot)) {
      const number = this.#slots[slot] - 1;
      if (number < 0) return slot;
      if (this.#hashes[number] !== hash) continue;
      const from = this.#bounds[number];
      const length = this.#bounds[number + 1] - from;
      if (length === end - start && sameBytes(bytes, start, this.#ids.bytes, from, length)) return slot;
    }
  }

  /** Mixes the hash once more, since a table is often filled from one bucket of ids split by that hash. */
  #home(hash: number): number {
    return Math.imul(hash, 0x9e3779b1) >>> (Math.clz32(this.#slots.length) + 1);
  }

  #after(slot: number): number {
    return (slot + 1) & (this.#slots.length - 1);
  }

  #grow(): void {
    const capacity = this.#size * 2;
    const bounds = new Uint32Array(capacity + 1);
    const hashes = new Int32Array(capacity);
    bounds.set(this.#bounds);
    hashes.set(this.#hashes);
    this.#bounds = bounds;
    this.#hashes = hashes;
    this.#slots = new Int32Array(capacity * 2);
    for (let number = 0; number < this.#size; number++) {
      let slot = this.#home(hashes[number]);
      while (this.#slots[slot] !== 0) slot = this.#after(slot);
      this.#slots[slot] = number + 1;
    }
  }
}
