// Writes the rows of a block, each from a record that has been admitted and the id that it is to have.

import { COMMA, LF, OPEN_BRACE, QUOTE } from '../src/records/ascii';
import { FIELD_1, FIELD_2, HEADER_BYTES } from '../src/records/example/tags';
import {
  CONVERT_LINE,
  CONVERT_OBJECT,
  COPY_EXAMPLE,
  COPY_LINE_WITH_ID,
  MAX_PLAIN_ROW_BYTES,
  NOT_PLAIN,
} from '../src/records/kernels/terms';
import { areSame, isAscii, pickAt, putBytes, startOf } from './bytes';
import { Cell, isPlainText, scanRow } from './cells';
import { featuresEnd, putHead, writeFeatures } from './features';
import { closeFrame } from './frames';
import { byteAt, equal, first } from './masks';
import { putObject } from './objects';
import { enter, enterLast, fieldEnd, fieldSize, putFieldHead } from './protobuf';
import { indexRules } from './rules';

/** That of a `tf.Example` of the usual size. */
const USUAL_HEAD_BYTES = 3;

@unmanaged
class Job {
  way: i32;
  width: i32;
  /** For a line: the shapes to pass over, its columns' targets, and room to list its cells. For an object, `targets` is its rules. */
  passed: i32;
  targets: i32;
  cells: i32;
  crcTables: i32;
  idName: i32;
  idNameSize: i32;
  records: i32;
  /** The record of each row, and its id. */
  picks: i32;
  ids: i32;
  output: i32;
  /** No row starts beyond this. */
  limit: i32;
}

let out = 0;

/** Where what `writeRows` wrote ends. */
export function rowsEnd(): i32 {
  return out;
}

/** @returns The first row that it has not written: for want of room, or because that is for the general code. */
export function writeRows(jobAt: i32, base: f64, from: i32, count: i32): i32 {
  const job = changetype<Job>(jobAt);
  out = job.output;
  if (job.way === CONVERT_OBJECT && from === 0) indexRules(job.targets);
  for (let index = from; index < count; index++) {
    if (out > job.limit) return index;
    const picked = pickAt(job.picks, index, base);
    const start = startOf(job.records, picked);
    const end = startOf(job.records, picked + 1);
    if (end - start > MAX_PLAIN_ROW_BYTES) return index;
    const id = startOf(job.ids, index);
    const idSize = startOf(job.ids, index + 1) - id;
    let rowEnd = 0;
    if (job.way === COPY_EXAMPLE) rowEnd = copyExample(job, start, end, id, idSize);
    else if (job.way === CONVERT_OBJECT) rowEnd = convertObject(job, start, end, id, idSize, index + 1);
    else if (job.way === CONVERT_LINE) rowEnd = convertLine(job, start, end, id, idSize);
    else rowEnd = copyLine(job, start, end, id, idSize);
    if (rowEnd === NOT_PLAIN) return index;
    out = rowEnd;
  }
  return count;
}

/** It is a row as it stands if its one `example_id` is this id, as bytes. */
function copyExample(job: Job, start: i32, end: i32, id: i32, idSize: i32): i32 {
  let found = 0;
  for (let at = enterLast(start, FIELD_1, end); at !== end; ) {
    const entry = inline.always(enter(at, FIELD_1, end));
    at = fieldEnd;
    const name = inline.always(enter(entry, FIELD_1, at));
    if (name === NOT_PLAIN) return NOT_PLAIN;
    if (fieldEnd - name !== job.idNameSize || !areSame(name, job.idName, job.idNameSize)) continue;
    const value = enterLast(enterLast(enterLast(fieldEnd, FIELD_2, at), FIELD_1, at), FIELD_1, at);
    if (value === NOT_PLAIN || at - value !== idSize || !areSame(value, id, idSize)) return NOT_PLAIN;
    found++;
  }
  return found === 1 ? closeFrame(out, putBytes(out + HEADER_BYTES, start, end - start), job.crcTables) : NOT_PLAIN;
}

function convertLine(job: Job, start: i32, end: i32, id: i32, idSize: i32): i32 {
  if (scanRow(start, end, job.width, job.passed, job.cells) === NOT_PLAIN) return NOT_PLAIN;
  const written = writeFeatures(job.cells, 0, job.width, job.targets, putId(job, id, idSize));
  return written < job.width ? NOT_PLAIN : closeExample(job, featuresEnd());
}

function convertObject(job: Job, start: i32, end: i32, id: i32, idSize: i32, serial: i32): i32 {
  const written = putObject(putId(job, id, idSize), start, end, job.targets, serial);
  return written === NOT_PLAIN ? NOT_PLAIN : closeExample(job, written);
}

/** The first feature of a new `tf.Example`. */
function putId(job: Job, id: i32, size: i32): i32 {
  return putBytes(putHead(out + HEADER_BYTES + USUAL_HEAD_BYTES, job.idName, job.idNameSize, FIELD_1, size), id, size);
}

function closeExample(job: Job, written: i32): i32 {
  const example = out + HEADER_BYTES;
  const size = written - example - USUAL_HEAD_BYTES;
  const end = example + fieldSize(size);
  if (end !== written) memory.copy(end - size, written - size, size);
  putFieldHead(example, FIELD_1, size);
  return closeFrame(out, end, job.crcTables);
}

function copyLine(job: Job, start: i32, end: i32, id: i32, idSize: i32): i32 {
  const hasId = job.way === COPY_LINE_WITH_ID;
  if (!isBareCell(id, id + idSize) || (hasId && (byteAt(start) === QUOTE || byteAt(start) === COMMA))) return NOT_PLAIN;
  if (scanRow(start, end, job.width, job.passed, job.cells) !== i32(hasId)) return NOT_PLAIN;
  const rest = hasId ? changetype<Cell>(job.cells).end : start;
  const afterId = putBytes(out, id, idSize);
  store<u8>(afterId, COMMA);
  const lineEnd = putBytes(afterId + i32(!hasId), rest, end - rest);
  store<u8>(lineEnd, LF);
  return lineEnd + 1;
}

/** It needs no quotes, and cannot be taken for base64. */
function isBareCell(start: i32, end: i32): bool {
  for (let at = start; at < end; at += 16) if (equal(v128.load(at), COMMA) & first(min(end - at, 16))) return false;
  return start < end && byteAt(start) !== OPEN_BRACE && isAscii(start, end) && isPlainText(start, end);
}
