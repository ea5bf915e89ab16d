// Finds the ids and times of the records that are sure to fit their schema. Any other is given an empty id.

import { EMPTY, INTEGERS, NOT_LONG } from '../src/records/csv/shapes';
import { FIELD_1, FIELD_2, FIELD_3, FLOAT_BYTES, MAX_VARINT_BYTES } from '../src/records/example/tags';
import { CELL_BYTES, IS_ID, IS_LIST, IS_TEXT, IS_TIME, NOT_PLAIN, RULE_BYTES } from '../src/records/kernels/terms';
import { areSame, isAscii, putBytes, putDigits, startOf } from './bytes';
import { Cell, scanRow } from './cells';
import { integerIn } from './features';
import { byteAt } from './masks';
import { enter, enterLast, fieldEnd } from './protobuf';

const GOLDEN_RATIO = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

/** Where the results go. */
@unmanaged
class Keys {
  ids: i32;
  /** Counted from `ids`. */
  idEnds: i32;
  times: i32;
}

@unmanaged
class Rule {
  /** From the first rule. */
  nameAt: i32;
  nameSize: i32;
  listTag: i32;
  flags: i32;
  seen: i32;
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

/** @param plan For each cell the shapes to pass over, then for each the shapes that fit, then for each its flags. */
export function lineKeys(plan: i32, width: i32, cells: i32, records: i32, count: i32, keys: i32): void {
  for (let index = 0; index < count; index++) {
    begin(changetype<Keys>(keys), index);
    const listed = scanRow(startOf(records, index), startOf(records, index + 1), width, plan, cells);
    let isPlain = listed !== NOT_PLAIN;
    for (let at = 0; at < listed && isPlain; at++) {
      const cell = changetype<Cell>(cells + at * CELL_BYTES);
      isPlain =
        (cell.shape & byteAt(plan + width + cell.index)) !== 0 && takeCell(cell, byteAt(plan + 2 * width + cell.index));
    }
    finish(changetype<Keys>(keys), index, isPlain);
  }
}

function takeCell(cell: Cell, flags: i32): bool {
  if (flags & IS_ID) idEnd = putBytes(idStart, cell.start, cell.end - cell.start);
  if (!(flags & IS_TIME) || cell.shape === EMPTY) return true;
  if (!(cell.shape & INTEGERS & NOT_LONG)) return false;
  time = integerIn(cell);
  return true;
}

/** Fills a hash table, in which a slot holds where a rule is, or `NOT_PLAIN`. Its size is a power of two. */
export function indexRules(rules: i32, count: i32, slots: i32, slotCount: i32): void {
  memory.fill(slots, 0xff, 4 * slotCount);
  for (let at = rules; at < rules + count * RULE_BYTES; at += RULE_BYTES) {
    const rule = changetype<Rule>(at);
    store<i32>(slotFor(rules + rule.nameAt, rule.nameSize, rules, slots, slotCount), at);
  }
}

/** The slot that has this name's rule, or the free one where it belongs. */
function slotFor(name: i32, size: i32, rules: i32, slots: i32, slotCount: i32): i32 {
  let hash: u64 = size;
  for (let done = 0; done < size; done += 8) {
    hash = (rotl<u64>(hash, 29) ^ (load<u64>(name + done) << (64 - 8 * min(size - done, 8)))) * GOLDEN_RATIO;
    hash ^= hash >> 32;
  }
  let slot = i32((hash * GOLDEN_RATIO) >> 40) & (slotCount - 1);
  for (; load<i32>(slots + 4 * slot) !== NOT_PLAIN; slot = (slot + 1) & (slotCount - 1)) {
    const rule = changetype<Rule>(load<i32>(slots + 4 * slot));
    if (rule.nameSize === size && areSame(name, rules + rule.nameAt, size)) break;
  }
  return slots + 4 * slot;
}

export function exampleKeys(rules: i32, slots: i32, slotCount: i32, records: i32, count: i32, keys: i32): void {
  for (let index = 0; index < count; index++) {
    begin(changetype<Keys>(keys), index);
    const isPlain = takeExample(startOf(records, index), startOf(records, index + 1), rules, slots, slotCount);
    finish(changetype<Keys>(keys), index, isPlain);
  }
}

function takeExample(start: i32, end: i32, rules: i32, slots: i32, slotCount: i32): bool {
  let at = enterLast(start, FIELD_1, end);
  // No more features than slots, so that the limit on a record's columns is for the general code to apply.
  for (let features = 0; at !== NOT_PLAIN && at < end && 2 * features < slotCount; features++) {
    const entry = inline.always(enter(at, FIELD_1, end));
    at = fieldEnd;
    const name = inline.always(enter(entry, FIELD_1, at));
    if (name === NOT_PLAIN) return false;
    const nameEnd = fieldEnd;
    const found = load<i32>(slotFor(name, nameEnd - name, rules, slots, slotCount));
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
