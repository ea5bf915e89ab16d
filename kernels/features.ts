import { MINUS, POINT, ZERO } from '../src/records/ascii';
import {
  AS_FLOAT,
  AS_INTEGER,
  AS_NOTHING,
  AS_OTHER,
  AS_TEXT,
  CELL_BYTES,
  TARGET_BYTES,
} from '../src/records/csv/kernel-terms';
import { DECIMALS, EMPTY, INTEGERS } from '../src/records/csv/shapes';
import { FIELD_1, FIELD_2, FIELD_3, FLOAT_BYTES } from '../src/records/example/tags';
import { Cell } from './cells';
import { byteAt } from './masks';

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
    if (kind === AS_TEXT) {
      writeHead(targets, target, FIELD_1, cell.end - cell.start);
      writeBytes(cell.start, cell.end - cell.start);
    } else if (kind === AS_FLOAT && cell.shape & (INTEGERS | DECIMALS)) {
      const value = inline.always(floatIn(cell));
      if (isNaN(value)) return index;
      inline.always(writeHead(targets, target, FIELD_2, FLOAT_BYTES));
      store<f32>(out, value);
      out += FLOAT_BYTES;
    } else if (kind === AS_INTEGER && cell.shape & INTEGERS) {
      const value = integerIn(cell);
      writeHead(targets, target, FIELD_3, varintSize(value));
      writeVarint(value);
    } else if (kind === AS_OTHER || (kind !== AS_NOTHING && cell.shape !== EMPTY)) {
      return index;
    }
  }
  return width;
}

function integerIn(cell: Cell): i64 {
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
function writeHead(targets: i32, target: Target, listTag: i32, valueSize: i32): void {
  const listSize = fieldSize(valueSize);
  const featureSize = fieldSize(listSize);
  writeFieldHead(FIELD_1, fieldSize(target.nameSize) + fieldSize(featureSize));
  writeFieldHead(FIELD_1, target.nameSize);
  writeBytes(targets + target.nameAt, target.nameSize);
  writeFieldHead(FIELD_2, featureSize);
  writeFieldHead(listTag, listSize);
  writeFieldHead(FIELD_1, valueSize);
}

function fieldSize(contentSize: i32): i32 {
  return contentSize + 1 + (contentSize < 0x80 ? 1 : varintSize(contentSize));
}

function writeFieldHead(tag: i32, contentSize: i32): void {
  store<u16>(out, tag | (contentSize << 8));
  if (contentSize < 0x80) out += 2;
  else {
    out++;
    writeVarint(contentSize);
  }
}

function varintSize(value: u64): i32 {
  return (70 - i32(clz(value | 1))) / 7;
}

function writeVarint(value: u64): void {
  for (; value > 0x7f; value >>= 7) store<u8>(out++, value | 0x80);
  store<u8>(out++, value);
}

function writeBytes(from: i32, size: i32): void {
  for (let at = 0; at < size; at += 16) v128.store(out + at, v128.load(from + at));
  out += size;
}
