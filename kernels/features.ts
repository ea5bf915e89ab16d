import { MINUS, POINT, ZERO } from '../src/records/ascii';
import { DECIMALS, EMPTY, INTEGERS } from '../src/records/csv/shapes';
import { FIELD_1, FIELD_2, FIELD_3, FLOAT_BYTES } from '../src/records/example/tags';
import {
  AS_FLOAT,
  AS_INTEGER,
  AS_NOTHING,
  AS_OTHER,
  AS_TEXT,
  CELL_BYTES,
  TARGET_BYTES,
} from '../src/records/kernels/terms';
import { putBytes } from './bytes';
import { Cell } from './cells';
import { byteAt } from './masks';
import { fieldSize, putFieldHead, putVarint, varintSize } from './protobuf';

/** A double holds every power of ten up to this one, and every integer up to this one. */
const EXACT_POWER = 22;
const EXACT_INTEGER: u64 = 1 << 53;
/** Ten times this, and a digit, fit an i64. */
const MAX_LEADING_DIGITS: u64 = 900_000_000_000_000_000;
/** The bits of a double that a float32 lacks, and their value halfway between two float32s. */
const DROPPED_BITS = (1 << 29) - 1;
const HALFWAY = 1 << 28;

/** What the cells of one column become. */
@unmanaged
class Target {
  kind: i32;
  /** From the first target. */
  nameAt: i32;
  nameSize: i32;
}

let out = 0;

/** Where what `writeFeatures` wrote ends. */
export function featuresEnd(): i32 {
  return out;
}

/**
 * Writes the cells that `scanRow` has listed as features of a `tf.Example`, from one on.
 * @returns The first that it leaves to the general code, or `width`.
 */
export function writeFeatures(cells: i32, from: i32, width: i32, targets: i32, output: i32): i32 {
  out = output;
  for (let index = from; index < width; index++) {
    const cell = changetype<Cell>(cells + index * CELL_BYTES);
    const target = changetype<Target>(targets + index * TARGET_BYTES);
    const kind = target.kind;
    const name = targets + target.nameAt;
    const nameSize = target.nameSize;
    if (kind === AS_TEXT) {
      const size = cell.end - cell.start;
      out = putBytes(putHead(out, name, nameSize, FIELD_1, size), cell.start, size);
    } else if (kind === AS_FLOAT && cell.shape & (INTEGERS | DECIMALS)) {
      const value = inline.always(floatIn(cell));
      if (isNaN(value)) return index;
      out = inline.always(putHead(out, name, nameSize, FIELD_2, FLOAT_BYTES));
      store<f32>(out, value);
      out += FLOAT_BYTES;
    } else if (kind === AS_INTEGER && cell.shape & INTEGERS) {
      const value = integerIn(cell);
      out = putVarint(putHead(out, name, nameSize, FIELD_3, varintSize(value)), value);
    } else if (kind === AS_OTHER || (kind !== AS_NOTHING && cell.shape !== EMPTY)) {
      return index;
    }
  }
  return width;
}

export function integerIn(cell: Cell): i64 {
  const sign = i32(byteAt(cell.start) === MINUS);
  let value: i64 = 0;
  for (let at = cell.start + sign; at < cell.end; at++) value = value * 10 + (byteAt(at) - ZERO);
  return select<i64>(-value, value, sign);
}

/** The float32 of the nearest double, or NaN if one division cannot tell which that is. */
function floatIn(cell: Cell): f32 {
  const sign = i32(byteAt(cell.start) === MINUS);
  const end = cell.end;
  let value: u64 = 0;
  let at = cell.start + sign;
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

/** All of a feature that comes before its one value. */
export function putHead(start: i32, name: i32, nameSize: i32, listTag: i32, valueSize: i32): i32 {
  const listSize = fieldSize(valueSize);
  const featureSize = fieldSize(listSize);
  let at = putFieldHead(start, FIELD_1, fieldSize(nameSize) + fieldSize(featureSize));
  at = putBytes(putFieldHead(at, FIELD_1, nameSize), name, nameSize);
  at = putFieldHead(putFieldHead(at, FIELD_2, featureSize), listTag, listSize);
  return putFieldHead(at, FIELD_1, valueSize);
}
