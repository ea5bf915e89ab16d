// What pandas' `to_json` writes by default: one line, `{"id":{"0":7,"1":8},"x":{"0":0.5,"1":null}}`. Each column is
// an object, whose keys are the rows' index.

import { ByteWriter } from '../../../base/bytes.ts';
import { BlockjoinError } from '../../../base/errors.ts';
import { MAX_COLUMNS, MAX_HELD_BYTES, mebibytes } from '../../../base/limits.ts';
import { type Records, RecordsBuilder } from '../../../records/records.ts';
import { BACKSLASH, CLOSE_BRACE, COLON, COMMA, isWhitespace, LF, OPEN_BRACE, QUOTE } from '../../../records/text.ts';
import { type Chunks, peek } from '../../files/chunks.ts';
import { bomLength } from '../../files/encodings.ts';
import { type Input, SAMPLE_BYTES } from '../../files/format.ts';
import { STRETCH_BYTES } from '../../files/splitter.ts';
import { endOfValue } from './values.ts';

/** Where a member's key and its value are. */
interface Member {
  readonly key: number;
  readonly keyEnd: number;
  readonly value: number;
  readonly end: number;
}

/** Whether it starts as one object of objects, and nothing so far follows that. */
export function mayBeByColumns({ head, isWhole, edition }: Input): boolean {
  const start = head.toString('latin1', bomLength(head), SAMPLE_BYTES);
  if (edition === 1 || !/^\{\s*"([^"\\]|\\.)*":\s*\{\s*"/.test(start)) return false;
  const end = endOfValue(head, bomLength(head));
  if (end !== undefined) return isWhole && skipSpace(head, end) === head.length;
  return /^\{\r?\n/.test(start) || !head.includes(LF);
}

/** @param otherwise Reads it if its columns turn out not to be columns. */
export async function* readByColumns(
  { chunks, name }: Input,
  otherwise: (chunks: Chunks) => AsyncGenerator<Records, void>,
): AsyncGenerator<Records> {
  const { head: bytes, isWhole, chunks: again } = await peek(chunks, MAX_HELD_BYTES, () => false);
  if (!isWhole && !bytes.includes(LF)) {
    const advice = 'Write it as JSON Lines: in pandas, with orient="records" and lines=True.';
    throw new BlockjoinError('TOO_LARGE', `${name} is one line of more than ${mebibytes(MAX_HELD_BYTES)}. ${advice}`);
  }
  const columns = isWhole ? columnsIn(bytes) : undefined;
  if (!columns) return yield* otherwise(again);

  const keyOf = ({ key, keyEnd }: Member) => bytes.toString('utf8', key, keyEnd);
  let row = 0;
  let isNumbered = true;
  for (const cell of membersOf(bytes, columns[0].value)) isNumbered &&= keyOf(cell) === `"${row++}"`;
  const hasIndex = !isNumbered && !columns.some((column) => keyOf(column) === '"index"');
  const openings = columns.map((column, at) => Buffer.from(`${at === 0 ? '{' : ','}${keyOf(column)}:`));

  let out = new RecordsBuilder({ format: 'json' }, name, 'row');
  const record = new ByteWriter();
  row = 0;
  for (const cells of rowsOf(bytes, columns)) {
    record.length = 0;
    cells.forEach(({ value, end }, at) => {
      record.write(openings[at]);
      record.write(bytes, value, end);
    });
    record.writeText(hasIndex ? `,"index":${keyOf(cells[0])}}` : '}');
    out.add(++row, record.bytes, 0, record.length);
    if (out.size < STRETCH_BYTES) continue;
    yield out.build();
    out = new RecordsBuilder({ format: 'json' }, name, 'row');
  }
  yield out.build();
}

/** The members of the one object, if all are objects with the same keys in the same order. */
function columnsIn(bytes: Buffer): Member[] | undefined {
  const columns: Member[] = [];
  for (const member of membersOf(bytes, bomLength(bytes))) if (columns.push(member) > MAX_COLUMNS) return undefined;
  const closes = (last: Member | undefined) => last && bytes[skipSpace(bytes, last.end)] === CLOSE_BRACE;
  if (bytes.toString('latin1', columns.at(-1)?.end).trim() !== '}') return undefined;
  if (columns.some(({ value }) => bytes[value] !== OPEN_BRACE)) return undefined;
  let cells: Member[] = [];
  for (cells of rowsOf(bytes, columns)) {
    const [first] = cells;
    const isAlike = ({ key, keyEnd }: Member) => bytes.compare(bytes, first.key, first.keyEnd, key, keyEnd) === 0;
    if (cells.length < columns.length || !cells.every(isAlike)) return undefined;
  }
  return cells.length > 0 && cells.every(closes) ? columns : undefined;
}

function* rowsOf(bytes: Buffer, columns: readonly Member[]): Generator<Member[]> {
  const cursors = columns.map(({ value }) => membersOf(bytes, value));
  for (;;) {
    const cells = cursors.flatMap((cursor) => cursor.next().value ?? []);
    if (cells.length === 0) return;
    yield cells;
  }
}

/** Those of an object, as far as they are well formed. */
function* membersOf(bytes: Buffer, object: number): Generator<Member, undefined> {
  for (let key = skipSpace(bytes, object + 1); bytes[key] === QUOTE; ) {
    let quote = key + 1;
    while (quote < bytes.length && bytes[quote] !== QUOTE) quote += bytes[quote] === BACKSLASH ? 2 : 1;
    const value = skipSpace(bytes, quote + 2);
    const end = bytes[quote + 1] === COLON ? endOfValue(bytes, value) : undefined;
    if (end === undefined) return;
    yield { key, keyEnd: quote + 1, value, end };
    if (bytes[skipSpace(bytes, end)] !== COMMA) return;
    key = skipSpace(bytes, skipSpace(bytes, end) + 1);
  }
}

function skipSpace(bytes: Buffer, from: number): number {
  let at = from;
  while (isWhitespace(bytes[at])) at++;
  return at;
}
