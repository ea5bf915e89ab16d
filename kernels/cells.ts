import { COMMA, CR, LF, MINUS, POINT, QUOTE, SPACE, ZERO } from '../src/records/ascii';
import { DECIMALS, EMPTY, INTEGERS, OTHER, SHORT } from '../src/records/csv/shapes';
import { CELL_BYTES, NOT_PLAIN } from '../src/records/kernels/terms';
import { byteAt, countBefore, digits, equal, first } from './masks';

const FLOAT32_DIGITS = 7;
const FLOAT64_DIGITS = 15;
const INT64_DIGITS = 18;
/** No number with fewer is beyond a float32. */
const OVERFLOW_DIGITS = 38;

@unmanaged
export class Cell {
  index: i32;
  start: i32;
  end: i32;
  shape: i32;
}

/**
 * Lists the cells of a row at `cells`, but for those whose shape is among their byte of `passed`.
 * @returns How many it has listed.
 */
export function scanRow(start: i32, end: i32, width: i32, passed: i32, cells: i32): i32 {
  // For the while, a comma ends the last cell like any other.
  const next = byteAt(end);
  store<u8>(end, COMMA);
  const listed = inline.always(listCells(start, end, width, passed, cells));
  store<u8>(end, next);
  return listed;
}

function listCells(start: i32, end: i32, width: i32, passed: i32, cells: i32): i32 {
  let listed = 0;
  let at = start;
  for (let index = 0; index < width; index++, at++) {
    if (at > end) return NOT_PLAIN;
    let from = at;
    let to = at;
    let shape = OTHER;
    if (byteAt(at) === QUOTE) {
      for (from = to = at + 1; to < end && byteAt(to) !== QUOTE; ) to++;
      at = to + 1;
      if (at > end || byteAt(at) !== COMMA) return NOT_PLAIN;
    } else {
      let digitCount = 0;
      let points = 0;
      for (let size = 16; size === 16; at += size) {
        const bytes = v128.load(at);
        size = countBefore(equal(bytes, COMMA));
        digitCount += popcnt(digits(bytes) & first(size));
        points += popcnt(equal(bytes, POINT) & first(size));
      }
      to = at;
      shape = inline.always(shapeOf(from, to, digitCount, points));
      if (shape === OTHER && !isPlainText(from, to)) return NOT_PLAIN;
    }
    const cell = changetype<Cell>(cells + listed * CELL_BYTES);
    cell.index = index;
    cell.start = from;
    cell.end = to;
    cell.shape = shape;
    listed += i32((byteAt(passed + index) & shape) === 0);
  }
  return at === end + 1 ? listed : NOT_PLAIN;
}

/** The branches here go the same way down a column. Signs and lengths do not, so they get none. */
function shapeOf(start: i32, end: i32, digitCount: i32, points: i32): i32 {
  const unsigned = start + i32(byteAt(start) === MINUS);
  if (digitCount === 0 || unsigned + digitCount + points !== end) return start === end ? EMPTY : OTHER;
  const length = i32(digitCount > FLOAT32_DIGITS) + i32(digitCount > FLOAT64_DIGITS);
  if (points > 0) return points === 1 && digitCount < OVERFLOW_DIGITS ? (DECIMALS & SHORT) << length : OTHER;
  const isCode = i32(digitCount > INT64_DIGITS) | (i32(digitCount > 1) & i32(byteAt(unsigned) === ZERO));
  return isCode ? OTHER : (INTEGERS & SHORT) << length;
}

export function isPlainText(start: i32, end: i32): bool {
  for (let at = start; at < end; at += 16) {
    const bytes = v128.load(at);
    if ((equal(bytes, QUOTE) | equal(bytes, LF) | equal(bytes, CR)) & first(min(end - at, 16))) return false;
  }
  return byteAt(start) > SPACE && byteAt(end - 1) > SPACE;
}
