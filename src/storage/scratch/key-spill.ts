import { ByteColumn, type Keys, pickBytes } from '../../base/batch.ts';
import { recycle } from '../../base/buffers.ts';
import { asBuffer } from '../../base/bytes.ts';
import type { Scratch, Spill } from './spill.ts';

/** Keys, each with its row and one more number of the caller's choosing. */
export interface TaggedRows extends Keys {
  readonly rows: number[];
  readonly tags: number[];
}

/** The time, the row, the tag and the id's length, of eight bytes each. */
const FIXED_WORDS = 4;
const FIXED_BYTES = 8 * FIXED_WORDS;

/** A spill of keys. Each of its buckets is two of the spill's: one for ids, one for what has a fixed width. */
export class KeySpill {
  readonly #spill: Spill;

  constructor(scratch: Scratch) {
    this.#spill = scratch.spill();
  }

  /** Adds each key to the bucket that `bucketOf` names, or to none where that is negative. */
  add(keys: Keys, rows: readonly number[], tagOf: (at: number) => number, bucketOf: (at: number) => number): void {
    const byBucket = new Map<number, number[]>();
    for (let at = 0; at < rows.length; at++) {
      const bucket = bucketOf(at);
      if (bucket >= 0 && !byBucket.get(bucket)?.push(at)) byBucket.set(bucket, [at]);
    }
    for (const [bucket, picked] of byBucket) {
      const ids = pickBytes(keys.ids, picked);
      const fixed = new Float64Array(FIXED_WORDS * picked.length);
      const times = new BigInt64Array(fixed.buffer);
      for (let at = 0, word = 0; at < picked.length; at++, word += FIXED_WORDS) {
        times[word] = keys.times[picked[at]];
        fixed[word + 1] = rows[picked[at]];
        fixed[word + 2] = tagOf(picked[at]);
        fixed[word + 3] = ids.ends[at] - ids.start(at);
      }
      this.#spill.writer(2 * bucket).write(ids.bytes);
      this.#spill.writer(2 * bucket + 1).write(asBuffer(fixed));
    }
    this.#spill.settle();
  }

  /** The buckets that hold something, in rising order. */
  buckets(): number[] {
    return this.#spill.numbers().flatMap((number) => (number % 2 === 0 ? [number / 2] : []));
  }

  take(bucket: number): TaggedRows {
    const bytes = this.#spill.take(2 * bucket);
    const fixed = this.#spill.take(2 * bucket + 1);
    const view = new DataView(fixed.buffer, fixed.byteOffset, fixed.length);
    const ends = new Uint32Array(fixed.length / FIXED_BYTES);
    const times = new BigInt64Array(ends.length);
    const rows: number[] = [];
    const tags: number[] = [];
    for (let at = 0, from = 0, end = 0; at < ends.length; at++, from += FIXED_BYTES) {
      times[at] = view.getBigInt64(from, true);
      rows.push(view.getFloat64(from + 8, true));
      tags.push(view.getFloat64(from + 16, true));
      ends[at] = end += view.getFloat64(from + 24, true);
    }
    recycle(fixed);
    return { ids: new ByteColumn(bytes, ends), times, rows, tags };
  }

  close(): void {
    this.#spill.close();
  }
}
