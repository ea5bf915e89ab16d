import { ByteWriter } from '../../base/bytes.ts';
import { messageOf } from '../../base/errors.ts';
import { encodeNumbers } from '../../records/kernels/lists.ts';
import {
  type Content,
  DELIMITED,
  FIXED32,
  type Found,
  findFields,
  findVarints,
  MessageWriter,
  VARINT,
  type WireType,
} from './encoding.ts';

/*
 * The types of protobuf's fields, from which messages are put together. Each checks what it reads, and gives the value
 * that the stages work with, so no message is walked twice. A test holds them to `proto/blockjoin.proto`.
 */

export interface FieldType<T> {
  /** @param found Each time that the field is there, which may be never. */
  read(found: readonly Found[]): T;
  write(value: T, fields: MessageWriter, number: number): void;
}

export type ValueOf<K> = K extends FieldType<infer T> ? T : never;

/** A message's fields by name, each with its number. */
export type FieldTable = Readonly<Record<string, readonly [number: number, type: FieldType<unknown>]>>;
type Optional<S extends FieldTable> = {
  [Name in keyof S]: undefined extends ValueOf<S[Name][1]> ? Name : never;
}[keyof S];
export type ValuesOf<S extends FieldTable> = { [Name in Exclude<keyof S, Optional<S>>]: ValueOf<S[Name][1]> } & {
  [Name in Optional<S>]?: ValueOf<S[Name][1]>;
};

/** What is wrong with one field, and the names that lead to it. */
class Misfit extends Error {
  constructor(
    readonly path: string,
    readonly fault: string,
  ) {
    super(`${path}: ${fault}`);
  }
}

const NO_BYTES = Buffer.alloc(0);

function numberIn(found: Found = 0): number | bigint {
  if (typeof found === 'object') throw new TypeError('it is not a number');
  return found;
}

function bytesIn(found: Found = NO_BYTES): Buffer {
  if (typeof found !== 'object') throw new TypeError('it is not bytes');
  return found;
}

function countIn(found: Found | undefined): number {
  const count = Number(numberIn(found));
  if (!Number.isSafeInteger(count)) throw new RangeError('it is too large');
  return count;
}

/** The last value wins, and a default is not written. */
function scalar<T>(wireType: WireType, read: (found?: Found) => T, contentOf: (value: T) => Content): FieldType<T> {
  return {
    read: (found) => read(found.at(-1)),
    write(value, fields, number) {
      const content = contentOf(value);
      if (content instanceof Uint8Array ? content.length > 0 : content) fields.add(number, wireType, content);
    },
  };
}

function checkCount(value: number): number {
  if (!Number.isSafeInteger(value) || value < 0) throw new RangeError(`${value} is no count`);
  return value;
}

/** Any unsigned type, as far as a double holds it. */
export const count = scalar(VARINT, countIn, checkCount);
export const fixed32 = scalar(FIXED32, countIn, checkCount);
export const bool = scalar(VARINT, (found) => Boolean(numberIn(found)), Number);
export const bytes = scalar(DELIMITED, bytesIn, (value) => value);
export const text = converted(bytes, String, (value) => Buffer.from(value));
export const int64 = scalar(
  VARINT,
  (found) => BigInt.asIntN(64, BigInt(numberIn(found))),
  (value) => BigInt.asUintN(64, value),
);

/** @param names In the order of their numbers. */
export function enumOf<const Name extends string>(names: readonly Name[]): FieldType<Name> {
  const known = checked(count, (number) => number < names.length, `it is none of ${names.join(', ')}`);
  return converted(
    known,
    (number) => names[number],
    (name) => names.indexOf(name),
  );
}

/** Any repeated unsigned type. */
export const counts: FieldType<readonly number[]> = {
  read: (found) => found.flatMap((each) => (typeof each === 'object' ? findVarints(each) : each)).map(countIn),
  write(values, fields, number) {
    const packed = new ByteWriter(4 * values.length);
    encodeNumbers(packed, values);
    bytes.write(packed.view(), fields, number);
  },
};

/** `repeated sint32` */
export const signedNumbers = converted<readonly number[], readonly number[]>(
  counts,
  (values) => values.map((value) => (value % 2 === 0 ? value / 2 : -(value + 1) / 2)),
  (values) => values.map((value) => (value < 0 ? -2 * value - 1 : 2 * value)),
);

/** Of what is delimited. */
export function repeated<T>(type: FieldType<T>): FieldType<readonly T[]> {
  return {
    read: (found) => found.map((each) => type.read([each])),
    write(values, fields, number) {
      for (const value of values) {
        const before = fields.size;
        type.write(value, fields, number);
        if (fields.size === before) fields.add(number, DELIMITED, NO_BYTES);
      }
    },
  };
}

export function mapOf<T>(type: FieldType<T>): FieldType<Record<string, T>> {
  const entry: FieldType<{ key: string; value: T }> = {
    read(found) {
      const fields = findFields(bytesIn(found.at(-1)));
      return { key: text.read(fields.get(1) ?? []), value: type.read(fields.get(2) ?? []) };
    },
    write({ key, value }, outer, number) {
      const fields = new MessageWriter();
      text.write(key, fields, 1);
      type.write(value, fields, 2);
      outer.add(number, DELIMITED, fields);
    },
  };
  return converted(
    repeated(entry),
    (entries) => Object.fromEntries(entries.map(({ key, value }) => [key, value])),
    (record) => Object.entries(record).map(([key, value]) => ({ key, value })),
  );
}

export function readMessage<S extends FieldTable>(shape: S, found: ReadonlyMap<number, readonly Found[]>): ValuesOf<S> {
  const message: Record<string, unknown> = {};
  for (const name in shape) {
    try {
      message[name] = shape[name][1].read(found.get(shape[name][0]) ?? []);
    } catch (error) {
      throw error instanceof Misfit
        ? new Misfit(`${name}.${error.path}`, error.fault)
        : new Misfit(name, messageOf(error));
    }
  }
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- A loop over a shape's fields has no type of its own.
  return message as ValuesOf<S>;
}

export function writeMessage(
  shape: FieldTable,
  message: Readonly<Record<string, unknown>>,
  fields: MessageWriter,
): MessageWriter {
  for (const name in shape) shape[name][1].write(message[name], fields, shape[name][0]);
  return fields;
}

/** One that has to be there. */
export function message<const S extends FieldTable>(shape: S, mostFields?: number): FieldType<ValuesOf<S>> {
  return {
    read(found) {
      if (found.length !== 1) throw new TypeError(found.length === 0 ? 'it is missing' : 'it is there twice');
      return readMessage(shape, findFields(bytesIn(found[0]), mostFields));
    },
    write: (value, fields, number) => fields.add(number, DELIMITED, writeMessage(shape, value, new MessageWriter())),
  };
}

/** For a message that need not be there. */
export function nullable<T>(type: FieldType<T>): FieldType<T | null> {
  return {
    read: (found) => (found.length === 0 ? null : type.read(found)),
    write: (value, fields, number) => value !== null && type.write(value, fields, number),
  };
}

/** A writer may leave it out. */
export function optional<T>(type: FieldType<T>): FieldType<T | undefined> {
  return {
    read: (found) => type.read(found),
    write: (value, fields, number) => value !== undefined && type.write(value, fields, number),
  };
}

export function converted<Stored, T>(
  type: FieldType<Stored>,
  load: (stored: Stored) => T,
  store: (value: T) => Stored,
): FieldType<T> {
  return {
    read: (found) => load(type.read(found)),
    write: (value, fields, number) => type.write(store(value), fields, number),
  };
}

/** Refuses to read what does not hold. */
export function checked<T>(type: FieldType<T>, holds: (value: T) => boolean, fault: string): FieldType<T> {
  const load = (value: T): T => {
    if (!holds(value)) throw new RangeError(fault);
    return value;
  };
  return converted(type, load, (value) => value);
}
