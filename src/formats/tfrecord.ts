// A record is: uint64 length, masked CRC32C of the length, the payload, masked CRC32C of the payload.

import { crc32c as nativeCrc32c } from '@node-rs/crc32';
import { ByteWriter } from '../batch.ts';
import { BlockjoinError } from '../errors.ts';

export const HEADER_BYTES = 12;
export const FOOTER_BYTES = 4;
const LENGTH_BYTES = 8;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** Below this length a table lookup for each byte beats the call into native code. */
const SHORT_CRC_BYTES = 64;

export function crc32c(bytes: Uint8Array, start = 0, end = bytes.length): number {
  if (end - start > SHORT_CRC_BYTES) {
    return nativeCrc32c(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start));
  }
  let crc = -1;
  for (let at = start; at < end; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

function maskedCrc(bytes: Uint8Array, start: number, end: number): number {
  const crc = crc32c(bytes, start, end);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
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

/** Leaves room for a header. Write the payload, then hand the result to {@link closeFrame}. */
export function openFrame(out: ByteWriter): number {
  return out.claim(HEADER_BYTES);
}

export function closeFrame(out: ByteWriter, frameStart: number): void {
  const { bytes, length: end } = out;
  const start = frameStart + HEADER_BYTES;
  bytes.writeUInt32LE(end - start, frameStart);
  bytes.writeUInt32LE(0, frameStart + 4);
  bytes.writeUInt32LE(maskedCrc(bytes, frameStart, frameStart + LENGTH_BYTES), frameStart + LENGTH_BYTES);
  out.writeUint32(maskedCrc(bytes, start, end));
}

export function frameRecord(payload: Uint8Array): Buffer {
  const out = new ByteWriter(HEADER_BYTES + payload.length + FOOTER_BYTES);
  const frame = openFrame(out);
  out.write(payload);
  closeFrame(out, frame);
  return out.view();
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
