// Turns a JSON object into the features of a `tf.Example`. It is plain if each member is a column's, and holds null, a
// boolean, a number without an exponent, a string without an escape, or an array of such, as that column's type has it.

import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  MINUS,
  OPEN_BRACE,
  OPEN_BRACKET,
  POINT,
  QUOTE,
  SPACE,
  ZERO,
} from '../src/records/ascii';
import { FIELD_1, FIELD_2, FLOAT_BYTES } from '../src/records/example/tags';
import { IS_ID, IS_LIST, IS_TIME, IS_UNWRITTEN, NOT_PLAIN } from '../src/records/kernels/terms';
import { putBytes } from './bytes';
import { putHead, putListHead } from './features';
import { atMost, byteAt, countBefore, digits, equal } from './masks';
import { floatIn, integerIn } from './numbers';
import { putFieldHead, putVarint } from './protobuf';
import { Rule, ruleFor } from './rules';

/** Four letters each, the first lowest. */
const NULL = 0x6c6c756e;
const TRUE = 0x65757274;
const ALSE = 0x65736c61;
const LOWER_F = 0x66;
const INT64_DIGITS = 18;
/** A feature's values are written this far beyond its name's room, and moved up once its head is known. */
const HEAD_ROOM = 64;

const STRING = 0;
const INTEGER = 1;
const DECIMAL = 2;
const BOOLEAN = 3;

/** How far the object has been read, and where it ends. */
let at = 0;
let limit = 0;
/** The scalar that was passed last. */
let valueStart = 0;
let valueEnd = 0;

/** Where the last object had its id and its time. Each is empty if it had none. */
export let idStart = 0;
export let idEnd = 0;
export let timeStart = 0;
export let timeEnd = 0;

/**
 * @param serial Above 0, and no other object's since the table was laid out.
 * @returns Where the features end, or `NOT_PLAIN`.
 */
export function putObject(output: i32, start: i32, end: i32, table: i32, serial: i32): i32 {
  at = idStart = idEnd = timeStart = timeEnd = start;
  limit = end;
  if (!take(OPEN_BRACE)) return NOT_PLAIN;
  let out = output;
  do {
    if (!take(QUOTE) || !passString()) return NOT_PLAIN;
    const found = ruleFor(table, valueStart, valueEnd - valueStart);
    if (found === NOT_PLAIN || changetype<Rule>(found).seen === serial || !take(COLON)) return NOT_PLAIN;
    changetype<Rule>(found).seen = serial;
    out = putMember(out, changetype<Rule>(found), table);
  } while (out !== NOT_PLAIN && take(COMMA));
  return take(CLOSE_BRACE) && at === limit ? out : NOT_PLAIN;
}

function putMember(out: i32, rule: Rule, table: i32): i32 {
  skipSpaces();
  if (load<i32>(at) === NULL) {
    at += 4;
    return out;
  }
  const values = out + rule.nameSize + HEAD_ROOM;
  const end = rule.flags & IS_LIST ? putArray(values, rule) : putScalar(values, rule);
  if (end === NOT_PLAIN) return NOT_PLAIN;
  if (rule.flags & IS_UNWRITTEN) return out;
  const name = table + rule.nameAt;
  const isPacked = rule.listTag !== FIELD_1 && end > values;
  const head = isPacked
    ? putHead(out, name, rule.nameSize, rule.listTag, end - values)
    : putListHead(out, name, rule.nameSize, rule.listTag, end - values);
  return putBytes(head, values, end - values);
}

function putArray(start: i32, rule: Rule): i32 {
  if (rule.flags & (IS_ID | IS_TIME) || !take(OPEN_BRACKET)) return NOT_PLAIN;
  if (take(CLOSE_BRACKET)) return start;
  let out = start;
  do out = putScalar(out, rule);
  while (out !== NOT_PLAIN && take(COMMA));
  return take(CLOSE_BRACKET) ? out : NOT_PLAIN;
}

function putScalar(out: i32, rule: Rule): i32 {
  const kind = passScalar();
  if (kind === NOT_PLAIN || (rule.flags & (IS_ID | IS_TIME) && !noteKey(rule.flags, kind))) return NOT_PLAIN;
  if (rule.listTag === FIELD_1) {
    return putBytes(putFieldHead(out, FIELD_1, valueEnd - valueStart), valueStart, valueEnd - valueStart);
  }
  if (kind === STRING) return NOT_PLAIN;
  const truth = i32(byteAt(valueStart) !== LOWER_F);
  if (rule.listTag === FIELD_2) {
    const value = kind === BOOLEAN ? f32(truth) : floatIn(valueStart, valueEnd);
    store<f32>(out, value);
    return isNaN(value) ? NOT_PLAIN : out + FLOAT_BYTES;
  }
  if (kind === DECIMAL || valueEnd - valueStart > INT64_DIGITS) return NOT_PLAIN;
  return putVarint(out, kind === BOOLEAN ? i64(truth) : integerIn(valueStart, valueEnd));
}

function noteKey(flags: i32, kind: i32): bool {
  if (flags & IS_ID) {
    idStart = valueStart;
    idEnd = valueEnd;
  }
  if (flags & IS_TIME) {
    timeStart = valueStart;
    timeEnd = valueEnd;
  }
  return kind !== BOOLEAN;
}

/** @returns Its kind, or `NOT_PLAIN`. */
function passScalar(): i32 {
  if (take(QUOTE)) return passString() ? STRING : NOT_PLAIN;
  valueStart = at;
  let kind = BOOLEAN;
  if (load<i32>(at) === TRUE) at += 4;
  else if (byteAt(at) === LOWER_F && load<i32>(at + 1) === ALSE) at += 5;
  else kind = passNumber();
  valueEnd = at;
  return at < limit ? kind : NOT_PLAIN;
}

function passNumber(): i32 {
  at += i32(byteAt(at) === MINUS);
  const first = at;
  if (!passDigits() || (byteAt(first) === ZERO && at > first + 1)) return NOT_PLAIN;
  if (byteAt(at) !== POINT) return INTEGER;
  at++;
  return passDigits() ? DECIMAL : NOT_PLAIN;
}

function passDigits(): bool {
  const first = at;
  for (let count = 16; count === 16 && at < limit; at += count) count = countBefore(~digits(v128.load(at)));
  return at > first;
}

/** From after its opening quote. */
function passString(): bool {
  valueStart = at;
  for (let count = 16; count === 16 && at < limit; at += count) {
    const bytes = v128.load(at);
    count = countBefore(equal(bytes, QUOTE) | equal(bytes, BACKSLASH) | atMost(bytes, SPACE - 1));
  }
  valueEnd = at;
  return at < limit && byteAt(at++) === QUOTE;
}

function take(byte: i32): bool {
  skipSpaces();
  const isNext = at < limit && byteAt(at) === byte;
  at += i32(isNext);
  return isNext;
}

function skipSpaces(): void {
  while (at < limit && byteAt(at) === SPACE) at++;
}
