import { asBuffer } from '../../base/bytes.ts';
import { MAX_COLUMNS } from '../../base/limits.ts';
import { tagOf } from '../example/builder.ts';
import type { TypedColumn } from '../schema/schema.ts';
import { isNumeric, listKindOf } from '../values.ts';
import { IS_LIST, IS_TEXT, IS_UNWRITTEN, NOT_PLAIN, RULE_BYTES, RULES_AT } from './terms.ts';

/** The `Table` of `kernels/rules.ts`, and the column of each of its rules. */
export interface Rules {
  readonly table: Buffer;
  readonly columns: readonly number[];
}

/**
 * For the columns whose values a kernel can take. A record that has any other is not plain.
 * @param flagsOf Further flags for a column, or `NOT_PLAIN` to leave it out.
 */
export function rulesOf(all: readonly TypedColumn[], flagsOf: (column: number) => number = () => 0): Rules {
  const usual = all
    .map((typed, column) => ({ ...typed, column, name: Buffer.from(typed.name) }))
    .filter(({ valueType }) => isNumeric(valueType) || valueType === 'string' || valueType === 'bytes')
    .filter(({ column, isUntyped }) => !isUntyped && flagsOf(column) !== NOT_PLAIN)
    .slice(0, MAX_COLUMNS / 2);
  const slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * usual.length + 1))).fill(NOT_PLAIN);
  let nameAt = RULES_AT + RULE_BYTES * usual.length + slots.byteLength;
  const rules = usual.flatMap(({ name, valueType, isList, column }) => [
    (nameAt += name.length) - name.length,
    name.length,
    tagOf(listKindOf(valueType)),
    // The first column is written from the id, and not from the payload.
    (isList ? IS_LIST : 0) |
      (valueType === 'string' ? IS_TEXT : 0) |
      (column === 0 ? IS_UNWRITTEN : 0) |
      flagsOf(column),
    0,
  ]);
  const words = [Int32Array.of(usual.length, slots.length), Int32Array.from(rules), slots].map(asBuffer);
  return {
    table: Buffer.concat([...words, ...usual.map(({ name }) => name)]),
    columns: usual.map(({ column }) => column),
  };
}
