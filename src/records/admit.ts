import { isUtf8 } from 'node:buffer';
import { type Batch, ByteColumnBuilder, type Layout, pickBytes } from '../base/batch.ts';
import { quote } from '../base/errors.ts';
import { MAX_RECORD_BYTES, mebibytes } from '../base/limits.ts';
import { type Fields, NO_COLUMN } from './fields.ts';
import { IdReader } from './ids.ts';
import { BadRecord, type Records, type Reject, reasonOf, rejectOf } from './records.ts';
import { hasDecimalComma, type Scanner, scannerFor } from './scanner.ts';
import { columnsOf, editionOf, perSchema, type Schema, type TypedColumn } from './schema/schema.ts';
import { isText, type Span } from './text.ts';
import { timeReader } from './time/times.ts';
import { fittingShapes, isBlank, misfitOf } from './values.ts';

export interface Admitted {
  readonly batch: Batch;
  /** For each record of the batch, its index in the payloads that were given. */
  readonly kept: number[];
  /** Those that came with the records, then those found here. */
  readonly rejects: Reject[];
  /** A record of the batch has a value in a column without a type. Settle that type, and admit them again. */
  readonly needsTypes?: boolean;
  /** A record was rejected for a column that the schema lacks. */
  readonly hasNewColumns?: boolean;
}

/**
 * Takes out ids and times, and rejects whatever does not fit the schema or the limits. The payloads may be any bytes
 * at all. Writing a record that was admitted cannot fail.
 */
export function admit(schema: Schema, records: Records): Admitted {
  return gateOf(schema).admit(records);
}

const gateOf = perSchema((schema) => new Gate(schema));

const TYPICAL_ID_BYTES = 16;

class NewColumn extends BadRecord {}

class Gate {
  readonly #columns: TypedColumn[];
  readonly #scanner: Scanner;
  readonly #ids: IdReader;
  readonly #idsMustBeText: boolean;
  readonly #timeColumn: number;
  readonly #readTime: ReturnType<typeof timeReader> | undefined;
  /** For each column, the last record that had it. */
  readonly #seenIn: Float64Array;
  #record = 0;

  constructor(schema: Schema) {
    this.#columns = columnsOf(schema);
    this.#scanner = scannerFor(schema);
    const parts = schema.id.columns.map((name) => ({ name, column: this.#scanner.columnOf(name) }));
    this.#ids = new IdReader(parts, schema.id, editionOf(schema));
    this.#idsMustBeText = this.#columns[0].valueType === 'string';
    this.#timeColumn = schema.time ? this.#scanner.columnOf(schema.time.column) : NO_COLUMN;
    this.#readTime = schema.time ? timeReader(schema.time.format, schema.time.zone) : undefined;
    this.#seenIn = new Float64Array(this.#columns.length);
    this.#columns.forEach((typed, column) => {
      const isKey = column === this.#timeColumn || parts.some((part) => part.column === column);
      if (!isKey) this.#scanner.passOver(column, fittingShapes(typed));
    });
  }

  admit(records: Records): Admitted {
    const { layout, payloads } = records;
    const { bytes, ends } = payloads;
    const mayHoldBadText = layout.format !== 'tfexample' && !isUtf8(bytes);
    const ids = new ByteColumnBuilder(payloads.length * TYPICAL_ID_BYTES);
    const times = new BigInt64Array(payloads.length);
    const kept: number[] = [];
    const rejects = [...records.rejects];
    let [needsTypes, hasNewColumns] = [false, false];

    for (let index = 0, start = 0; index < ends.length; start = ends[index++]) {
      const end = ends[index];
      try {
        if (end - start > MAX_RECORD_BYTES) throw new BadRecord(`it is larger than ${mebibytes(MAX_RECORD_BYTES)}`);
        if (mayHoldBadText && !isText({ bytes, start, end })) throw new BadRecord('it is not UTF-8');
        const fields = this.#scanner.scan(layout, bytes, start, end);
        const id = this.#idOf(fields);
        if (this.#readTime) times[kept.length] = this.#readTime(fields.find(this.#timeColumn), hasDecimalComma(layout));
        if (this.#checkColumns(fields, layout)) needsTypes = true;
        ids.push(id.bytes, id.start, id.end);
        kept.push(index);
      } catch (error) {
        hasNewColumns ||= error instanceof NewColumn;
        rejects.push(rejectOf(records, index, reasonOf(error)));
      }
    }

    const isWhole = kept.length === payloads.length;
    const batch = {
      layout,
      ids: ids.build(),
      times: isWhole ? times : times.slice(0, kept.length),
      payloads: isWhole ? payloads : pickBytes(payloads, kept),
    };
    return { batch, kept, rejects, needsTypes, hasNewColumns };
  }

  #idOf(fields: Fields): Span {
    const id = this.#ids.read(fields);
    if (this.#idsMustBeText && !isText(id)) throw new BadRecord(`its id is not UTF-8, but example_id is a string`);
    return id;
  }

  /** @returns Whether it has a value in a column without a type. */
  #checkColumns(fields: Fields, layout: Layout): boolean {
    let needsTypes = false;
    const decimalComma = hasDecimalComma(layout);
    const record = ++this.#record;
    for (let index = 0; index < fields.length; index++) {
      const field = fields.at(index);
      if (field.column === NO_COLUMN) {
        if (isBlank(field)) continue;
        throw new NewColumn(`the schema has no column ${quote(field.name)}; declare it under "columns" in a new job`);
      }
      // Protobuf says that the last of a repeated key wins. JSON does not say.
      if (this.#seenIn[field.column] === record && layout.format !== 'tfexample') {
        throw new BadRecord(`it has ${quote(field.name)} twice`);
      }
      this.#seenIn[field.column] = record;
      // The first column is example_id, which is written from the id and not from the payload.
      if (field.column === 0) continue;
      const column = this.#columns[field.column];
      if (column.isUntyped) {
        needsTypes ||= !isBlank(field);
        continue;
      }
      const misfit = misfitOf(field, column, decimalComma);
      if (misfit !== undefined) {
        throw new BadRecord(
          `${quote(column.name)} is ${column.type} and cannot hold ${misfit}; ` +
            'if the value is right, declare another type under "columns" in a new job',
        );
      }
    }
    return needsTypes;
  }
}
