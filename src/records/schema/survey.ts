import type { Layout } from '../../base/batch.ts';
import { BlockjoinError, quote } from '../../base/errors.ts';
import { MAX_COLUMNS } from '../../base/limits.ts';
import { type Fields, NO_COLUMN } from '../fields.ts';
import { IdReader, type Normalization } from '../ids.ts';
import type { BlockFormat } from '../output/formats/format.ts';
import { blockFormatOf } from '../output/formats/list.ts';
import { JOINED } from '../output/negative-row.ts';
import { type Records, reasonOf } from '../records.ts';
import { hasDecimalComma, Scanner } from '../scanner.ts';
import { bytesOf } from '../text.ts';
import { TimeSurvey } from '../time/survey.ts';
import { rawTimeIn } from '../time/times.ts';
import { ColumnSurvey } from './column-survey.ts';
import { FamiliarExamples } from './familiar-examples.ts';
import { IdSurvey } from './id-survey.ts';
import { declaredKeyNames, findKeyNames, findName, type KeyNames, unknownColumn } from './key-columns.ts';
import { type ColumnType, EDITION, EXAMPLE_ID, ID_NORMALIZATIONS, type RecordRules, type Schema } from './schema.ts';
import type { Origin } from './sighting.ts';

const MAX_READER_WARNINGS = 20;
const COLUMNS_SHOWN = 5;

interface KeyReaders {
  readonly names: KeyNames;
  readonly ids: IdReader;
  readonly idSurveys: readonly IdSurvey[];
  readonly timeColumn: number;
}

/** Looks at a party's records, and settles what its rules leave open: the id, the time and each column's type. */
export class Survey {
  readonly #scanner = new Scanner([], true);
  readonly #columns: (ColumnSurvey | undefined)[] = [];
  readonly #declared: Map<string, ColumnType>;
  readonly #format: BlockFormat;
  readonly #times: TimeSurvey;
  readonly #readerWarnings = new Set<string>();
  readonly #normalization: Normalization;
  #keys: KeyReaders | undefined;
  #isExported = false;
  #familiar: FamiliarExamples | undefined;

  /** @param isOfStream More records are to come, so a column that has had no value is left without a type. */
  constructor(
    private readonly rules: RecordRules,
    private readonly isOfStream = false,
  ) {
    this.#declared = new Map(Object.entries(rules.columns ?? {}));
    this.#format = blockFormatOf(rules);
    this.#times = new TimeSurvey(rules.timeFormat);
    const { normalizeIds = [], phoneRegion, keys } = rules;
    const normalize = ID_NORMALIZATIONS.filter((name) => normalizeIds.includes(name));
    this.#normalization = { normalize, ...(phoneRegion && { phoneRegion }), ...(keys && { keys: [...keys] }) };
  }

  add(records: Records): void {
    for (const warning of records.warnings ?? []) {
      if (this.#readerWarnings.size < MAX_READER_WARNINGS) this.#readerWarnings.add(warning);
    }
    this.#isExported ||= records.isExported === true;
    this.#keys ??= this.#findKeys(records);
    const keys = this.#keys;
    if (!keys) return;
    if (records.layout.format === 'csv') {
      this.#addHeader(records.layout.columns, keys, sourceOf(records));
      this.#passOverKnown(records.layout.columns, records.payloads.length, keys);
    }

    if (records.layout.format !== 'tfexample' || !this.#addFamiliar(records, keys)) {
      this.#familiar = undefined;
      this.#forEach(records, (fields, origin) => this.#addRecord(fields, keys, records.layout, origin));
    }
    for (const [name, stated] of records.statedTypes ?? []) {
      this.#columns[this.#scanner.columnOf(name)]?.stated.add(stated, sourceOf(records));
    }
    if (keys.names.time !== undefined) this.#times.check(keys.names.time);
    if (this.#scanner.names.length === MAX_COLUMNS) {
      throw new BlockjoinError(
        'TOO_LARGE',
        `With ${sourceOf(records)} there are ${MAX_COLUMNS} columns or more, which is the limit. If its keys are ` +
          'data, nest them under one key.',
      );
    }
  }

  schema(): Schema {
    const { id, time } = this.#keyNames();
    const surveys = this.#found();
    const names = new Set([...surveys.keys(), ...this.#declared.keys(), ...id]);
    if (time !== undefined) names.add(time);
    const { blockFormat, timeZone: zone, added = {} } = this.rules;
    if (JOINED in added && names.has(JOINED)) {
      const clash = `With join.negatives every row gets a column ${quote(JOINED)}, and the input has one already.`;
      throw new BlockjoinError('BAD_INPUT', `${clash} Rename it.`);
    }
    for (const name of [...this.#namedButAbsent([...names]), ...Object.keys(added)]) names.add(name);
    names.delete(EXAMPLE_ID);
    const hasBinaryIds = id.some((name) => surveys.get(name)?.mayBeBinary ?? this.#declared.get(name) === 'bytes');
    const untyped = [...names].filter((name) => this.#isUntyped(name, surveys.get(name)));
    return {
      version: 1,
      blockFormat,
      id: { columns: [...id], ...this.#normalization },
      time: time === undefined ? null : { column: time, format: this.#times.format(time), ...(zone && { zone }) },
      columns: [
        { name: EXAMPLE_ID, type: hasBinaryIds && this.#format.hasBinaryIds ? 'bytes' : 'string' },
        ...Array.from(names, (name) => ({ name, type: this.#typeOf(name, surveys.get(name)) })),
      ],
      edition: EDITION,
      ...(untyped.length > 0 && { untyped }),
    };
  }

  /** What the user should know although nothing has failed. */
  warnings(): string[] {
    if (!this.#keys) return [...this.#readerWarnings];
    const { names, idSurveys } = this.#keys;
    const surveys = this.#found();
    const guessed = [...surveys].filter(([name]) => !this.#declared.has(name) && !names.id.includes(name));
    return [
      ...this.#readerWarnings,
      ...idSurveys.flatMap((survey, part) => survey.warnings(names.id[part])),
      !this.#isExported && surveys.has(EXAMPLE_ID) && !(names.id.length === 1 && names.id[0] === EXAMPLE_ID)
        ? `The blocks hold the id as ${EXAMPLE_ID}, in place of the input's column of that name. Rename it to keep it.`
        : undefined,
      names.time === undefined ? undefined : this.#times.warning(names.time),
      ...guessed.map(([name, survey]) =>
        name === names.time || this.#isUntyped(name, survey) ? undefined : survey.warning(name),
      ),
      ...Array.from(this.#declared.keys(), (name) =>
        surveys.has(name) ? undefined : `${quote(name)} is declared under "columns", but no record so far has it.`,
      ),
      ...this.#namedButAbsent([...surveys.keys(), ...this.#declared.keys()]).map(
        (name) => `${this.rules.named?.[name]} names ${quote(name)}, but no record so far has it.`,
      ),
      this.#precisionWarning(surveys),
    ].filter((warning) => warning !== undefined);
  }

  #namedButAbsent(names: readonly string[], source = 'the input'): string[] {
    return Object.keys(this.rules.named ?? {}).filter((name) => findName(name, names, source) === undefined);
  }

  #keyNames(): KeyNames {
    return this.#keys?.names ?? declaredKeyNames(this.rules);
  }

  #findKeys(records: Records): KeyReaders | undefined {
    const { layout } = records;
    const found = new Set(layout.format === 'csv' ? layout.columns : []);
    if (layout.format !== 'csv') {
      this.#forEach(records, (fields) => {
        for (let index = 0; index < fields.length; index++) found.add(fields.at(index).name);
      });
    }
    if (found.size === 0) return undefined;
    // A declared column need not be in the first records of a stream. A header leaves no such doubt.
    if (layout.format === 'csv') this.#scanner.columnsUnder(layout.columns);
    else for (const name of this.#declared.keys()) found.add(name);

    if (records.isExported && this.#hasCopiedId(records)) found.delete(EXAMPLE_ID);
    const names = findKeyNames(this.rules, [...found], sourceOf(records));
    const parts = names.id.map((name) => ({ name, column: this.#scanner.columnOf(name) }));
    return {
      names,
      ids: new IdReader(parts, this.#normalization, EDITION),
      idSurveys: parts.map(
        (_, at) => new IdSurvey((this.rules.keys?.[at] ?? this.#normalization).normalize.at(-1) === 'phone'),
      ),
      timeColumn: names.time === undefined ? NO_COLUMN : this.#scanner.columnOf(names.time),
    };
  }

  /** Whether `example_id` only repeats the column `id`, which is then all that the party's other inputs have. */
  #hasCopiedId({ layout, payloads, source = 'the input' }: Records): boolean {
    if (this.rules.id?.length) return false;
    if (payloads.length === 0) return layout.format === 'csv' && findName('id', layout.columns, source) !== undefined;
    const scanner = new Scanner([], true);
    const fields = scanner.scan(layout, payloads.bytes, 0, payloads.ends[0]);
    const idIn = (name: string) =>
      bytesOf(new IdReader([{ name, column: scanner.columnOf(name) }], this.#normalization, EDITION).read(fields));
    const own = findName('id', scanner.names, source);
    try {
      return own !== undefined && idIn(own).equals(idIn(EXAMPLE_ID));
    } catch (error) {
      reasonOf(error);
      return false;
    }
  }

  #addHeader(header: readonly string[], { ids, timeColumn }: KeyReaders, source: string): void {
    const columns = this.#scanner.columnsUnder(header);
    for (const { name, column } of this.rules.keys ? [] : ids.parts) {
      if (!columns.includes(column)) throw unknownColumn(`${quote(name)} for the id`, header, source);
    }
    if (this.rules.time !== undefined && !columns.includes(timeColumn)) {
      throw unknownColumn(`${quote(this.rules.time)} for the time`, header, source);
    }
    for (const name of this.#namedButAbsent([...header, ...this.#declared.keys()], source)) {
      throw unknownColumn(`${quote(name)} for ${this.rules.named?.[name]}`, header, source);
    }
    for (const column of columns) if (column !== NO_COLUMN) this.#surveyOf(column);
  }

  #passOverKnown(header: readonly string[], rows: number, { ids, timeColumn }: KeyReaders): void {
    for (const column of this.#scanner.columnsUnder(header)) {
      if (column === NO_COLUMN || column === timeColumn || ids.parts.some((part) => part.column === column)) continue;
      this.#scanner.passOver(column, this.#surveyOf(column).passOver(rows, this.#format.types === 'tensor'));
    }
  }

  /** @returns Whether it has added them all. Otherwise it has added none. */
  #addFamiliar(records: Records, { names, idSurveys }: KeyReaders): boolean {
    const time = names.time === undefined ? null : { column: names.time, format: this.rules.timeFormat ?? 'seconds' };
    this.#familiar ??= new FamiliarExamples(this.#found(), {
      id: { columns: [...names.id], ...this.#normalization },
      time,
    });
    const found = this.#familiar.add(records);
    if (!found) return false;
    const { ids, times } = found;
    let index = 0;
    const origin = () => records.origin(index);
    for (; index < ids.length; index++) {
      idSurveys[0].add({ bytes: ids.bytes, start: ids.start(index), end: ids.ends[index] }, origin);
      if (time) this.#times.add(times[index], origin);
    }
    return true;
  }

  /** A record without an id or a readable time, or with a key twice, will be rejected, so a row of totals or of units sways no type. */
  #addRecord(fields: Fields, keys: KeyReaders, layout: Layout, origin: Origin): void {
    const { ids, idSurveys, timeColumn } = keys;
    const decimalComma = hasDecimalComma(layout);
    if (layout.format === 'json' && fields.hasRepeats()) return;
    if (this.rules.keys) ids.read(fields);
    for (let part = 0; part < idSurveys.length; part++) {
      const id = ids.readPart(fields, ids.parts[part]);
      if (id.end > id.start) idSurveys[part].add(id, origin);
    }
    const time = timeColumn === NO_COLUMN ? undefined : rawTimeIn(fields.find(timeColumn), decimalComma);
    if (time !== undefined && !this.#times.add(time, origin)) return;
    for (let index = 0; index < fields.length; index++) {
      const field = fields.at(index);
      if (field.column !== NO_COLUMN) this.#surveyOf(field.column).add(field, decimalComma, origin);
    }
  }

  #forEach(records: Records, visit: (fields: Fields, origin: Origin) => void): void {
    const { layout, payloads } = records;
    let index = 0;
    const origin = () => records.origin(index);
    for (; index < payloads.length; index++) {
      try {
        visit(this.#scanner.scan(layout, payloads.bytes, payloads.start(index), payloads.ends[index]), origin);
      } catch (error) {
        // Rejecting it is for `admit`.
        reasonOf(error);
      }
    }
  }

  #surveyOf(column: number): ColumnSurvey {
    return (this.#columns[column] ??= new ColumnSurvey(this.#format.types === 'rich'));
  }

  /** The columns that a header or a good record has had, in the order of their first appearance. */
  #found(): Map<string, ColumnSurvey> {
    return new Map(
      this.#scanner.names.flatMap((name, column) => {
        const survey = this.#columns[column];
        return survey ? [[name, survey]] : [];
      }),
    );
  }

  #isUntyped(name: string, survey: ColumnSurvey | undefined): boolean {
    if (!this.isOfStream || survey?.hasValue || survey?.stated.types.length) return false;
    const { id, time } = this.#keyNames();
    return !this.#declared.has(name) && ![...id, time, ...Object.keys(this.rules.added ?? {})].includes(name);
  }

  #typeOf(name: string, survey: ColumnSurvey | undefined): ColumnType {
    // Ids that are all digits so far are still text: the next may be 007, or have a letter.
    const isTextId = this.#keyNames().id.includes(name) && !survey?.isFeature && !survey?.mayBeBinary;
    const added = new Map(Object.entries(this.rules.added ?? {}));
    return this.#declared.get(name) ?? (survey && !isTextId ? survey.type() : (added.get(name) ?? 'string'));
  }

  #precisionWarning(surveys: Map<string, ColumnSurvey>): string | undefined {
    const lossy = [...surveys].filter(
      ([name, survey]) => survey.tooPrecise !== undefined && this.#typeOf(name, survey).startsWith('float32'),
    );
    if (this.#format.types !== 'tensor' || lossy.length === 0) return undefined;
    const shown = lossy.slice(0, COLUMNS_SHOWN).map(([name]) => quote(name));
    const more = lossy.length > COLUMNS_SHOWN ? ` and ${lossy.length - COLUMNS_SHOWN} more` : '';
    return (
      `A tf.Example holds float32, about 7 digits, so values in ${shown.join(', ')}${more} lose some, such as ` +
      `${lossy[0][1].tooPrecise}. To keep them all, write Parquet or CSV blocks, or declare the column as string.`
    );
  }
}

function sourceOf(records: Records): string {
  return records.source ?? 'the input';
}
