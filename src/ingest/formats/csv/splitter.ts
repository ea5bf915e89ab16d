import { isAscii, isUtf8 } from 'node:buffer';
import type { Layout } from '../../../base/batch.ts';
import { ByteWriter } from '../../../base/bytes.ts';
import { BlockjoinError } from '../../../base/errors.ts';
import { MAX_RECORD_BYTES } from '../../../base/limits.ts';
import { CsvRow, writeByte, writeCell } from '../../../records/csv/csv.ts';
import { Field } from '../../../records/fields.ts';
import { NOT_PLAIN } from '../../../records/kernels/terms.ts';
import type { RecordsBuilder } from '../../../records/records.ts';
import { COMMA, CR, LF, textOf } from '../../../records/text.ts';
import { bomLength, fromWindows1252, UNKNOWN_ENCODING } from '../../files/encodings.ts';
import { INCOMPLETE, recordTooLarge, type Splitter } from '../../files/splitter.ts';
import type { CsvDialect } from './dialect.ts';
import { endOfPlainLine } from './plain-lines.ts';
import { endOfLine, judgeLines } from './stray-quotes.ts';

/** The longest row, its line ending, and a byte to show that it is too long. */
const WINDOW_BYTES = MAX_RECORD_BYTES + 3;

/** Turns the rows of any dialect into payloads of one: UTF-8, commas, and quotes only where they are needed. */
export class CsvSplitter implements Splitter {
  readonly layout: Layout;
  readonly unit = 'line';
  readonly #names: ReadonlySet<string>;
  readonly #row: CsvRow;
  readonly #cell = new Field();
  readonly #rewritten = new ByteWriter();
  #line = 1;
  /** Counted only until the header. */
  #offset = 0;
  /** The length of the header's line, once it has been passed. */
  #headerBytes: number | undefined;
  /** Settled by a byte order mark, or else by the first row that is not ASCII. */
  #encoding: 'utf-8' | 'windows-1252' | undefined;
  /** The last bytes that were checked, and whether they are all ASCII. */
  #checked: Buffer | undefined;
  #isAscii = false;
  /** One warning will do for the quotes that were taken for stray, and one for those that were not. */
  readonly #warnedOfQuotes = new Set<boolean>();

  constructor(
    private readonly name: string,
    private readonly dialect: CsvDialect,
    private readonly edition: number,
  ) {
    this.layout = { format: 'csv', columns: dialect.columns, decimalComma: dialect.decimalComma };
    this.#names = new Set(dialect.columns);
    this.#row = new CsvRow(dialect.delimiter, dialect);
    if (dialect.headerStart === undefined) this.#headerBytes = -1;
  }

  next(bytes: Buffer, from: number, isLast: boolean, out: RecordsBuilder): number {
    if (bytes !== this.#checked) {
      this.#checked = bytes;
      this.#isAscii = isAscii(bytes);
    }
    const start = from + bomLength(bytes, from);
    if (start === from && this.#headerBytes !== undefined && this.dialect.delimiter === COMMA) {
      const end = endOfPlainLine(bytes, start, this.dialect.columns.length);
      // The byte after a CR has to have come.
      if (
        end !== NOT_PLAIN &&
        end + 1 < bytes.length &&
        end - start <= MAX_RECORD_BYTES &&
        end - start !== this.#headerBytes
      ) {
        const fault = this.#add(bytes, start, end, out);
        if (fault !== undefined) out.reject(this.#line, bytes.subarray(start, end), fault);
        this.#line++;
        return bytes[end] === CR && bytes[end + 1] === LF ? end + 2 : end + 1;
      }
    }
    return this.#anyRow(bytes, from, start, isLast, out);
  }

  #anyRow(bytes: Buffer, from: number, start: number, isLast: boolean, out: RecordsBuilder): number {
    const row = this.#row;
    // A quote that is still open after the longest row is a stray one, however much more has been read.
    const limit = Math.min(bytes.length, start + WINDOW_BYTES);
    if (!row.read(bytes, start, limit, isLast || limit === start + WINDOW_BYTES)) return INCOMPLETE;
    if (row.end - start > MAX_RECORD_BYTES) throw recordTooLarge(`${this.name} line ${this.#line}`);

    const breaks = row.hasQuotes ? countLineBreaks(bytes, start, row.end) : 0;
    const isStray =
      breaks > 0 && !row.isBadlyQuoted && this.#hasSwallowedRows(bytes.subarray(start, row.end), breaks, out);
    if (isStray) row.read(bytes, start, endOfLine(bytes, start), true);

    if (start > from) this.#encoding = 'utf-8';
    if (this.#headerBytes !== undefined) this.#takeRow(bytes, start, out);
    else if (this.#offset + start - from >= (this.dialect.headerStart ?? 0)) this.#takeHeader(start, out);
    this.#line += isStray ? 1 : 1 + breaks;
    this.#offset += row.next - from;
    return row.next;
  }

  /** Whether to take a row of several lines for a stray quote, and so read its lines one by one. */
  #hasSwallowedRows(row: Buffer, breaks: number, out: RecordsBuilder): boolean {
    if (this.#headerBytes === undefined) return false;
    const lines = judgeLines(row, this.dialect.delimiter, this.dialect.columns.length);
    const isStray = lines === 'rows' && this.edition > 1;
    if (lines === 'text' || this.#warnedOfQuotes.has(isStray)) return isStray;
    this.#warnedOfQuotes.add(isStray);
    const reading = isStray
      ? 'Those lines look like rows, and are read as such.'
      : 'Those lines are read as one row, though each has as many cells as the header. If they are rows, remove the quote.';
    out.warn(`${this.name} line ${this.#line} opens a quote that closes on line ${this.#line + breaks}. ${reading}`);
    return isStray;
  }

  #takeHeader(start: number, out: RecordsBuilder): void {
    this.#headerBytes = this.#row.end - start;
    for (const warning of this.dialect.warnings) out.warn(warning);
  }

  #takeRow(bytes: Buffer, start: number, out: RecordsBuilder): void {
    const row = this.#row;
    const { length: width } = this.dialect.columns;
    if (row.isBlank) return;

    let fault: string | undefined;
    if (row.isBadlyQuoted) {
      fault = 'a quote is not closed, or text follows its closing; inside a quoted cell, write a quote as ""';
    } else if (row.width < width || !row.isBlankFrom(width)) {
      fault = `it has ${row.width} ${row.width === 1 ? 'cell' : 'cells'}, but the header has ${width}`;
    } else if (row.end - start === this.#headerBytes && this.#isHeaderAgain()) {
      fault = 'it repeats the header';
    } else if (row.isCanonical && row.width === width) {
      fault = this.#add(bytes, start, row.end, out);
    } else {
      this.#rewrite(width);
      fault = this.#add(this.#rewritten.bytes, 0, this.#rewritten.length, out);
    }
    if (fault !== undefined) out.reject(this.#line, bytes.subarray(start, row.end), fault);
  }

  /** Files laid end to end repeat their header. If it has another order, the rows after it would be misread. */
  #isHeaderAgain(): boolean {
    const { columns } = this.dialect;
    const textAt = (index: number) => textOf(this.#row.load(index, this.#cell));
    if (!columns.every((_, index) => this.#names.has(textAt(index)) || textAt(index) === '')) return false;
    const cells = columns.map((_, index) => textAt(index));
    if (cells.every((cell, index) => cell === '' || cell === columns[index])) return true;
    if (new Set(cells).size < columns.length) return false;
    throw new BlockjoinError(
      'BAD_INPUT',
      `${this.name} line ${this.#line} is a second header, with the columns in another order. Split the file there.`,
    );
  }

  #rewrite(width: number): void {
    const rewritten = this.#rewritten;
    rewritten.length = 0;
    for (let index = 0; index < width; index++) {
      const { bytes, start, end } = this.#row.load(index, this.#cell);
      if (index > 0) writeByte(rewritten, COMMA);
      writeCell(rewritten, bytes, start, end);
    }
  }

  /** Adds a payload, made of a row of the bytes that were checked, as UTF-8. Returns the reason if it cannot. */
  #add(payload: Buffer, start: number, end: number, out: RecordsBuilder): string | undefined {
    if (!this.#isAscii) {
      const text = payload.subarray(start, end);
      if (!isUtf8(text)) return this.#addLegacy(text, out);
      if (this.#encoding === undefined && !isAscii(text)) this.#encoding = 'utf-8';
    }
    out.add(this.#line, payload, start, end);
    return undefined;
  }

  #addLegacy(payload: Buffer, out: RecordsBuilder): string | undefined {
    if (this.#encoding === 'utf-8') return 'it is not UTF-8, as the lines before it are';
    const text = fromWindows1252(payload);
    if (text === undefined) return `it ${UNKNOWN_ENCODING}`;
    if (this.#encoding === undefined) {
      out.warn(
        `${this.name} is not UTF-8 on line ${this.#line}, and is read as Windows-1252. If it is not, set encoding.`,
      );
    }
    this.#encoding = 'windows-1252';
    out.add(this.#line, Buffer.from(text));
    return undefined;
  }
}

function countLineBreaks(bytes: Buffer, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) if (bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] !== LF)) count++;
  return count;
}
