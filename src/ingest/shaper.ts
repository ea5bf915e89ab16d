import { resolve } from 'node:path';
import { pickBytes } from '../base/batch.ts';
import { BlockjoinError } from '../base/errors.ts';
import { storedNames } from '../config/columns.ts';
import type { PartySettings } from '../config/spec.ts';
import { rejectAll } from '../protocol/rejects.ts';
import { reasonColumnOf, withoutApostrophes } from '../records/columns/exported.ts';
import { ColumnMapping } from '../records/columns/mapping.ts';
import type { Records } from '../records/records.ts';
import { EXAMPLE_ID } from '../records/schema/schema.ts';
import type { Transform } from './transform.ts';

export interface Shaped {
  readonly records: Records;
  readonly passedOver: number;
}

/** Makes an input's records into the job's: first the `transform`, and then `select`, `drop` and `rename`. */
export class Shaper {
  private constructor(
    private readonly party: PartySettings,
    private readonly transform: Transform | undefined,
    private readonly mapping: ColumnMapping | undefined,
  ) {}

  /** @param directory The pipeline's. */
  static async open(party: PartySettings, directory: string): Promise<Shaper> {
    const path = party.transform && resolve(directory, party.transform);
    const transform = path ? await (await import('./transform.ts')).Transform.load(path) : undefined;
    return new Shaper(party, transform, ColumnMapping.of(party));
  }

  /**
   * A record on which the transform throws stops an input that can be read again, since the fault may well be the
   * transform's. Of any other input it becomes a reject.
   */
  async shape(records: Records, canReadAgain = true): Promise<Shaped> {
    const reasons = reasonColumnOf(records);
    if (reasons) return { records: this.#asExported(records, reasons), passedOver: 0 };
    if (!this.transform || records.payloads.length === 0) return { records: this.#map(records), passedOver: 0 };
    const { failures, passedOver, ...made } = await this.transform.apply(records, canReadAgain ? 1 : Infinity);
    const rejects = failures.flatMap(({ source, reason }) => {
      const origin = records.origin(source);
      if (canReadAgain) {
        const advice = 'That record has not been added. Mend the transform, and the same command carries on.';
        throw new BlockjoinError(
          'BAD_INPUT',
          `The transform threw on ${origin}: ${reason.replace(/\.$/, '')}. ${advice}`,
        );
      }
      const one = { ...records, payloads: pickBytes(records.payloads, [source]), origin: () => origin, rejects: [] };
      // Once its columns have been chosen, it is no longer what the transform expects.
      const replay = this.mapping ? undefined : ({ at: 'transform', layout: records.layout } as const);
      return rejectAll(this.#map(one), `the transform threw: ${reason}`).map((reject) => ({ ...reject, replay }));
    });
    const mapped = this.#map(made.records);
    return { records: { ...mapped, rejects: [...mapped.rejects, ...rejects] }, passedOver };
  }

  /** To be called before the records that have been shaped fix a schema. @throws `UNKNOWN_COLUMN` */
  checkNames(source = 'the input'): void {
    this.mapping?.checkNames(source);
  }

  /** They have been shaped once. What the pipeline leaves out is left out all the same, under the names that they have now. */
  #asExported(records: Records, reasons: string): Records {
    const { select, drop = [], rename = {} } = this.party;
    const renamed = new Map(Object.entries(rename));
    const stored = storedNames(this.party);
    if (stored.id && stored.id.length > 1 && stored.id.includes(EXAMPLE_ID)) {
      const fault = `${records.source} has the whole id as ${EXAMPLE_ID}, in place of the part that had that name.`;
      throw new BlockjoinError('BAD_INPUT', `${fault} Carry these records over with --from-job.`);
    }
    const mapping = ColumnMapping.of({
      ...stored,
      select: select && [...select.map((name) => renamed.get(name) ?? name), ...(this.party.id ? [] : ['id'])],
      drop: [reasons, ...drop.filter((name) => ![...renamed.values()].includes(name))],
    });
    const warnings = this.transform
      ? [`${records.source} holds a job's unmatched records, which the transform has seen already.`]
      : [];
    return {
      ...(mapping?.apply(withoutApostrophes(records)) ?? records),
      isExported: true,
      warnings: [...(records.warnings ?? []), ...warnings],
    };
  }

  #map(records: Records): Records {
    return this.mapping?.apply(records) ?? records;
  }
}
