import * as z from 'zod';
import type { BufferPool } from '../base/buffers.ts';
import { BlockjoinError, messageOf } from '../base/errors.ts';
import { LATEST_VERSIONS, type MessageKind } from './versions.ts';
import { findFields, MessageWriter } from './wire/encoding.ts';
import { checked, count, type FieldTable, readMessage, type ValuesOf, writeMessage } from './wire/field-types.ts';

/** Bytes to a checked value and back. The version is the codec's business, so values do not carry it. */
export interface Codec<T> {
  encode(value: T, pool?: BufferPool): Buffer;
  /** @throws `CORRUPT`, or `UNSUPPORTED_VERSION` for what a later release wrote. */
  decode(bytes: Buffer | null): T;
}

export type Decoded<C> = C extends Codec<infer T> ? T : never;

const VERSIONED = { version: [1, checked(count, (version) => version > 0, 'it is missing')] } as const;

/** A message of `proto/blockjoin.proto`. */
export function protoCodec<const S extends FieldTable>(name: MessageKind, shape: S): Codec<ValuesOf<S>> {
  return {
    encode: (value, pool) =>
      writeMessage(shape, value, writeMessage(VERSIONED, { version: 1 }, new MessageWriter())).finish(pool),
    decode: (bytes) =>
      unlessLater(name, () => {
        const found = findFields(bytes ?? Buffer.alloc(0));
        return [readMessage(VERSIONED, found).version, () => readMessage(shape, found)];
      }),
  };
}

const versioned = z.looseObject({ version: z.int().positive() });

/** @param versionOf The lowest version that can say a value. */
export function jsonCodec<Shape extends z.ZodType<object>>(
  name: MessageKind,
  shape: Shape,
  versionOf: (value: z.output<Shape>) => number = () => 1,
): Codec<z.output<Shape>> {
  return {
    encode: (value) => Buffer.from(JSON.stringify({ version: versionOf(value), ...value })),
    decode: (bytes) =>
      unlessLater(name, () => {
        const { version, ...fields } = versioned.parse(JSON.parse(String(bytes)));
        return [version, () => shape.parse(fields)];
      }),
  };
}

/** @param open Reads no more of a message than its version. */
function unlessLater<T>(name: MessageKind, open: () => [version: number, readRest: () => T]): T {
  const latest = LATEST_VERSIONS[name];
  let version: number;
  try {
    const [written, readRest] = open();
    version = written;
    if (version <= latest) return readRest();
  } catch (error) {
    const fault = error instanceof z.ZodError ? describeIssue(error.issues[0]) : messageOf(error);
    throw new BlockjoinError('CORRUPT', `A ${name} message cannot be read: ${fault}.`, { cause: error });
  }
  throw new BlockjoinError(
    'UNSUPPORTED_VERSION',
    `A ${name} message has format version ${version}, and this release reads up to ${latest}. Upgrade blockjoin.`,
  );
}

function describeIssue({ path, message }: z.core.$ZodIssue): string {
  return `${path.join('.')}: ${message}`;
}
