import { ByteColumn, type Keys, type Layout, TYPICAL_ID_BYTES } from '../../base/batch.ts';
import { bisect } from '../../base/bisect.ts';
import { asBuffer, ByteWriter, shift } from '../../base/bytes.ts';
import { type Kernel, sharedKernel } from '../../base/kernel.ts';
import { MAX_COLUMNS, MAX_ID_BYTES } from '../../base/limits.ts';
import { ANY } from '../csv/shapes.ts';
import { tagOf } from '../example/builder.ts';
import { NO_COLUMN } from '../fields.ts';
import type { Scanner } from '../scanner.ts';
import { columnsOf, type Schema, type TypedColumn } from '../schema/schema.ts';
import { isText } from '../text.ts';
import { takesIntegersAsGiven } from '../time/times.ts';
import { fittingShapes, isNumeric, listKindOf } from '../values.ts';
import { whyVoid } from '../void-ids.ts';
import { CELL_BYTES, IS_ID, IS_LIST, IS_TEXT, IS_TIME, RULE_BYTES, SEEN_AT } from './terms.ts';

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
 * Admits the plain records of a batch without looking at each in JavaScript: those of CSV and `tf.Example` that have
 * only the schema's columns, each value in the usual form of its type, an id in one column and a whole number for a time.
 */
export class PlainKeys {
  readonly #columns: TypedColumn[];
  readonly #idColumn: number;
  readonly #timeColumn: number;
  readonly #plansByHeader = new WeakMap<readonly string[], Plan>();
  #examplePlan: Plan | undefined;

  /** @param watched A column that only the general code may take a value of. */
  constructor(
    private readonly schema: Schema,
    private readonly scanner: Scanner,
    private readonly watched: number,
  ) {
    this.#columns = columnsOf(schema);
    this.#idColumn = scanner.columnOf(schema.id.columns[0]);
    this.#timeColumn = schema.time ? scanner.columnOf(schema.time.column) : NO_COLUMN;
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
    return { ids: column, times, features, others: this.#unusableIn(column) };
  }

  #unusableIn({ bytes, ends }: ByteColumn): number[] {
    const mustBeText = this.#columns[0].valueType === 'string';
    const unusable: number[] = [];
    const id = { bytes, start: 0, end: 0 };
    for (let at = 0; at < ends.length; at++) {
      id.start = id.end;
      id.end = ends[at];
      const size = id.end - id.start;
      if (size === 0 || size > MAX_ID_BYTES || whyVoid(id) || (mustBeText && !isText(id))) unusable.push(at);
    }
    return unusable;
  }

  #planFor(layout: Layout): Plan | undefined {
    const { id, time } = this.schema;
    if (id.columns.length > 1 || id.keys || id.normalize.length > 0) return undefined;
    if (time && !takesIntegersAsGiven(time.format, time.zone)) return undefined;
    if (layout.format === 'tfexample') return (this.#examplePlan ??= this.#planExamples());
    if (layout.format === 'json' || layout.decimalComma) return undefined;
    const plan = this.#plansByHeader.get(layout.columns) ?? this.#planLines(layout.columns);
    this.#plansByHeader.set(layout.columns, plan);
    return plan;
  }

  #planExamples(): Plan {
    const usual = this.#columns
      .map((typed, column) => ({ ...typed, column, name: Buffer.from(typed.name) }))
      .filter(({ column, valueType, isUntyped }) => column !== this.watched && !isUntyped && isOfFeatures(valueType))
      .slice(0, MAX_COLUMNS / 2);
    let nameAt = RULE_BYTES * usual.length;
    const words = usual.flatMap(({ name, valueType, isList, column }) => [
      (nameAt += name.length) - name.length,
      name.length,
      tagOf(listKindOf(valueType)),
      (isList ? IS_LIST : 0) | (valueType === 'string' ? IS_TEXT : 0) | this.#keyFlagsOf(column),
      0,
    ]);
    const table = Buffer.concat([asBuffer(Int32Array.from(words)), ...usual.map(({ name }) => name)]);
    const slotCount = 2 ** Math.ceil(Math.log2(2 * usual.length + 1));
    return (kernel) => {
      const [rules, slots] = [kernel.put(table), kernel.reserve(4 * slotCount)];
      kernel.run.indexRules(rules, usual.length, slots, slotCount);
      return (records, count, keys, features) => {
        kernel.run.exampleKeys(rules, slots, slotCount, records, count, keys);
        usual.forEach(({ column }, at) => (features[column] += kernel.words[(rules + RULE_BYTES * at + SEEN_AT) >> 2]));
      };
    };
  }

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

function isOfFeatures(type: TypedColumn['valueType']): boolean {
  return isNumeric(type) || type === 'string' || type === 'bytes';
}
