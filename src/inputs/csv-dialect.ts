import { isUtf8 } from 'node:buffer';
import { BlockjoinError, quote } from '../errors.ts';
import { CsvRow } from '../formats/csv.ts';
import { Field } from '../formats/fields.ts';
import { MAX_COLUMN_NAME_BYTES, MAX_COLUMNS, mebibytes } from '../formats/limits.ts';
import { bytesOf, COMMA, TAB } from '../formats/text.ts';
import { bomLength, fromWindows1252 } from './encodings.ts';

/** How one file of delimited text is laid out. */
export interface CsvDialect {
  readonly delimiter: number;
  readonly decimalComma: boolean;
  readonly columns: readonly string[];
  /** Where the header starts. What is above it is a title. */
  readonly headerStart: number;
  readonly warnings: readonly string[];
}

interface SampleRow {
  readonly start: number;
  /** Bytes as Latin-1, which tells all that is needed about their shape. */
  readonly cells: readonly string[];
}

interface Sample {
  readonly delimiter: number;
  readonly rows: readonly SampleRow[];
  /** The commonest count of cells, and the share of the rows that have it. */
  readonly width: number;
  readonly agreement: number;
}

const SEMICOLON = 0x3b;
const PIPE = 0x7c;
/** In a tie the first wins: a comma is the likeliest of these to be part of a value. */
const DELIMITERS = [TAB, SEMICOLON, COMMA, PIPE];
const SAMPLE_ROWS = 200;
const MAX_TITLE_ROWS = 30;

/** Works out a dialect from the first bytes of a file. Nothing means that it has only blank lines. */
export function sniffCsv(head: Buffer, isWhole: boolean, name: string): CsvDialect | undefined {
  // Excel's way to state the delimiter.
  const stated = /^"?sep=(.)"?(?=[\r\n])/i.exec(head.toString('latin1', bomLength(head), 16));
  const start = bomLength(head) + (stated?.[0].length ?? 0);
  const sample = (stated ? [stated[1].charCodeAt(0)] : DELIMITERS)
    .map((delimiter) => sampleOf(head, start, isWhole, delimiter))
    .reduce((best, other) => (scoreOf(other) > scoreOf(best) ? other : best));
  if (sample.rows.length === 0) {
    if (isWhole && /^[\s,;|"]*$/.test(head.toString('latin1', start))) return undefined;
    const fault = isWhole ? 'its quotes do not pair up' : `no line ends in its first ${mebibytes(head.length)}`;
    throw new BlockjoinError('BAD_INPUT', `Cannot find a header in ${name}: ${fault}.`);
  }

  const titleRows = countTitleRows(sample);
  const [header, ...rows] = sample.rows.slice(titleRows);
  const warnings: string[] = [];
  const columns = nameColumns(header, rows, name, warnings);
  if (titleRows > 0) {
    const title = quote(decode(sample.rows[0].cells.join(' ').trim()) ?? '', 40);
    warnings.push(`${name}: passed over ${titleRows} line(s) above the header, starting with ${title}.`);
  }
  const { delimiter } = sample;
  return { delimiter, decimalComma: hasDecimalCommas(delimiter, rows), columns, headerStart: header.start, warnings };
}

function sampleOf(head: Buffer, from: number, isWhole: boolean, delimiter: number): Sample {
  const row = new CsvRow(delimiter);
  const cell = new Field();
  const rows: SampleRow[] = [];
  const rowsByWidth = new Map<number, number>();
  let seen = 0;
  for (
    let at = from;
    at < head.length && seen < SAMPLE_ROWS && row.read(head, at, head.length, isWhole);
    at = row.next
  ) {
    if (!row.isBadlyQuoted && row.isBlank) continue;
    seen++;
    if (row.isBadlyQuoted) continue;
    const length = Math.min(row.width, MAX_COLUMNS + 1);
    rows.push({
      start: at,
      cells: Array.from({ length }, (_, index) => bytesOf(row.load(index, cell)).toString('latin1')),
    });
    rowsByWidth.set(length, (rowsByWidth.get(length) ?? 0) + 1);
  }
  const [width, count] = [...rowsByWidth].sort((a, b) => b[1] - a[1] || b[0] - a[0]).at(0) ?? [0, 0];
  return { delimiter, rows, width, agreement: count / Math.max(seen, 1) };
}

/** A delimiter that splits the header is believed before one that only splits values, and that before none. */
function scoreOf(sample: Sample): number {
  if (sample.rows.length === 0) return 0;
  const header = sample.rows[countTitleRows(sample)];
  if (header.cells.length === 1) return 1 + sample.agreement + (sample.delimiter === COMMA ? 0.5 : 0);
  const agreeing = sample.rows.filter(
    ({ cells }) => Math.abs(cells.length - header.cells.length) <= 1 && cells.length > 1,
  );
  const evidence = agreeing.length / sample.rows.length + (sample.width > 1 ? sample.agreement : 0);
  return (header === sample.rows[0] || isNames(header) ? 3 : 0) + evidence + header.cells.length / (100 * MAX_COLUMNS);
}

function filled({ cells }: SampleRow): number {
  return cells.filter((cell) => cell !== '').length;
}

function isNames({ cells }: SampleRow): boolean {
  return !cells.some((cell) => /^[-+]?\d[\d.,:/ -]*$/.test(cell));
}

/**
 * The header is the first row that names every column, if the rows above it are all sparser, as titles and notes
 * are. Failing that, it is the first row with more than one cell filled.
 */
function countTitleRows({ rows, width }: Sample): number {
  const top = rows.slice(0, MAX_TITLE_ROWS);
  if (width === 1) return 0;
  const fullest = Math.max(...top.filter(({ cells }) => cells.length <= width + 1).map(filled));
  // pandas and R leave the name of their index column empty.
  const first = top.findIndex((row) => filled(row) + (row.cells[0] === '' && filled(row) > 1 ? 1 : 0) >= fullest);
  if (isNames(top[first])) return first;
  return Math.max(
    0,
    top.findIndex((row) => filled(row) > 1 || (row.cells.length > 1 && row.cells[0] === '')),
  );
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
    if (name === undefined) throw new BlockjoinError('BAD_INPUT', `The header of ${source} ${UNKNOWN_ENCODING}.`);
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

export const UNKNOWN_ENCODING = 'is neither UTF-8 nor Windows-1252; convert the file to UTF-8, with iconv for example';

/** Semicolons are what spreadsheets write where the comma is taken. With other delimiters, the values must show it. */
function hasDecimalCommas(delimiter: number, rows: readonly SampleRow[]): boolean {
  if (delimiter === COMMA) return false;
  const has = (pattern: RegExp) => rows.some(({ cells }) => cells.some((cell) => pattern.test(cell)));
  const showsCommas = has(/^-?(0,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,}))$/);
  if (delimiter !== SEMICOLON) return showsCommas && !has(/^-?\d+\.\d+$|^\d+,\d+,[\d,]+$/);
  return showsCommas || !has(/^-?(0\.\d+|\d{4,}\.\d+|[\d,]+\.(\d\d?|\d{4,}))$/);
}
