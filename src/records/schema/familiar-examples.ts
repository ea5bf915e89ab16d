import { NO_TIME } from '../../base/batch.ts';
import { NO_COLUMN } from '../fields.ts';
import { type FoundKeys, PlainKeys } from '../kernels/plain-keys.ts';
import type { Records } from '../records.ts';
import { scannerFor } from '../scanner.ts';
import type { ColumnSurvey } from './column-survey.ts';
import { EDITION, EXAMPLE_ID, type Schema } from './schema.ts';

/** Spares a survey the `tf.Example`s whose every feature is like those that it has seen of that name. */
export class FamiliarExamples {
  readonly #surveys: (ColumnSurvey | undefined)[];
  readonly #plain: PlainKeys | undefined;

  /** @param surveys By name. It is good for as long as nothing else adds to them. */
  constructor(
    surveys: ReadonlyMap<string, ColumnSurvey>,
    private readonly keys: Pick<Schema, 'id' | 'time'>,
  ) {
    const names = new Set([EXAMPLE_ID, ...[...surveys].flatMap(([name, { isFeature }]) => (isFeature ? [name] : []))]);
    this.#surveys = Array.from(names, (name) => (surveys.get(name)?.isFeature ? surveys.get(name) : undefined));
    const columns = Array.from(names, (name, at) => ({ name, type: this.#surveys[at]?.type() ?? 'bytes' }));
    const schema = { version: 1, edition: EDITION, blockFormat: 'tfrecord', ...keys, columns } as const;
    const hasTimes = !keys.time || names.has(keys.time.column);
    this.#plain = hasTimes ? new PlainKeys(schema, scannerFor(schema), this.#surveys[0] ? NO_COLUMN : 0) : undefined;
  }

  /** If all are familiar, and each has an id and any time, it counts their features. @returns Their keys, if it has. */
  add({ layout, payloads }: Records): FoundKeys | undefined {
    const found = this.#plain?.find(layout, payloads);
    if (!found || found.others.length > 0 || (this.keys.time && found.times.includes(NO_TIME))) return undefined;
    this.#surveys.forEach((survey, column) => survey?.addUsualFeatures(found.features[column]));
    return found;
  }
}
