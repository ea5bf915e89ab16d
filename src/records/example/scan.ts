// Example  { Features features = 1 }
// Features { map<string, Feature> feature = 1 }, where an entry is { key = 1, value = 2 }
// Feature  { oneof { BytesList = 1, FloatList = 2, Int64List = 3 } }, and each list is { repeated value = 1 }

import type { Field, Fields } from '../fields.ts';
import type { Span } from '../text.ts';
import { FIELD_1, FIELD_2, FIELD_3, FIXED32_1, FLOAT_BYTES, malformed, VARINT_1, WireReader } from './wire.ts';

const wire = new WireReader();

const SEQUENCE = 'it is a tf.SequenceExample. Write each of its feature lists as one feature of a tf.Example';

/** Finds the features of a `tf.Example` and checks all of its structure, without decoding a value. */
export function scanExample(bytes: Uint8Array, start: number, end: number, fields: Fields): void {
  wire.open(bytes, start);
  // Examples laid end to end are one Example with the features of all.
  while (wire.at < end) {
    if (bytes[wire.at] === FIELD_2 && isFeatureLists(end)) throw malformed(SEQUENCE);
    const featuresEnd = wire.enter(FIELD_1, end);
    while (wire.at < featuresEnd) {
      const entryEnd = wire.enter(FIELD_1, featuresEnd);
      const nameEnd = enterName(wire, entryEnd);
      const field = fields.addNamed(bytes, wire.at, nameEnd);
      wire.at = nameEnd;
      scanFeature(field, nameEnd === entryEnd ? entryEnd : wire.enter(FIELD_2, entryEnd));
      if (wire.at !== entryEnd) throw malformed('a feature has more than one list');
    }
  }
}

/** A SequenceExample is { Features context = 1, FeatureLists feature_lists = 2 }, and the second is a map too. */
function isFeatureLists(end: number): boolean {
  const lists = new WireReader().open(wire.bytes, wire.at);
  return lists.enter(FIELD_2, end) === lists.at || lists.bytes[lists.at] === FIELD_1;
}

/** Steps into an entry's key and returns where it ends. Some writers leave an empty key out. */
export function enterName(reader: WireReader, entryEnd: number): number {
  return reader.at < entryEnd && reader.bytes[reader.at] !== FIELD_2 ? reader.enter(FIELD_1, entryEnd) : reader.at;
}

function scanFeature(field: Field, featureEnd: number): void {
  const { bytes } = wire;
  if (wire.at === featureEnd) {
    field.hold('null', bytes, featureEnd, featureEnd).count = 0;
  } else if (bytes[wire.at] === FIELD_2) {
    const end = wire.enter(FIELD_2, featureEnd);
    field.hold('float_list', bytes, wire.at, end).count = countFloats(end);
  } else if (bytes[wire.at] === FIELD_3) {
    const end = wire.enter(FIELD_3, featureEnd);
    field.hold('int64_list', bytes, wire.at, end).count = countIntegers(end);
  } else {
    const end = wire.enter(FIELD_1, featureEnd);
    field.hold('bytes_list', bytes, wire.at, end).count = countStrings(end);
  }
  if (wire.at !== featureEnd) throw malformed('a feature has more than one list');
}

function countStrings(listEnd: number): number {
  let count = 0;
  for (; wire.at < listEnd; count++) wire.at = wire.enter(FIELD_1, listEnd);
  return count;
}

function countFloats(listEnd: number): number {
  let size = 0;
  while (wire.at < listEnd) {
    const end = enterFloats(listEnd);
    if (end > listEnd || (end - wire.at) % FLOAT_BYTES !== 0) throw malformed('a float is cut short');
    size += end - wire.at;
    wire.at = end;
  }
  return size / FLOAT_BYTES;
}

function countIntegers(listEnd: number): number {
  let count = 0;
  while (wire.at < listEnd) {
    for (const end = enterIntegers(listEnd); wire.at < end; count++) wire.skipVarint(end);
  }
  return count;
}

/** Steps into the next run of floats, packed or alone, and returns where it ends. */
function enterFloats(listEnd: number): number {
  return wire.bytes[wire.at] === FIXED32_1 ? ++wire.at + FLOAT_BYTES : wire.enter(FIELD_1, listEnd);
}

function enterIntegers(listEnd: number): number {
  if (wire.bytes[wire.at] !== VARINT_1) return wire.enter(FIELD_1, listEnd);
  const start = ++wire.at;
  wire.skipVarint(listEnd);
  const end = wire.at;
  wire.at = start;
  return end;
}

/** The values of a scanned `bytes_list`. */
export function stringsIn(list: Span): Span[] {
  const values: Span[] = [];
  for (wire.open(list.bytes, list.start); wire.at < list.end; ) {
    const end = wire.enter(FIELD_1, list.end);
    values.push({ bytes: list.bytes, start: wire.at, end });
    wire.at = end;
  }
  return values;
}

/** The first value of a scanned `bytes_list` that has one. */
export function firstStringIn(list: Span): Span {
  const end = wire.open(list.bytes, list.start).enter(FIELD_1, list.end);
  return { bytes: list.bytes, start: wire.at, end };
}

/** The values of a scanned `float_list`. */
export function floatsIn(list: Span): number[] {
  const values: number[] = [];
  for (wire.open(list.bytes, list.start); wire.at < list.end; ) {
    for (const end = enterFloats(list.end); wire.at < end; ) values.push(wire.float());
  }
  return values;
}

/** The values of a scanned `int64_list`. */
export function integersIn<T>(list: Span, convert: (value: bigint) => T): T[] {
  const values: T[] = [];
  for (wire.open(list.bytes, list.start); wire.at < list.end; ) {
    for (const end = enterIntegers(list.end); wire.at < end; ) values.push(convert(wire.int64()));
  }
  return values;
}

/** The first value of a scanned `int64_list` that has one. */
export function firstIntegerIn(list: Span): bigint {
  wire.open(list.bytes, list.start);
  let end = enterIntegers(list.end);
  while (wire.at === end) end = enterIntegers(list.end);
  return wire.int64();
}
