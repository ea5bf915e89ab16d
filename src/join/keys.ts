import { type ByteColumn, ByteColumnBuilder } from '../base/batch.ts';
import { partsOf } from '../records/ids.ts';
import { seededHash } from './structures/id-table.ts';

/** How the ids of a join's rows hold its keys, which are numbered from 0 in order of trust. */
export interface KeyForm {
  readonly count: number;
  /** Each row's value of one key, which equals no value of another. It is empty where the row is known to lack it. */
  valuesOf(ids: ByteColumn, key: number): ByteColumn;
}

export const ONE_KEY: KeyForm = { count: 1, valuesOf: (ids) => ids };

/** Ids of one part for each key. A value is that part after the key's name, as it stands in a block's `example_id`. */
export function plainKeys(names: readonly string[]): KeyForm {
  const labels = names.map((name) => Buffer.from(`${name}:`));
  return { count: names.length, valuesOf: (ids, key) => partsOf(ids, key, labels[key]) };
}

/** Ids of one token for each key. They do not show which keys a row lacks. */
export function tokenKeys(count: number, tokenBytes: number): KeyForm {
  const valuesOf = (ids: ByteColumn, key: number): ByteColumn => {
    const values = new ByteColumnBuilder(tokenBytes * ids.length);
    for (let at = 0; at < ids.length; at++) {
      const start = Math.min(ids.start(at) + key * tokenBytes, ids.ends[at]);
      values.push(ids.bytes, start, Math.min(start + tokenBytes, ids.ends[at]));
    }
    return values.build();
  };
  return { count, valuesOf };
}

/** The window's hash of each value. Rows that lack the key have nothing in common, so theirs follows from the row. */
export function hashesOf(values: ByteColumn, rows: readonly number[]): Int32Array {
  const { bytes, ends } = values;
  const hashes = new Int32Array(ends.length);
  for (let at = 0, start = 0; at < ends.length; start = ends[at++]) {
    hashes[at] = seededHash(bytes, start, ends[at], start === ends[at] ? rows[at] : 0);
  }
  return hashes;
}
