// Writes a value for each row of a block. Each function returns where its output ends.

import { BACKSLASH, CR, LF, QUOTE, SPACE, TAB, ZERO } from '../src/records/ascii';
import { putBytes, putDigits, startOf } from './bytes';
import { atMost, byteAt, equal, first } from './masks';
import { putFieldHead, putVarint } from './protobuf';

const APOSTROPHE = 0x27;
const TILDE = 0x7e;
const LOWER_N = 0x6e;
const LOWER_R = 0x72;
const LOWER_T = 0x74;

export function printIds(ids: i32, count: i32, opening: i32, openingSize: i32, output: i32): i32 {
  let out = output;
  for (let index = 0; index < count; index++) {
    const start = startOf(ids, index);
    const end = startOf(ids, index + 1);
    out = putBytes(out, opening, openingSize);
    if (needsEscapes(start, end)) for (let at = start; at < end; at++) out = putEscaped(out, byteAt(at));
    else out = putBytes(out, start, end - start);
    store<u16>(out, QUOTE | (LF << 8));
    out += 2;
  }
  return out;
}

function needsEscapes(start: i32, end: i32): bool {
  for (let at = start; at < end; at += 16) {
    const bytes = v128.load(at);
    const marks = equal(bytes, QUOTE) | equal(bytes, APOSTROPHE) | equal(bytes, BACKSLASH);
    if ((marks | atMost(bytes, SPACE - 1) | ~atMost(bytes, TILDE)) & first(min(end - at, 16))) return true;
  }
  return false;
}

function putEscaped(at: i32, byte: i32): i32 {
  const isMark = byte === QUOTE || byte === APOSTROPHE || byte === BACKSLASH;
  const letter = isMark ? byte : byte === TAB ? LOWER_T : byte === LF ? LOWER_N : byte === CR ? LOWER_R : 0;
  if (letter === 0 && byte >= SPACE && byte <= TILDE) {
    store<u8>(at, byte);
    return at + 1;
  }
  store<u16>(at, BACKSLASH | (letter << 8));
  if (letter !== 0) return at + 2;
  for (let digit = 0; digit < 3; digit++) store<u8>(at + 1 + digit, ZERO + ((byte >> (6 - 3 * digit)) & 7));
  return at + 4;
}

export function printNumbers(numbers: i32, count: i32, opening: i32, openingSize: i32, output: i32): i32 {
  let out = output;
  for (let index = 0; index < count; index++) {
    out = putDigits(putBytes(out, opening, openingSize), i64(load<f64>(numbers + 8 * index)));
    store<u8>(out++, LF);
  }
  return out;
}

export function encodeIds(ids: i32, count: i32, tag: i32, output: i32): i32 {
  let out = output;
  for (let index = 0; index < count; index++) {
    const size = startOf(ids, index + 1) - startOf(ids, index);
    out = putBytes(putFieldHead(out, tag, size), startOf(ids, index), size);
  }
  return out;
}

export function encodeNumbers(numbers: i32, count: i32, output: i32): i32 {
  let out = output;
  for (let index = 0; index < count; index++) out = putVarint(out, i64(load<f64>(numbers + 8 * index)));
  return out;
}
