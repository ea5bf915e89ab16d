// The values of numbers that are digits, with at most a minus and a point.

import { MINUS, POINT, ZERO } from '../src/records/ascii';
import { byteAt } from './masks';

/** A double holds every power of ten up to this one, and every integer up to this one. */
const EXACT_POWER = 22;
const EXACT_INTEGER: u64 = 1 << 53;
/** Ten times this, and a digit, fit an i64. */
const MAX_LEADING_DIGITS: u64 = 900_000_000_000_000_000;
/** The bits of a double that a float32 lacks, and their value halfway between two float32s. */
const DROPPED_BITS = (1 << 29) - 1;
const HALFWAY = 1 << 28;

export function integerIn(start: i32, end: i32): i64 {
  const sign = i32(byteAt(start) === MINUS);
  let value: i64 = 0;
  for (let at = start + sign; at < end; at++) value = value * 10 + (byteAt(at) - ZERO);
  return select<i64>(-value, value, sign);
}

/** The float32 of the nearest double, or NaN if one division cannot tell which that is. */
export function floatIn(start: i32, end: i32): f32 {
  const sign = i32(byteAt(start) === MINUS);
  let value: u64 = 0;
  let at = start + sign;
  for (; at < end && byteAt(at) !== POINT; at++) {
    if (value > MAX_LEADING_DIGITS) return NaN;
    value = value * 10 + (byteAt(at) - ZERO);
  }
  if (end - ++at > EXACT_POWER) return NaN;
  let scale = 1.0;
  for (; at < end; at++, scale *= 10) {
    if (value > MAX_LEADING_DIGITS) return NaN;
    value = value * 10 + (byteAt(at) - ZERO);
  }
  const quotient = f64(i64(value)) / scale;
  // Rounded twice, it may be the nearest double's neighbour. That matters only where a float32 could go either way.
  if (value > EXACT_INTEGER && abs((i32(reinterpret<i64>(quotient)) & DROPPED_BITS) - HALFWAY) <= 2) return NaN;
  return reinterpret<f32>(reinterpret<i32>(f32(quotient)) | (sign << 31));
}
