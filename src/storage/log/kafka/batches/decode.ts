import { crc32c } from '@node-rs/crc32';
import { allocate, type BufferPool, recycle } from '../../../../base/buffers.ts';
import { BlockjoinError, messageOf } from '../../../../base/errors.ts';
import { MAX_BATCH_BYTES } from '../../../../base/limits.ts';
import type { At, Entry, Page } from '../../log.ts';
import { nameOf } from '../../rules.ts';
import type { Fetched } from '../requests.ts';
import { CODEC, CONTROL, FIELD, LOG_APPEND_TIME, MAGIC, TRANSACTIONAL } from './batch-layout.ts';
import { DECOMPRESSORS } from './compression.ts';
import { type BatchHead, RecordTable } from './records.ts';

/** An entry costs far more memory than the seven bytes that the smallest record takes. */
const MAX_PAGE_ENTRIES = 1 << 16;
/** So few are not worth sparing. */
const FEW_ENTRIES = 64;
/** How far decompression may take a page beyond `maxBytes`. What is left over has to be fetched again. */
const MAX_PAGE_GROWTH = 4;

/** Values that fill this share of a fetch are moved together inside it. Fewer would keep too much else in memory. */
const IN_PLACE_SHARE = 0.75;

export interface PageMemory {
  readonly pool?: BufferPool;
  /** Nothing else reads the fetch, so the page may overwrite it and recycle it. */
  readonly ownsFetch?: boolean;
}

/** Its entries are made when they are first asked for. */
function pageOf(table: RecordTable, next: number, fetched: Fetched, { pool, ownsFetch }: PageMemory): Page {
  let entries: Entry[] | undefined;
  let owned = ownsFetch ? fetched.batches : undefined;
  const roomFor = (bytes: number): Buffer => {
    if (!owned || bytes < IN_PLACE_SHARE * owned.length || table.wasCompressed) return allocate(bytes, pool);
    const room = owned.subarray(0, bytes);
    owned = undefined;
    return room;
  };
  const page = {
    get entries() {
      return (entries ??= table.entries());
    },
    next,
    end: fetched.highWatermark,
    ...(owned && table.length > 0 && { release: () => owned && recycle(owned) }),
  };
  return table.length > FEW_ENTRIES ? Object.assign(page, { uniform: table.uniform(roomFor) }) : { ...page };
}

/** The committed entries of a fetch, from `from` on. */
export async function decodePage(
  at: At,
  from: number,
  maxBytes: number,
  fetched: Fetched,
  memory: PageMemory = {},
): Promise<Page> {
  const isData = dataFilter(fetched.aborted);
  const table = new RecordTable();
  let next = from;
  let room = MAX_PAGE_GROWTH * maxBytes;

  for (const batch of wholeBatches(fetched.batches)) {
    try {
      checkBatch(batch);
      if (isData(batch)) {
        const records = attributesOf(batch) & CODEC ? await decompress(batch) : batch.subarray(FIELD.records);
        if (!records) throw tooLarge(at, batch);
        room -= records.length;
        const leftOver = table.add(records, headOf(batch), from, MAX_PAGE_ENTRIES);
        if (leftOver !== undefined) return pageOf(table, leftOver, fetched, memory);
      }
    } catch (cause) {
      // What came before a bad batch is good: the reader meets the fault when it gets there.
      if (next > from) break;
      throw cause instanceof BlockjoinError ? cause : corrupt(at, batch, cause);
    }
    // Compaction may have taken a batch's last records, but its header still says where it ended.
    next = Math.max(next, lastOffsetOf(batch) + 1);
    if (room <= 0 && next > from) break;
  }
  return pageOf(table, next, fetched, memory);
}

function* wholeBatches(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start + FIELD.leaderEpoch <= bytes.length; ) {
    const end = start + FIELD.leaderEpoch + bytes.readUInt32BE(start + FIELD.length);
    if (end > bytes.length) return;
    yield bytes.subarray(start, end);
    start = end;
  }
}

function checkBatch(batch: Buffer): void {
  const magic = batch.readInt8(FIELD.magic);
  if (magic !== MAGIC) throw new Error(`it has message format ${magic}, and only ${MAGIC} can be read`);
  if (crc32c(batch.subarray(FIELD.attributes)) !== batch.readUInt32BE(FIELD.crc)) throw new Error('its CRC is wrong');
}

/**
 * Tells committed data from transaction markers and aborted data, given the batches in order. A producer's batches
 * are aborted from the first offset that the broker lists for it up to its next marker. Several producers may be in
 * that state at once, and only the control bit makes a marker: the filter of kafkajs gets both wrong.
 */
function dataFilter(aborted: Fetched['aborted']): (batch: Buffer) => boolean {
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<bigint>();

  return (batch) => {
    const attributes = attributesOf(batch);
    if (aborted.length === 0 || !(attributes & TRANSACTIONAL)) return !(attributes & CONTROL);

    for (let due = upcoming.at(-1); due && due.firstOffset <= lastOffsetOf(batch); due = upcoming.at(-1)) {
      aborting.add(due.producerId);
      upcoming.pop();
    }
    const producerId = batch.readBigInt64BE(FIELD.producerId);
    if (!(attributes & CONTROL)) return !aborting.has(producerId);
    aborting.delete(producerId);
    return false;
  };
}

async function decompress(batch: Buffer): Promise<Buffer | undefined> {
  const decompressor = DECOMPRESSORS[attributesOf(batch) & CODEC];
  if (!decompressor) throw new Error('its compression is of an unknown kind');
  return decompressor(batch.subarray(FIELD.records), MAX_BATCH_BYTES);
}

function headOf(batch: Buffer): BatchHead {
  return {
    count: batch.readInt32BE(FIELD.count),
    isCompressed: (attributesOf(batch) & CODEC) !== 0,
    baseOffset: readInt64(batch, FIELD.baseOffset),
    baseTimestampMs: readInt64(batch, FIELD.baseTimestamp),
    appendedMs: attributesOf(batch) & LOG_APPEND_TIME ? readInt64(batch, FIELD.maxTimestamp) : undefined,
  };
}

function attributesOf(batch: Buffer): number {
  return batch.readInt16BE(FIELD.attributes);
}

function lastOffsetOf(batch: Buffer): number {
  return readInt64(batch, FIELD.baseOffset) + batch.readInt32BE(FIELD.lastOffsetDelta);
}

function readInt64(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
}

function describe(at: At, batch: Buffer): string {
  return `The batch at offset ${readInt64(batch, FIELD.baseOffset)} of ${nameOf(at)}`;
}

function tooLarge(at: At, batch: Buffer): BlockjoinError {
  return new BlockjoinError('TOO_LARGE', `${describe(at, batch)} decompresses to more than ${MAX_BATCH_BYTES} bytes.`);
}

function corrupt(at: At, batch: Buffer, cause: unknown): BlockjoinError {
  return new BlockjoinError('CORRUPT', `${describe(at, batch)} cannot be read: ${messageOf(cause)}.`, { cause });
}
