import { ByteWriter } from '../../src/base/bytes.ts';
import { BlockjoinError } from '../../src/base/errors.ts';
import { ExampleBuilder } from '../../src/records/example/builder.ts';
import { floatsIn, integersIn, scanExample, stringsIn } from '../../src/records/example/scan.ts';
import { closeFrame, openFrame } from '../../src/records/example/tfrecord.ts';
import { type Field, Fields, NO_COLUMN } from '../../src/records/fields.ts';
import { isInt64 } from '../../src/records/numbers.ts';
import { reasonOf } from '../../src/records/records.ts';
import { bytesOf } from '../../src/records/text.ts';

export type Feature =
  | { readonly kind: 'bytes_list'; readonly values: readonly Uint8Array[] }
  | { readonly kind: 'float_list'; readonly values: readonly number[] }
  | { readonly kind: 'int64_list'; readonly values: readonly bigint[] }
  | { readonly kind: null; readonly values: readonly [] };

/** A `tf.Example`, exactly as it is stored. */
export type Example = Record<string, Feature>;

/** Bytes in the result are views of `payload`. */
export function decodeExample(payload: Uint8Array): Example {
  const fields = new Fields(() => NO_COLUMN);
  try {
    scanExample(payload, 0, payload.length, fields);
  } catch (error) {
    throw new BlockjoinError('BAD_INPUT', `Cannot decode a record, because ${reasonOf(error)}.`);
  }
  return Object.fromEntries(fields.toArray().map((field) => [field.name, featureOf(field)]));
}

function featureOf(field: Field): Feature {
  const { kind } = field;
  if (kind === 'bytes_list') return { kind, values: stringsIn(field).map(bytesOf) };
  if (kind === 'float_list') return { kind, values: floatsIn(field) };
  if (kind === 'int64_list') return { kind, values: integersIn(field, BigInt) };
  return { kind: null, values: [] };
}

export function encodeExample(example: Example): Buffer {
  const builder = new ExampleBuilder();
  for (const [name, { kind, values }] of Object.entries(example)) {
    if (kind === 'bytes_list') for (const value of values) builder.addBytes(value);
    if (kind === 'float_list') for (const value of values) builder.addFloat(value);
    if (kind === 'int64_list') for (const value of values) builder.addInteger(checkInt64(value));
    builder.endFeature(Buffer.from(name), kind);
  }
  const out = new ByteWriter();
  builder.finish(out);
  return out.view();
}

function checkInt64(value: bigint): bigint {
  if (!isInt64(value)) throw new BlockjoinError('BAD_INPUT', `${value} is too large for an int64. Store it as bytes.`);
  return value;
}

/** One record of a TFRecord file. */
export function frameRecord(payload: Uint8Array): Buffer {
  const out = new ByteWriter();
  const frame = openFrame(out);
  out.write(payload);
  closeFrame(out, frame);
  return out.view();
}
