import { ByteColumn, type Keys, type Layout, TYPICAL_ID_BYTES } from '../../base/batch.ts';
import { bisect } from '../../base/bisect.ts';
import { asBuffer, ByteWriter, shift } from '../../base/bytes.ts';
import { type Kernel, sharedKernel } from '../../base/kernel.ts';
import { MAX_ID_BYTES } from '../../base/limits.ts';
import { ANY } from '../csv/shapes.ts';
import { Field, NO_COLUMN } from '../fields.ts';
import { reasonOf } from '../records.ts';
import type { Scanner } from '../scanner.ts';
import { columnsOf, type Schema, type TypedColumn } from '../schema/schema.ts';
import { isText } from '../text.ts';
import { takesIntegersAsGiven, timeReader } from '../time/times.ts';
import { fittingShapes } from '../values.ts';
import { whyVoid } from '../void-ids.ts';
import { type Rules, rulesOf } from './rules.ts';
import { CELL_BYTES, IS_ID, IS_TIME, MAX_OBJECT_GROWTH, NOT_PLAIN, RULE_BYTES, RULES_AT, SEEN_AT } from './terms.ts';

/** Records go through the kernel so many bytes at a time, which the CPU's cache holds. A larger one is not plain. */
const BYTES_AT_ONCE = 256 << 10;

export interface FoundKeys extends Keys {
  /** The records of which nothing is known, in order. */
  readonly others: readonly number[];
  /** For `tf.Example`s, where there are no others: how many features each column has had. */
  readonly features: Float64Array;
}

/** Lays out what the kernel needs for a layout, and gives the function that runs it on some records. */
type Plan = (kernel: Kernel) => (records: number, count: number, keys: number, features: Float64Array) => void;

/**
 * Admits the plain records of a batch without a look at their values in JavaScript: those that have only the schema's
 * columns, each value in the usual form of its type, and an id in one column.
 */
export class PlainKeys {
  readonly #columns: TypedColumn[];
  readonly #idColumn: number;
  readonly #timeColumn: number;
  readonly #plansByHeader = new WeakMap<readonly string[], Plan>();
  readonly #readTime: ReturnType<typeof timeReader> | undefined;
  readonly #time = new Field();
  #knownRules: Rules | undefined;

  /** @param watched A column that only the general code may take a value of. */
  constructor(
    private readonly schema: Schema,
    private readonly scanner: Scanner,
    private readonly watched: number,
  ) {
    this.#columns = columnsOf(schema);
    this.#idColumn = scanner.columnOf(schema.id.columns[0]);
    this.#timeColumn = schema.time ? scanner.columnOf(schema.time.column) : NO_COLUMN;
    this.#readTime = schema.time ? timeReader(schema.time.format, schema.time.zone) : undefined;
  }

  /** @param payloads UTF-8, if they are text. */
  find(layout: Layout, payloads: ByteColumn): FoundKeys | undefined {
    const plan = this.#planFor(layout);
    if (!plan) return undefined;
    const ids = new ByteWriter(TYPICAL_ID_BYTES * payloads.length);
    const [ends, times] = [new Uint32Array(payloads.length), new BigInt64Array(payloads.length)];
    const features = new Float64Array(this.#columns.length);

    for (let from = 0, to = 0; from < payloads.length; from = to) {
      const limit = payloads.start(from) + BYTES_AT_ONCE;
      to = bisect(payloads.ends, (end) => end <= limit);
      if (to === from) {
        ends[to++] = ids.length;
        continue;
      }
      const [kernel, count] = [sharedKernel(), to - from];
      const run = plan(kernel);
      // An integer's digits take less than three times the bytes of its varint.
      const [idsAt, endsAt, timesAt] = [3 * BYTES_AT_ONCE, 4 * count, 8 * count].map((size) => kernel.reserve(size));
      run(
        kernel.putColumn([payloads.slice(from, to)]),
        count,
        kernel.put(Int32Array.of(idsAt, endsAt, timesAt)),
        features,
      );
      asBuffer(times).set(kernel.view(timesAt, timesAt + 8 * count), 8 * from);
      asBuffer(ends).set(kernel.view(endsAt, endsAt + 4 * count), 4 * from);
      const before = ids.length;
      ids.write(kernel.view(idsAt, idsAt + ends[to - 1]));
      shift(ends.subarray(from, to), before);
    }
    const column = new ByteColumn(ids.view(), ends);
    return { ids: column, times, features, others: this.#othersIn({ ids: column, times }, layout, payloads) };
  }

  /** It also reads the times of text, in place. @returns The records that the general code has to look at. */
  #othersIn({ ids, times }: Keys, layout: Layout, payloads: ByteColumn): number[] {
    const mustBeText = this.#columns[0].valueType === 'string';
    const places = layout.format === 'tfexample' || !this.#readTime ? undefined : new Int32Array(times.buffer);
    const others: number[] = [];
    const id = { bytes: ids.bytes, start: 0, end: 0 };
    for (let at = 0; at < ids.length; at++) {
      id.start = id.end;
      id.end = ids.ends[at];
      const size = id.end - id.start;
      const isUsable = size > 0 && size <= MAX_ID_BYTES && !whyVoid(id) && (!mustBeText || isText(id));
      const time = isUsable && places ? this.#timeIn(payloads, at, places[2 * at], places[2 * at + 1]) : undefined;
      if (time !== undefined) times[at] = time;
      else if (!isUsable || places) others.push(at);
    }
    return others;
  }

  #timeIn(payloads: ByteColumn, at: number, start: number, end: number): bigint | undefined {
    try {
      return this.#readTime?.(
        this.#time.hold('cell', payloads.bytes, payloads.start(at) + start, payloads.start(at) + end),
        false,
      );
    } catch (error) {
      // Rejecting it is for the general code.
      reasonOf(error);
      return undefined;
    }
  }

  #planFor(layout: Layout): Plan | undefined {
    const { id, time } = this.schema;
    if (id.columns.length > 1 || id.keys || id.normalize.length > 0) return undefined;
    if (layout.format === 'json') return this.#planObjects;
    if (layout.format === 'tfexample') {
      return !time || takesIntegersAsGiven(time.format, time.zone) ? this.#planExamples : undefined;
    }
    if (layout.decimalComma) return undefined;
    const plan = this.#plansByHeader.get(layout.columns) ?? this.#planLines(layout.columns);
    this.#plansByHeader.set(layout.columns, plan);
    return plan;
  }

  get #rules(): Rules {
    const flagsOf = (column: number): number => (column === this.watched ? NOT_PLAIN : this.#keyFlagsOf(column));
    return (this.#knownRules ??= rulesOf(this.#columns, flagsOf));
  }

  readonly #planExamples: Plan = (kernel) => {
    const { table, columns } = this.#rules;
    const rules = kernel.put(table);
    return (records, count, keys, features) => {
      kernel.run.exampleKeys(rules, records, count, keys);
      const seenBy = (rule: number): number => kernel.words[(rules + RULES_AT + RULE_BYTES * rule + SEEN_AT) >> 2];
      columns.forEach((column, rule) => (features[column] += seenBy(rule)));
    };
  };

  readonly #planObjects: Plan = (kernel) => {
    const [rules, scratch] = [kernel.put(this.#rules.table), kernel.reserve(MAX_OBJECT_GROWTH * BYTES_AT_ONCE)];
    return (records, count, keys) => kernel.run.objectKeys(rules, scratch, records, count, keys);
  };

  #planLines(header: readonly string[]): Plan {
    const columns = this.scanner.columnsUnder(header);
    const hasRepeats = new Set(header).size < header.length;
    const fitting = columns.map((column) => {
      if (hasRepeats || column === NO_COLUMN || column === this.watched) return 0;
      // The first column is written from the id, and not from the payload.
      return column === 0 ? ANY : fittingShapes(this.#columns[column]);
    });
    const flags = columns.map((column) => this.#keyFlagsOf(column));
    const table = Uint8Array.from([...fitting.map((shapes, at) => (flags[at] ? 0 : shapes)), ...fitting, ...flags]);
    return (kernel) => {
      const [plan, cells] = [kernel.put(table), kernel.reserve(CELL_BYTES * header.length)];
      return (records, count, keys) => kernel.run.lineKeys(plan, header.length, cells, records, count, keys);
    };
  }

  #keyFlagsOf(column: number): number {
    return (column === this.#idColumn ? IS_ID : 0) | (column === this.#timeColumn ? IS_TIME : 0);
  }
}
