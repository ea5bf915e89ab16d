// As much of the protobuf wire format as a tf.Example needs. protobufjs can only decode a message whole, which is
// about ten times slower than stepping over the values that nobody asked for.

import type { ByteWriter } from '../../base/bytes.ts';
import { BadRecord } from '../records.ts';
import { FLOAT_BYTES, MAX_VARINT_BYTES, SAFE_VARINT_BYTES } from './tags.ts';

export * from './tags.ts';

const MAX_LENGTH_BYTES = 5;

const scratch = new DataView(new ArrayBuffer(FLOAT_BYTES));

export function malformed(what: string): BadRecord {
  return new BadRecord(`it is not a tf.Example: ${what}`);
}

export class WireReader {
  bytes: Uint8Array = Buffer.alloc(0);
  at = 0;

  open(bytes: Uint8Array, at: number): this {
    this.bytes = bytes;
    this.at = at;
    return this;
  }

  /** Steps into the length-delimited field that is next, which must have this tag, and returns where it ends. */
  enter(tag: number, limit: number): number {
    if (this.bytes[this.at++] !== tag) throw malformed('it has an unknown field');
    let length = this.bytes[this.at++];
    if (length > 0x7f) length = this.#longLength(length);
    const end = this.at + length;
    // Written this way round, a read past the buffer (NaN) fails too.
    if (!(end <= limit)) throw malformed('it is cut short');
    return end;
  }

  #longLength(firstByte: number): number {
    let length = firstByte & 0x7f;
    for (let size = 1, scale = 0x80; size < MAX_LENGTH_BYTES; size++, scale *= 0x80) {
      const byte = this.bytes[this.at++];
      length += (byte & 0x7f) * scale;
      if (byte < 0x80) return length;
    }
    throw malformed('it is cut short');
  }

  skipVarint(limit: number): void {
    const last = Math.min(limit, this.at + MAX_VARINT_BYTES);
    while (this.at < last) if (this.bytes[this.at++] < 0x80) return;
    throw malformed('an integer does not end');
  }

  float(): number {
    for (let index = 0; index < FLOAT_BYTES; index++) scratch.setUint8(index, this.bytes[this.at++]);
    return scratch.getFloat32(0, true);
  }

  /** The next varint, which {@link skipVarint} has passed before. */
  int64(): bigint {
    let low = 0;
    for (let size = 0, scale = 1; size < SAFE_VARINT_BYTES; size++, scale *= 0x80) {
      const byte = this.bytes[this.at++];
      low += (byte & 0x7f) * scale;
      if (byte < 0x80) return BigInt(low);
    }
    let value = BigInt(low);
    for (let shift = BigInt(7 * SAFE_VARINT_BYTES); ; shift += 7n) {
      const byte = this.bytes[this.at++];
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return BigInt.asIntN(64, value);
    }
  }
}

/** The size of a length-delimited field, with its tag and length, around this much content. */
export function fieldSize(contentSize: number): number {
  let size = contentSize + 2;
  for (let rest = contentSize >>> 7; rest > 0; rest >>>= 7) size++;
  return size;
}

export function writeFieldHead(out: ByteWriter, tag: number, contentSize: number): void {
  const at = out.claim(fieldSize(contentSize) - contentSize);
  putFieldHead(out.bytes, at, tag, contentSize);
}

/** Like {@link writeFieldHead}, into space that is already claimed. Returns where the content starts. */
export function putFieldHead(bytes: Uint8Array, start: number, tag: number, contentSize: number): number {
  let at = start;
  let rest = contentSize;
  bytes[at++] = tag;
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at++] = rest;
  return at;
}

export function writeInt64(out: ByteWriter, value: number | bigint): void {
  let at = out.claim(MAX_VARINT_BYTES);
  const { bytes } = out;
  if (typeof value === 'number' && value >= 0) {
    let rest = value;
    for (; rest > 0x7fffffff; rest = Math.floor(rest / 0x80)) bytes[at++] = rest | 0x80;
    for (rest |= 0; rest > 0x7f; rest >>= 7) bytes[at++] = rest | 0x80;
    bytes[at++] = rest;
  } else {
    const bits = BigInt(value);
    let low = Number(BigInt.asUintN(32, bits));
    let high = Number(BigInt.asUintN(32, bits >> 32n));
    for (; high > 0 || low > 0x7f; high >>>= 7) {
      bytes[at++] = low | 0x80;
      low = ((low >>> 7) | (high << 25)) >>> 0;
    }
    bytes[at++] = low;
  }
  out.length = at;
}
