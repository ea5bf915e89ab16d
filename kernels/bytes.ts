import { MINUS, ZERO } from '../src/records/ascii';
import { first } from './masks';

/** @returns Where the copy ends. */
export function putBytes(at: i32, from: i32, size: i32): i32 {
  for (let done = 0; done < size; done += 16) v128.store(at + done, v128.load(from + done));
  return at + size;
}

export function putDigits(start: i32, value: i64): i32 {
  store<u8>(start, MINUS);
  const digits = start + i32(value < 0);
  let rest = u64(abs(value));
  let end = digits + 1;
  for (let limit: u64 = 10; rest >= limit; limit *= 10) end++;
  for (let at = end - 1; at >= digits; at--, rest /= 10) store<u8>(at, ZERO + i32(rest % 10));
  return end;
}

export function areSame(a: i32, b: i32, size: i32): bool {
  for (let done = 0; done < size; done += 16) {
    const differ = i8x16.bitmask(i8x16.ne(v128.load(a + done), v128.load(b + done)));
    if (differ & first(min(size - done, 16))) return false;
  }
  return true;
}

export function isAscii(start: i32, end: i32): bool {
  for (let at = start; at < end; at += 16) if (i8x16.bitmask(v128.load(at)) & first(min(end - at, 16))) return false;
  return true;
}

/** Where a value of a column starts, which is where the one before it ends. */
export function startOf(bounds: i32, index: i32): i32 {
  return load<i32>(bounds + 4 * index);
}

export function shift(numbers: i32, count: i32, by: i32): void {
  for (let at = numbers; at < numbers + 4 * count; at += 4) store<i32>(at, load<i32>(at) + by);
}

/** Which value of a column is picked at this place, where the picks count from `base`. */
export function pickAt(picks: i32, index: i32, base: f64): i32 {
  return i32(load<f64>(picks + 8 * index) - base);
}

export function sizeOfPicks(bounds: i32, picks: i32, count: i32, base: f64): i32 {
  let size = 0;
  for (let index = 0; index < count; index++) {
    size += startOf(bounds, pickAt(picks, index, base) + 1) - startOf(bounds, pickAt(picks, index, base));
  }
  return size;
}

/** Makes a column of some of another's values. @returns Where its bytes end. */
export function gather(bounds: i32, picks: i32, count: i32, base: f64, ends: i32, output: i32): i32 {
  let out = output;
  for (let index = 0; index < count; index++) {
    const picked = pickAt(picks, index, base);
    out = putBytes(out, startOf(bounds, picked), startOf(bounds, picked + 1) - startOf(bounds, picked));
    store<i32>(ends + 4 * index, out - output);
  }
  return out;
}
