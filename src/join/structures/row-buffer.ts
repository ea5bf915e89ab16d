import { ByteColumn, type Keys, NO_TIME } from '../../base/batch.ts';
import { Copier, shift } from '../../base/bytes.ts';
import { sameBytes, seededHash } from './id-table.ts';

/** The keys of a sliding range of one side's rows, in flat arrays whatever the batches they came in. */
export class RowBuffer {
  /** One past the last row. */
  end: number;
  bytes = Buffer.alloc(0);
  /** The id of row `#base + n` lies between `#bounds[n]` and `#bounds[n + 1]`. */
  #bounds = new Uint32Array(1);
  #times = new BigInt64Array(0);
  #base: number;
  /** Rows before this one are dropped when room is next needed. */
  #start: number;

  constructor(start: number) {
    this.end = this.#base = this.#start = start;
  }

  append({ ids, times }: Keys): void {
    const size = ids.start(ids.length);
    if (this.end - this.#base + ids.length > this.#times.length || this.idStart(this.end) + size > this.bytes.length) {
      this.#makeRoom(ids.length, size);
    }
    const at = this.end - this.#base;
    const bounds = this.#bounds;
    const offset = bounds[at];
    ids.bytes.copy(this.bytes, offset, 0, size);
    bounds.set(ids.ends, at + 1);
    shift(bounds.subarray(at + 1, at + 1 + ids.length), offset);
    this.#times.set(times, at);
    this.end += ids.length;
  }

  discardBefore(row: number): void {
    this.#start = row;
  }

  idStart(row: number): number {
    return this.#bounds[row - this.#base];
  }

  idEnd(row: number): number {
    return this.#bounds[row - this.#base + 1];
  }

  hasId(row: number, bytes: Uint8Array, start: number, end: number): boolean {
    const from = this.idStart(row);
    return this.idEnd(row) - from === end - start && sameBytes(this.bytes, from, bytes, start, end - start);
  }

  hash(row: number, seed = 0): number {
    return seededHash(this.bytes, this.idStart(row), this.idEnd(row), seed);
  }

  /** NaN if the row has none. It is rounded beyond 2^53, which is exact enough to pace and measure by. */
  time(row: number): number {
    const time = this.#times[row - this.#base];
    return time === NO_TIME ? Number.NaN : Number(time);
  }

  /** A copy of the keys of these rows. */
  pick(rows: readonly number[]): Keys {
    const ends = new Uint32Array(rows.length);
    const times = new BigInt64Array(rows.length);
    let size = 0;
    for (let index = 0; index < rows.length; index++) {
      ends[index] = size += this.idEnd(rows[index]) - this.idStart(rows[index]);
      times[index] = this.#times[rows[index] - this.#base];
    }
    const bytes = Buffer.allocUnsafe(size);
    const copier = new Copier(this.bytes, bytes);
    for (let index = 0; index < rows.length; index++) copier.copy(this.idStart(rows[index]), this.idEnd(rows[index]));
    return { ids: new ByteColumn(bytes, ends), times };
  }

  /** Moves the rows still needed to the front, leaving as much room again so that this happens rarely. */
  #makeRoom(moreRows: number, moreBytes: number): void {
    const dropped = this.#start - this.#base;
    const kept = this.end - this.#start;
    const [from, to] = [this.idStart(this.#start), this.idStart(this.end)];
    const [oldBytes, oldBounds, oldTimes] = [this.bytes, this.#bounds, this.#times];

    const byteCapacity = resized(oldBytes.length, to - from, moreBytes);
    if (byteCapacity !== oldBytes.length) this.bytes = Buffer.alloc(byteCapacity);
    const rowCapacity = resized(oldTimes.length, kept, moreRows);
    if (rowCapacity !== oldTimes.length) {
      this.#times = new BigInt64Array(rowCapacity);
      this.#bounds = new Uint32Array(rowCapacity + 1);
    }

    oldBytes.copy(this.bytes, 0, from, to);
    this.#times.set(oldTimes.subarray(dropped, dropped + kept));
    this.#bounds.set(shift(oldBounds.subarray(dropped, dropped + kept + 1), -from));
    this.#base = this.#start;
  }
}

/** Keeps the capacity unless it is tight, or far more than is needed. */
function resized(capacity: number, kept: number, added: number): number {
  const ample = 2 * kept + added + (added >>> 2);
  return capacity >= 1.5 * kept + added && capacity <= 4 * ample ? capacity : ample;
}
