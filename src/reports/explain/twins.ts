import { quote } from '../../base/errors.ts';
import { byRole, ROLES, type Role } from '../../base/roles.ts';
import type { Placed, Sample, SampledKey } from './samples.ts';

/*
 * A cause is only named on evidence: its cure is tried on samples of both parties' records. Twins are a record of each
 * party that do not match now, and would with the cure.
 */

export type Twin<T> = Record<Role, T & Placed>;

/** What would raise the join rate, and by how much. */
export interface Cause {
  readonly kind: 'spelling' | 'affix' | 'hash' | 'column' | 'part' | 'partOrder' | 'timeZone' | 'condition';
  readonly evidence: string;
  /** Completes "… would add so many matches". */
  readonly cure: string;
  readonly matches: number;
  /** The samples fit this cause, and cannot prove it. */
  readonly isGuess?: boolean;
}

/** So many twins are no accident. In inputs too short for that, a fifth of the records will do. */
const LEAST_TWINS = 5;

/** @param among How many could have been twins. @param chance How many would be without any cause. */
export function isBeyondChance(twins: number, among: number, chance = 0): boolean {
  return twins > 0 && twins >= 2 * chance + Math.min(LEAST_TWINS, among / LEAST_TWINS);
}

/** How many of the values would still find a partner if each were one higher. Any two counters have values in common. */
export function neighbours(values: Iterable<string>, known: Pick<ReadonlySet<string>, 'has'>): number {
  const next = (digits: string): string => String(BigInt(digits) + 1n).padStart(digits.length, '0');
  return [...values].filter((value) => /\d$/.test(value) && known.has(value.replace(/\d{1,20}$/, next))).length;
}

/**
 * How many twins the whole inputs have. Where both are in like order, twins lie at the same end, and a tenth of each
 * input holds a tenth of them. Where order is random, they lie across the ends as often, and it holds a hundredth.
 */
export function extrapolate(twins: readonly Twin<unknown>[], samples: Record<Role, { share: number }>): number {
  const across = twins.filter(({ leader, follower }) => leader.isLate !== follower.isLate).length;
  const atRandom = 2 * Math.min(across, twins.length - across);
  const shares = [samples.leader.share, samples.follower.share];
  return atRandom / (shares[0] * shares[1]) + (twins.length - atRandom) / Math.min(...shares);
}

export interface Key extends SampledKey {
  /** What has to be equal for two records to match: the parts of an id, or the columns that `join.on` equates. */
  readonly parts: readonly string[];
}

/** Gives a party's key as it would be after a cure. */
export type Rewrite = (parts: readonly string[], role: Role) => readonly string[];

export interface Pairing {
  readonly twins: Twin<Key>[];
  /** Whether they are more than chance gives, going by how many of a party's own keys the rewriting makes equal. */
  readonly isTelling: boolean;
}

export const textOf = (parts: readonly string[]): string => parts.join('\0');

/** Both parties' sampled keys, on which cures are tried. */
export class KeyComparison {
  /**
   * @param alone Those that could gain a partner.
   * @param names Of the parts, for people. A plain id has none.
   * @param pick Which of the leader's records with its key a record joins, if any.
   */
  constructor(
    readonly samples: Record<Role, Sample<Key>>,
    readonly alone: Record<Role, readonly Key[]>,
    readonly names: readonly string[],
    private readonly pick = (leaders: readonly Key[], _follower: Key): Key | undefined => leaders[0],
  ) {}

  /** One part of each of a party's sampled keys. */
  valuesOf(role: Role, part: number): string[] {
    return this.samples[role].items.map(({ parts }) => parts[part]).filter(Boolean);
  }

  /** None that may be chance. */
  twins(rewrite: Rewrite, lesser?: Rewrite): Twin<Key>[] {
    const { twins, isTelling } = this.pair(rewrite, lesser);
    return isTelling ? twins : [];
  }

  /** @param lesser The twins that this brings about too are left out. */
  pair(rewrite: Rewrite, lesser: Rewrite = (parts) => parts): Pairing {
    const groups = byRole((role) =>
      groupBy(this.alone[role], ({ parts }) => {
        const rewritten = rewrite(parts, role);
        return rewritten.includes('') ? undefined : textOf(rewritten);
      }),
    );
    const twins = [...groups.follower].flatMap(([text, followers]) => {
      const leaders = groups.leader.get(text);
      return (leaders ? followers : []).flatMap((follower) => {
        const leader = leaders && this.pick(leaders, follower);
        const isNew = leader && textOf(lesser(leader.parts, 'leader')) !== textOf(lesser(follower.parts, 'follower'));
        return isNew ? { leader, follower } : [];
      });
    });
    if (twins.length === 0) return { twins, isTelling: false };

    const distinct = (keys: readonly Key[]): number => new Set(keys.map(({ parts }) => textOf(parts))).size;
    const { leader: a, follower: b } = byRole((role) => distinct([...groups[role].values()].flat()));
    const merged = a + b - groups.leader.size - groups.follower.size;
    // There are a·b pairs of keys across the parties, and (a² + b²) / 2 within them.
    const chance = (merged * 2 * a * b) / (a * a + b * b);
    // However many records one key of the leader's attracts, that is one coincidence.
    const coincidences = Math.min(...ROLES.map((role) => distinct(twins.map((twin) => twin[role]))));
    return { twins, isTelling: isBeyondChance(coincidences, Math.min(a, b), chance) };
  }

  matchesOf(twins: readonly Twin<Key>[]): number {
    return extrapolate(twins, this.samples);
  }

  /** As in `The ids differ in letter case: the leader has "A" where the follower has "a".` */
  describe({ leader, follower }: Twin<Key>, how: string): string {
    const part = leader.parts.findIndex((text, at) => text !== follower.parts[at]);
    const subject = this.names.length > 0 ? `The values of ${quote(this.names[part])}` : 'The ids';
    const [ours, theirs] = [leader, follower].map(({ parts }) => (parts[part] ? quote(parts[part]) : 'none'));
    return `${subject} ${how}: the leader has ${ours} where the follower has ${theirs}.`;
  }
}

/** Items without a key are left out. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string | undefined): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined && !groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** At most `count` items, spread evenly. */
export function thinned<T>(items: readonly T[], count: number): T[] {
  const stride = Math.ceil(items.length / count);
  return items.filter((_, at) => at % stride === 0);
}

export function sumOf(causes: readonly Cause[]): number {
  return causes.reduce((sum, { matches }) => sum + matches, 0);
}

/** The first causes, and those of the second that explain clearly more. */
export function preferring(first: readonly Cause[], second: readonly Cause[]): Cause[] {
  return [...first, ...second.filter(({ matches }) => matches > 2 * sumOf(first))];
}
