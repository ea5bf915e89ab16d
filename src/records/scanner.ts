import type { Layout } from '../base/batch.ts';
import { MAX_COLUMNS } from '../base/limits.ts';
import { CsvRow } from './csv/csv.ts';
import { PlainCells } from './csv/plain-cells.ts';
import type { Shapes } from './csv/shapes.ts';
import { scanExample } from './example/scan.ts';
import { Fields, NO_COLUMN } from './fields.ts';
import { scanJson } from './json/scan.ts';
import { BadRecord } from './records.ts';
import type { Schema } from './schema/schema.ts';

/** Finds the fields of a payload in any layout, and the column that each belongs to. */
export class Scanner {
  readonly #names: string[] = [];
  readonly #columns = new Map<string, number>();
  readonly #fields = new Fields((name) => this.columnOf(name));
  /** By column, after one for the cells that have none. */
  readonly #passed: Uint8Array;
  readonly #row = new CsvRow();
  readonly #columnsByHeader = new WeakMap<readonly string[], number[]>();
  #plainCellsByHeader = new WeakMap<readonly string[], PlainCells>();

  constructor(
    names: readonly string[],
    /** Whether a new name becomes a new column, as it does during a survey. */
    private readonly isGrowing = false,
  ) {
    for (const name of names) this.#addColumn(name);
    this.#passed = new Uint8Array(1 + (isGrowing ? MAX_COLUMNS : names.length));
  }

  /** The name of each column. */
  get names(): readonly string[] {
    return this.#names;
  }

  columnOf(name: string): number {
    const canAdd = this.isGrowing && this.#names.length < MAX_COLUMNS;
    return this.#columns.get(name) ?? (canAdd ? this.#addColumn(name) : NO_COLUMN);
  }

  /** The column of each cell under a CSV header. From one export to the next, a name may change its letter case. */
  columnsUnder(header: readonly string[]): readonly number[] {
    const known = this.#columnsByHeader.get(header);
    if (known) return known;
    const present = new Set(header);
    const absent = new Map(this.#names.filter((name) => !present.has(name)).map((name) => [name.toLowerCase(), name]));
    const columns = header.map((name) => {
      if (this.#columns.has(name)) return this.columnOf(name);
      const spelling = absent.get(name.toLowerCase()) ?? name;
      absent.delete(name.toLowerCase());
      return this.columnOf(spelling);
    });
    this.#columnsByHeader.set(header, columns);
    return columns;
  }

  /** From now on, a scan of CSV may leave out the cells of this column that have these shapes. */
  passOver(column: number, shapes: Shapes): void {
    if (this.#passed[column + 1] !== shapes) this.#plainCellsByHeader = new WeakMap();
    this.#passed[column + 1] = shapes;
  }

  /** The result is good until the next call. Throws {@link BadRecord} if the payload is malformed. */
  scan(layout: Layout, bytes: Uint8Array, start: number, end: number): Fields {
    const fields = this.#fields;
    fields.clear();
    if (layout.format === 'tfexample') scanExample(bytes, start, end, fields);
    else if (layout.format === 'json') scanJson(bytes, start, end, fields);
    else this.#scanCsv(layout.columns, layout.decimalComma, bytes, start, end);
    return fields;
  }

  #scanCsv(header: readonly string[], decimalComma: boolean, bytes: Uint8Array, start: number, end: number): void {
    // Among decimal commas, a point may be something else.
    if (!decimalComma && this.#plainCellsUnder(header).scan(bytes, start, end, this.#fields)) return;
    const columns = this.columnsUnder(header);
    const row = this.#row;
    row.read(bytes, start, end, true);
    if (row.isBadlyQuoted || row.end !== end || row.width !== header.length) {
      throw new BadRecord(`it is not one CSV row of ${header.length} cells`);
    }
    for (let index = 0; index < row.width; index++) row.load(index, this.#fields.add(header[index], columns[index]));
  }

  #plainCellsUnder(header: readonly string[]): PlainCells {
    let rows = this.#plainCellsByHeader.get(header);
    if (!rows) {
      const columns = this.columnsUnder(header);
      // Two cells of one column must both be seen.
      const hasRepeats = new Set(header).size < header.length;
      const passed = columns.map((column) => (hasRepeats ? 0 : this.#passed[column + 1]));
      this.#plainCellsByHeader.set(header, (rows = new PlainCells(header, columns, { passed })));
    }
    return rows;
  }

  #addColumn(name: string): number {
    this.#columns.set(name, this.#names.length);
    return this.#names.push(name) - 1;
  }
}

export function hasDecimalComma(layout: Layout): boolean {
  return layout.format === 'csv' && layout.decimalComma;
}

/** A scanner whose columns are those of a schema, in its order. */
export function scannerFor(schema: Schema): Scanner {
  return new Scanner(schema.columns.map(({ name }) => name));
}
