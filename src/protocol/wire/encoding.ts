import { allocate, type BufferPool } from '../../base/buffers.ts';
import { getUint32, putUint32 } from '../../base/bytes.ts';
import { MAX_MESSAGE_FIELDS } from '../../base/limits.ts';
import { MAX_VARINT_BYTES, SAFE_VARINT_BYTES } from '../../records/example/tags.ts';

/* Protobuf's wire format, which knows fields by number alone: https://protobuf.dev/programming-guides/encoding/ */

export const VARINT = 0;
const FIXED64 = 1;
export const DELIMITED = 2;
export const FIXED32 = 5;
export type WireType = typeof VARINT | typeof DELIMITED | typeof FIXED32;

/** A field's value as it is read: a view, or a number, which is a bigint only where it has to be. */
export type Found = Buffer | number | bigint;

/** A field's value as it is to be written. Bytes are not copied until the whole message's size is known. */
export type Content = Uint8Array | number | bigint | MessageWriter;

/** The fields of a message that is being written. */
export class MessageWriter {
  size = 0;
  readonly #entries: { readonly tag: number; readonly content: Content }[] = [];

  add(number: number, wireType: WireType, content: Content): void {
    const tag = 8 * number + wireType;
    const length = lengthOf(content);
    this.size += varintSize(tag) + (wireType === FIXED32 ? 4 : varintSize(length));
    if (wireType === DELIMITED) this.size += Number(length);
    this.#entries.push({ tag, content });
  }

  finish(pool?: BufferPool): Buffer {
    const bytes = allocate(this.size, pool);
    this.#put(bytes, 0);
    return bytes;
  }

  #put(bytes: Buffer, start: number): number {
    let at = start;
    for (const { tag, content } of this.#entries) {
      at = putVarint(bytes, at, tag);
      if (tag % 8 === FIXED32) {
        putUint32(bytes, at, Number(content));
        at += 4;
        continue;
      }
      at = putVarint(bytes, at, lengthOf(content));
      if (content instanceof MessageWriter) at = content.#put(bytes, at);
      else if (typeof content === 'object') {
        bytes.set(content, at);
        at += content.length;
      }
    }
    return at;
  }
}

/** What follows a tag: the length of what is delimited, or the number itself. */
function lengthOf(content: Content): number | bigint {
  return content instanceof MessageWriter ? content.size : typeof content === 'object' ? content.length : content;
}

/** Of a number that is not negative. */
function varintSize(value: number | bigint): number {
  if (typeof value === 'bigint') return Math.ceil(value.toString(2).length / 7);
  let size = 1;
  for (let limit = 0x80; value >= limit; limit *= 0x80) size++;
  return size;
}

/** @returns Where it ends. */
function putVarint(bytes: Uint8Array, start: number, value: number | bigint): number {
  let at = start;
  let rest = value;
  for (; typeof rest === 'bigint' && rest > 0x7f; rest >>= 7n) bytes[at++] = Number(rest & 0x7fn) | 0x80;
  for (rest = Number(rest); rest > 0x7f; rest = Math.floor(rest / 0x80)) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** Every value of each field of a message, by the field's number. */
export function findFields(bytes: Buffer, most = MAX_MESSAGE_FIELDS): Map<number, Found[]> {
  const found = new Map<number, Found[]>();
  const cursor = new Cursor(bytes);
  for (let count = 0; !cursor.isAtEnd; count++) {
    if (count === most) throw new RangeError(`it has more than ${most} fields`);
    const tag = Number(cursor.varint());
    const [number, value] = [Math.floor(tag / 8), cursor.value(tag % 8)];
    if (!found.get(number)?.push(value)) found.set(number, [value]);
  }
  return found;
}

/** The numbers of a repeated field that is packed. */
export function findVarints(bytes: Buffer): Found[] {
  const found: Found[] = [];
  for (const cursor = new Cursor(bytes); !cursor.isAtEnd; ) found.push(cursor.varint());
  return found;
}

class Cursor {
  #at = 0;

  constructor(private readonly bytes: Buffer) {}

  get isAtEnd(): boolean {
    return this.#at === this.bytes.length;
  }

  value(wireType: number): Found {
    if (wireType === VARINT) return this.varint();
    if (wireType === DELIMITED) return this.#take(Number(this.varint()));
    if (wireType === FIXED32) return getUint32(this.#take(4), 0);
    if (wireType === FIXED64) return this.#take(8).readBigUInt64LE();
    throw new RangeError('it is not protobuf');
  }

  varint(): number | bigint {
    const { bytes } = this;
    const start = this.#at;
    while (this.#at < bytes.length && bytes[this.#at] > 0x7f) this.#at++;
    if (this.isAtEnd || ++this.#at - start > MAX_VARINT_BYTES) throw new RangeError('a number does not end');
    if (this.#at - start > SAFE_VARINT_BYTES) {
      const whole = bytes.subarray(start, this.#at).reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
      return BigInt.asUintN(64, whole);
    }
    let value = 0;
    for (let at = this.#at - 1; at >= start; at--) value = value * 0x80 + (bytes[at] & 0x7f);
    return value;
  }

  #take(length: number): Buffer {
    if (length > this.bytes.length - this.#at) throw new RangeError('it is cut short');
    return this.bytes.subarray(this.#at, (this.#at += length));
  }
}
