import type { Layout } from '../base/batch.ts';
import { BlockjoinError, quote } from '../base/errors.ts';
import { type Field, isListKind, NO_COLUMN } from './fields.ts';
import { itemsIn, membersIn } from './json/scan.ts';
import { toJson } from './json/text.ts';
import { narrow, parseDouble } from './numbers.ts';
import { exampleIdIn, mapBlock } from './output/block-payloads.ts';
import { BadRecord, reasonOf } from './records.ts';
import { Scanner, scannerFor } from './scanner.ts';
import { columnsOf, type Schema, type TypedColumn } from './schema/schema.ts';
import { bytesOf, textOf } from './text.ts';
import { featureValues, isTrue, misfitOf, valueIn } from './values.ts';

/** An integer is a number where that is exact, and a bigint beyond. Bytes are a string whenever they are UTF-8. */
export type Value = null | boolean | number | bigint | string | Uint8Array | Date | readonly Value[] | Row;

/** A record as a plain object. */
export interface Row {
  readonly [column: string]: Value | undefined;
}

/** A payload as it is, with no schema: CSV cells are strings, and a feature of one value is that value. */
export function decodeRow(layout: Layout, payload: Uint8Array): Row {
  try {
    return untypedRow(layout, payload);
  } catch (error) {
    throw new BlockjoinError('BAD_INPUT', `Cannot decode a record, because ${reasonOf(error)}.`);
  }
}

const schemaless = new Scanner([]);

function untypedRow(layout: Layout, payload: Uint8Array): Row {
  return objectOf(schemaless.scan(layout, payload, 0, payload.length).toArray());
}

export function objectOf(fields: readonly Field[]): Row {
  return Object.fromEntries(fields.map((field) => [field.name, untypedValue(field)]));
}

function untypedValue(field: Field): Value {
  if (isListKind(field.kind)) return field.count === 1 ? featureValues(field)[0] : featureValues(field);
  switch (field.kind) {
    case 'null':
      return null;
    case 'cell':
    case 'string':
      return textOf(field);
    case 'boolean':
      return isTrue(field);
    case 'number':
      return /^-?\d{16,1000}$/.test(textOf(field)) ? narrow(BigInt(textOf(field))) : parseDouble(field);
    case 'binary':
      return bytesOf(field);
    case 'array':
      return itemsIn(field).map(untypedValue);
    case 'object':
      return objectOf(membersIn(field));
  }
}

/** The rows of a block that has been unpacked, as {@link rowReader} gives them. */
export function readBlock(bytes: Buffer, schema: Schema, name: string, limit = Infinity): Row[] {
  return mapBlock(bytes, schema, name, rowReader(schema), limit);
}

/** Gives a payload every column of the schema, in its type. A missing value is null. */
export function rowReader(schema: Schema): (layout: Layout, payload: Uint8Array) => Row {
  const columns = columnsOf(schema);
  const scanner = scannerFor(schema);
  const blank: Record<string, Value> = Object.fromEntries(columns.map((column) => [column.name, null]));
  return (layout, payload) => {
    let row = { ...blank };
    for (const field of scanner.scan(layout, payload, 0, payload.length).toArray()) {
      if (field.column === NO_COLUMN) row = { ...row, [field.name]: untypedValue(field) };
      else row[columns[field.column].name] = checkedValue(field, columns[field.column]);
    }
    return row;
  };
}

/** Takes a program's word for the type of its own rows. */
export function vouchedAs<T>(rows: unknown): T;
export function vouchedAs(rows: unknown): unknown {
  return rows;
}

/** A CSV block has no checksum, and one of edition 1 keeps decimal commas. */
function checkedValue(field: Field, column: TypedColumn): Value {
  const misfit = field.kind === 'cell' && misfitOf(field, column, false) && misfitOf(field, column, true);
  if (misfit) throw new BadRecord(`${quote(column.name)} is ${column.type} and cannot hold ${misfit}`);
  return valueIn(field, column);
}

/** The `example_id` of each row of a block. */
export function blockIds(bytes: Buffer, schema: Schema, name: string): Buffer[] {
  const scanner = scannerFor(schema);
  return mapBlock(bytes, schema, name, (layout, payload) =>
    bytesOf(exampleIdIn(scanner.scan(layout, payload, 0, payload.length))),
  );
}

/** One line of JSON. Integers keep every digit, and bytes that are not text are `{"base64": "…"}`. */
export function rowToJson(row: Row): string {
  return toJson(row);
}
