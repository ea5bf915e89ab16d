import { isUtf8 } from 'node:buffer';
import { type Batch, ByteColumnBuilder, type Layout, pickBytes, TYPICAL_ID_BYTES } from '../base/batch.ts';
import { quote } from '../base/errors.ts';
import {
  MAX_ADDED_COLUMNS,
  MAX_COLUMNS,
  MAX_PARQUET_VALUES,
  MAX_RECORD_BYTES,
  MAX_REVISIONS,
  mebibytes,
} from '../base/limits.ts';
import { indicesBelow } from '../base/rows.ts';
import { withKnownColumns } from './columns/known-columns.ts';
import { type Field, type Fields, isListKind, NO_COLUMN } from './fields.ts';
import { IdReader } from './ids.ts';
import { PlainKeys } from './kernels/plain-keys.ts';
import { blockFormatOf } from './output/formats/list.ts';
import { JOINED } from './output/negative-row.ts';
import { BadRecord, type Records, type Reject, reasonOf, rejectOf } from './records.ts';
import { hasDecimalComma, type Scanner, scannerFor } from './scanner.ts';
import { ColumnSurvey } from './schema/column-survey.ts';
import { revisionOf } from './schema/revisions.ts';
import { columnsOf, editionOf, perSchema, type Schema, type TypedColumn } from './schema/schema.ts';
import { isText, type Span } from './text.ts';
import { timeReader } from './time/times.ts';
import { fittingShapes, forEachValue, isBlank, misfitOf } from './values.ts';

export interface Admitted {
  readonly batch: Batch;
  /** For each record of the batch, its index in the payloads that were given. */
  readonly kept: number[];
  /** Those that came with the records, then those found here. */
  readonly rejects: Reject[];
  /** A record of the batch fits only a later revision. Make that, and admit them again. */
  readonly needsRevision?: boolean;
  /** The new columns that have been taken out of the batch's records. */
  readonly dropped?: readonly string[];
}

export const NEW_COLUMNS = ['add', 'drop', 'reject'] as const;

/** How a schema may follow its records. */
export interface ColumnPolicy {
  /** With `add`, integers widen too. */
  readonly newColumns: (typeof NEW_COLUMNS)[number];
  /** The columns whose type is the user's word. */
  readonly declared?: readonly string[];
  /** The job writes the column `joined` itself. */
  readonly hasNegatives?: boolean;
}

/**
 * Takes out ids and times, and rejects whatever does not fit the schema or the limits. The payloads may be any bytes
 * at all. Writing a record that was admitted cannot fail.
 */
export function admit(schema: Schema, records: Records, policy: ColumnPolicy = { newColumns: 'reject' }): Admitted {
  return gateOf(schema).admit(records, policy);
}

/** How many more columns a schema may gain from its records. */
export function roomForColumns({ columns, revisions = [] }: Schema): number {
  const added = revisions.reduce((sum, each) => sum + each.added.length, 0);
  return Math.min(MAX_ADDED_COLUMNS - added, MAX_COLUMNS - columns.length);
}

/** What a column of integers becomes when it meets a fraction. */
export function widerOf(schema: Schema, column: TypedColumn): TypedColumn {
  const valueType = blockFormatOf(schema).types === 'rich' ? 'float64' : 'float32';
  return { ...column, valueType, type: column.isList ? `${valueType}[]` : valueType };
}

const gateOf = perSchema((schema) => new Gate(schema));

const DROPPED_NAMED = 100;
const THEN_REPLAY = 'and `blockjoin replay` offers the record again';

class Gate {
  readonly #columns: TypedColumn[];
  readonly #scanner: Scanner;
  readonly #ids: IdReader;
  readonly #plain: PlainKeys;
  readonly #idsMustBeText: boolean;
  readonly #timeColumn: number;
  readonly #joinedColumn: number;
  readonly #readTime: ReturnType<typeof timeReader> | undefined;
  /** For each column, the last record that had it. */
  readonly #seenIn: Float64Array;
  #record = 0;
  /** The names of the new columns in the last record that was checked. */
  readonly #unknown: string[] = [];
  #spellings: Map<string, string> | undefined;

  constructor(private readonly schema: Schema) {
    this.#columns = columnsOf(schema);
    this.#scanner = scannerFor(schema);
    const parts = schema.id.columns.map((name) => ({ name, column: this.#scanner.columnOf(name) }));
    this.#ids = new IdReader(parts, schema.id, editionOf(schema));
    this.#idsMustBeText = this.#columns[0].valueType === 'string';
    this.#timeColumn = schema.time ? this.#scanner.columnOf(schema.time.column) : NO_COLUMN;
    this.#joinedColumn = this.#scanner.columnOf(JOINED);
    this.#plain = new PlainKeys(schema, this.#scanner, this.#joinedColumn);
    this.#readTime = schema.time ? timeReader(schema.time.format, schema.time.zone) : undefined;
    this.#seenIn = new Float64Array(this.#columns.length);
    this.#columns.forEach((typed, column) => {
      const isKey = column === this.#timeColumn || parts.some((part) => part.column === column);
      if (!isKey && column !== this.#joinedColumn) this.#scanner.passOver(column, fittingShapes(typed));
    });
  }

  admit(records: Records, policy: ColumnPolicy): Admitted {
    const { layout, payloads } = records;
    const { bytes, ends } = payloads;
    const mayHoldBadText = layout.format !== 'tfexample' && !isUtf8(bytes);
    const plain = mayHoldBadText ? undefined : this.#plain.find(layout, payloads);
    if (plain?.others.length === 0) {
      const batch = { layout, ids: plain.ids, times: plain.times, payloads };
      return { batch, kept: indicesBelow(ends.length), rejects: [...records.rejects], needsRevision: false };
    }

    const ids = new ByteColumnBuilder(payloads.length * TYPICAL_ID_BYTES);
    const times = new BigInt64Array(payloads.length);
    const kept: number[] = [];
    const rejects = [...records.rejects];
    const dropped = new Set<string>();
    let needsRevision = false;

    for (let index = 0, start = 0, other = 0; index < ends.length; start = ends[index++]) {
      if (plain && plain.others.at(other) !== index) {
        times[kept.length] = plain.times[index];
        ids.pushFrom(plain.ids, index);
        kept.push(index);
        continue;
      }
      other++;
      const end = ends[index];
      try {
        if (end - start > MAX_RECORD_BYTES) throw new BadRecord(`it is larger than ${mebibytes(MAX_RECORD_BYTES)}`);
        if (mayHoldBadText && !isText({ bytes, start, end })) throw new BadRecord('it is not UTF-8');
        const fields = this.#scanner.scan(layout, bytes, start, end);
        if (end - start > MAX_PARQUET_VALUES) this.#checkLists(fields);
        const id = this.#idOf(fields);
        if (this.#readTime) times[kept.length] = this.#readTime(fields.find(this.#timeColumn), hasDecimalComma(layout));
        if (this.#checkColumns(fields, layout, policy)) needsRevision = true;
        if (policy.newColumns === 'drop')
          for (const name of this.#unknown) if (dropped.size < DROPPED_NAMED) dropped.add(name);
        ids.push(id.bytes, id.start, id.end);
        kept.push(index);
      } catch (error) {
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
    if (dropped.size === 0) return { batch, kept, rejects, needsRevision };
    return {
      batch: withKnownColumns(batch, scannerFor(this.schema)),
      kept,
      rejects,
      needsRevision,
      dropped: [...dropped],
    };
  }

  #idOf(fields: Fields): Span {
    const id = this.#ids.read(fields);
    if (this.#idsMustBeText && !isText(id)) throw new BadRecord(`its id is not UTF-8, but example_id is a string`);
    return id;
  }

  #checkLists(fields: Fields): void {
    if (this.schema.blockFormat !== 'parquet') return;
    let values = 0;
    for (const field of fields.toArray()) {
      if (isListKind(field.kind)) values += field.count;
      else if (this.#columns[field.column]?.isList) forEachValue(field, () => values++);
    }
    if (values <= MAX_PARQUET_VALUES) return;
    throw new BadRecord(`its lists have ${values} values, and the limit for Parquet blocks is ${MAX_PARQUET_VALUES}`);
  }

  /** @returns Whether it needs a later revision. */
  #checkColumns(fields: Fields, layout: Layout, policy: ColumnPolicy): boolean {
    let needsRevision = false;
    const decimalComma = hasDecimalComma(layout);
    const record = ++this.#record;
    if (this.#unknown.length > 0) this.#unknown.length = 0;
    for (let index = 0; index < fields.length; index++) {
      const field = fields.at(index);
      if (field.column === NO_COLUMN) {
        if (!isBlank(field)) this.#unknown.push(field.name);
        continue;
      }
      // Protobuf says that the last of a repeated key wins. JSON does not say.
      if (this.#seenIn[field.column] === record && layout.format !== 'tfexample') {
        throw new BadRecord(`it has ${quote(field.name)} twice`);
      }
      this.#seenIn[field.column] = record;
      // The first column is example_id, which is written from the id and not from the payload.
      if (field.column === 0) continue;
      if (field.column === this.#joinedColumn && policy.hasNegatives && !isBlank(field)) {
        throw new BadRecord(`it has a column ${quote(JOINED)}, which join.negatives would overwrite; rename it`);
      }
      const column = this.#columns[field.column];
      if (column.isUntyped) {
        needsRevision ||= !isBlank(field);
        continue;
      }
      const misfit = misfitOf(field, column, decimalComma);
      if (misfit === undefined) continue;
      this.#checkWidening(
        field,
        decimalComma,
        policy,
        `${quote(column.name)} is ${column.type} and cannot hold ${misfit}`,
      );
      needsRevision = true;
    }
    if (this.#unknown.length > 0 && policy.newColumns !== 'drop') {
      this.#checkAdding(policy);
      needsRevision = true;
    }
    if (!needsRevision || revisionOf(this.schema) < MAX_REVISIONS) return needsRevision;
    throw new BadRecord(`it would change the schema, which has reached the limit of ${MAX_REVISIONS} revisions`);
  }

  /** @throws {@link BadRecord} unless widening its column is the way to hold a field. */
  #checkWidening(field: Field, decimalComma: boolean, { newColumns, declared }: ColumnPolicy, fault: string): void {
    const column = this.#columns[field.column];
    const wider = widerOf(this.schema, column);
    const isOfIntegers = column.valueType === 'int64' && !this.schema.id.columns.includes(column.name);
    if (!isOfIntegers || misfitOf(field, wider, decimalComma) !== undefined || !hasFraction(field, wider, decimalComma))
      throw new BadRecord(`${fault}; if the value is right, declare another type under "columns" in a new job`);
    // A float32 cannot tell one minute from the next.
    if (newColumns === 'add' && field.column !== this.#timeColumn && !declared?.includes(column.name)) return;
    throw new BadRecord(`${fault}; declare it as ${wider.type} under "columns", ${THEN_REPLAY}`);
  }

  /** @throws {@link BadRecord} unless the new columns of a record can be added. */
  #checkAdding({ newColumns }: ColumnPolicy): void {
    const lacks = (name: string): string => `the schema has no column ${quote(name)}`;
    this.#spellings ??= new Map(this.#columns.map(({ name }) => [name.toLowerCase(), name]));
    // A CSV header is matched in any letter case, so such a twin would claim cells that have been admitted.
    for (const name of this.#unknown) {
      const twin = this.#spellings.get(name.toLowerCase());
      if (twin !== undefined)
        throw new BadRecord(`${lacks(name)}, but ${quote(twin)}, which differs only in letter case`);
    }
    const [first] = this.#unknown;
    if (newColumns === 'reject') throw new BadRecord(`${lacks(first)}; set newColumns to add or drop, ${THEN_REPLAY}`);
    if (this.#unknown.length <= roomForColumns(this.schema)) return;
    const limits = `a job gains at most ${MAX_ADDED_COLUMNS} columns, up to ${MAX_COLUMNS} in all`;
    throw new BadRecord(`${lacks(first)}, and ${limits}; if its keys are data, nest them under one key`);
  }
}

/** As the first survey would have it. Digits beyond an int64 are no fraction: a float would lose them. */
function hasFraction(field: Field, wider: TypedColumn, decimalComma: boolean): boolean {
  const survey = new ColumnSurvey(wider.valueType === 'float64');
  survey.add(field, decimalComma, () => '');
  return survey.type().startsWith('float');
}
