import { ByteColumn } from '../../../../base/batch.ts';
import { Copier } from '../../../../base/bytes.ts';
import type { Entry, Uniform } from '../../log.ts';
import { CONTENT_TYPE } from './batch-layout.ts';

/** Where a record's key starts, its length, and the same for its value. A length is negative for null. */
const PLACE_WORDS = 4;
const [KEY, VALUE] = [0, 2];

/** What a batch's header says of its records. */
export interface BatchHead {
  readonly count: number;
  readonly isCompressed: boolean;
  readonly baseOffset: number;
  readonly baseTimestampMs: number;
  /** The broker's time, on a topic that keeps that in place of the producer's. */
  readonly appendedMs: number | undefined;
}

/** The records of a page, in columns. They become objects only for a reader that asks for `entries`. */
export class RecordTable {
  readonly offsets: number[] = [];
  readonly #timesMs: number[] = [];
  readonly #contentTypes: (string | undefined)[] = [];
  #places = new Int32Array(16 * PLACE_WORDS);
  /** Each batch's records, and how many the table has up to their end. */
  readonly #batches: { readonly bytes: Buffer; readonly end: number }[] = [];
  #isUniform = true;
  /** Some records do not lie in the fetch. */
  wasCompressed = false;

  get length(): number {
    return this.offsets.length;
  }

  /**
   * Adds a batch's records from an offset on, all or none.
   * @returns If the table would grow beyond `most`, the first offset that it has left out.
   */
  add(bytes: Buffer, head: BatchHead, from: number, most: number): number | undefined {
    const { length } = this;
    this.wasCompressed ||= head.isCompressed;
    try {
      const leftOver = this.#addRecords(new RecordCursor(bytes), head, from, most);
      if (this.length > length) this.#batches.push({ bytes, end: this.length });
      return leftOver;
    } catch (error) {
      for (const column of [this.offsets, this.#timesMs, this.#contentTypes]) column.length = length;
      throw error;
    }
  }

  /** Keys and values are views of their batch, not copies. */
  entries(): Entry[] {
    const entries: Entry[] = [];
    const places = this.#places;
    for (const { bytes, end } of this.#batches) {
      // Asking for these would cost as much as making a view.
      const { buffer, byteOffset } = bytes;
      const view = (word: number) =>
        places[word + 1] < 0 ? null : Buffer.from(buffer, byteOffset + places[word], places[word + 1]);
      for (let at = entries.length; at < end; at++) {
        const [key, value] = [view(PLACE_WORDS * at + KEY), view(PLACE_WORDS * at + VALUE)];
        const [offset, timestampMs] = [this.offsets[at], this.#timesMs[at]];
        entries.push({ key, value, contentType: this.#contentTypes[at], offset, timestampMs });
      }
    }
    return entries;
  }

  /** @param roomFor Gives the memory for the values. That may be where the batches lie, from the first one's start. */
  uniform(roomFor: (bytes: number) => Buffer): Uniform | undefined {
    if (!this.#isUniform) return undefined;
    const bytes = this.#sizeOf(VALUE);
    const take = () => {
      const keys = this.#column(KEY, Buffer.allocUnsafe(this.#sizeOf(KEY)));
      return { keys, values: this.#column(VALUE, roomFor(bytes)) };
    };
    return { contentType: this.#contentTypes[0], offsets: this.offsets, bytes, take };
  }

  #sizeOf(field: number): number {
    let bytes = 0;
    for (let at = 0; at < this.length; at++) bytes += Math.max(0, this.#places[PLACE_WORDS * at + field + 1]);
    return bytes;
  }

  #column(field: number, out: Buffer): ByteColumn {
    const [ends, places] = [new Uint32Array(this.length), this.#places];
    let at = 0;
    for (const { bytes, end } of this.#batches) {
      const copier = new Copier(bytes, out);
      for (copier.at = at > 0 ? ends[at - 1] : 0; at < end; at++) {
        const start = places[PLACE_WORDS * at + field];
        copier.copy(start, start + Math.max(0, places[PLACE_WORDS * at + field + 1]));
        ends[at] = copier.at;
      }
    }
    return new ByteColumn(out, ends);
  }

  #addRecords(cursor: RecordCursor, head: BatchHead, from: number, most: number): number | undefined {
    const { count, baseOffset, baseTimestampMs, appendedMs } = head;
    for (let left = count; left > 0; left--) {
      const word = PLACE_WORDS * this.length;
      if (word === this.#places.length) this.#grow();
      cursor.next(this.#places, word);
      const offset = baseOffset + cursor.offsetDelta;
      if (this.length === most) return offset;
      if (offset < from) continue;
      this.offsets.push(offset);
      this.#timesMs.push(appendedMs ?? baseTimestampMs + cursor.timestampDelta);
      this.#contentTypes.push(cursor.contentType);
      if (cursor.contentType !== this.#contentTypes[0] || this.#places[word + KEY + 1] === 0) this.#isUniform = false;
    }
    return undefined;
  }

  #grow(): void {
    const places = this.#places;
    this.#places = new Int32Array(4 * places.length);
    this.#places.set(places);
  }
}

/** Reads the records of one batch in turn. */
class RecordCursor {
  timestampDelta = 0;
  offsetDelta = 0;
  contentType: string | undefined;
  #at = 0;
  /** Neighbours nearly always have the same content type, and comparing is cheaper than decoding. */
  #lastType: { bytes: Buffer; text: string } | undefined;

  constructor(private readonly bytes: Buffer) {}

  /** Notes where its key and its value lie in `places`, from `word` on. */
  next(places: Int32Array, word: number): void {
    const length = this.#varint();
    const end = this.#at + length;
    this.#at++; // attributes
    this.timestampDelta = this.#varint();
    this.offsetDelta = this.#varint();
    for (let place = word; place < word + PLACE_WORDS; place += 2) {
      const size = this.#skip();
      places[place] = this.#at - Math.max(0, size);
      places[place + 1] = Math.max(-1, size);
    }

    this.contentType = undefined;
    for (let headers = this.#varint(); headers > 0; headers--) {
      if (this.#skipAndMatch(CONTENT_TYPE)) this.contentType = this.#contentType();
      else this.#skip();
    }
    if (this.#at !== end) throw new RangeError('a record does not have the length that it states');
  }

  #contentType(): string | undefined {
    const start = this.#at;
    if (this.#lastType && this.#skipAndMatch(this.#lastType.bytes)) return this.#lastType.text;
    this.#at = start;
    const length = this.#skip();
    const bytes = length < 0 ? undefined : this.bytes.subarray(this.#at - length, this.#at);
    this.#lastType = bytes && { bytes, text: bytes.toString() };
    return this.#lastType?.text;
  }

  #skipAndMatch(expected: Buffer): boolean {
    const length = this.#skip();
    if (length !== expected.length) return false;
    const start = this.#at - length;
    for (let index = 0; index < length; index++) if (this.bytes[start + index] !== expected[index]) return false;
    return true;
  }

  /** Passes a field of bytes, and returns its length: negative for null. */
  #skip(): number {
    const length = this.#varint();
    if (length > 0) this.#at += length;
    if (this.#at > this.bytes.length) throw new RangeError('a record runs past the end of its batch');
    return length;
  }

  /** Zigzag, with 32-bit arithmetic for the first four bytes, which is all that most have. */
  #varint(): number {
    const { bytes } = this;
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
