import { type ByteColumn, ByteColumnBuilder, ByteWriter } from '../batch.ts';
import type { RowEncoder } from '../formats/row-encoder.ts';
import type { RowReader } from '../job/row-reader.ts';
import type { Scratch, Spill } from '../scratch/spill.ts';
import { breathe } from '../waiting.ts';

const BUCKET_ROWS = 65_536;
/** A row's offset in its bucket, its block, and its slot in that block. */
const WANT_BYTES = 12;
const NONE = -1;

export interface GatheredBlock {
  readonly ids: ByteColumn;
  readonly data: Buffer;
}

/**
 * Fetches the rows of several blocks in one scan of the raw topic, however they are scattered. Say what each block
 * wants, `collect`, then `take` the blocks.
 */
export class Gathering {
  /** By row. */
  readonly #wanted: Spill;
  /** By block: slot, id and encoded row, each of the last two after its length. */
  readonly #found: Spill;
  #blocks = 0;
  #rows = 0;
  #lowest = Infinity;
  #highest = -Infinity;

  constructor(scratch: Scratch) {
    this.#wanted = scratch.spill();
    this.#found = scratch.spill();
  }

  get blocks(): number {
    return this.#blocks;
  }

  get rows(): number {
    return this.#rows;
  }

  /** Whether a separate scan for these rows would read most of this one's range again. */
  overlaps(rows: readonly number[]): boolean {
    const middle = (this.#lowest + this.#highest) / 2;
    return rows.some((row) => row < middle);
  }

  /** Adds a block, whose number is the count of those added before it. */
  want(rows: readonly number[]): void {
    for (let slot = 0; slot < rows.length; slot++) {
      const row = rows[slot];
      const bucket = Math.floor(row / BUCKET_ROWS);
      const out = this.#wanted.writer(bucket);
      out.writeUint32(row - bucket * BUCKET_ROWS);
      out.writeUint32(this.#blocks);
      out.writeUint32(slot);
      if (row < this.#lowest) this.#lowest = row;
      if (row > this.#highest) this.#highest = row;
    }
    this.#blocks++;
    this.#rows += rows.length;
    this.#wanted.settle();
  }

  async collect(reader: RowReader, encoder: RowEncoder, signal: AbortSignal): Promise<void> {
    for (const bucket of this.#wanted.numbers()) {
      const wants = new Wants(this.#wanted.take(bucket));
      const base = bucket * BUCKET_ROWS;
      for (let offset = wants.nextFrom(0); offset !== NONE; ) {
        const { firstRow, keys, runs, places } = await reader.around(base + offset);
        signal.throwIfAborted();
        const { ids } = keys;
        for (; offset !== NONE && base + offset < firstRow + ids.length; offset = wants.nextFrom(offset + 1)) {
          const at = base + offset - firstRow;
          const { layout, payloads } = runs[at];
          for (let want = wants.first[offset]; want !== NONE; want = wants.next[want]) {
            const out = this.#found.writer(wants.blockOf(want));
            out.writeUint32(wants.slotOf(want));
            out.writeUint32(ids.ends[at] - ids.start(at));
            out.write(ids.bytes, ids.start(at), ids.ends[at]);
            const lengthAt = out.claim(4);
            const place = places[at];
            encoder.write(
              out,
              layout,
              ids.bytes,
              ids.start(at),
              ids.ends[at],
              payloads.bytes,
              payloads.start(place),
              payloads.ends[place],
            );
            out.bytes.writeUInt32LE(out.length - lengthAt - 4, lengthAt);
          }
        }
        this.#found.settle();
        await breathe();
      }
    }
  }

  take(block: number, rows: number, header: Buffer): GatheredBlock {
    const found = this.#found.take(block);
    const idAt = new Float64Array(rows);
    const after = (field: number): number => field + 4 + found.readUInt32LE(field);
    for (let at = 0; at < found.length; at = after(after(at + 4))) idAt[found.readUInt32LE(at)] = at + 4;

    const ids = new ByteColumnBuilder(16 * rows);
    const data = new ByteWriter(header.length + found.length);
    data.write(header);
    for (let slot = 0; slot < rows; slot++) {
      const rowAt = after(idAt[slot]);
      ids.push(found, idAt[slot] + 4, rowAt);
      data.write(found, rowAt + 4, after(rowAt));
    }
    return { ids: ids.build(), data: data.view() };
  }

  close(): void {
    this.#wanted.close();
    this.#found.close();
  }
}

/** The wants of one bucket, linked into a list for each row. */
class Wants {
  readonly first = new Int32Array(BUCKET_ROWS).fill(NONE);
  readonly next: Int32Array;

  constructor(private readonly bytes: Buffer) {
    this.next = new Int32Array(bytes.length / WANT_BYTES);
    for (let want = 0; want < this.next.length; want++) {
      const offset = bytes.readUInt32LE(want * WANT_BYTES);
      this.next[want] = this.first[offset];
      this.first[offset] = want;
    }
  }

  /** The first wanted offset from this one on. */
  nextFrom(offset: number): number {
    for (let at = offset; at < BUCKET_ROWS; at++) if (this.first[at] !== NONE) return at;
    return NONE;
  }

  blockOf(want: number): number {
    return this.bytes.readUInt32LE(want * WANT_BYTES + 4);
  }

  slotOf(want: number): number {
    return this.bytes.readUInt32LE(want * WANT_BYTES + 8);
  }
}
