import { allocate, type BufferPool } from './buffers.ts';
import { ByteWriter, Copier, shift } from './bytes.ts';

/** The event time of a record that has none. */
export const NO_TIME = 0n;

/** What to make room for at first. */
export const TYPICAL_ID_BYTES = 16;

/** The ids and event times of consecutive records: all that the window ever sees. */
export interface Keys {
  readonly ids: ByteColumn;
  /** Integer times as they were given, written dates as epoch seconds, else {@link NO_TIME}. */
  readonly times: BigInt64Array;
}

/** How to read a payload. A `csv` payload is one row: UTF-8, commas, RFC 4180 quoting, no line ending. */
export type Layout =
  | { readonly format: 'tfexample' }
  | { readonly format: 'json' }
  | { readonly format: 'csv'; readonly columns: readonly string[]; readonly decimalComma: boolean };

/** Records in columns, so that no stage pays for an object per record. */
export interface Batch extends Keys {
  readonly layout: Layout;
  readonly payloads: ByteColumn;
}

/** Byte strings laid end to end. */
export class ByteColumn {
  constructor(
    readonly bytes: Buffer,
    /** Where each value ends in `bytes`; the first starts at 0. */
    readonly ends: Uint32Array,
  ) {}

  static of(values: Iterable<string | Uint8Array>): ByteColumn {
    const column = new ByteColumnBuilder();
    for (const value of values) column.push(typeof value === 'string' ? Buffer.from(value) : value);
    return column.build();
  }

  get length(): number {
    return this.ends.length;
  }

  start(index: number): number {
    return index === 0 ? 0 : this.ends[index - 1];
  }

  /** A view of one value. Hot loops use `bytes`, `start` and `ends`, which allocate nothing. */
  at(index: number): Buffer {
    return this.bytes.subarray(this.start(index), this.ends[index]);
  }

  /** A view of the values from one up to another. */
  slice(from: number, to = this.length): ByteColumn {
    const start = this.start(from);
    return new ByteColumn(this.bytes.subarray(start, this.start(to)), shift(this.ends.slice(from, to), -start));
  }

  copy(pool?: BufferPool): ByteColumn {
    const bytes = allocate(this.bytes.length, pool);
    bytes.set(this.bytes);
    return new ByteColumn(bytes, this.ends);
  }

  *[Symbol.iterator](): Generator<Buffer> {
    for (let index = 0; index < this.length; index++) yield this.at(index);
  }
}

export class ByteColumnBuilder {
  readonly #writer: ByteWriter;
  readonly #ends: number[] = [];

  /** @param pool See {@link ByteWriter}. */
  constructor(capacityBytes?: number, pool?: BufferPool) {
    this.#writer = new ByteWriter(capacityBytes, pool);
  }

  get length(): number {
    return this.#ends.length;
  }

  get byteLength(): number {
    return this.#writer.length;
  }

  push(source: Uint8Array, start?: number, end?: number): void {
    this.#writer.write(source, start, end);
    this.#ends.push(this.#writer.length);
  }

  pushFrom(column: ByteColumn, index: number): void {
    this.push(column.bytes, column.start(index), column.ends[index]);
  }

  build(): ByteColumn {
    return new ByteColumn(this.#writer.view(), new Uint32Array(this.#ends));
  }
}

/** The values at `indices`, in that order. */
export function pickBytes(column: ByteColumn, indices: readonly number[]): ByteColumn {
  const ends = new Uint32Array(indices.length);
  let size = 0;
  for (let at = 0; at < ends.length; at++) ends[at] = size += column.ends[indices[at]] - column.start(indices[at]);
  const bytes = Buffer.allocUnsafe(size);
  const copier = new Copier(column.bytes, bytes);
  for (let at = 0; at < ends.length; at++) {
    const start = column.start(indices[at]);
    // Neighbours are copied in one piece.
    while (at + 1 < ends.length && indices[at + 1] === indices[at] + 1) at++;
    copier.copy(start, column.ends[indices[at]]);
  }
  return new ByteColumn(bytes, ends);
}

export function pickKeys(keys: Keys, indices: readonly number[]): Keys {
  const times = new BigInt64Array(indices.length);
  for (let at = 0; at < indices.length; at++) times[at] = keys.times[indices[at]];
  return { ids: pickBytes(keys.ids, indices), times };
}

/** A view. */
export function sliceKeys({ ids, times }: Keys, from: number, to?: number): Keys {
  return { ids: ids.slice(from, to), times: times.subarray(from, to) };
}

export function pickBatch(batch: Batch, indices: readonly number[]): Batch {
  return { ...pickKeys(batch, indices), layout: batch.layout, payloads: pickBytes(batch.payloads, indices) };
}

/** Always a copy. */
export function concatBytes(parts: readonly ByteColumn[]): ByteColumn {
  const ends = new Uint32Array(parts.reduce((sum, { length }) => sum + length, 0));
  let row = 0;
  let base = 0;
  for (const part of parts) {
    ends.set(part.ends, row);
    shift(ends.subarray(row, (row += part.length)), base);
    base += part.bytes.length;
  }
  return new ByteColumn(Buffer.concat(parts.map(({ bytes }) => bytes)), ends);
}

/** Always a copy. */
export function concatKeys(parts: readonly Keys[]): Keys {
  const ids = concatBytes(parts.map((part) => part.ids));
  const times = new BigInt64Array(ids.length);
  let row = 0;
  for (const part of parts) {
    times.set(part.times, row);
    row += part.times.length;
  }
  return { ids, times };
}
