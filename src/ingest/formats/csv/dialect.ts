import { isUtf8 } from 'node:buffer';
import { BlockjoinError, quote } from '../../../base/errors.ts';
import { MAX_COLUMN_NAME_BYTES, MAX_COLUMNS, mebibytes } from '../../../base/limits.ts';
import { CsvRow } from '../../../records/csv/csv.ts';
import { Field } from '../../../records/fields.ts';
import { NUMBERED_COLUMN, SPARK_CSV } from '../../../records/schema/key-columns.ts';
import { bytesOf, COMMA, TAB } from '../../../records/text.ts';
import { bomLength, fromWindows1252, UNKNOWN_ENCODING } from '../../files/encodings.ts';
import type { Input } from '../../files/format.ts';

/** How one file of delimited text is laid out. */
export interface CsvDialect {
  readonly delimiter: number;
  /** Whether a quote inside quotes may be written `\"`, as Spark does. */
  readonly hasBackslashes: boolean;
  readonly decimalComma: boolean;
  readonly columns: readonly string[];
  /** Where the header starts, if there is one. What is above it is a title. */
  readonly headerStart: number | undefined;
  readonly warnings: readonly string[];
}

interface SampleRow {
  readonly start: number;
  /** Bytes as Latin-1, which tells all that is needed about their shape. */
  readonly cells: readonly string[];
}

/** The first rows of a file, as one delimiter splits them. */
interface Sample {
  readonly delimiter: number;
  readonly hasBackslashes: boolean;
  readonly title: readonly SampleRow[];
  readonly header: SampleRow;
  readonly rows: readonly SampleRow[];
  /** The share of the lines that this delimiter makes a table of. */
  readonly fit: number;
}

const SEMICOLON = 0x3b;
const PIPE = 0x7c;
/** In a tie the first wins: a comma is the likeliest of these to be part of a value. */
const DELIMITERS = [TAB, SEMICOLON, COMMA, PIPE];
export const SAMPLE_ROWS = 200;
const MAX_TITLE_ROWS = 30;

/** Works out a dialect from the first bytes of a file. Nothing means that it has only blank lines. */
export function sniffCsv({ head, isWhole, name, edition, numbersColumns }: Input): CsvDialect | undefined {
  // Excel's way to state the delimiter.
  const stated = /^"?sep=(.)"?(?=[\r\n])/i.exec(head.toString('latin1', bomLength(head), 16));
  const start = bomLength(head) + (stated?.[0].length ?? 0);
  const escapes = edition === 1 ? [false] : backslashChoices(head, name);
  const [sample] = (stated ? [stated[1].charCodeAt(0)] : DELIMITERS)
    .flatMap((delimiter) => escapes.flatMap((each) => sampleOf(head, start, isWhole, delimiter, each) ?? []))
    .filter(({ delimiter, fit }) => fit > 0 || delimiter === COMMA || stated)
    .sort((a, b) => b.fit - a.fit || b.header.cells.length - a.header.cells.length);
  if (!sample) {
    if (isWhole && /^[\s,]*$/.test(head.toString('latin1', start))) return undefined;
    const fault = isWhole ? 'its quotes do not pair up' : `no row ends in its first ${mebibytes(head.length)}`;
    throw new BlockjoinError('BAD_INPUT', `Cannot find a header in ${name}: ${fault}.`);
  }

  const { delimiter, hasBackslashes, title, header, rows } = sample;
  const found = { delimiter, hasBackslashes, decimalComma: hasDecimalCommas(delimiter, rows) };
  if (numbersColumns && !header.cells.some((cell) => NUMBERED_COLUMN.test(cell))) {
    const columns = header.cells.map((_, index) => `_c${index}`);
    return { ...found, columns, headerStart: undefined, warnings: [] };
  }
  return { ...found, ...readHeader(title, header, rows, name), headerStart: header.start };
}

/** In a tie the first wins. */
function backslashChoices(head: Buffer, name: string): boolean[] {
  if (SPARK_CSV.test(name)) return [true, false];
  return head.includes('\\"') ? [false, true] : [false];
}

/** The header among the first rows of a table that is in cells already. */
export function headerAmong(
  table: readonly (readonly string[])[],
  name: string,
): Pick<CsvDialect, 'columns' | 'warnings'> & { titleRows: number } {
  const length = Math.max(...table.map((cells) => cells.length));
  const read = table.map((cells) => ({
    start: 0,
    cells: Array.from({ length }, (_, at) => Buffer.from(cells.at(at) ?? '').toString('latin1')),
  }));
  const titleRows = countTitleRows(read);
  return { ...readHeader(read.slice(0, titleRows), read[titleRows], read.slice(titleRows + 1), name), titleRows };
}

function readHeader(
  title: readonly SampleRow[],
  header: SampleRow,
  rows: readonly SampleRow[],
  name: string,
): Pick<CsvDialect, 'columns' | 'warnings'> {
  const warnings: string[] = [];
  const columns = nameColumns(header, rows, name, warnings);
  if (title.length > 0) {
    const text = quote(decode(title[0].cells.join(' ').trim()) ?? '', 40);
    warnings.push(`${name}: what stands above the header, from ${text} on, is passed over as a title.`);
  }
  return { columns, warnings };
}

function sampleOf(
  head: Buffer,
  from: number,
  isWhole: boolean,
  delimiter: number,
  hasBackslashes: boolean,
): Sample | undefined {
  const row = new CsvRow(delimiter, { hasBackslashes });
  const cell = new Field();
  const read: SampleRow[] = [];
  let lines = 0;
  for (let start = from; start < head.length && lines < SAMPLE_ROWS; start = row.next) {
    if (!row.read(head, start, head.length, isWhole)) break;
    if (row.isBlank) continue;
    lines++;
    if (row.isBadlyQuoted) continue;
    const length = Math.min(row.width, MAX_COLUMNS + 1);
    read.push({
      start,
      cells: Array.from({ length }, (_, index) => bytesOf(row.load(index, cell)).toString('latin1')),
    });
  }
  if (read.length === 0) return undefined;

  const title = read.slice(0, countTitleRows(read));
  const [header, ...rows] = read.slice(title.length);
  const { length: width } = header.cells;
  // What looks like a title over a table may be the name of a single column, with this character in its values.
  const mayHaveTitle = delimiter === COMMA || (delimiter !== PIPE && isNames(header));
  const isTable = width > 1 && (title.length === 0 || mayHaveTitle);
  const fitting = rows.filter(
    ({ cells }) => cells.length > 1 && usedWidth(cells) <= width && cells.length >= usedWidth(header.cells),
  );
  return { delimiter, hasBackslashes, title, header, rows, fit: isTable ? (1 + fitting.length) / lines : 0 };
}

/** Without the empty cells at the end. */
function usedWidth(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => cell !== '') + 1;
}

function countFilled({ cells }: SampleRow): number {
  const filled = cells.filter((cell) => cell !== '').length;
  // pandas and R leave the name of their index column empty.
  return cells[0] === '' && cells[1] !== '' ? filled + 1 : filled;
}

function isNames({ cells }: SampleRow): boolean {
  return !cells.some((cell) => /^[-+]?\d[\d.,:/ -]*$/.test(cell));
}

/**
 * Titles and notes fill fewer cells than a table, so the header is the first row as full as any, if it holds names.
 * If it holds values, the header lacks a name or has numbers for some, and is the first row with several cells filled.
 */
function countTitleRows(rows: readonly SampleRow[]): number {
  const width = commonestWidth(rows);
  if (width === 1) return 0;
  const top = rows.slice(0, MAX_TITLE_ROWS);
  const fullest = Math.max(...top.filter(({ cells }) => cells.length <= width).map(countFilled));
  const full = top.findIndex((row) => countFilled(row) >= fullest);
  return isNames(top[full])
    ? full
    : Math.max(
        0,
        top.findIndex((row) => countFilled(row) > 1),
      );
}

/** In a tie, the first to appear that is more than one cell. */
function commonestWidth(rows: readonly SampleRow[]): number {
  const counts = new Map<number, number>();
  for (const { cells } of rows) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  const [[width]] = [...counts].sort((a, b) => b[1] - a[1] || Number(a[0] === 1) - Number(b[0] === 1));
  return width;
}

function decode(latin1: string): string | undefined {
  const bytes = Buffer.from(latin1, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : fromWindows1252(bytes);
}

function nameColumns(header: SampleRow, rows: readonly SampleRow[], source: string, warnings: string[]): string[] {
  if (header.cells.length > MAX_COLUMNS || header.cells.some((cell) => cell.length > MAX_COLUMN_NAME_BYTES)) {
    throw new BlockjoinError(
      'TOO_LARGE',
      `The header of ${source} is beyond the limits of ${MAX_COLUMNS} columns and ${MAX_COLUMN_NAME_BYTES} bytes a name.`,
    );
  }
  // A delimiter at the end of every line makes no column.
  const isUsed = (cell: string, index: number) => cell !== '' || rows.some(({ cells }) => cells[index]);
  const cells = header.cells.slice(0, header.cells.findLastIndex(isUsed) + 1).map((cell, index) => {
    const name = decode(cell)?.trim();
    if (name === undefined)
      throw new BlockjoinError('BAD_INPUT', `The header of ${source} ${UNKNOWN_ENCODING} (--encoding gbk).`);
    return name === '' ? `column_${index + 1}` : name;
  });

  const seen = new Set<string>();
  return cells.map((name, index) => {
    const unique = seen.has(name) ? `${name}_${index + 1}` : name;
    if (unique !== name) warnings.push(`${source}: a second column named ${quote(name)} is read as ${quote(unique)}.`);
    seen.add(unique);
    return unique;
  });
}

/** Semicolons are what spreadsheets write where the comma is taken. With other delimiters, the values must show it. */
function hasDecimalCommas(delimiter: number, rows: readonly SampleRow[]): boolean {
  if (delimiter === COMMA) return false;
  const has = (pattern: RegExp) => rows.some(({ cells }) => cells.some((cell) => pattern.test(cell)));
  const showsCommas = has(/^-?(0,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,}))$/);
  if (delimiter !== SEMICOLON) return showsCommas && !has(/^-?\d+\.\d+$|^\d+,\d+,[\d,]+$/);
  return showsCommas || !has(/^-?(0\.\d+|\d{4,}\.\d+|[\d,]+\.(\d\d?|\d{4,}))$/);
}
