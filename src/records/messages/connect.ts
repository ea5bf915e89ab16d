import * as z from 'zod';
import type { Field } from '../fields.ts';
import { bytesOf, textOf } from '../text.ts';

/* Kafka Connect's JSON converter writes a decimal as base64, and its scale only in the envelope's `schema`. */

const DECIMAL = 'org.apache.kafka.connect.data.Decimal';

const struct = z.object({
  fields: z.array(
    z.looseObject({
      field: z.string(),
      name: z.string().nullish(),
      parameters: z.object({ scale: z.coerce.number().optional() }).nullish(),
    }),
  ),
});

/** Finds the decimal columns of the record at a path. Most messages have the schema of the one before. */
export class ConnectDecimals {
  #last = { schema: Buffer.of(), scales: new Map<string, number>() };

  /** @param path Below `payload`. */
  constructor(private readonly path: readonly string[]) {}

  /** Each one's scale, by name. */
  in(schema: Field): ReadonlyMap<string, number> {
    if (!this.#last.schema.equals(bytesOf(schema))) {
      this.#last = { schema: Buffer.from(bytesOf(schema)), scales: new Map(this.#find(textOf(schema))) };
    }
    return this.#last.scales;
  }

  #find(text: string): [string, number][] {
    if (!text.includes(DECIMAL)) return [];
    const fieldsOf = (schema: unknown) => struct.safeParse(schema).data?.fields ?? [];
    // Our scanner lets NaN and Infinity through, and JSON.parse does not.
    const whole: unknown = JSON.parse(text.replace(/-?\b(NaN|Infinity)\b/g, '0'));
    const record = this.path.reduce((outer, name) => fieldsOf(outer).find(({ field }) => field === name), whole);
    return fieldsOf(record).flatMap(({ field, name, parameters }) =>
      name === DECIMAL ? [[field, parameters?.scale ?? 0]] : [],
    );
  }
}
