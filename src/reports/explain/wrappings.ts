import { createHash } from 'node:crypto';
import { byRole, peerOf, ROLES, type Role } from '../../base/roles.ts';
import { commonStart, hashOf } from './id-shapes.ts';
import { bare, folded } from './spelling.ts';
import { type Cause, groupBy, isBeyondChance, type KeyComparison, neighbours, type Rewrite, thinned } from './twins.ts';

/* Keys of which one party has a label around each or some, or a hash. */

/** So many of a party's keys must have a label for it to be the party's way of writing, and not a kind of record. */
const LABELLED_SHARE = 0.95;
const LABEL_WITNESSES = 1000;
const LONGEST_STRAY_LABEL = 32;

/** The two ends of a key, each with how to cut so many characters off it. A label does not end inside a number. */
const ENDS = [
  { name: 'prefix', isWhole: /\D$/, cut: (text: string, at: number) => [text.slice(0, at), text.slice(at)] },
  { name: 'suffix', isWhole: /^\D/, cut: (text: string, at: number) => [text.slice(-at), text.slice(0, -at)] },
];

const baring: Rewrite = (parts) => parts.map(bare);

export function wrappingCauses(keys: KeyComparison): Cause[] {
  const { parts } = keys.samples.follower.items[0];
  return parts.flatMap((_, part) => {
    const onAll = affixCauses(keys, part);
    const affixes = onAll.length > 0 ? onAll : ROLES.flatMap((role) => strayLabelCauses(keys, part, role));
    return [...affixes, ...hashCauses(keys, part)];
  });
}

/** A label before or after every key, such as `user_` or `@shop.example`. */
function affixCauses(keys: KeyComparison, part: number): Cause[] {
  const reversed = (text: string): string => text.split('').reverse().join('');
  const labels = byRole((role) => {
    const values = thinned(keys.valuesOf(role, part), LABEL_WITNESSES);
    return { before: labelOf(values), after: reversed(labelOf(values.map(reversed))) };
  });
  const ends = (['before', 'after'] as const).filter((end) => bare(labels.leader[end]) !== bare(labels.follower[end]));
  if (ends.length === 0) return [];
  const unlabel: Rewrite = (parts, role) => {
    const [text, { before, after }] = [parts[part], labels[role]];
    const isLabelled = text.startsWith(before) && text.endsWith(after);
    return baring(isLabelled ? parts.with(part, text.slice(before.length, text.length - after.length)) : parts, role);
  };
  const twins = keys.twins(unlabel, baring);
  if (twins.length === 0) return [];

  const cores = byRole((role) => {
    const rewritten = keys.alone[role].map(({ parts }) => unlabel(parts, role));
    return new Set(rewritten.map((parts) => [...parts.toSpliced(part, 1), parts[part]].join('\0')));
  });
  const among = Math.min(cores.leader.size, cores.follower.size);
  const found = [...cores.follower].filter((core) => cores.leader.has(core)).length;
  const isGuess = !isBeyondChance(found, among, neighbours(cores.follower, cores.leader));
  // Of counters, `user_7` may well be `7`. That `order_7` is `user_7` would need proof.
  const isOneSided = ends.every((end) => ROLES.some((role) => labels[role][end] === ''));
  if (isGuess && !(isOneSided && found >= among / 2)) return [];
  const how = `differ in their ${ends.map((end) => (end === 'before' ? 'prefix' : 'suffix')).join(' and ')}`;
  const cure = `${isGuess ? 'If those are the same example, writing' : 'Writing'} them in the same way`;
  return [{ kind: 'affix', evidence: keys.describe(twins[0], how), cure, matches: keys.matchesOf(twins), isGuess }];
}

/** A label on only some of a party's keys. It may mark another kind of record, so what is left has to match exactly. */
function strayLabelCauses(keys: KeyComparison, part: number, labelled: Role): Cause[] {
  const [own, others] = [labelled, peerOf(labelled)].map((role) => keys.alone[role].map(({ parts }) => parts[part]));
  const [wanted, witnesses] = [new Set(others), thinned(own, LABEL_WITNESSES)];
  return ENDS.flatMap(({ name, isWhole, cut }) => {
    const cuts = witnesses.flatMap((text) =>
      Array.from({ length: Math.min(text.length - 1, LONGEST_STRAY_LABEL) }, (_, at) => cut(text, at + 1)).filter(
        ([label, core]) => wanted.has(core) && isWhole.test(label),
      ),
    );
    const [commonest] = [...groupBy(cuts, ([label]) => label)].sort(([, a], [, b]) => b.length - a.length);
    if (!commonest) return [];
    const [label, found] = commonest;
    const bearers = witnesses.filter((text) => cut(text, label.length)[0] === label).length;
    const chance = bearers * densityOf(keys.valuesOf(peerOf(labelled), part));
    if (!isBeyondChance(found.length, witnesses.length, chance)) return [];
    const twins = keys.twins((parts, role) => {
      const [end, core] = cut(parts[part], label.length);
      return role === labelled && end === label ? parts.with(part, core) : parts;
    }, baring);
    if (twins.length === 0) return [];
    const evidence = keys.describe(twins[0], `differ in a ${name} that the ${labelled} writes`);
    return { kind: 'affix', evidence, cure: 'Writing them in the same way', matches: keys.matchesOf(twins) };
  });
}

/** How likely any number of their range is to be among the values. `guest_7` finds a `7` in every table that counts. */
function densityOf(values: readonly string[]): number {
  const numbers = [...new Set(values.filter((text) => /^\d+$/.test(text)).map(Number))].sort((a, b) => a - b);
  const gaps = numbers.slice(1).map((number, at) => number - numbers[at]);
  return numbers.length === 0 ? 0 : 1 / (gaps.sort((a, b) => a - b).at(gaps.length >> 2) ?? 1);
}

/** What nearly all values start with. Digits at its end are those of a number. */
function labelOf(values: readonly string[]): string {
  const spared = Math.floor(((1 - LABELLED_SHARE) / 2) * values.length);
  const sorted = values.toSorted();
  const [first = '', last = ''] = [sorted.at(spared), sorted.at(-1 - spared)];
  return /^.*\D/s.exec(first === last ? (/^\D*/.exec(first)?.[0] ?? '') : commonStart(first, last))?.[0] ?? '';
}

function hashCauses(keys: KeyComparison, part: number): Cause[] {
  const hashes = byRole((role) => hashOf(keys.valuesOf(role, part)));
  return ROLES.flatMap((hashed) => {
    const hash = hashes[hashed];
    if (!hash || hash === hashes[peerOf(hashed)]) return [];
    // Addresses are often hashed in lower case.
    const [twins] = [String, folded]
      .map((prepare) => {
        const digest = (text: string): string => createHash(hash.replace('-', '')).update(prepare(text)).digest('hex');
        return keys.twins((parts, role) => parts.with(part, (role === hashed ? folded : digest)(parts[part])));
      })
      .sort((a, b) => b.length - a.length);
    if (twins.length === 0) return [];
    const evidence = keys.describe(twins[0], `differ in that the ${hashed}'s are ${hash} hashes`);
    const cure = 'Hashing in the same way, or not at all as a private join allows,';
    return { kind: 'hash', evidence, cure, matches: keys.matchesOf(twins) };
  });
}
