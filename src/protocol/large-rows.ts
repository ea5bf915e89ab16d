import type { ByteColumn } from '../base/batch.ts';

/*
 * A batch of keys names those of its rows whose records are too large for a full block of them, so that the follower can
 * cut blocks by bytes. Each is one number: the row, and the power of two that its size is rounded up to.
 */

const POWERS = 32;

/** @param extraBytes What a block adds to each record. */
export function largeRowsIn(payloads: ByteColumn, firstRow: number, extraBytes: number, mostBytes: number): number[] {
  const large: number[] = [];
  const { ends } = payloads;
  for (let at = 0, start = 0; at < ends.length; start = ends[at++]) {
    const bytes = ends[at] - start + extraBytes;
    if (bytes > mostBytes) large.push((firstRow + at) * POWERS + Math.ceil(Math.log2(bytes)));
  }
  return large;
}

export function rowOfLarge(large: number): number {
  return Math.floor(large / POWERS);
}

export function bytesOfLarge(large: number): number {
  return 2 ** (large % POWERS);
}

/** Those of a batch from one row up to another. */
export function largeBetween(
  { large = [] }: { readonly large?: readonly number[] },
  from: number,
  to: number,
): number[] {
  return large.filter((each) => rowOfLarge(each) >= from && rowOfLarge(each) < to);
}
