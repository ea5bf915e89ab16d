// Finds the ids and times of the records that are sure to fit their schema. Any other is given an empty id.
// The time of a `tf.Example` is its value. That of a text is where in the record it starts and ends, as two words.

import { FIELD_1, FIELD_2, FIELD_3, FLOAT_BYTES, MAX_VARINT_BYTES } from '../src/records/example/tags';
import { CELL_BYTES, IS_ID, IS_LIST, IS_TEXT, IS_TIME, NOT_PLAIN } from '../src/records/kernels/terms';
import { isAscii, putBytes, putDigits, startOf } from './bytes';
import { Cell, scanRow } from './cells';
import { byteAt } from './masks';
import * as object from './objects';
import { enter, enterLast, fieldEnd } from './protobuf';
import { indexRules, Rule, ruleFor, Table } from './rules';

/** Where the results go. */
@unmanaged
class Keys {
  ids: i32;
  /** Counted from `ids`. */
  idEnds: i32;
  times: i32;
}

/** The keys of the record in hand. Its id is written from `idStart` on. */
let idStart = 0;
let idEnd = 0;
let time: i64 = 0;

function begin(keys: Keys, index: i32): void {
  idStart = idEnd = keys.ids + (index === 0 ? 0 : startOf(keys.idEnds, index - 1));
  time = 0;
}

function finish(keys: Keys, index: i32, isPlain: bool): void {
  store<i32>(keys.idEnds + 4 * index, (isPlain ? idEnd : idStart) - keys.ids);
  store<i64>(keys.times + 8 * index, time);
}

function placeOf(start: i32, end: i32, record: i32): i64 {
  return i64(start - record) | (i64(end - record) << 32);
}

/** @param plan For each cell the shapes to pass over, then for each the shapes that fit, then for each its flags. */
export function lineKeys(plan: i32, width: i32, cells: i32, records: i32, count: i32, keys: i32): void {
  for (let index = 0; index < count; index++) {
    begin(changetype<Keys>(keys), index);
    const start = startOf(records, index);
    const listed = scanRow(start, startOf(records, index + 1), width, plan, cells);
    let isPlain = listed !== NOT_PLAIN;
    for (let at = 0; at < listed && isPlain; at++) {
      const cell = changetype<Cell>(cells + at * CELL_BYTES);
      const flags = byteAt(plan + 2 * width + cell.index);
      isPlain = (cell.shape & byteAt(plan + width + cell.index)) !== 0;
      if (flags & IS_ID) idEnd = putBytes(idStart, cell.start, cell.end - cell.start);
      if (flags & IS_TIME) time = placeOf(cell.start, cell.end, start);
    }
    finish(changetype<Keys>(keys), index, isPlain);
  }
}

/** An object fits if it can be converted. @param scratch Room for that. */
export function objectKeys(table: i32, scratch: i32, records: i32, count: i32, keys: i32): void {
  indexRules(table);
  for (let index = 0; index < count; index++) {
    begin(changetype<Keys>(keys), index);
    const start = startOf(records, index);
    const isPlain = object.putObject(scratch, start, startOf(records, index + 1), table, index + 1) !== NOT_PLAIN;
    if (isPlain) idEnd = putBytes(idStart, object.idStart, object.idEnd - object.idStart);
    time = placeOf(object.timeStart, object.timeEnd, start);
    finish(changetype<Keys>(keys), index, isPlain);
  }
}

export function exampleKeys(table: i32, records: i32, count: i32, keys: i32): void {
  indexRules(table);
  for (let index = 0; index < count; index++) {
    begin(changetype<Keys>(keys), index);
    const isPlain = takeExample(startOf(records, index), startOf(records, index + 1), table);
    finish(changetype<Keys>(keys), index, isPlain);
  }
}

function takeExample(start: i32, end: i32, table: i32): bool {
  const slotCount = changetype<Table>(table).slotCount;
  let at = enterLast(start, FIELD_1, end);
  // No more features than slots, so that the limit on a record's columns is for the general code to apply.
  for (let features = 0; at !== NOT_PLAIN && at < end && 2 * features < slotCount; features++) {
    const entry = inline.always(enter(at, FIELD_1, end));
    at = fieldEnd;
    const name = inline.always(enter(entry, FIELD_1, at));
    if (name === NOT_PLAIN) return false;
    const nameEnd = fieldEnd;
    const found = ruleFor(table, name, nameEnd - name);
    if (found === NOT_PLAIN) return false;
    const rule = changetype<Rule>(found);
    rule.seen++;
    const list = enterLast(enterLast(nameEnd, FIELD_2, at), rule.listTag, at);
    if (list === NOT_PLAIN || !takeList(list, at, rule)) return false;
  }
  return at === end;
}

function takeList(start: i32, end: i32, rule: Rule): bool {
  const flags = rule.flags;
  const isKey = (flags & (IS_ID | IS_TIME)) !== 0;
  const isOne = isKey || !(flags & IS_LIST);
  if (start === end) return !isOne;
  if (rule.listTag === FIELD_1) return takeStrings(start, end, flags, isOne);
  const values = enterLast(start, FIELD_1, end);
  if (values === NOT_PLAIN || values === end) return false;
  if (rule.listTag === FIELD_3) return takeIntegers(values, end, flags, isOne);
  return !isKey && (isOne ? end - values === FLOAT_BYTES : (end - values) % FLOAT_BYTES === 0);
}

function takeStrings(start: i32, end: i32, flags: i32, isOne: bool): bool {
  for (let at = start; at < end; at = fieldEnd) {
    const value = enter(at, FIELD_1, end);
    if (value === NOT_PLAIN || (isOne && fieldEnd < end) || (flags & IS_TEXT && !isAscii(value, fieldEnd)))
      return false;
    if (flags & IS_ID) idEnd = putBytes(idStart, value, end - value);
  }
  return !(flags & IS_TIME);
}

function takeIntegers(start: i32, end: i32, flags: i32, isOne: bool): bool {
  let value: i64 = 0;
  for (let at = start, size = 0; at < end; at++) {
    value = (size === 0 ? 0 : value) | (i64(byteAt(at) & 0x7f) << (7 * size));
    size = byteAt(at) > 0x7f ? size + 1 : 0;
    if (size === MAX_VARINT_BYTES || (at + 1 === end ? size > 0 : isOne && size === 0)) return false;
  }
  if (flags & IS_TIME) time = value;
  if (flags & IS_ID) idEnd = putDigits(idStart, value);
  return true;
}
