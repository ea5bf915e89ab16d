import type { Layout } from '../base/batch.ts';
import { shortened } from '../base/errors.ts';
import { type Field, NO_COLUMN } from './fields.ts';
import { toJson } from './json/text.ts';
import { shortestFloat32 } from './numbers.ts';
import { scannerFor } from './scanner.ts';
import { findName } from './schema/key-columns.ts';
import { columnsOf, type Schema, type TypedColumn } from './schema/schema.ts';
import { valueIn } from './values.ts';

const LONGEST_VALUE = 64;

/** Counts records by their values in some columns. A record counts alike as it came and as a block holds it. */
export class Breakdown {
  /** For each column, how many records had each value. A missing value is empty. */
  readonly counts: Map<string, Map<string, number>>;
  readonly add: (layout: Layout, payload: Uint8Array) => void;

  constructor(schema: Schema, names: readonly string[]) {
    const scanner = scannerFor(schema);
    const columns = columnsOf(schema);
    const tallies = names.map((name) => {
      const index = scanner.columnOf(findName(name, scanner.names, 'the schema') ?? name);
      return { name, index, counts: new Map<string, number>() };
    });
    this.counts = new Map(tallies.map(({ name, counts }) => [name, counts]));
    this.add = (layout, payload) => {
      const fields = scanner.scan(layout, payload, 0, payload.length);
      for (const { index, counts } of tallies) {
        const field = index === NO_COLUMN ? undefined : fields.find(index);
        const value = field ? labelOf(field, columns[index]) : '';
        counts.set(value, (counts.get(value) ?? 0) + 1);
      }
    };
  }
}

function labelOf(field: Field, column: TypedColumn): string {
  const found = valueIn(field, column);
  const values = (Array.isArray(found) ? found : [found ?? '']).map((value) => {
    if (typeof value === 'number' && column.valueType === 'float32') return String(shortestFloat32(value));
    return value instanceof Uint8Array ? toJson(value) : String(value);
  });
  return shortened(values.join(','), LONGEST_VALUE);
}
