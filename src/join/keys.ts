import type { ByteColumn } from '../base/batch.ts';
import { seededHash } from './structures/id-table.ts';

/** How the ids of a join's rows hold its keys, which are numbered from 0 in order of trust. */
export interface KeyForm {
  readonly count: number;
  /** Each row's value of one key, which equals no value of another. It is empty where the row is known to lack it. */
  valuesOf(ids: ByteColumn, key: number): ByteColumn;
}

export const ONE_KEY: KeyForm = { count: 1, valuesOf: (ids) => ids };

/** The window's hash of each value. Rows that lack the key have nothing in common, so theirs follows from the row. */
export function hashesOf(values: ByteColumn, rows: readonly number[]): Int32Array {
  const { bytes, ends } = values;
  const hashes = new Int32Array(ends.length);
  for (let at = 0, start = 0; at < ends.length; start = ends[at++]) {
    hashes[at] = seededHash(bytes, start, ends[at], start === ends[at] ? rows[at] : 0);
  }
  return hashes;
}
