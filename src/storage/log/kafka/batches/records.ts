import type { Entry } from '../../log.ts';
import { CONTENT_TYPE } from './batch-layout.ts';

/** Reads the records of one batch in turn. Keys and values are views of the batch, not copies. */
export class RecordCursor {
  readonly #bytes: Buffer;
  /** Asking `#bytes` for these would cost as much as making a view. */
  readonly #memory: ArrayBufferLike;
  readonly #memoryOffset: number;
  #at = 0;
  /** Neighbours nearly always have the same content type, and comparing is cheaper than decoding. */
  #lastType: { bytes: Buffer; text: string } | undefined;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.#memory = bytes.buffer;
    this.#memoryOffset = bytes.byteOffset;
  }

  /** @param appendedMs The broker's time, on a topic that keeps that in place of the producer's. */
  next(baseOffset: number, baseTimestampMs: number, appendedMs: number | undefined): Entry {
    const length = this.#varint();
    const end = this.#at + length;
    this.#at++; // attributes
    const createdMs = baseTimestampMs + this.#varint();
    const offset = baseOffset + this.#varint();
    const key = this.#view();
    const value = this.#view();

    let contentType: string | undefined;
    for (let headers = this.#varint(); headers > 0; headers--) {
      const isType = this.#skipAndMatch(CONTENT_TYPE);
      if (isType) contentType = this.#contentType();
      else this.#skip();
    }

    if (this.#at !== end) throw new RangeError('a record does not have the length that it states');
    return { key, value, contentType, offset, timestampMs: appendedMs ?? createdMs };
  }

  #contentType(): string | undefined {
    const start = this.#at;
    if (this.#lastType && this.#skipAndMatch(this.#lastType.bytes)) return this.#lastType.text;
    this.#at = start;
    const bytes = this.#view();
    this.#lastType = bytes ? { bytes, text: bytes.toString() } : undefined;
    return this.#lastType?.text;
  }

  #view(): Buffer | null {
    const length = this.#skip();
    return length < 0 ? null : Buffer.from(this.#memory, this.#memoryOffset + this.#at - length, length);
  }

  #skipAndMatch(expected: Buffer): boolean {
    const length = this.#skip();
    if (length !== expected.length) return false;
    const start = this.#at - length;
    for (let index = 0; index < length; index++) if (this.#bytes[start + index] !== expected[index]) return false;
    return true;
  }

  /** Passes a field of bytes, and returns its length: negative for null. */
  #skip(): number {
    const length = this.#varint();
    if (length > 0) this.#at += length;
    if (this.#at > this.#bytes.length) throw new RangeError('a record runs past the end of its batch');
    return length;
  }

  /** Zigzag, with 32-bit arithmetic for the first four bytes, which is all that most have. */
  #varint(): number {
    const bytes = this.#bytes;
    let value = 0;
    for (let shift = 0; shift < 70 && this.#at < bytes.length; shift += 7) {
      const byte = bytes[this.#at++];
      value += shift < 28 ? (byte & 0x7f) << shift : (byte & 0x7f) * 2 ** shift;
      if (byte >= 0x80) continue;
      if (shift < 28) return (value >>> 1) ^ -(value & 1);
      return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
    }
    throw new RangeError('a number in a record has no end');
  }
}
