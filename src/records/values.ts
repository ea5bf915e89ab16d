// What a field is worth as a value of its column. `misfitOf` and the readers below agree: whatever fits can be read.

import { quote } from '../base/errors.ts';
import { ANY, DECIMALS, EMPTY, INTEGERS, type Shapes } from './csv/shapes.ts';
import { floatsIn, integersIn, stringsIn } from './example/scan.ts';
import { type Field, isListKind, type ListKind } from './fields.ts';
import { binaryIn, forEachItem } from './json/scan.ts';
import { JOINED_AT_ONCE, toJson } from './json/text.ts';
import {
  groupedForm,
  type NumberForm,
  narrow,
  numberForm,
  parseDouble,
  parseInteger,
  shortestFloat32,
} from './numbers.ts';
import { BadRecord } from './records.ts';
import type { TypedColumn, ValueType } from './schema/schema.ts';
import { bytesOf, isDigit, isText, OPEN_BRACKET, type Span, spanOf, textOf } from './text.ts';
import { formatTimestamp, holdsTime, isTimeType, parseTimestamp } from './time/timestamps.ts';

/** One value of a column. Bytes are a string whenever they are UTF-8, which loses nothing. A time is ISO 8601. */
export type Scalar = boolean | number | bigint | string | Uint8Array;

/** No shorter number without an exponent is beyond a float32. */
const FLOAT32_OVERFLOW_DIGITS = 39;
const LOWER_T = 0x74;
const LOWER_CASE = 0x20;
const BOOLEAN_WORD = /^(?:true|false)$/i;
const TRUE = /^(?:true|1)$/i;

export function listKindOf(type: ValueType): ListKind {
  if (isFloat(type)) return 'float_list';
  return type === 'int64' || type === 'boolean' ? 'int64_list' : 'bytes_list';
}

export function isFloat(type: ValueType): boolean {
  return type === 'float32' || type === 'float64';
}

export function isNumeric(type: ValueType): boolean {
  return type === 'int64' || isFloat(type);
}

export function isTrue(field: Field): boolean {
  return (field.bytes[field.start] | LOWER_CASE) === LOWER_T;
}

/** In a column of numbers, these are 1 and 0. CSV has only words for them. */
export function isBoolean(field: Field): boolean {
  return (
    field.kind === 'boolean' || (field.kind === 'cell' && !isDigit(field.bytes[field.end - 1]) && isBooleanWord(field))
  );
}

export function isBooleanWord(field: Field): boolean {
  return field.end - field.start <= 'false'.length && BOOLEAN_WORD.test(textOf(field));
}

/** What pandas writes for a missing time. */
export function isNoTime(field: Field): boolean {
  return field.end - field.start === 'NaT'.length && textOf(field) === 'NaT';
}

/** The form of a field of CSV or JSON. */
export function formOf(field: Field, decimalComma: boolean): NumberForm {
  const { kind } = field;
  if (kind === 'cell') {
    const form = numberForm(field, decimalComma);
    return form === 'text' ? groupedForm(field) : form;
  }
  if (kind === 'number' || kind === 'string') return numberForm(field, false);
  if (kind === 'boolean') return 'integer';
  return kind === 'null' ? 'missing' : 'text';
}

/** Whether a field says nothing at all, whatever its column. */
export function isBlank(field: Field): boolean {
  return field.kind === 'null' || (field.kind === 'cell' && field.start === field.end);
}

/** Whether a field of CSV or JSON has no value for this column. `NA` is missing among numbers, but also Namibia. */
export function isMissing(field: Field, { valueType, isList, isUntyped }: TypedColumn): boolean {
  if (valueType === 'string' || valueType === 'bytes')
    return isList || isUntyped ? isBlank(field) : field.kind === 'null';
  if (field.start < field.end && isDigit(field.bytes[field.end - 1])) return false; // no word for it ends so
  const form = formOf(field, false);
  return form === 'missing' || (form === 'nan' && !isFloat(valueType)) || (!isNumeric(valueType) && isNoTime(field));
}

/** The values of a field of CSV or JSON in a column of lists. A cell holds a list as a JSON array. */
export function forEachValue(field: Field, visit: (item: Field) => void): void {
  const isArray = field.kind === 'array' || (field.kind === 'cell' && field.bytes[field.start] === OPEN_BRACKET);
  if (isArray) forEachItem(field, visit);
  else visit(field);
}

/** Why a field cannot be written to its column, if it cannot. */
export function misfitOf(field: Field, column: TypedColumn, decimalComma: boolean): string | undefined {
  if (isListKind(field.kind)) return featureMisfit(field, column);
  if (!column.isList) {
    return fits(field, column.valueType, decimalComma) || isMissing(field, column) ? undefined : describe(field);
  }
  if (isMissing(field, column)) return undefined;
  try {
    let misfit: string | undefined;
    forEachValue(field, (item) => {
      if (item.kind === 'null' || !fits(item, column.valueType, decimalComma)) misfit ??= describe(item);
    });
    return misfit;
  } catch (error) {
    if (error instanceof BadRecord) return describe(field);
    throw error;
  }
}

/** The shapes of the cells that are sure to fit a column, and that a CSV block holds as they are. */
export function fittingShapes({ valueType, isList, isUntyped }: TypedColumn): Shapes {
  if (isList || isUntyped) return EMPTY;
  if (valueType === 'string' || valueType === 'bytes') return ANY;
  return EMPTY | (isNumeric(valueType) ? INTEGERS : 0) | (isFloat(valueType) ? DECIMALS : 0);
}

function featureMisfit(field: Field, { valueType, isList, isWidened }: TypedColumn): string | undefined {
  const isOfKind = field.kind === listKindOf(valueType) || (isWidened && field.kind === 'int64_list');
  if (!isOfKind || valueType === 'boolean' || isTimeType(valueType)) return `a feature of kind ${field.kind}`;
  if (field.count > 1 && !isList) return `a list of ${field.count} values`;
  return valueType === 'string' && !stringsIn(field).every(isText) ? 'bytes that are not UTF-8' : undefined;
}

function fits(field: Field, type: ValueType, decimalComma: boolean): boolean {
  if (type === 'string' || type === 'bytes') return type === 'bytes' || field.kind !== 'binary' || isText(field);
  if (type === 'boolean') return isBooleanWord(field) || /^[01]$/.test(textOf(field));
  if (isTimeType(type)) return holdsTime(type, parseTimestamp(textOf(field)));
  const form = formOf(field, decimalComma);
  if (form === 'integer') return true;
  if (form === 'text' || form === 'missing') return isBoolean(field);
  if (type === 'int64') return parseInteger(field) !== undefined;
  return type === 'float64' || !overflowsFloat32(field, form);
}

/** Whether a finite number would turn into an infinity. */
export function overflowsFloat32(number: Span, form: NumberForm): boolean {
  if (form !== 'scientific' && number.end - number.start < FLOAT32_OVERFLOW_DIGITS) return false;
  return !Number.isFinite(Math.fround(parseDouble(number)));
}

function describe(field: Field): string {
  return field.kind === 'binary' ? 'binary data' : quote(textOf(field));
}

export function integerOf(field: Field): number | bigint {
  const value = isBoolean(field) ? Number(isTrue(field)) : parseInteger(field);
  if (value === undefined) throw new BadRecord(`${describe(field)} is not an int64`);
  return value;
}

export function booleanOf(field: Field): boolean {
  return TRUE.test(textOf(field));
}

export function floatOf(field: Field): number {
  return isBoolean(field) ? Number(isTrue(field)) : parseDouble(field);
}

/** The bytes of a field in a column of strings or bytes. */
export function contentOf(field: Field, type: ValueType): Span {
  const binary = type === 'bytes' && field.kind === 'cell' ? binaryIn(field) : undefined;
  return binary ? spanOf(binary) : field;
}

export function textOrBytes(span: Span): string | Uint8Array {
  return isText(span) ? textOf(span) : bytesOf(span);
}

/** The values of a feature of a `tf.Example`. */
export function featureValues(field: Field): Scalar[] {
  if (field.kind === 'float_list') return floatsIn(field).map(shortestFloat32);
  return field.kind === 'int64_list' ? integersIn(field, narrow) : stringsIn(field).map(textOrBytes);
}

/** The value of a field that fits its column. */
export function valueIn(field: Field, column: TypedColumn): Scalar | (Scalar | null)[] | null {
  if (isListKind(field.kind)) {
    const values = featureValues(field);
    return column.isList ? values : (values[0] ?? null);
  }
  if (isMissing(field, column)) return null;
  const { valueType } = column;
  if (!column.isList) return scalarOf(field, valueType);
  const values: (Scalar | null)[] = [];
  forEachValue(field, (item) => values.push(scalarOf(item, valueType)));
  return values;
}

/** The same as JSON. A list goes in runs: millions of values at once would take many times the memory of their text. */
export function jsonIn(field: Field, column: TypedColumn): string {
  if (!column.isList || isListKind(field.kind) || isMissing(field, column)) return toJson(valueIn(field, column));
  const [run, runs]: [(Scalar | null)[], string[]] = [[], []];
  const endRun = (): number => runs.push(toJson(run.splice(0)).slice(1, -1));
  forEachValue(field, (item) => run.push(scalarOf(item, column.valueType)) === JOINED_AT_ONCE && endRun());
  if (run.length > 0) endRun();
  return `[${runs.join(',')}]`;
}

function scalarOf(field: Field, type: ValueType): Scalar | null {
  if (isFloat(type)) return floatOf(field);
  if (type === 'int64') return integerOf(field);
  if (type === 'boolean') return booleanOf(field);
  if (!isTimeType(type)) return textOrBytes(contentOf(field, type));
  // What stands in for a record in a negative has not been admitted, and may have a number here.
  const time = parseTimestamp(textOf(field));
  return time ? formatTimestamp(time.micros, type) : null;
}
