import { type Batch, type ByteColumn, ByteColumnBuilder, pickBatch } from '../base/batch.ts';
import { ByteWriter } from '../base/bytes.ts';
import { quote } from '../base/errors.ts';
import { MAX_CELL_BYTES } from '../base/limits.ts';
import type { Admitted } from './admit.ts';
import { writeCells } from './cells.ts';
import { firstStringIn } from './example/scan.ts';
import { type Field, type Fields, isListKind, NO_COLUMN } from './fields.ts';
import { normalizeId } from './ids.ts';
import { plainNumber } from './numbers.ts';
import { BadRecord, type Records, reasonOf, rejectOf } from './records.ts';
import { hasDecimalComma, type Scanner, scannerFor } from './scanner.ts';
import { findName } from './schema/key-columns.ts';
import { columnsOf, editionOf, type Schema, type TypedColumn } from './schema/schema.ts';
import { bytesOf, spanOf, textOf } from './text.ts';
import { fractionUs } from './time/fraction.ts';
import { rawTimeIn } from './time/times.ts';
import { contentOf, featureValues, isMissing, isNumeric } from './values.ts';
import { whyVoid } from './void-ids.ts';

/** What the join needs of a party's records beyond ids and times. */
export interface JoinColumns {
  /** Those that make up a record's cells, in order. */
  readonly cells: readonly string[];
  /** Those that stand in for the id, and so are normalised as ids are. */
  readonly keys: readonly string[];
  /** The one that places a record on a partition. Where it is not required, a record without it is placed by id. */
  readonly partitionBy?: { readonly column: string; readonly isRequired: boolean };
}

export interface Joinable extends Admitted {
  /** For each record of the batch, its cells, and what its partition follows from. */
  readonly cells?: ByteColumn;
  /** See {@link fractionUs}. */
  readonly fractionsUs?: readonly number[];
  readonly partitionKeys: ByteColumn;
}

/** Takes the join's columns out of admitted records, and rejects those that have no usable value for one. */
export function readJoinColumns(
  schema: Schema,
  wanted: JoinColumns | undefined,
  records: Records,
  admitted: Admitted,
): Joinable {
  if (!wanted) return { ...admitted, partitionKeys: admitted.batch.ids };
  const { batch } = admitted;
  const reader = new JoinColumnReader(schema, wanted, batch);
  const rejects = [...admitted.rejects];
  const usable: number[] = [];
  for (let at = 0; at < batch.ids.length; at++) {
    try {
      reader.read(at);
      usable.push(at);
    } catch (error) {
      rejects.push(rejectOf(records, admitted.kept[at], reasonOf(error)));
    }
  }
  return {
    batch: usable.length === batch.ids.length ? batch : pickBatch(batch, usable),
    kept: usable.map((at) => admitted.kept[at]),
    rejects,
    cells: reader.cells.build(),
    fractionsUs: reader.fractionsUs,
    partitionKeys: reader.partitionKeys.build(),
  };
}

const NOTHING: Uint8Array = Buffer.alloc(0);

class JoinColumnReader {
  readonly cells = new ByteColumnBuilder();
  readonly partitionKeys = new ByteColumnBuilder();
  readonly fractionsUs: number[] = [];
  readonly #scanner: Scanner;
  readonly #cellReaders: ((fields: Fields) => Uint8Array)[];
  readonly #readPartitionKey: ((fields: Fields) => Uint8Array) | undefined;
  readonly #record = new ByteWriter();

  constructor(
    private readonly schema: Schema,
    private readonly wanted: JoinColumns,
    private readonly batch: Batch,
  ) {
    this.#scanner = scannerFor(schema);
    this.#cellReaders = wanted.cells.map((name) => this.#readerOf(name));
    this.#readPartitionKey = wanted.partitionBy && this.#readerOf(wanted.partitionBy.column);
  }

  /** Adds one record to `cells` and `partitionKeys`, or throws {@link BadRecord} and adds it to neither. */
  read(at: number): void {
    const { ids, layout, payloads } = this.batch;
    const fields = this.#scanner.scan(layout, payloads.bytes, payloads.start(at), payloads.ends[at]);
    const cells = this.#cellReaders.map((read) => read(fields));
    const key = this.#readPartitionKey?.(fields) ?? NOTHING;
    const { partitionBy } = this.wanted;
    if (key.length === 0 && partitionBy?.isRequired) {
      throw new BadRecord(`it has no value in ${quote(partitionBy.column)}, which join.partitionBy names`);
    }
    this.#record.length = 0;
    writeCells(this.#record, cells);
    this.cells.push(this.#record.bytes, 0, this.#record.length);
    this.fractionsUs.push(this.#fractionIn(fields, at));
    if (key.length > 0) this.partitionKeys.push(key);
    else this.partitionKeys.pushFrom(ids, at);
  }

  #fractionIn(fields: Fields, at: number): number {
    const { time } = this.schema;
    if (!time) return 0;
    const given = rawTimeIn(fields.find(this.#scanner.columnOf(time.column)), hasDecimalComma(this.batch.layout));
    return fractionUs(given, this.batch.times[at], time.format);
  }

  #readerOf(name: string): (fields: Fields) => Uint8Array {
    const index = this.#scanner.columnOf(findName(name, this.#scanner.names, 'the schema') ?? name);
    if (index === NO_COLUMN) return () => NOTHING;
    const column = columnsOf(this.schema)[index];
    const isKey = this.wanted.keys.includes(name);
    const isNormalized = isKey && this.schema.id.normalize.length > 0;
    const isVoid = (cell: Uint8Array) => isKey && editionOf(this.schema) > 1 && whyVoid(spanOf(cell)) !== undefined;
    return (fields) => {
      const field = fields.find(index);
      const written = field ? cellIn(field, column) : NOTHING;
      const cell = isNormalized ? normalizeId(written, this.schema.id) : written;
      if (isVoid(written) || (cell !== written && isVoid(cell))) return NOTHING;
      if (cell.length <= MAX_CELL_BYTES) return cell;
      throw new BadRecord(`the join needs its value in ${quote(name)}, which is longer than ${MAX_CELL_BYTES} bytes`);
    };
  }
}

/** A value as it was written, as an id is. The parties' schemas may give one column two types. */
function cellIn(field: Field, column: TypedColumn): Uint8Array {
  if (field.kind === 'array' || field.kind === 'object' || (isListKind(field.kind) && field.count > 1)) {
    throw new BadRecord(`the join needs one value in ${quote(column.name)}, and it has several`);
  }
  if (field.kind === 'bytes_list') return field.count === 0 ? NOTHING : bytesOf(firstStringIn(field));
  if (isListKind(field.kind)) return Buffer.from(featureValues(field).join(''));
  if (isMissing(field, column)) return NOTHING;
  if (field.kind === 'cell' && isNumeric(column.valueType)) return Buffer.from(plainNumber(textOf(field)));
  return bytesOf(contentOf(field, column.valueType));
}
