import { quote } from '../base/errors.ts';
import { byRole, ROLES } from '../base/roles.ts';
import { type KeyForm, ONE_KEY, plainKeys, tokenKeys } from '../join/keys.ts';
import { TOKEN_BYTES } from '../privacy/cipher.ts';
import { foldName } from '../records/schema/key-columns.ts';
import { ID_NORMALIZATIONS } from '../records/schema/schema.ts';
import type { CheckedSpec, KeyedJoin, WrittenSpec } from './spec.ts';

/* What follows from `join.keys`. See docs/keys.md. */

export function findKeyConflict(spec: WrittenSpec): string | undefined {
  const { keys, normalizeIds, on, maxConversionDelay, negatives, duplicates, reconcile } = spec.join;
  const stranger = Object.keys(Array.isArray(normalizeIds) ? {} : normalizeIds).find((name) => !keys?.includes(name));
  if (stranger !== undefined)
    return `join.normalizeIds has steps for ${quote(stranger)}, which join.keys does not list`;
  if (!keys || spec.leaders) return undefined;

  const withId = ROLES.find((role) => spec[role]?.id);
  if (withId) return `${withId}.id cannot go with join.keys. If its column has another name, use ${withId}.rename`;
  const twice = keys.find((name, at) => keys.findIndex((other) => foldName(other) === foldName(name)) < at);
  if (twice !== undefined) return `join.keys lists ${quote(twice)} twice`;
  if (keys.length === 1) return undefined;

  const odd = keys.find((name) => name.includes(':'));
  if (odd !== undefined)
    return `join.keys has ${quote(odd)}, and in example_id a colon ends the key's name. Rename the column`;
  const uses: [key: string, value: unknown, reason: string][] = [
    ['join.on', on, 'write the keys as its alternatives, or leave it out'],
    ['join.maxConversionDelay', maxConversionDelay, 'it belongs to an attribution join'],
    ['join.duplicates: all', duplicates === 'all', 'each record joins at most once'],
    ['join.reconcile: false', !reconcile, 'the later keys are matched in reconciliation'],
    ['join.negatives', negatives, "a negative's example_id would show the follower a value that it does not hold"],
  ];
  const [key, , reason] = uses.find(([, value]) => value) ?? [];
  return key && `${key} cannot go with several join.keys: ${reason}`;
}

/**
 * Makes the keys each party's id columns. Records that share only a later key have to meet, and any record can be the
 * link between two values, so several keys take a single partition.
 */
export function resolveKeys(spec: WrittenSpec): CheckedSpec {
  const { keys: names, normalizeIds: written, ...join } = spec.join;
  const byName = new Map(Object.entries(Array.isArray(written) ? {} : written));
  const stepsOf = (name: string) => (Array.isArray(written) ? written : (byName.get(name) ?? []));
  const parties = byRole((role) => spec[role] && { ...spec[role], id: names ?? spec[role].id });
  if (!names || names.length === 1)
    return { ...spec, ...parties, join: { ...join, normalizeIds: stepsOf(names?.[0] ?? '') } };

  const keys = names.map((name) => ({
    name,
    normalize: ID_NORMALIZATIONS.filter((step) => stepsOf(name).includes(step)),
  }));
  const normalizeIds = [...new Set(keys.flatMap(({ normalize }) => normalize))];
  const unusedPartitions = spec.partitions > 1 ? spec.partitions : undefined;
  return { ...spec, ...parties, partitions: 1, join: { ...join, keys, normalizeIds, unusedPartitions } };
}

/** How a party's own ids hold the keys, and how those do that are compared. */
export function keyFormsOf(join: KeyedJoin): Record<'own' | 'compared', KeyForm> {
  const own = join.keys ? plainKeys(join.keys.map(({ name }) => name)) : ONE_KEY;
  return { own, compared: join.keys && join.private ? tokenKeys(own.count, TOKEN_BYTES) : own };
}
