// Left to itself, hyparquet rounds decimals to doubles and times to milliseconds, and replaces bytes that are not text.

import type { ParquetParsers, SchemaElement, SchemaTree } from 'hyparquet';
import { asBuffer } from '../../../base/bytes.ts';
import { Numeral } from '../../../records/json/text.ts';
import { bigEndian, decimal, isoTime, timeOfDay } from '../../../records/logical.ts';
import { floatToText, shortestFloat32 } from '../../../records/numbers.ts';
import { COLUMN_TYPES } from '../../../records/schema/schema.ts';
import type { StatedType } from '../../../records/schema/stated-types.ts';
import { spanOf } from '../../../records/text.ts';
import { textOrBytes } from '../../../records/values.ts';

type Convert = (value: unknown) => unknown;

const MS_PER_DAY = 86_400_000;
const DECIMALS = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const TEXTS = new Set<string | undefined>(['STRING', 'UTF8', 'ENUM', 'JSON', 'UUID']);
const RECORDS = 'records';

const text = (bytes: Uint8Array | undefined) => bytes && textOrBytes(spanOf(bytes));

export const EXACT_PARSERS: Partial<ParquetParsers> = {
  timestampFromMilliseconds: (ticks) => isoTime(ticks, 3),
  timestampFromMicroseconds: (ticks) => isoTime(ticks, 6),
  timestampFromNanoseconds: (ticks) => isoTime(ticks, 9),
  dateFromDays: (days) => new Date(days * MS_PER_DAY).toJSON()?.split('T')[0] ?? String(days),
  stringFromBytes: text,
  jsonFromBytes: text,
};

/** How to make the values of a column ready for `toJson`, and what they are. A column of nulls states no type. */
export interface ValueReader {
  readonly convert: Convert;
  readonly stated?: StatedType;
}

/** What the schema's elements do not say themselves. */
export interface Reading {
  readonly edition: number;
  /** With the decimals of a second that each counts in. */
  readonly durations: ReadonlyMap<SchemaElement, number>;
}

const same: Convert = (value) => value;
const reader = (title: string, type: StatedType['type'], convert = same, rich = type): ValueReader => ({
  convert,
  stated: { title, type, rich },
});

/** It takes the decimal annotations out of `tree`, so that hyparquet hands over their unscaled integers. */
export function valueReader(tree: SchemaTree, reading: Reading): ValueReader {
  const one = singleReader(tree, reading);
  return tree.element.repetition_type === 'REPEATED' ? listReader(one) : one;
}

function singleReader(tree: SchemaTree, reading: Reading): ValueReader {
  const { convert, stated } =
    tree.children.length === 0 ? leafReader(tree.element, reading) : nestedReader(tree, reading);
  return { convert: (value) => (value === null || value === undefined ? null : convert(value)), stated };
}

function listReader({ convert, stated }: ValueReader): ValueReader {
  const listOf = (item = 'string') =>
    COLUMN_TYPES.find((type) => type === `${item}[]` && stated?.title !== RECORDS) ?? 'string';
  return {
    convert: (items) => (Array.isArray(items) ? items.map(convert) : items),
    stated: stated && { title: `lists of ${stated.title}`, type: listOf(stated.type), rich: listOf(stated.rich) },
  };
}

function nestedReader(tree: SchemaTree, reading: Reading): ValueReader {
  const { converted_type: annotation, logical_type: logical } = tree.element;
  const repeated = tree.children[0];
  if (logical?.type === 'VARIANT') return { convert: same };
  if (annotation === 'LIST' && repeated.children.length === 1)
    return listReader(valueReader(repeated.children[0], reading));
  if (annotation === 'LIST') return valueReader(repeated, reading);
  const isMap = annotation === 'MAP' && repeated.children.length === 2;
  const mapValue = isMap ? valueReader(repeated.children[1], reading) : undefined;
  const members = new Map(isMap ? [] : tree.children.map((child) => [child.element.name, valueReader(child, reading)]));
  return reader(RECORDS, 'string', (object) => {
    const entries: [string, unknown][] = Object.entries(object ?? {});
    return new Map(entries.map(([key, value]) => [key, (mapValue ?? members.get(key))?.convert(value) ?? value]));
  });
}

function leafReader(element: SchemaElement, reading: Reading): ValueReader {
  const { type, converted_type: annotation, logical_type: logical } = element;
  const kind = logical?.type ?? annotation;
  if (kind === 'DECIMAL') {
    const scale = logical?.type === 'DECIMAL' ? logical.scale : (element.scale ?? 0);
    element.converted_type = undefined;
    element.logical_type = undefined;
    const convert: Convert = (unscaled) =>
      decimal(unscaled instanceof Uint8Array ? bigEndian(unscaled) : BigInt(String(unscaled)), scale);
    return scale > 0 ? reader('decimals', 'float32', convert, 'float64') : reader('integers', 'int64', convert);
  }
  if (kind === 'INTERVAL') {
    element.converted_type = undefined;
    element.logical_type = undefined;
    return reader('intervals', 'string', (bytes) => (bytes instanceof Uint8Array ? interval(asBuffer(bytes)) : bytes));
  }
  const timeReader = reading.edition > 1 ? readerOfTimes(element, reading) : undefined;
  if (timeReader) return timeReader;
  if (type === 'DOUBLE' || kind === 'FLOAT16')
    return reader('floats', 'float32', (value) => new Numeral(floatToText(Number(value))), 'float64');
  if (type === 'FLOAT')
    return reader('floats', 'float32', (value) => new Numeral(floatToText(shortestFloat32(Number(value)))));
  if (kind === 'ENUM' && reading.edition > 1) element.converted_type = 'UTF8';
  if (kind === 'NULL' || kind === 'GEOMETRY' || kind === 'GEOGRAPHY') return { convert: same };
  if (TEXTS.has(kind)) return reader('text', 'string');
  if (type === 'BOOLEAN') return reader('booleans', 'int64', same, 'boolean');
  return type === 'INT32' || type === 'INT64' ? reader('integers', 'int64') : reader('bytes', 'bytes');
}

/** Whatever unit a file counts in, the same time gets the same value. */
function readerOfTimes(element: SchemaElement, { durations }: Reading): ValueReader | undefined {
  const { type, converted_type: annotation, logical_type: logical } = element;
  const duration = durations.get(element);
  if (duration !== undefined) {
    const convert: Convert = (ticks) => decimal(BigInt(String(ticks)), duration);
    return duration > 0 ? reader('durations', 'float32', convert, 'float64') : reader('durations', 'int64', convert);
  }
  if (logical?.type === 'TIME' || annotation?.startsWith('TIME_')) {
    const unit = logical?.type === 'TIME' ? logical.unit : type === 'INT32' ? 'MILLIS' : 'MICROS';
    return reader('times of day', 'string', (ticks) => timeOfDay(BigInt(String(ticks)), DECIMALS[unit]));
  }
  if (logical?.type === 'TIMESTAMP' && !logical.isAdjustedToUTC) {
    return reader('timestamps without a zone', 'string', (time) => String(time).replace(/Z$/, ''), 'datetime');
  }
  if (logical?.type === 'TIMESTAMP' || annotation?.startsWith('TIMESTAMP_') || type === 'INT96')
    return reader('timestamps', 'string', same, 'timestamp');
  return annotation === 'DATE' ? reader('dates', 'string', same, 'date') : undefined;
}

/** Months, days and milliseconds, none of which is a fixed number of the next, as ISO 8601. */
function interval(bytes: Buffer): string {
  return `P${bytes.readUInt32LE(0)}M${bytes.readUInt32LE(4)}DT${bytes.readUInt32LE(8) / 1000}S`;
}
