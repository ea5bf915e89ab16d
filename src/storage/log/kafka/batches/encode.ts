import { crc32c } from '@node-rs/crc32';
import { allocate, type BufferPool } from '../../../../base/buffers.ts';
import type { Message } from '../../log.ts';
import { headersSizeOf, sizeOf } from '../../rules.ts';
import { COMPRESSIONS, type Compression } from '../settings.ts';
import { CONTENT_TYPE, FIELD, MAGIC, TRANSACTIONAL } from './batch-layout.ts';
import { COMPRESSORS } from './compression.ts';

/** The most that a record adds to its key, value and content type. */
const RECORD_OVERHEAD_BYTES = 32 + CONTENT_TYPE.length;
/** The same for a batch of one record. */
export const BATCH_OVERHEAD_BYTES = FIELD.records + RECORD_OVERHEAD_BYTES;

export interface Stamp {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly baseSequence: number;
  readonly transactional: boolean;
}

/** Cuts messages into runs that each make one batch. A large message goes alone. */
export function splitIntoBatches(messages: readonly Message[], batchBytes: number): Message[][] {
  const batches: Message[][] = [];
  let bytes = Infinity;
  for (const message of messages) {
    const size = maxSizeOf(message);
    if (bytes + size > batchBytes) {
      batches.push([]);
      bytes = FIELD.records;
    }
    batches[batches.length - 1].push(message);
    bytes += size;
  }
  return batches;
}

/** Ours, because the encoder of kafkajs copies each value many times and sums its CRC in JavaScript. */
export function encodeBatch(messages: readonly Message[], stamp: Stamp, pool?: BufferPool): Buffer {
  const room = allocate(
    messages.reduce<number>((sum, message) => sum + maxSizeOf(message), FIELD.records),
    pool,
  );
  let end: number = FIELD.records;
  for (const [index, message] of messages.entries()) end = writeRecord(room, end, message, index);

  const batch = room.subarray(0, end);
  const now = BigInt(Date.now());
  batch.writeBigInt64BE(0n, FIELD.baseOffset);
  batch.writeInt32BE(end - FIELD.leaderEpoch, FIELD.length);
  batch.writeInt32BE(-1, FIELD.leaderEpoch);
  batch.writeInt8(MAGIC, FIELD.magic);
  batch.writeInt16BE(stamp.transactional ? TRANSACTIONAL : 0, FIELD.attributes);
  batch.writeInt32BE(messages.length - 1, FIELD.lastOffsetDelta);
  batch.writeBigInt64BE(now, FIELD.baseTimestamp);
  batch.writeBigInt64BE(now, FIELD.maxTimestamp);
  batch.writeBigInt64BE(stamp.producerId, FIELD.producerId);
  batch.writeInt16BE(stamp.producerEpoch, FIELD.producerEpoch);
  batch.writeInt32BE(stamp.baseSequence, FIELD.baseSequence);
  batch.writeInt32BE(messages.length, FIELD.count);
  batch.writeUInt32BE(crc32c(batch.subarray(FIELD.attributes)), FIELD.crc);
  return batch;
}

/** Compresses a batch in place, unless that would make it no smaller. */
export async function compressBatch(batch: Buffer, compression: Compression): Promise<Buffer> {
  if (compression === 'none') return batch;
  const records = await COMPRESSORS[compression](batch.subarray(FIELD.records));
  if (FIELD.records + records.length >= batch.length) return batch;
  const smaller = batch.subarray(0, FIELD.records + records.length);
  smaller.set(records, FIELD.records);
  smaller.writeInt32BE(smaller.length - FIELD.leaderEpoch, FIELD.length);
  smaller.writeInt16BE(batch.readInt16BE(FIELD.attributes) | COMPRESSIONS.indexOf(compression), FIELD.attributes);
  smaller.writeUInt32BE(crc32c(smaller.subarray(FIELD.attributes)), FIELD.crc);
  return smaller;
}

function maxSizeOf(message: Message): number {
  return RECORD_OVERHEAD_BYTES + sizeOf(message) + 3 * (message.contentType?.length ?? 0) + headersSizeOf(message);
}

/** Like the writers below, returns the position after what it wrote. */
function writeRecord(buffer: Buffer, start: number, message: Message, offsetDelta: number): number {
  const { key, value, contentType } = message;
  // Names and values in turn.
  const headers = contentType === undefined ? [] : [CONTENT_TYPE, Buffer.from(contentType)];
  if (message.headers)
    headers.push(
      ...Object.entries(message.headers)
        .flat()
        .map((text) => Buffer.from(text)),
    );
  const headerBytes = headers.reduce((sum, bytes) => sum + bytesSize(bytes), 0);
  // The attributes, the timestamp delta and the number of headers take a byte each.
  const length = 3 + varintSize(offsetDelta) + bytesSize(key) + bytesSize(value) + headerBytes;

  let at = writeVarint(buffer, start, length);
  buffer[at++] = 0; // attributes
  at = writeVarint(buffer, at, 0); // timestamp delta
  at = writeVarint(buffer, at, offsetDelta);
  at = writeBytes(buffer, at, key);
  at = writeBytes(buffer, at, value);
  at = writeVarint(buffer, at, headers.length / 2);
  for (const bytes of headers) at = writeBytes(buffer, at, bytes);
  return at;
}

function writeBytes(buffer: Buffer, start: number, bytes: Buffer | null): number {
  if (bytes === null) return writeVarint(buffer, start, -1);
  const at = writeVarint(buffer, start, bytes.length);
  buffer.set(bytes, at);
  return at + bytes.length;
}

function writeVarint(buffer: Buffer, start: number, value: number): number {
  let at = start;
  let rest = zigzag(value);
  for (; rest >= 0x80; rest >>>= 7) buffer[at++] = rest | 0x80;
  buffer[at] = rest;
  return at + 1;
}

function bytesSize(bytes: Buffer | null): number {
  return bytes === null ? 1 : varintSize(bytes.length) + bytes.length;
}

function varintSize(value: number): number {
  return Math.ceil((32 - Math.clz32(zigzag(value) | 1)) / 7);
}

function zigzag(value: number): number {
  return ((value << 1) ^ (value >> 31)) >>> 0;
}
