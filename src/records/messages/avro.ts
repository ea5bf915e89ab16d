// A library would make an object of each message, with doubles for its longs, only for that to be written out again.
// Here a schema becomes a tree of functions that turn Avro's bytes straight into JSON's.

import * as z from 'zod';
import type { ByteWriter } from '../../base/bytes.ts';
import { MAX_NESTING, MAX_RECORD_BYTES, mebibytes } from '../../base/limits.ts';
import { writeByte } from '../csv/csv.ts';
import { binaryToJson } from '../json/scan.ts';
import { timestampWriter, writeAscii, writeFloat, writeInteger, writeString } from '../json/write.ts';
import { isoTime, timeOfDay } from '../logical.ts';
import { shortestFloat32 } from '../numbers.ts';
import { BadRecord } from '../records.ts';
import { CLOSE_BRACE, CLOSE_BRACKET, COLON, COMMA, OPEN_BRACE, OPEN_BRACKET } from '../text.ts';
import { AvroCursor, misfit } from './avro-cursor.ts';
import {
  decimalText,
  listShape,
  type SchemaReader,
  type SchemaText,
  SHAPES,
  type ValueShape,
} from './schema-reader.ts';

type Write = (input: AvroCursor, out: ByteWriter) => void;

interface AvroType {
  readonly write: Write;
  readonly shape: ValueShape;
}

const declaration = z.object({
  type: z.unknown(),
  name: z.string().default(''),
  namespace: z.string().nullish(),
  fields: z.array(z.object({ name: z.string(), type: z.unknown() })).default([]),
  symbols: z.array(z.string()).default([]),
  items: z.unknown().optional(),
  values: z.unknown().optional(),
  size: z.int().optional(),
  logicalType: z.string().default(''),
  scale: z.coerce.number().default(0),
});
type Declaration = z.output<typeof declaration>;

const ascii = (shape: ValueShape, read: (input: AvroCursor) => string): AvroType => ({
  shape,
  write: (input, out) => writeAscii(out, read(input)),
});

const float = (shape: ValueShape, read: (input: AvroCursor) => number): AvroType => ({
  shape,
  write: (input, out) => writeFloat(out, read(input)),
});

const NULL = ascii({}, () => 'null');
const INTEGER: AvroType = { shape: SHAPES.integer, write: (input, out) => writeInteger(out, input.long()) };
const STRING: AvroType = {
  shape: SHAPES.text,
  write: (input, out) => writeString(out, input.bytes, input.take(input.size()), input.at),
};
const PRIMITIVES = {
  null: NULL,
  boolean: ascii(SHAPES.boolean, (input) => (input.bytes[input.take(1)] ? 'true' : 'false')),
  int: INTEGER,
  long: INTEGER,
  float: float(SHAPES.float, (input) => shortestFloat32(input.bytes.readFloatLE(input.take(4)))),
  double: float(SHAPES.double, (input) => input.bytes.readDoubleLE(input.take(8))),
  bytes: binaryType(undefined, '', 0),
  string: STRING,
};

const UNITS: Readonly<Record<string, number>> = { millis: 3, micros: 6, nanos: 9 };
const MS_PER_DAY = 86_400_000n;
/** How Debezium writes a `NUMERIC` that has no fixed scale. */
const VARIABLE_DECIMAL = 'io.debezium.data.VariableScaleDecimal';

export function avroReader(schemas: readonly SchemaText[]): SchemaReader {
  const named = new Map<string, AvroType>(Object.entries(PRIMITIVES));
  const { write, shape } = schemas.reduce((_, { text }) => compile(JSON.parse(text), '', named), NULL);
  const input = new AvroCursor();
  return {
    write(message, start, out) {
      write(input.open(message, start, out.length), out);
      if (input.at < message.length) throw misfit('it goes on after its end');
      return shape;
    },
  };
}

function compile(schema: unknown, namespace: string, named: Map<string, AvroType>): AvroType {
  if (Array.isArray(schema)) return unionType(schema.map((branch) => compile(branch, namespace, named)));
  if (typeof schema === 'string') {
    const type = named.get(schema in PRIMITIVES ? schema : `${namespace}.${schema}`) ?? named.get(schema);
    if (type) return type;
    throw new Error(`it uses the type ${schema}, and neither defines it nor refers to it`);
  }
  const declared = declaration.parse(schema);
  const { type, name, logicalType, scale } = declared;
  const fullName = name.includes('.') ? name : `${declared.namespace ?? namespace}.${name}`.replace(/^\./, '');
  const define = (defined: AvroType) => (named.set(fullName, defined), defined);
  switch (type) {
    case 'record':
    case 'error': {
      if (fullName === VARIABLE_DECIMAL) return define(variableDecimal);
      const inner = fullName.slice(0, Math.max(0, fullName.lastIndexOf('.')));
      return recordType(declared, define, (field) => compile(field, inner, named));
    }
    case 'enum':
      return define(enumType(declared));
    case 'fixed':
      return define(binaryType(declared.size, logicalType, scale));
    case 'bytes':
      return binaryType(undefined, logicalType, scale);
    case 'array':
      return blocksType(compile(declared.items, namespace, named), false);
    case 'map':
      return blocksType(compile(declared.values, namespace, named), true);
    default:
      return ((type === 'int' || type === 'long') && timeType(logicalType)) || compile(type, namespace, named);
  }
}

function recordType(
  { fields }: Declaration,
  define: (type: AvroType) => AvroType,
  compileField: (schema: unknown) => AvroType,
): AvroType {
  const keys = fields.map(({ name }, at) => Buffer.from(`${at > 0 ? ',' : ''}${JSON.stringify(name)}:`));
  // It is defined before its fields are, which may name it.
  const record = define({
    shape: { ...SHAPES.record, members: () => new Map(fields.map(({ name }, at) => [name, types[at].shape])) },
    write(input, out) {
      if (++input.depth > MAX_NESTING) throw new BadRecord(`it is nested more than ${MAX_NESTING} deep`);
      checkSize(input, out);
      writeByte(out, OPEN_BRACE);
      for (let at = 0; at < keys.length; at++) {
        out.write(keys[at]);
        types[at].write(input, out);
      }
      writeByte(out, CLOSE_BRACE);
      input.depth--;
    },
  });
  const types: AvroType[] = fields.map(({ type }) => compileField(type));
  return record;
}

/** A null takes no bytes, so a short message can stand for a record of any size. */
function checkSize({ outStart }: AvroCursor, out: ByteWriter): void {
  if (out.length - outStart > MAX_RECORD_BYTES) throw new BadRecord(`it is larger than ${mebibytes(MAX_RECORD_BYTES)}`);
}

/** Arrays and maps come in blocks of items. A negative count is followed by the block's size in bytes. */
function blocksType(item: AvroType, isMap: boolean): AvroType {
  return {
    shape: isMap ? SHAPES.record : listShape(item.shape),
    write(input, out) {
      writeByte(out, isMap ? OPEN_BRACE : OPEN_BRACKET);
      for (let count = input.size(), written = 0; count !== 0; count = input.size()) {
        if (count < 0) input.long();
        for (count = Math.abs(count); count > 0; count--) {
          checkSize(input, out);
          if (written++ > 0) writeByte(out, COMMA);
          if (isMap) {
            STRING.write(input, out);
            writeByte(out, COLON);
          }
          item.write(input, out);
        }
      }
      writeByte(out, isMap ? CLOSE_BRACE : CLOSE_BRACKET);
    },
  };
}

/** The value stands for itself, without the name of its branch. Its column is of a type that holds every branch. */
function unionType(branches: readonly AvroType[]): AvroType {
  const shapes = [...new Set(branches.filter((branch) => branch !== NULL).map(({ shape }) => shape))];
  const areNumbers = shapes.every(({ stated }) => stated?.type === 'int64' || stated?.type === 'float32');
  const mixed = areNumbers ? SHAPES.double : shapes.includes(SHAPES.bytes) ? SHAPES.bytes : SHAPES.text;
  return {
    shape: shapes.length > 1 ? mixed : (shapes[0] ?? {}),
    write: (input, out) => choose(branches, input).write(input, out),
  };
}

function enumType({ symbols }: Declaration): AvroType {
  const texts = symbols.map((symbol) => Buffer.from(JSON.stringify(symbol)));
  return { shape: SHAPES.text, write: (input, out) => out.write(choose(texts, input)) };
}

function choose<T>(choices: readonly T[], input: AvroCursor): T {
  const index = input.size();
  if (index < 0 || index >= choices.length) throw misfit('a union or an enum has no such choice');
  return choices[index];
}

function binaryType(size: number | undefined, logicalType: string, scale: number): AvroType {
  const read = (input: AvroCursor) => input.slice(size ?? input.size());
  if (logicalType === 'decimal') {
    return ascii(scale > 0 ? SHAPES.decimal : SHAPES.integer, (input) => decimalText(read(input), scale));
  }
  if (logicalType !== 'uuid') return ascii(SHAPES.bytes, (input) => binaryToJson(read(input)));
  return ascii(SHAPES.text, (input) =>
    read(input)
      .toString('hex')
      .replace(/(.{8})(.{4})(.{4})(.{4})(.*)/, '"$1-$2-$3-$4-$5"'),
  );
}

const variableDecimal = ascii(SHAPES.decimal, (input) => {
  const scale = input.size();
  return decimalText(input.slice(input.size()), scale);
});

/** Times are written as those of a Parquet file are. */
function timeType(logicalType: string): AvroType | undefined {
  const quoted = (shape: ValueShape, write: (ticks: bigint) => string) =>
    ascii(shape, (input) => `"${write(BigInt(input.long()))}"`);
  if (logicalType === 'date') return quoted(SHAPES.date, (days) => isoTime(days * MS_PER_DAY, 3).split('T')[0]);
  const [, kind, unit] = /^(time|timestamp|local-timestamp)-(millis|micros|nanos)$/.exec(logicalType) ?? [];
  if (!kind) return undefined;
  const decimals = UNITS[unit];
  if (kind === 'time') return quoted(SHAPES.text, (ticks) => timeOfDay(ticks, decimals));
  const write = timestampWriter(decimals, kind === 'timestamp' ? 'Z' : '');
  return {
    shape: kind === 'timestamp' ? SHAPES.timestamp : SHAPES.datetime,
    write: (input, out) => write(out, input.long()),
  };
}
