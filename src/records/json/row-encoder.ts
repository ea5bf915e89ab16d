import type { Layout } from '../../base/batch.ts';
import type { ByteWriter } from '../../base/bytes.ts';
import { JOINED } from '../output/negative-row.ts';
import { type Scanner, scannerFor } from '../scanner.ts';
import { columnsOf, type Schema, type TypedColumn } from '../schema/schema.ts';
import { jsonIn, textOrBytes } from '../values.ts';
import { toJson } from './text.ts';

/** Writes each row as a line of JSON, with every value in its column's type. A missing value is left out. */
export class JsonRowEncoder {
  readonly header = Buffer.alloc(0);
  readonly #columns: TypedColumn[];
  readonly #keys: string[];
  readonly #scanner: Scanner;

  constructor(schema: Schema) {
    this.#columns = columnsOf(schema);
    this.#keys = schema.columns.map(({ name }, column) => `${column === 0 ? '{' : ','}${JSON.stringify(name)}:`);
    this.#scanner = scannerFor(schema);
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
    let line = this.#keys[0] + toJson(textOrBytes({ bytes: id, start: idStart, end: idEnd }));
    const fields = this.#scanner.scan(layout, payload, start, end);
    for (let index = 0; index < fields.length; index++) {
      const field = fields.at(index);
      if (field.column <= 0 || field.kind === 'null') continue;
      line += this.#keys[field.column] + jsonIn(field, this.#columns[field.column]);
    }
    out.writeText(`${line}${joined === undefined ? '' : `,"${JOINED}":${joined}`}}\n`);
  }
}
