// A mask has a bit for each of 16 bytes, the first byte's lowest.

import { ZERO } from '../src/records/ascii';

export function equal(bytes: v128, byte: i32): i32 {
  return i8x16.bitmask(i8x16.eq(bytes, i8x16.splat(i8(byte))));
}

export function atMost(bytes: v128, byte: i32): i32 {
  return i8x16.bitmask(i8x16.le_u(bytes, i8x16.splat(i8(byte))));
}

export function digits(bytes: v128): i32 {
  return atMost(i8x16.sub(bytes, i8x16.splat(i8(ZERO))), 9);
}

/** How many bytes come before the mask's first: 16 if it has none. */
export function countBefore(mask: i32): i32 {
  return ctz(mask | 0x10000);
}

export function first(count: i32): i32 {
  return (1 << count) - 1;
}

export function byteAt(at: i32): i32 {
  return load<u8>(at);
}
