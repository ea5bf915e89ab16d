import type { RowBuffer } from '../structures/row-buffer.ts';

/** One id in eight is sampled, by the top bits of its hash, so both sides sample the same ids. */
const SAMPLE_BITS = 3;
const SLOTS = 1 << 16;
/** Of hundreds of partitions, most may never fill more slots than this. */
const FEW = 256;
/** Seeds a second hash. The first is all but used up on choosing the sample and the slot. */
const FINGERPRINT_SEED = 0x5bd1e995;
/** Beyond this, one chance survivor would outweigh the evidence. */
const MAX_FORGETTING = 3;

/** Where an id lay in one side's input. */
export interface Place {
  readonly row: number;
  readonly time: number;
}

/** How many ids one sampled id stands for, when it is still remembered `age` rows later. */
export function sampleWeight(age: number): number {
  const forgetting = Math.min(age / (SLOTS << SAMPLE_BITS), MAX_FORGETTING);
  return Math.round((1 << SAMPLE_BITS) * Math.exp(forgetting));
}

/**
 * Where one side's sampled ids first lay, for about half a million rows back: a new id overwrites whichever had its
 * slot. It is advisory. It paces and measures but never makes a pair, so a snapshot can do without it.
 */
export class IdSample {
  /** One past the last row looked at. Scouting takes it beyond the side's position. */
  end: number;
  readonly #rows: RowBuffer;
  /** While few slots are in use, where each is kept. After that, each has its own position. */
  #positions: Map<number, number> | undefined = new Map();
  #fingerprints = new Int32Array(FEW);
  /** Each slot's row and time, side by side. */
  #places = new Float64Array(2 * FEW);

  constructor(rows: RowBuffer) {
    this.#rows = rows;
    this.end = rows.end;
  }

  /** Looks at row `end`, whose id has this hash. Returns its place if the id is sampled and new. */
  step(hash: number): Place | undefined {
    const row = this.end++;
    if (!isSampled(hash)) return undefined;
    const slot = this.#claim(hash & (SLOTS - 1));
    const print = fingerprint(this.#rows, row);
    if (this.#fingerprints[slot] === print) return undefined;
    const time = this.#rows.time(row);
    this.#fingerprints[slot] = print;
    this.#places[2 * slot] = row;
    this.#places[2 * slot + 1] = time;
    return { row, time };
  }

  /** Where this side had the id that `rows`, of either side, have at `row`. */
  find(hash: number, rows: RowBuffer, row: number): Place | undefined {
    if (!isSampled(hash)) return undefined;
    const slot = this.#positions ? this.#positions.get(hash & (SLOTS - 1)) : hash & (SLOTS - 1);
    if (slot === undefined || this.#fingerprints[slot] !== fingerprint(rows, row)) return undefined;
    return { row: this.#places[2 * slot], time: this.#places[2 * slot + 1] };
  }

  /** @returns The slot's position. */
  #claim(slot: number): number {
    const positions = this.#positions;
    if (!positions) return slot;
    const position = positions.get(slot) ?? positions.size;
    if (position < FEW) {
      positions.set(slot, position);
      return position;
    }
    const [fingerprints, places] = [this.#fingerprints, this.#places];
    [this.#fingerprints, this.#places, this.#positions] = [
      new Int32Array(SLOTS),
      new Float64Array(2 * SLOTS),
      undefined,
    ];
    for (const [each, at] of positions) {
      this.#fingerprints[each] = fingerprints[at];
      this.#places.set(places.subarray(2 * at, 2 * at + 2), 2 * each);
    }
    return slot;
  }
}

function isSampled(hash: number): boolean {
  return hash >>> (32 - SAMPLE_BITS) === 0;
}

/** Odd, so that it never equals an empty slot. */
function fingerprint(rows: RowBuffer, row: number): number {
  return rows.hash(row, FINGERPRINT_SEED) | 1;
}
