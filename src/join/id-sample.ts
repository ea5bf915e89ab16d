import type { RowBuffer } from './row-buffer.ts';

/** One id in eight is sampled, by the top bits of its hash, so both sides sample the same ids. */
const SAMPLE_BITS = 3;
const SLOTS = 1 << 16;
/** Seeds a second hash. The first is all but used up on choosing the sample and the slot. */
const FINGERPRINT_SEED = 0x5bd1e995;
/** Beyond this, one chance survivor would outweigh the evidence. */
const MAX_FORGETTING = 3;

export function isSampled(hash: number): boolean {
  return hash >>> (32 - SAMPLE_BITS) === 0;
}

export function fingerprint(rows: RowBuffer, row: number): number {
  // Odd, so that it never equals an empty slot.
  return rows.hash(row, FINGERPRINT_SEED) | 1;
}

/** How many ids one sampled id stands for, when it is still remembered `age` rows later. */
export function sampleWeight(age: number): number {
  const forgetting = Math.min(age / (SLOTS << SAMPLE_BITS), MAX_FORGETTING);
  return Math.round((1 << SAMPLE_BITS) * Math.exp(forgetting));
}

/**
 * Where one side's sampled ids lay, for about half a million rows back. A new id overwrites whichever had its slot.
 * It is advisory: it paces and measures, and never makes a pair.
 */
export class IdSample {
  readonly #fingerprints = new Int32Array(SLOTS);
  /** Each slot's row and time, side by side. */
  readonly #places = new Float64Array(2 * SLOTS);

  has(hash: number, print: number): boolean {
    return this.#fingerprints[hash & (SLOTS - 1)] === print;
  }

  add(hash: number, print: number, row: number, time: number): void {
    const slot = hash & (SLOTS - 1);
    this.#fingerprints[slot] = print;
    this.#places[2 * slot] = row;
    this.#places[2 * slot + 1] = time;
  }

  row(hash: number): number {
    return this.#places[2 * (hash & (SLOTS - 1))];
  }

  time(hash: number): number {
    return this.#places[2 * (hash & (SLOTS - 1)) + 1];
  }
}
