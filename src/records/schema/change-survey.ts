import { quote } from '../../base/errors.ts';
import { admit, type ColumnPolicy, roomForColumns, widerOf } from '../admit.ts';
import { NO_COLUMN } from '../fields.ts';
import { blockFormatOf } from '../output/formats/list.ts';
import type { Records } from '../records.ts';
import { hasDecimalComma, scannerFor } from '../scanner.ts';
import { isBlank, misfitOf } from '../values.ts';
import { ColumnSurvey } from './column-survey.ts';
import { type Column, columnsOf, type Schema } from './schema.ts';

/** Finds what a schema has to gain in order to hold some records. Those that are rejected anyway have no say. */
export class ChangeSurvey {
  /** Of the columns that are new, or have no type. */
  readonly #surveys = new Map<string, ColumnSurvey>();
  readonly #widened = new Map<string, Column>();
  #room: number;

  constructor(
    private readonly schema: Schema,
    private readonly policy: ColumnPolicy,
  ) {
    this.#room = roomForColumns(schema);
  }

  add(records: Records): this {
    const { schema } = this;
    const { batch, kept, needsRevision } = admit(schema, records, this.policy);
    if (!needsRevision) return this;
    const [scanner, columns, { layout, payloads }] = [scannerFor(schema), columnsOf(schema), batch];
    const decimalComma = hasDecimalComma(layout);
    kept.forEach((index, at) => {
      for (const field of scanner.scan(layout, payloads.bytes, payloads.start(at), payloads.ends[at]).toArray()) {
        if (field.column === 0 || isBlank(field)) continue;
        const column = field.column === NO_COLUMN ? undefined : columns[field.column];
        if (!column || column.isUntyped) {
          this.#surveyOf(column?.name ?? field.name, !column)?.add(field, decimalComma, () => records.origin(index));
        } else if (column.valueType === 'int64' && misfitOf(field, column, decimalComma) !== undefined) {
          this.#widened.set(column.name, widerOf(schema, column));
        }
      }
    });
    for (const [name, stated] of records.statedTypes ?? [])
      this.#surveys.get(name)?.stated.add(stated, records.source ?? 'the input');
    return this;
  }

  columns(): Column[] {
    const found = Array.from(this.#surveys, ([name, survey]) => ({ name, type: survey.type() }));
    return [...found, ...Array.from(this.#widened.values(), ({ name, type }) => ({ name, type }))];
  }

  /** They can quote values. */
  warnings(): string[] {
    const lossy = blockFormatOf(this.schema).types === 'tensor' ? [...this.#widened.keys()] : [];
    return [
      ...[...this.#surveys].flatMap(([name, survey]) => survey.warning(name) ?? []),
      ...lossy.map(
        (name) => `A float32 holds about 7 digits, so from now on larger integers in ${quote(name)} lose some.`,
      ),
    ];
  }

  #surveyOf(name: string, isNew: boolean): ColumnSurvey | undefined {
    if (!this.#surveys.has(name) && (!isNew || this.#room-- > 0))
      this.#surveys.set(name, new ColumnSurvey(blockFormatOf(this.schema).types === 'rich'));
    return this.#surveys.get(name);
  }
}
