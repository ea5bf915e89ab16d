import { quote } from '../../base/errors.ts';
import { byRole, ROLES } from '../../base/roles.ts';
import { type Cause, isBeyondChance, type KeyComparison, textOf } from './twins.ts';

/* Keys of several columns. */

const HARDLY_ANY = 0.02;

export function orderCauses(keys: KeyComparison): Cause[] {
  const twins = keys.names.length > 1 ? keys.twins((parts) => parts.toSorted()) : [];
  if (twins.length === 0) return [];
  const [ours, theirs] = ROLES.map((role) => quote(twins[0][role].parts.join('|')));
  const evidence = `The parts of the ids are in another order: the leader has ${ours} where the follower has ${theirs}.`;
  const cure = 'Listing the id columns in the same order, in a new job,';
  return [{ kind: 'partOrder', evidence, cure, matches: keys.matchesOf(twins) }];
}

/**
 * The one part on which the parties disagree. That the others match without it proves little: most customers share a
 * shop. So either they identify a record, or the parties write that part in ways that have nothing in common.
 */
export function partCauses(keys: KeyComparison): Cause[] {
  if (keys.names.length < 2) return [];
  return keys.names.flatMap((_, part) => {
    const pairing = keys.pair((parts) => parts.toSpliced(part, 1));
    const { twins } = pairing;
    const isTelling = pairing.isTelling && identifyWithout(keys, part, twins.length);
    if (twins.length === 0 || !(isTelling || isForeign(keys, part))) return [];
    const evidence = keys.describe(twins[0], 'disagree where the other columns agree');
    const cure = 'Agreeing on that column';
    return { kind: 'part', evidence, cure, matches: keys.matchesOf(twins), isGuess: !isTelling };
  });
}

/** A few unmatched keys may happen to differ in the other parts, so this goes by all keys, matched or not. */
function identifyWithout({ samples, alone }: KeyComparison, part: number, twins: number): boolean {
  const mergedShares = ROLES.map((role) => {
    const whole = samples[role].items.map(({ parts }) => parts);
    return 1 - new Set(whole.map((parts) => textOf(parts.toSpliced(part, 1)))).size / new Set(whole.map(textOf)).size;
  });
  // Of two keys that become one, both had a twin.
  const chance = 2 * Math.max(...mergedShares) * Math.min(alone.leader.length, alone.follower.length);
  return isBeyondChance(twins, samples.follower.items.length, chance);
}

/** Two lots of customers have no value in common either, so it goes by the values' shapes, or by few and recurring ones. */
function isForeign(keys: KeyComparison, part: number): boolean {
  const values = byRole((role) => keys.valuesOf(role, part));
  const isDisjoint = (seen: (text: string) => string): boolean => {
    const known = new Set(values.leader.map(seen));
    return values.follower.filter((text) => known.has(seen(text))).length <= HARDLY_ANY * values.follower.length;
  };
  const areFew = ROLES.every((role) => new Set(values[role]).size ** 2 <= values[role].length);
  return isDisjoint(areFew ? String : (text) => text.replace(/[\p{L}\p{N}]+/gu, (run) => (/\D/.test(run) ? 'a' : '0')));
}
