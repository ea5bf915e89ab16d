import { isDeepStrictEqual } from 'node:util';
import type { Layout } from '../../base/batch.ts';
import { ByteWriter } from '../../base/bytes.ts';
import { firstStringIn } from '../example/scan.ts';
import { type Field, isListKind } from '../fields.ts';
import { binaryIn, binaryToJson } from '../json/scan.ts';
import { toJson } from '../json/text.ts';
import { COPY_LINE, COPY_LINE_WITH_ID } from '../kernels/terms.ts';
import { floatToText, plainNumber } from '../numbers.ts';
import { JOINED } from '../output/negative-row.ts';
import type { RowPlan } from '../output/row-encoder.ts';
import { type Scanner, scannerFor } from '../scanner.ts';
import { columnsOf, editionOf, type Schema, type TypedColumn } from '../schema/schema.ts';
import {
  bytesOf,
  COMMA,
  isDigit,
  isText,
  LF,
  MINUS,
  OPEN_BRACKET,
  POINT,
  QUOTE,
  type Span,
  textOf,
  ZERO,
} from '../text.ts';
import { fittingShapes, integerOf, isBoolean, isFloat, isMissing, isNumeric, jsonIn, valueIn } from '../values.ts';
import { writeByte, writeCell } from './csv.ts';

/** Writes each row as a line of CSV, in the schema's order of columns. Text stays as it was, and numbers keep every digit. */
export class CsvRowEncoder {
  readonly header: Buffer;
  readonly #columns: TypedColumn[];
  readonly #scanner: Scanner;
  /** Finds only the cells that may have to be written in another way than they came. */
  readonly #changes: Scanner;
  /** Whether a header is the block's own, with or without `example_id`. */
  readonly #isInOrder = new WeakMap<readonly string[], boolean>();
  readonly #fieldsByColumn: (Field | undefined)[];
  readonly #keepsSpellings: boolean;

  /** @param writeText Writes each cell that is not a number. */
  constructor(
    schema: Schema,
    private readonly writeText = writeCell,
  ) {
    this.#keepsSpellings = editionOf(schema) === 1;
    this.#columns = columnsOf(schema);
    this.#scanner = scannerFor(schema);
    this.#changes = scannerFor(schema);
    this.#columns.forEach((typed, column) => column > 0 && this.#changes.passOver(column, fittingShapes(typed)));
    this.#fieldsByColumn = this.#columns.map(() => undefined);
    const header = new ByteWriter();
    for (const { name } of schema.columns) {
      if (header.length > 0) writeByte(header, COMMA);
      writeText(header, Buffer.from(name));
    }
    writeByte(header, LF);
    this.header = header.view();
  }

  write(
    out: ByteWriter,
    layout: Layout,
    id: Uint8Array,
    idStart: number,
    idEnd: number,
    payload: Uint8Array,
    start: number,
    end: number,
    joined?: 0 | 1,
  ): void {
    this.#writeContent(out, { bytes: id, start: idStart, end: idEnd }, this.#columns[0]);
    const rest = joined === undefined ? this.#unchangedFrom(layout, payload, start, end) : undefined;
    if (rest !== undefined) {
      if (rest === start) writeByte(out, COMMA);
      out.write(payload, rest, end);
      writeByte(out, LF);
      return;
    }

    const byColumn = this.#fieldsByColumn;
    const fields = this.#scanner.scan(layout, payload, start, end);
    for (let index = 0; index < fields.length; index++) {
      const field = fields.at(index);
      if (field.column > 0) byColumn[field.column] = field;
    }
    for (let column = 1; column < byColumn.length; column++) {
      const field = byColumn[column];
      byColumn[column] = undefined;
      writeByte(out, COMMA);
      if (joined !== undefined && this.#columns[column].name === JOINED) writeByte(out, ZERO + joined);
      else if (field && field.kind !== 'null') this.#writeField(out, field, this.#columns[column]);
    }
    writeByte(out, LF);
  }

  planFor(layout: Layout): RowPlan | undefined {
    if (!this.#mayBeUnchanged(layout)) return undefined;
    const shapes = this.#columns.slice(1).map(fittingShapes);
    const hasId = layout.columns.length > shapes.length;
    const passed = Uint8Array.from(hasId ? [0, ...shapes] : shapes);
    return { way: hasId ? COPY_LINE_WITH_ID : COPY_LINE, passed, targets: new Uint8Array(), addedBytes: 0 };
  }

  #mayBeUnchanged(layout: Layout): layout is Extract<Layout, { format: 'csv' }> {
    if (layout.format !== 'csv' || layout.decimalComma || this.writeText !== writeCell) return false;
    let isInOrder = this.#isInOrder.get(layout.columns);
    if (isInOrder === undefined) {
      const names = this.#columns.slice(this.#columns.length === layout.columns.length ? 0 : 1).map(({ name }) => name);
      this.#isInOrder.set(layout.columns, (isInOrder = isDeepStrictEqual(names, layout.columns)));
    }
    return isInOrder;
  }

  /** Where the cells after `example_id` start in a payload, if the block has them just so. */
  #unchangedFrom(layout: Layout, payload: Uint8Array, start: number, end: number): number | undefined {
    if (!this.#mayBeUnchanged(layout)) return undefined;
    const ownId = this.#columns.length === layout.columns.length ? 1 : 0;
    if (ownId === 1 && (payload[start] === QUOTE || payload[start] === COMMA)) return undefined;
    const changes = this.#changes.scan(layout, payload, start, end);
    if (changes.length !== ownId) return undefined;
    return ownId === 1 ? changes.at(0).end : start;
  }

  #writeField(out: ByteWriter, field: Field, column: TypedColumn): void {
    const { kind } = field;
    const isNumber = isNumeric(column.valueType);
    if (kind === 'cell' && (this.#keepsSpellings || !isNumber || field.bytes[field.start] === OPEN_BRACKET)) {
      this.writeText(out, field.bytes, field.start, field.end);
    } else if (column.isList) {
      const isAbsent = !isListKind(kind) && isMissing(field, column);
      writeCell(out, Buffer.from(isAbsent ? '' : jsonIn(field, column)));
    } else if (isNumber && (isListKind(kind) || kind === 'boolean')) {
      out.writeText(textIn(field, column));
    } else if (isNumber && !this.#keepsSpellings) {
      writeNumber(out, field, column);
    } else if (kind !== 'bytes_list') {
      this.#writeContent(out, field, column);
    } else if (field.count > 0) {
      this.#writeContent(out, firstStringIn(field), column);
    }
  }

  /** Bytes that are not text go as base64, and so does text that would read back as base64. */
  #writeContent(out: ByteWriter, content: Span, { valueType }: TypedColumn): void {
    if (valueType === 'bytes' && (!isText(content) || binaryIn(content))) {
      writeCell(out, Buffer.from(binaryToJson(bytesOf(content))));
    } else {
      this.writeText(out, content.bytes, content.start, content.end);
    }
  }
}

/** Of the words for a missing number, those that pandas knows. */
const READ_AS_MISSING = /^(NA|N\/A|n\/a|<NA>|#N\/A|null|NULL|None|nan|NaN)$/;

/** One `0,5` or `#DIV/0!` would make the whole column text to a reader, and one `5e+05` would make integers floats. */
function writeNumber(out: ByteWriter, field: Field, column: TypedColumn): void {
  const { bytes, start, end } = field;
  const hasPoint = isFloat(column.valueType);
  let at = bytes[start] === MINUS ? start + 1 : start;
  while (at < end && (isDigit(bytes[at]) || (hasPoint && bytes[at] === POINT))) at++;
  if (at === end || READ_AS_MISSING.test(textOf(field))) out.write(bytes, start, end);
  else if (!isMissing(field, column))
    out.writeText(hasPoint && !isBoolean(field) ? plainNumber(textOf(field)) : String(integerOf(field)));
}

function textIn(field: Field, column: TypedColumn): string {
  const value = valueIn(field, column);
  if (value === null) return '';
  return typeof value === 'number' && isFloat(column.valueType) ? floatToText(value) : toJson(value);
}
