import { crc32c as nativeCrc32c } from '@node-rs/crc32';
import { wordViews } from '../../base/bytes.ts';

/** Up to this length, which most records are within, tables beat the call into native code. */
const SHORT_BYTES = 384;
const POLYNOMIAL = 0x82f63b78;

/** Table `n` gives the CRC of a byte that `n` zero bytes follow, so eight bytes take one step. */
export const CRC_TABLES = new Int32Array(8 * 256);
for (let byte = 0; byte < 256; byte++) {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
  CRC_TABLES[byte] = crc;
}
for (let at = 256; at < CRC_TABLES.length; at++)
  CRC_TABLES[at] = (CRC_TABLES[at - 256] >>> 8) ^ CRC_TABLES[CRC_TABLES[at - 256] & 0xff];

const wordsOf = wordViews();

export function crc32c(bytes: Uint8Array, start = 0, end = bytes.length): number {
  if (end - start > SHORT_BYTES) return nativeCrc32c(bytes.subarray(start, end));
  const words = wordsOf(bytes);
  let crc = -1;
  let at = start;
  for (; at + 8 <= end; at += 8)
    crc = fold(crc ^ words.getInt32(at, true), 4 * 256) ^ fold(words.getInt32(at + 4, true), 0);
  for (; at < end; at++) crc = CRC_TABLES[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

function fold(word: number, table: number): number {
  return (
    CRC_TABLES[table + 768 + (word & 0xff)] ^
    CRC_TABLES[table + 512 + ((word >>> 8) & 0xff)] ^
    CRC_TABLES[table + 256 + ((word >>> 16) & 0xff)] ^
    CRC_TABLES[table + (word >>> 24)]
  );
}

/** The state from which four zero bytes lead to the first state. */
let beforeFirst = -1;
for (let bit = 0; bit < 32; bit++)
  beforeFirst = beforeFirst < 0 ? ((beforeFirst ^ POLYNOMIAL) << 1) | 1 : beforeFirst << 1;

/** The word that, after bytes with this CRC, leaves the CRC as if nothing had come. It is its own inverse. */
export function cancelling(crc: number): number {
  return ~crc ^ beforeFirst;
}
