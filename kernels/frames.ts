import { HEADER_BYTES, MASK_DELTA } from '../src/records/example/tags';
import { byteAt } from './masks';

const LENGTH_BYTES = 8;

/**
 * Makes a TFRecord of the payload that has been written behind the room for its header.
 * @param tables Those of `src/records/example/crc32c.ts`.
 * @returns Where the record ends.
 */
export function closeFrame(frame: i32, end: i32, tables: i32): i32 {
  store<u64>(frame, end - frame - HEADER_BYTES);
  store<u32>(frame + LENGTH_BYTES, maskedCrc(frame, frame + LENGTH_BYTES, tables));
  store<u32>(end, maskedCrc(frame + HEADER_BYTES, end, tables));
  return end + 4;
}

function maskedCrc(start: i32, end: i32, tables: i32): u32 {
  let crc: u32 = ~0;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    const low = crc ^ load<u32>(at);
    const high = load<u32>(at, 4);
    crc = inline.always(fold(high, tables)) ^ inline.always(fold(low, tables + 4096));
  }
  for (; at < end; at++) crc = load<u32>(tables + 4 * ((crc ^ byteAt(at)) & 0xff)) ^ (crc >>> 8);
  return rotr<u32>(~crc, 15) + u32(MASK_DELTA);
}

function fold(word: u32, tables: i32): u32 {
  const low = load<u32>(tables + ((word << 2) & 0x3fc), 3072) ^ load<u32>(tables + ((word >>> 6) & 0x3fc), 2048);
  return low ^ (load<u32>(tables + ((word >>> 14) & 0x3fc), 1024) ^ load<u32>(tables + ((word >>> 24) << 2)));
}
