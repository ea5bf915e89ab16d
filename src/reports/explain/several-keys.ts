import { ByteColumn } from '../../base/batch.ts';
import { quote } from '../../base/errors.ts';
import { byRole, peerOf, ROLES } from '../../base/roles.ts';
import { partsOf } from '../../records/ids.ts';
import type { MatchKey } from '../../records/schema/schema.ts';
import { grouped } from '../words.ts';
import type { JoinRules } from './join-rules.ts';
import { idCauses } from './keys.ts';
import type { Sample, SampledKey, Samples } from './samples.ts';
import type { Cause } from './twins.ts';

/* With several `join.keys`, each is looked into as if it were the id. */

export function describeKeys(pairsByKey: Record<string, number> | undefined): string[] {
  const counts = Object.entries(pairsByKey ?? {}).map(([key, pairs]) => `${grouped(pairs)} on ${quote(key)}`);
  return pairsByKey ? [`The pairs by key: ${counts.join(', ')}.`] : [];
}

/** The same records with their values of one key for ids, which are empty where they lack it. */
export function valuesIn({ items }: Sample<SampledKey>, key: number): SampledKey[] {
  const values = partsOf(ByteColumn.of(items.map(({ id }) => Buffer.from(id, 'latin1'))), key, Buffer.alloc(0));
  return items.map((item, at) => ({ ...item, id: values.at(at).toString('latin1') }));
}

export function onKey({ name }: MatchKey, causes: readonly Cause[]): Cause[] {
  return causes.map((cause) => ({ ...cause, evidence: `On the key ${quote(name)}: ${cause.evidence}` }));
}

/** Records that agree on any key are left out: no cure adds a match for them. */
export function keyCauses(samples: Samples, rules: JoinRules, keys: readonly MatchKey[]): Cause[] {
  const values = byRole((role) => keys.map((_, key) => valuesIn(samples[role], key)));
  const known = byRole((role) => values[role].map((items) => new Set(items.flatMap(({ id }) => id || []))));
  const isAlone = byRole((role) =>
    samples[role].items.map((_, at) => known[peerOf(role)].every((ids, key) => !ids.has(values[role][key][at].id))),
  );
  return keys.flatMap((each, key) => {
    const alone = byRole((role) => ({
      ...samples[role],
      items: values[role][key].filter(({ id }, at) => id !== '' && isAlone[role][at]),
    }));
    if (ROLES.some((role) => alone[role].items.length === 0)) return [];
    return onKey(each, idCauses(alone, { ...rules, normalizeIds: each.normalize, key: each.name }, []));
  });
}
