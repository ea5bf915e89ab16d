import type { Layout } from '../../base/batch.ts';
import type { ByteWriter } from '../../base/bytes.ts';
import { PlainCells } from '../csv/plain-cells.ts';
import type { Field, Fields } from '../fields.ts';
import { rulesOf } from '../kernels/rules.ts';
import {
  AS_FLOAT,
  AS_INTEGER,
  AS_NOTHING,
  AS_OTHER,
  AS_TEXT,
  CONVERT_OBJECT,
  COPY_EXAMPLE,
  MAX_OBJECT_GROWTH,
  MAX_PLAIN_ROW_BYTES,
} from '../kernels/terms.ts';
import { JOINED } from '../output/negative-row.ts';
import type { RowPlan } from '../output/row-encoder.ts';
import { type Scanner, scannerFor } from '../scanner.ts';
import { columnsOf, EXAMPLE_ID, type Schema, type TypedColumn, type ValueType } from '../schema/schema.ts';
import { holdsAt } from '../text.ts';
import {
  booleanOf,
  contentOf,
  featureValues,
  floatOf,
  forEachValue,
  integerOf,
  isFloat,
  isMissing,
  listKindOf,
} from '../values.ts';
import { ExampleBuilder, type FloatHead } from './builder.ts';
import { enterName } from './scan.ts';
import { closeFrame, openFrame } from './tfrecord.ts';
import { FIELD_1, FIELD_2, WireReader } from './wire.ts';

const ID_NAME = Buffer.from(EXAMPLE_ID);
const BYTES_VALUE_TAGS = [FIELD_2, FIELD_1, FIELD_1];
const JOINED_NAME = Buffer.from(JOINED);
const COPYING: RowPlan = { way: COPY_EXAMPLE, passed: new Uint8Array(), targets: new Uint8Array(), addedBytes: 0 };

/** Writes each row as a framed `tf.Example`. A missing value is a missing feature, for the reader to default. */
export class ExampleRowEncoder {
  readonly header = Buffer.alloc(0);
  readonly #columns: TypedColumn[];
  readonly #names: Buffer[];
  readonly #floatHeads: (FloatHead | undefined)[];
  readonly #scanner: Scanner;
  /** Whether features can be copied without a look at their kinds. */
  readonly #copiesFeatures: boolean;
  readonly #example = new ExampleBuilder();
  readonly #wire = new WireReader();
  #objectPlan: RowPlan | undefined;
  readonly #plainCellsByHeader = new WeakMap<readonly string[], PlainCells>();

  constructor(schema: Schema) {
    this.#columns = columnsOf(schema);
    this.#names = schema.columns.map(({ name }) => Buffer.from(name));
    this.#floatHeads = this.#columns.map(({ valueType, isList }, column) =>
      isFloat(valueType) && !isList ? ExampleBuilder.floatHead(this.#names[column]) : undefined,
    );
    this.#scanner = scannerFor(schema);
    this.#copiesFeatures = !this.#columns.some(({ isWidened }) => isWidened);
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
    const isCopied = layout.format === 'tfexample' && this.#copiesFeatures;
    if (isCopied && joined === undefined && this.#hasId(payload, start, end, id, idStart, idEnd)) {
      const frame = openFrame(out);
      out.write(payload, start, end);
      closeFrame(out, frame);
      return;
    }
    this.#example.addBytes(id, idStart, idEnd);
    this.#example.endFeature(ID_NAME, 'bytes_list');
    if (isCopied) this.#copyFeatures(payload, start, end);
    else if (layout.format === 'tfexample') this.#widenFeatures(this.#scanner.scan(layout, payload, start, end));
    else this.#convert(layout, payload, start, end);
    if (joined !== undefined) {
      this.#example.addInteger(joined);
      this.#example.endFeature(JOINED_NAME, 'int64_list');
    }
    const frame = openFrame(out);
    this.#example.finish(out);
    closeFrame(out, frame);
  }

  planFor(layout: Layout): RowPlan | undefined {
    if (layout.format === 'tfexample') return this.#copiesFeatures ? COPYING : undefined;
    if (layout.format === 'json') return (this.#objectPlan ??= objectPlanOf(this.#columns));
    if (layout.decimalComma) return undefined;
    const isUsual = (column: number): boolean => column <= 0 || kindOf(this.#columns[column]) !== AS_OTHER;
    if (!this.#scanner.columnsUnder(layout.columns).every(isUsual)) return undefined;
    return this.#plainCellsUnder(layout.columns).conversion;
  }

  /** Whether the payload is a row as it stands: its one `example_id` is this id, as bytes. */
  #hasId(payload: Uint8Array, start: number, end: number, id: Uint8Array, idStart: number, idEnd: number): boolean {
    const wire = this.#wire.open(payload, start);
    const length = idEnd - idStart;
    let found = 0;
    if (start === end || wire.enter(FIELD_1, end) !== end) return false;
    while (wire.at < end) {
      const entryEnd = wire.enter(FIELD_1, end);
      const nameEnd = enterName(wire, entryEnd);
      if (isIdName(wire, nameEnd)) {
        wire.at = nameEnd;
        // The feature, its list and the list's value all end where the entry does.
        for (const tag of BYTES_VALUE_TAGS) {
          if (wire.at === entryEnd || payload[wire.at] !== tag || wire.enter(tag, entryEnd) !== entryEnd) return false;
        }
        if (entryEnd - wire.at !== length) return false;
        for (let at = 0; at < length; at++) if (payload[wire.at + at] !== id[idStart + at]) return false;
        found++;
      }
      wire.at = entryEnd;
    }
    return found === 1;
  }

  /** Copies all but the payload's own `example_id`, looking at nothing but the names. */
  #copyFeatures(payload: Uint8Array, start: number, end: number): void {
    const wire = this.#wire.open(payload, start);
    while (wire.at < end) {
      const featuresEnd = wire.enter(FIELD_1, end);
      let runStart = wire.at;
      while (wire.at < featuresEnd) {
        const entryStart = wire.at;
        const entryEnd = wire.enter(FIELD_1, featuresEnd);
        if (isIdName(wire, enterName(wire, entryEnd))) {
          this.#example.copyFeatures(payload, runStart, entryStart);
          runStart = entryEnd;
        }
        wire.at = entryEnd;
      }
      this.#example.copyFeatures(payload, runStart, featuresEnd);
    }
  }

  #widenFeatures(fields: Fields): void {
    for (const field of fields.toArray()) {
      if (field.column <= 0) continue;
      if (field.kind === 'int64_list' && this.#columns[field.column].isWidened) {
        for (const value of featureValues(field)) this.#example.addFloat(Number(value));
        this.#example.endFeature(this.#names[field.column], 'float_list');
      } else this.#example.copyFeature(this.#names[field.column], field);
    }
  }

  #convert(layout: Layout, payload: Uint8Array, start: number, end: number): void {
    const plain = layout.format === 'csv' && !layout.decimalComma ? this.#plainCellsUnder(layout.columns) : undefined;
    if (plain?.convert(payload, start, end, this.#example, this.#addFeature)) return;
    const fields = this.#scanner.scan(layout, payload, start, end);
    for (let index = 0; index < fields.length; index++) this.#addFeature(fields.at(index));
  }

  #plainCellsUnder(header: readonly string[]): PlainCells {
    let rows = this.#plainCellsByHeader.get(header);
    if (!rows) {
      const columns = this.#scanner.columnsUnder(header);
      const targets = columns.map((column) =>
        column > 0
          ? { kind: kindOf(this.#columns[column]), name: this.#names[column] }
          : { kind: AS_NOTHING, name: ID_NAME },
      );
      this.#plainCellsByHeader.set(header, (rows = new PlainCells(header, columns, { targets })));
    }
    return rows;
  }

  readonly #addFeature = (field: Field): void => {
    // Neither example_id, nor a blank under a name that the schema lacks.
    if (field.column <= 0) return;
    const column = this.#columns[field.column];
    if (isMissing(field, column)) return;
    const floatHead = this.#floatHeads[field.column];
    if (floatHead) return this.#example.addFloatFeature(floatHead, floatOf(field));
    if (column.isList) forEachValue(field, (item) => this.#addValue(item, column.valueType));
    else this.#addValue(field, column.valueType);
    this.#example.endFeature(this.#names[field.column], listKindOf(column.valueType));
  };

  #addValue(field: Field, type: ValueType): void {
    if (isFloat(type)) {
      this.#example.addFloat(floatOf(field));
    } else if (type === 'int64') {
      this.#example.addInteger(integerOf(field));
    } else if (type === 'boolean') {
      this.#example.addInteger(Number(booleanOf(field)));
    } else {
      const { bytes, start, end } = contentOf(field, type);
      this.#example.addBytes(bytes, start, end);
    }
  }
}

function objectPlanOf(columns: readonly TypedColumn[]): RowPlan {
  const addedBytes = MAX_OBJECT_GROWTH * MAX_PLAIN_ROW_BYTES;
  return { way: CONVERT_OBJECT, passed: new Uint8Array(), targets: rulesOf(columns).table, addedBytes };
}

function kindOf({ valueType, isList, isUntyped }: TypedColumn): number {
  if (isList || isUntyped) return AS_OTHER;
  if (isFloat(valueType)) return AS_FLOAT;
  return valueType === 'int64' ? AS_INTEGER : valueType === 'string' ? AS_TEXT : AS_OTHER;
}

function isIdName({ bytes, at }: WireReader, nameEnd: number): boolean {
  return nameEnd - at === ID_NAME.length && holdsAt(bytes, at, ID_NAME);
}
