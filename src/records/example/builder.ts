import { ByteWriter, putWords, wordsIn, wordViews } from '../../base/bytes.ts';
import { type Field, isListKind, type ListKind } from '../fields.ts';
import { FIELD_1, FIELD_2, FIELD_3, FLOAT_BYTES, fieldSize, putFieldHead, writeFieldHead, writeInt64 } from './wire.ts';

/** All of a feature of one float that comes before the float, which is the same in every row. */
export interface FloatHead {
  readonly size: number;
  readonly words: Int32Array;
}

/** Writes a `tf.Example` a feature at a time: first the feature's values, then its name. */
export class ExampleBuilder {
  readonly #entries = new ByteWriter();
  readonly #values = new ByteWriter();
  readonly #wordsOf = wordViews();

  static floatHead(name: Uint8Array): FloatHead {
    const example = new ExampleBuilder();
    example.addFloat(0);
    example.endFeature(name, 'float_list');
    const { bytes, length } = example.#entries;
    const size = length - FLOAT_BYTES;
    return { size, words: wordsIn(bytes.subarray(0, size)) };
  }

  addInteger(value: number | bigint): void {
    writeInt64(this.#values, value);
  }

  addFloat(value: number): void {
    const at = this.#values.claim(FLOAT_BYTES);
    this.#values.bytes.writeFloatLE(value, at);
  }

  addBytes(bytes: Uint8Array, start = 0, end = bytes.length): void {
    writeFieldHead(this.#values, FIELD_1, end - start);
    this.#values.write(bytes, start, end);
  }

  /** Makes a feature of the values added since the last one. */
  endFeature(
    name: Uint8Array,
    kind: ListKind | null,
    isPacked = kind !== 'bytes_list' && this.#values.length > 0,
  ): void {
    const values = this.#values;
    const entries = this.#entries;
    const listSize = isPacked ? fieldSize(values.length) : values.length;
    const featureSize = kind === null ? 0 : fieldSize(listSize);
    const entrySize = fieldSize(name.length) + fieldSize(featureSize);

    let at = entries.claim(fieldSize(entrySize) - values.length);
    const { bytes } = entries;
    at = putFieldHead(bytes, at, FIELD_1, entrySize);
    at = putFieldHead(bytes, at, FIELD_1, name.length);
    for (let index = 0; index < name.length; index++) bytes[at++] = name[index];
    at = putFieldHead(bytes, at, FIELD_2, featureSize);
    if (kind !== null) at = putFieldHead(bytes, at, tagOf(kind), listSize);
    if (isPacked) putFieldHead(bytes, at, FIELD_1, values.length);
    entries.write(values.bytes, 0, values.length);
    values.length = 0;
  }

  /** Takes over a scanned feature, under any name. */
  copyFeature(name: Uint8Array, { kind, bytes, start, end }: Field): void {
    this.#values.write(bytes, start, end);
    this.endFeature(name, isListKind(kind) ? kind : null, false);
  }

  /** A whole feature of one float. */
  addFloatFeature(head: FloatHead, value: number): void {
    const entries = this.#entries;
    const at = entries.claim(head.size + FLOAT_BYTES);
    const words = this.#wordsOf(entries.bytes);
    putWords(words, at, head.words);
    words.setFloat32(at + head.size, value, true);
  }

  /** Takes over features that are already encoded. */
  copyFeatures(bytes: Uint8Array, start: number, end: number): void {
    this.#entries.write(bytes, start, end);
  }

  /** Appends the Example to `out`, and starts the next. */
  finish(out: ByteWriter): void {
    writeFieldHead(out, FIELD_1, this.#entries.length);
    out.write(this.#entries.bytes, 0, this.#entries.length);
    this.#entries.length = 0;
  }
}

export function tagOf(kind: ListKind): number {
  if (kind === 'bytes_list') return FIELD_1;
  return kind === 'float_list' ? FIELD_2 : FIELD_3;
}
