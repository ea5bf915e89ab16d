import { type Batch, ByteColumn } from '../../base/batch.ts';
import { recycle } from '../../base/buffers.ts';
import { getUint32, putBytes } from '../../base/bytes.ts';
import { breathe } from '../../base/waiting.ts';
import type { Rows } from '../../job/row-reader.ts';
import { NO_PARTNER } from '../../join/joiner.ts';
import type { RowEncoder } from '../../records/output/row-encoder.ts';
import type { Scratch, Spill } from '../../storage/scratch/spill.ts';
import { type BlockData, type BlockOrder, checkBlockBytes, writeRow } from './block-order.ts';
import { BUCKET_ROWS, NONE, RowRequests, writeRequest, writeSized } from './row-requests.ts';

/** A found row's slot, its length and its id's length. The id follows. */
const LABEL_BYTES = 12;
/** One hot row can be requested any number of times, so what is found goes to the spill by size too. */
const SETTLE_EVERY_BYTES = 8 << 20;

/**
 * Fetches the rows of several blocks in one scan of the raw topic, however they are scattered. `request` the blocks,
 * `collect`, then `take` them.
 */
export class RowFetch {
  /** By row. */
  readonly #requests: Spill;
  /** Beside each request, the id that it was given, after its length. */
  readonly #givenIds: Spill;
  /** By block: the encoded rows, as they were found, and a label for each. */
  readonly #found: Spill;
  readonly #labels: Spill;
  #blocks = 0;
  #rows = 0;
  #lowest = Infinity;
  #highest = -Infinity;
  #unsettledBytes = 0;
  #writesJoined = false;

  constructor(
    private readonly scratch: Scratch,
    private readonly encoder: RowEncoder,
  ) {
    this.#givenIds = scratch.spill();
    this.#requests = scratch.spill();
    this.#found = scratch.spill();
    this.#labels = scratch.spill();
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
    return rows.some((row) => row < middle) || rows.every((row) => row === NO_PARTNER);
  }

  /** Adds a block, whose number is the count of those added before it. */
  request({ rows, standIns, ids, joined }: BlockOrder): void {
    this.#writesJoined = joined !== undefined;
    for (let slot = 0, standIn = 0; slot < rows.length; slot++) {
      const row = rows[slot];
      if (standIns && row === NO_PARTNER) {
        this.#keep(this.#blocks, slot, standIns, standIn, standIns.ids, standIn++, 0);
        continue;
      }
      const bucket = Math.floor(row / BUCKET_ROWS);
      writeRequest(this.#requests.writer(bucket), row - bucket * BUCKET_ROWS, this.#blocks, slot, joined?.[slot] ?? 1);
      if (ids) writeSized(this.#givenIds.writer(bucket), ids, slot);
      if (row < this.#lowest) this.#lowest = row;
      if (row > this.#highest) this.#highest = row;
    }
    this.#blocks++;
    this.#rows += rows.length;
    this.#requests.settle();
    if (ids) this.#givenIds.settle();
  }

  /** @param around Finds the rows around one. They need only be good until its next call. */
  async collect(around: (row: number) => Promise<Rows>, signal: AbortSignal): Promise<void> {
    for (const bucket of this.#requests.numbers()) {
      const requests = new RowRequests(
        bucket * BUCKET_ROWS,
        this.#requests.take(bucket),
        this.#givenIds.take(bucket),
        this.scratch.buffers,
      );
      for (let row = requests.nextFrom(requests.base); row !== NONE; ) {
        const rows = await around(row);
        signal.throwIfAborted();
        row = this.#keepRequested(requests, rows, row);
        this.#settle();
        await breathe();
      }
      requests.close();
    }
  }

  take(block: number, rows: number): BlockData {
    const { header } = this.encoder;
    const labels = this.#labels.take(block);
    const [labelAt, rowAt, idEnds] = [new Float64Array(rows), new Float64Array(rows), new Uint32Array(rows)];
    // What was found is the file already, unless it needs a header or its rows are out of order.
    let isReady = header.length === 0;
    let start = 0;
    for (let at = 0, count = 0; at < labels.length; at += LABEL_BYTES + getUint32(labels, at + 8)) {
      const slot = getUint32(labels, at);
      labelAt[slot] = at;
      rowAt[slot] = start;
      start += getUint32(labels, at + 4);
      isReady &&= slot === count++;
    }

    checkBlockBytes(start);
    const found = this.#found.take(block);
    const ids = Buffer.allocUnsafe(labels.length - LABEL_BYTES * rows);
    const data = isReady ? found : this.scratch.buffers.borrow(header.length + found.length);
    data.set(header);
    for (let slot = 0, idEnd = 0, dataEnd = header.length; slot < rows; slot++) {
      const at = labelAt[slot];
      const idStart = at + LABEL_BYTES;
      idEnds[slot] = idEnd = putBytes(ids, idEnd, labels, idStart, idStart + getUint32(labels, at + 8));
      if (!isReady) dataEnd = putBytes(data, dataEnd, found, rowAt[slot], rowAt[slot] + getUint32(labels, at + 4));
    }
    recycle(labels);
    if (!isReady) recycle(found);
    return { ids: new ByteColumn(ids, idEnds), data };
  }

  close(): void {
    this.#requests.close();
    this.#givenIds.close();
    this.#found.close();
    this.#labels.close();
  }

  /** Keeps the requested rows among some, from one on. @returns The next requested row beyond them. */
  #keepRequested(requests: RowRequests, rows: Rows, from: number): number {
    const { firstRow } = rows;
    const ids = requests.ids ?? rows.ids;
    let row = from;
    for (; row !== NONE && row < firstRow + rows.ids.length; row = requests.nextFrom(row + 1)) {
      for (let each = requests.firstOf(row); each !== NONE; each = requests.next[each]) {
        const [at, id] = [row - firstRow, requests.ids ? each : row - firstRow];
        this.#keep(requests.blockOf(each), requests.slotOf(each), rows, at, ids, id, requests.joinedOf(each));
      }
    }
    return row;
  }

  #keep(block: number, slot: number, batch: Batch, at: number, ids: ByteColumn, id: number, joined: 0 | 1): void {
    const out = this.#found.writer(block);
    const start = out.length;
    writeRow(this.encoder, out, batch, at, ids, id, this.#writesJoined ? joined : undefined);
    const label = this.#labels.writer(block);
    label.writeUint32(slot);
    label.writeUint32(out.length - start);
    writeSized(label, ids, id);
    this.#unsettledBytes += out.length - start;
    if (this.#unsettledBytes > SETTLE_EVERY_BYTES) this.#settle();
  }

  #settle(): void {
    this.#found.settle();
    this.#labels.settle();
    this.#unsettledBytes = 0;
  }
}
