import { crc32c } from '@node-rs/crc32';
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import type { Layout } from '../../base/batch.ts';
import type { Field } from '../fields.ts';
import { type Scanner, scannerFor } from '../scanner.ts';
import { columnsOf, type Schema, type TypedColumn, type ValueType } from '../schema/schema.ts';
import { isTimeType, MICROS_PER_DAY, parseTimestamp } from '../time/timestamps.ts';
import { type Scalar, valueIn } from '../values.ts';
import { Footer } from './footer.ts';

/** A row group is held in memory until it is written, so it is cut by its count of values or its size. */
const GROUP_VALUES = 250_000;
const GROUP_BYTES = 8 << 20;

const timestamp = (isAdjustedToUTC: boolean) =>
  ({ type: 'INT64', logical_type: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC } }) as const;

const TYPES: Record<ValueType, Omit<SchemaElement, 'name'>> = {
  int64: { type: 'INT64' },
  float32: { type: 'FLOAT' },
  float64: { type: 'DOUBLE' },
  boolean: { type: 'BOOLEAN' },
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  bytes: { type: 'BYTE_ARRAY' },
  date: { type: 'INT32', converted_type: 'DATE' },
  datetime: timestamp(false),
  timestamp: timestamp(true),
};

/** Turns the rows of blocks into the consecutive parts of a Parquet file. */
export class ParquetEncoder {
  readonly #columns: TypedColumn[];
  readonly #scanner: Scanner;
  readonly #out = new ByteWriter();
  readonly #parquet: ParquetWriter;
  readonly #footer: Footer;
  /** The open row group, by column. */
  #values: unknown[][];
  #held = { rows: 0, values: 0, bytes: 0 };
  #checksum = 0;

  constructor(
    schema: Schema,
    private readonly groupBytes = GROUP_BYTES,
  ) {
    this.#columns = columnsOf(schema);
    this.#scanner = scannerFor(schema);
    this.#values = this.#columns.map(() => []);
    const elements = [{ name: 'schema', num_children: this.#columns.length }, ...this.#columns.flatMap(elementsOf)];
    this.#parquet = new ParquetWriter({ writer: this.#out, schema: elements });
    this.#footer = new Footer(elements);
  }

  /** @returns The file's next part, if this row completes one. */
  add(layout: Layout, payload: Uint8Array): Uint8Array | undefined {
    const held = this.#held;
    const fields = this.#scanner.scan(layout, payload, 0, payload.length);
    for (const values of this.#values) values.push(null);
    for (let index = 0; index < fields.length; index++) {
      const field = fields.at(index);
      if (field.column >= 0) this.#values[field.column][held.rows] = this.#stored(field, this.#columns[field.column]);
    }
    held.rows++;
    held.values += this.#columns.length;
    held.bytes += payload.length;
    return held.values >= GROUP_VALUES || held.bytes >= this.groupBytes ? this.#writeGroup() : undefined;
  }

  finish(): Uint8Array[] {
    return [this.#writeGroup(), ...this.#footer.parts(this.#checksum)];
  }

  #stored(field: Field, column: TypedColumn): unknown {
    const value = valueIn(field, column);
    if (!Array.isArray(value)) return storedAs(value, column.valueType);
    this.#held.values += value.length;
    value.forEach((item, at) => (value[at] = storedAs(item, column.valueType)));
    return value;
  }

  #writeGroup(): Uint8Array {
    // Only a very long list takes a group so far past its size, and a dictionary of that would take more than it saves.
    const isLong = this.#held.values > 2 * GROUP_VALUES;
    const columnData = this.#columns.map(({ name }, at) => ({
      name,
      data: this.#values[at],
      offsetIndex: false,
      // The writer's dictionary takes the two zeros for one value.
      ...((isLong || this.#values[at].some(hasNegativeZero)) && { encoding: 'PLAIN' as const }),
    }));
    // It returns a promise only for a writer that has to be flushed.
    void this.#parquet.write({ columnData, rowGroupSize: this.#held.rows });
    for (const group of this.#parquet.row_groups.splice(0)) this.#footer.add(group);
    this.#parquet.pendingIndexes = [];
    this.#values = this.#columns.map(() => []);
    this.#held = { rows: 0, values: 0, bytes: 0 };

    // The writer counts its offset in the file apart from its index in the buffer, so the buffer can be emptied.
    const part = this.#out.getBytes().slice();
    this.#out.index = 0;
    this.#checksum = crc32c(part, this.#checksum);
    return part;
  }
}

function hasNegativeZero(value: unknown): boolean {
  return Array.isArray(value) ? value.some(hasNegativeZero) : Object.is(value, -0);
}

function elementsOf({ name, valueType, isList }: TypedColumn): SchemaElement[] {
  if (!isList) return [{ name, repetition_type: 'OPTIONAL', ...TYPES[valueType] }];
  return [
    { name, repetition_type: 'OPTIONAL', converted_type: 'LIST', num_children: 1 },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    { name: 'element', repetition_type: 'OPTIONAL', ...TYPES[valueType] },
  ];
}

function storedAs(value: Scalar | null, type: ValueType): Scalar | null {
  if (typeof value === 'number') return type === 'int64' ? BigInt(value) : value;
  if (typeof value === 'bigint' && type !== 'int64') return Number(value);
  if (typeof value !== 'string') return value;
  if (!isTimeType(type)) return type === 'bytes' ? Buffer.from(value) : value;
  const micros = parseTimestamp(value)?.micros ?? null;
  return type === 'date' && micros !== null ? Number(micros / MICROS_PER_DAY) : micros;
}
