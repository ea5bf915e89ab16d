import { ByteColumn, type Keys } from '../../base/batch.ts';
import { asBuffer } from '../../base/bytes.ts';
import { bytes, checked, converted, type FieldType, message } from './field-types.ts';

/* Columns of numbers are `bytes` on the wire, so that they load with one copy. */

const HIGH_WORD = 2 ** 32;

/** A copy, because a field can start at any byte and a typed array cannot. */
function wordsOf<Words extends ArrayBufferView>(type: {
  readonly BYTES_PER_ELEMENT: number;
  new (memory: ArrayBuffer): Words;
}): FieldType<Words> {
  const whole = checked(bytes, ({ length }) => length % type.BYTES_PER_ELEMENT === 0, 'a column is cut short');
  return converted(whole, (field) => new type(new Uint8Array(field).buffer), asBuffer);
}

export const rowColumn = converted<Uint32Array, readonly number[]>(
  checked(wordsOf<Uint32Array>(Uint32Array), ({ length }) => length % 2 === 0, 'a column is cut short'),
  (words) => {
    const rows: number[] = [];
    // Without the multiplication they stay small integers, which V8 need not box.
    for (let at = 0; at < words.length; at += 2)
      rows.push(words[at + 1] === 0 ? words[at] : words[at] + words[at + 1] * HIGH_WORD);
    return rows;
  },
  (rows) => {
    const words = new Uint32Array(rows.length * 2);
    for (let at = 0; at < rows.length; at++) {
      words[2 * at] = rows[at];
      if (rows[at] >= HIGH_WORD) words[2 * at + 1] = rows[at] / HIGH_WORD;
    }
    return words;
  },
);

export const byteColumn = checked(
  converted(
    message({ bytes: [1, bytes], ends: [2, wordsOf<Uint32Array>(Uint32Array)] }),
    (column) => new ByteColumn(column.bytes, column.ends),
    (column) => column,
  ),
  isWhole,
  'the ends of a column do not fit its bytes',
);

export const keyColumns = checked<Keys>(
  message({ ids: [1, byteColumn], times: [2, wordsOf<BigInt64Array>(BigInt64Array)] }),
  ({ ids, times }) => ids.length === times.length,
  'there is not one time for each id',
);

export const keyedRows = checked(
  message({ rows: [1, rowColumn], keys: [2, keyColumns] }),
  ({ rows, keys }) => rows.length === keys.ids.length,
  'there is not one row for each id',
);

function isWhole({ bytes: { length }, ends }: ByteColumn): boolean {
  if ((ends.at(-1) ?? 0) !== length) return false;
  for (let at = 1; at < ends.length; at++) if (ends[at] < ends[at - 1]) return false;
  return true;
}
