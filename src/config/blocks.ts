import { quote } from '../base/errors.ts';
import { blockFormatOf } from '../records/output/formats/list.ts';
import { RICH_TYPES, valueTypeOf } from '../records/schema/schema.ts';
import type { CheckedSpec, PartySettings } from './spec.ts';

/** What is wrong between the keys that say how a party's rows are handed out. */
export function findBlockConflict(spec: CheckedSpec, key: string, party: PartySettings): string | undefined {
  const format = blockFormatOf(party);
  if (party.blockCompression !== 'none' && !format.isCompressible) {
    return `${key}.blockCompression is for tfrecord blocks, not ${format.name}`;
  }
  const rich = Object.entries(party.columns ?? {}).find(([, type]) =>
    RICH_TYPES.some((each) => each === valueTypeOf(type)),
  );
  if (rich && format.types !== 'rich') {
    return `${key}.columns gives ${quote(rich[0])} the type ${rich[1]}, which needs blockFormat: parquet`;
  }
  if (party.rowsTopic && !spec.kafka) return `${key}.rowsTopic needs kafka: no other client can read the embedded log`;
  return undefined;
}
