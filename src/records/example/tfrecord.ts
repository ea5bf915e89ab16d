// A record is: uint64 length, masked CRC32C of the length, the payload, masked CRC32C of the payload.

import { type ByteWriter, putUint32 } from '../../base/bytes.ts';
import { BlockjoinError } from '../../base/errors.ts';
import { cancelling, crc32c } from './crc32c.ts';
import { HEADER_BYTES, MASK_DELTA } from './tags.ts';

export const FOOTER_BYTES = 4;
const LENGTH_BYTES = 8;

const mask = (crc: number): number => (((crc >>> 15) | (crc << 17)) + MASK_DELTA) >>> 0;
const unmask = (masked: number): number => ((masked - MASK_DELTA) >>> 17) | ((masked - MASK_DELTA) << 15);

function maskedCrc(bytes: Uint8Array, start: number, end: number): number {
  return mask(crc32c(bytes, start, end));
}

/** The payload length that the header at `at` states, if there is a whole header and it passes its checksum. */
export function lengthAt(bytes: Buffer, at: number): number | undefined {
  if (at + HEADER_BYTES > bytes.length) return undefined;
  if (bytes.readUInt32LE(at + LENGTH_BYTES) !== maskedCrc(bytes, at, at + LENGTH_BYTES)) return undefined;
  return bytes.readUInt32LE(at) + bytes.readUInt32LE(at + 4) * 2 ** 32;
}

/** Whether the payload from `start` to `end` agrees with the checksum that follows it. */
export function isIntact(bytes: Buffer, start: number, end: number): boolean {
  return bytes.readUInt32LE(end) === maskedCrc(bytes, start, end);
}

/**
 * Checks all the whole records from `start` on in one call, which the CPU has an instruction for. For a moment, every
 * checksum is replaced by the word that cancels it, and then the CRC of them all is that of nothing.
 * @returns Where they end, and whether all are intact.
 */
export function checkRecords(bytes: Buffer, start: number): { end: number; areIntact: boolean } {
  const end = mapChecksums(bytes, start, toCancelling);
  const areIntact = crc32c(bytes, start, end) === 0;
  mapChecksums(bytes, start, fromCancelling);
  return { end, areIntact };
}

const toCancelling = (masked: number): number => cancelling(unmask(masked));
const fromCancelling = (word: number): number => mask(cancelling(word));

function mapChecksums(bytes: Buffer, start: number, map: (word: number) => number): number {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let at = start;
  while (at + HEADER_BYTES <= bytes.length && words.getInt32(at + 4) === 0) {
    const footer = at + HEADER_BYTES + words.getUint32(at, true);
    if (footer + FOOTER_BYTES > bytes.length) break;
    words.setInt32(at + LENGTH_BYTES, map(words.getInt32(at + LENGTH_BYTES, true)), true);
    words.setInt32(footer, map(words.getInt32(footer, true)), true);
    at = footer + FOOTER_BYTES;
  }
  return at;
}

/** Leaves room for a header. Write the payload, then hand the result to {@link closeFrame}. */
export function openFrame(out: ByteWriter): number {
  return out.claim(HEADER_BYTES);
}

/** The checksums of the lengths that most records have, once they have been needed. */
const lengthCrcs = new Int32Array(4096);

export function closeFrame(out: ByteWriter, frameStart: number): void {
  const { bytes, length: end } = out;
  const start = frameStart + HEADER_BYTES;
  const length = end - start;
  putUint32(bytes, frameStart, length);
  putUint32(bytes, frameStart + 4, 0);
  const isShort = length < lengthCrcs.length;
  const lengthCrc = (isShort && lengthCrcs[length]) || maskedCrc(bytes, frameStart, frameStart + LENGTH_BYTES) | 0;
  if (isShort) lengthCrcs[length] = lengthCrc;
  putUint32(bytes, frameStart + LENGTH_BYTES, lengthCrc);
  out.writeUint32(maskedCrc(bytes, start, end) | 0);
}

/** The payloads of a whole, uncompressed TFRecord file, as views of `bytes`. Any fault is `CORRUPT`. */
export function splitRecords(bytes: Buffer, name: string): Buffer[] {
  const payloads: Buffer[] = [];
  for (let at = 0; at < bytes.length; ) {
    const corrupt = (fault: string) => new BlockjoinError('CORRUPT', `${name}: the record at byte ${at} ${fault}.`);
    const length = lengthAt(bytes, at);
    const start = at + HEADER_BYTES;
    if (length === undefined) throw corrupt(start > bytes.length ? 'is cut short' : 'has a damaged header');
    const end = start + length;
    if (end + FOOTER_BYTES > bytes.length) throw corrupt('is cut short');
    if (!isIntact(bytes, start, end)) throw corrupt('fails its checksum');
    payloads.push(bytes.subarray(start, end));
    at = end + FOOTER_BYTES;
  }
  return payloads;
}
