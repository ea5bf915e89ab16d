import { byRole, peerOf, type Role } from '../../base/roles.ts';
import { valueReader } from '../../join/attribution/entry.ts';
import { EXAMPLE_ID } from '../../records/schema/schema.ts';
import { conditionCauses, isEquation, LEAST_GROWTH, partnerAmong, Trials } from './conditions.ts';
import type { Attribution, JoinRules } from './join-rules.ts';
import { orderCauses, partCauses } from './parts.ts';
import { idText, type SampledKey, type Samples, utf8Of } from './samples.ts';
import { spellingCauses } from './spelling.ts';
import { type Cause, type Key, KeyComparison, preferring, sumOf, textOf } from './twins.ts';
import { wrappingCauses } from './wrappings.ts';

/* The causes that show in what the parties' records are matched by. */

/** @param idColumns The follower's. */
export function idCauses(samples: Samples, rules: JoinRules, idColumns: readonly string[]): Cause[] {
  const split = (id: string): string[] => id.match(/(?:\\.|[^|])+/gs) ?? [];
  // The leader may have one column where the follower has several.
  const isSplit = idColumns.length > 1 && split(idText(samples.leader.items[0])).length === idColumns.length;
  const keyed = byRole((role) => {
    const items = samples[role].items.map((item) => ({
      ...item,
      parts: isSplit ? split(idText(item)) : [idText(item)],
    }));
    return { ...samples[role], items: items.filter(({ parts }) => !isSplit || parts.length === idColumns.length) };
  });
  const known = byRole((role) => new Map(keyed[role].items.map((key) => [textOf(key.parts), key])));
  const joinsOnce = rules.maxMatchingWindow !== undefined;
  const alone = byRole((role) =>
    (joinsOnce ? [...known[role].values()] : keyed[role].items).filter(
      ({ parts }) => (!joinsOnce && role === 'leader') || !known[peerOf(role)].has(textOf(parts)),
    ),
  );
  const keys = new KeyComparison(keyed, alone, isSplit ? idColumns : []);
  return preferring([...writingCauses(keys, rules), ...orderCauses(keys)], partCauses(keys));
}

/** @param matches How many of the follower's records have joined. */
export function expressionCauses(
  samples: Samples,
  rules: JoinRules,
  attribution: Attribution,
  matches: number,
): Cause[] {
  const trials = new Trials(samples, attribution);
  const joined = new Set(
    trials
      .joiner(attribution.on)(samples.follower.items)
      .map(({ follower }) => follower),
  );
  const [best = []] = attribution.on
    .map((terms) => {
      const columns = terms.filter(isEquation).map(({ column }) => column);
      if (columns.length === 0) return [];
      const keysOf = (role: Role, items: readonly SampledKey[]): Key[] => {
        const readers = columns.map((column) => valueReader(column, attribution.columns[role]));
        return items.map((item) => ({ ...item, parts: readers.map((read) => utf8Of(read(item))) }));
      };
      const keyed = byRole((role) => ({
        ...samples[role],
        items: keysOf(role, role === 'leader' ? trials.leaders : samples[role].items),
      }));
      const unjoined = keyed.follower.items.filter((_, at) => !joined.has(samples.follower.items[at]));
      const rest = trials.routeOf(terms.filter((term) => !isEquation(term)));
      const keys = new KeyComparison(
        keyed,
        { leader: keyed.leader.items, follower: unjoined },
        columns.join() === EXAMPLE_ID ? [] : columns,
        (leaders, follower) => partnerAmong(leaders, follower, rest),
      );
      // A column of an expression is there to turn pairs away, as a condition is.
      const parts = partCauses(keys).filter((cause) => cause.matches >= (LEAST_GROWTH - 1) * matches);
      return preferring(writingCauses(keys, rules), parts);
    })
    // A record that two alternatives would join counts once.
    .sort((a, b) => sumOf(b) - sumOf(a));
  return [...best, ...conditionCauses(trials, matches)];
}

function writingCauses(keys: KeyComparison, { normalizeIds, key }: JoinRules): Cause[] {
  return preferring(spellingCauses(keys, normalizeIds, key), wrappingCauses(keys));
}
