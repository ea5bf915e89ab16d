import { gunzipSync, gzipSync } from 'node:zlib';
import { snappyUncompress } from 'hyparquet/src/snappy.js';
import { hasCode, messageOf } from '../../../../base/errors.ts';
import type { Compression } from '../settings.ts';

/** Returns `undefined`, without having used much more memory than `maxBytes`, if the result would be larger. */
type Decompress = (data: Buffer, maxBytes: number) => Buffer | undefined | Promise<Buffer | undefined>;

/** The fastest levels: higher ones cost several times the CPU for a few hundredths of the size. */
export const COMPRESSORS: Record<Exclude<Compression, 'none'>, (data: Buffer) => Promise<Uint8Array>> = {
  gzip: async (data) => gzipSync(data, { level: 1 }),
  snappy: async (data) => (await import('hyparquet-writer/src/snappy.js')).snappyCompress(data),
  lz4: async (data) => (await import('lz4-napi')).compressFrameSync(data),
  zstd: async (data) => (await loadZstd()).compress(data, 1),
};

/** By the number that a record batch gives its codec. */
export const DECOMPRESSORS: Readonly<Record<number, Decompress | undefined>> = {
  1: decompressGzip,
  2: decompressSnappy,
  3: decompressLz4,
  4: decompressZstd,
};

function decompressGzip(data: Buffer, maxBytes: number): Buffer | undefined {
  try {
    return gunzipSync(data, { maxOutputLength: maxBytes });
  } catch (error) {
    if (hasCode(error, 'ERR_BUFFER_TOO_LARGE')) return undefined;
    throw error;
  }
}

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** The Java client frames its blocks in the manner of xerial's library; librdkafka writes one bare block. */
function decompressSnappy(data: Buffer, maxBytes: number): Buffer | undefined {
  const blocks = () => (data.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC) ? xerialBlocks(data) : [data]);

  let total = 0;
  for (const block of blocks()) total += snappySize(block);
  if (total > maxBytes) return undefined;

  const output = Buffer.alloc(total);
  let at = 0;
  for (const block of blocks()) snappyUncompress(block, output.subarray(at, (at += snappySize(block))));
  return output;
}

function* xerialBlocks(data: Buffer): Generator<Buffer> {
  for (let at = XERIAL_HEADER_BYTES; at < data.length; ) {
    const start = at + 4;
    at = start + data.readUInt32BE(at);
    yield data.subarray(start, at);
  }
}

/** A block opens with its full size, as a varint. */
function snappySize(block: Buffer): number {
  let size = 0;
  for (let at = 0; at < 5; at++) {
    const byte = block.readUInt8(at);
    size += (byte & 0x7f) * 2 ** (7 * at);
    if (byte < 0x80) return size;
  }
  throw new Error('a snappy block has no size');
}

const LZ4 = { hasBlockChecksums: 0x10, hasContentSize: 0x08, blockLength: 0x7fffffff, maxRatio: 255 };

async function decompressLz4(frame: Buffer, maxBytes: number): Promise<Buffer | undefined> {
  // The library cannot be told to stop. The bound is loose by up to a block, so only the result's size is exact.
  if (mostLz4Size(frame) > maxBytes + lz4BlockSize(frame)) return undefined;
  const output = (await import('lz4-napi')).decompressFrameSync(frame);
  return output.length > maxBytes ? undefined : output;
}

const lz4BlockSize = (frame: Buffer): number => 4 ** (4 + ((frame[5] >> 4) & 7));

/** What a frame's blocks can hold at most, going by their headers. */
function mostLz4Size(frame: Buffer): number {
  let size = 0;
  for (let at = frame[4] & LZ4.hasContentSize ? 15 : 7; frame.readUInt32LE(at) !== 0; ) {
    const length = frame.readUInt32LE(at) & LZ4.blockLength;
    size += Math.min(lz4BlockSize(frame), LZ4.maxRatio * length);
    at += 4 + length + (frame[4] & LZ4.hasBlockChecksums ? 4 : 0);
  }
  return size;
}

const ZSTD_MAGIC = 0xfd2fb528;
const ZSTD_OUTPUT_TOO_SMALL = 'code -70';

let zstd: Promise<typeof import('@bokuweb/zstd-wasm')> | undefined;

/** A second `init` would replace the library's memory under whoever is using it. */
export function loadZstd(): NonNullable<typeof zstd> {
  return (zstd ??= import('@bokuweb/zstd-wasm').then((library) => library.init().then(() => library)));
}

async function decompressZstd(data: Buffer, maxBytes: number): Promise<Buffer | undefined> {
  // The library allocates what a frame declares, and keeps to our limit only when it declares nothing.
  if (declaredZstdSize(data) > maxBytes) return undefined;
  const { decompress } = await loadZstd();
  try {
    return Buffer.from(decompress(data, { defaultHeapSize: maxBytes }).buffer);
  } catch (error) {
    if (messageOf(error).endsWith(ZSTD_OUTPUT_TOO_SMALL)) return undefined;
    throw error;
  }
}

/** RFC 8878, section 3.1.1.1. Sizes of one or two bytes are too small to matter, and count as none. */
function declaredZstdSize(frame: Buffer): number {
  if (frame.readUInt32LE(0) !== ZSTD_MAGIC) throw new Error('not a zstd frame');
  const descriptor = frame.readUInt8(4);
  const windowBytes = descriptor & 0x20 ? 0 : 1;
  const dictionaryBytes = [0, 1, 2, 4][descriptor & 3];
  const at = 5 + windowBytes + dictionaryBytes;
  if (descriptor >> 6 === 3) return Number(frame.readBigUInt64LE(at));
  return descriptor >> 6 === 2 ? frame.readUInt32LE(at) : 0;
}
