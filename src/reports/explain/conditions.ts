import { bisect } from '../../base/bisect.ts';
import { ROLES, type Role } from '../../base/roles.ts';
import type { Entry } from '../../join/attribution/entry.ts';
import { EVENT_TIME, type Expression, formatExpression, type Term } from '../../join/attribution/expression.ts';
import { Route } from '../../join/attribution/route.ts';
import { isEpochFormat } from '../../records/time/units.ts';
import { counted, lengthOfTime } from '../words.ts';
import type { Attribution } from './join-rules.ts';
import type { SampledKey, Samples } from './samples.ts';
import { type Cause, extrapolate, groupBy, isBeyondChance, type Twin, thinned } from './twins.ts';

/* Records that agree on the columns of `join.on`, and fail on its times or its other conditions. */

const PROBES = 400;
/** Of a key's records, so many on either side of a probe's time are tried. */
const REACH = 8;
const HOUR_US = 3600e6;
/** How far apart two time zones can be, in hours. */
const OFFSETS = [...Array.from({ length: 52 }, (_, at) => (at + 1) / 2), 5.75].flatMap((hours) => [hours, -hours]);
/** A condition is there to turn pairs away. It is only named if the matches would grow this many times without it. */
export const LEAST_GROWTH = 5;
/** To move a clock loses pairs as it gains others, so less growth says as much. */
const LEAST_ZONE_GROWTH = 1.5;

type Pair = Twin<SampledKey>;

export const isEquation = ({ test, column }: Term): boolean => test === 'same' && column !== EVENT_TIME;

/** Each cure pairs some strangers, which tell more among few pairs. */
const isAsMany = (count: number, most: number): boolean =>
  count >= most * Math.min(0.93, Math.max(0.85, 1 - most ** -0.5));
const isOrder = ({ test, column }: Term): boolean => column === EVENT_TIME && (test === 'lt' || test === 'gt');
const reverse = (term: Term): Term =>
  isOrder(term) ? { test: term.test === 'lt' ? 'gt' : 'lt', column: EVENT_TIME } : term;

/** Joins sampled records under variations of the job's rules. */
export class Trials {
  /** The leader's sample, by time. */
  readonly leaders: readonly SampledKey[];
  readonly #writesDates: boolean;

  constructor(
    readonly samples: Samples,
    readonly rules: Attribution,
  ) {
    this.leaders = samples.leader.items.toSorted((a, b) => (a.timeUs === b.timeUs ? 0 : a.timeUs - b.timeUs));
    this.#writesDates = ROLES.some((role) => this.writesDates(role));
  }

  writesDates(role: Role): boolean {
    return !isEpochFormat(this.samples[role].items[0].timeFormat ?? 'auto');
  }

  routeOf(terms: readonly Term[], delayMs = this.rules.delayMs): Route {
    return new Route(terms, this.rules.columns, 1000 * delayMs, () => this.#writesDates);
  }

  /** Gives what finds a partner for each of the follower's records that has one, once its time is moved. */
  joiner(on: Expression, delayMs?: number): (followers: readonly SampledKey[], shiftUs?: number) => Pair[] {
    const indexes = on.map((terms) => {
      const route = this.routeOf(terms, delayMs);
      return { route, byKey: groupBy(this.leaders, (leader) => route.keyOf('leader', leader)) };
    });
    return (followers, shiftUs = 0) =>
      followers.flatMap((follower) => {
        const moved = { ...follower, timeUs: follower.timeUs + shiftUs };
        for (const { route, byKey } of indexes) {
          const key = route.keyOf('follower', follower);
          const leader = key !== undefined && partnerAmong(byKey.get(key) ?? [], moved, route);
          if (leader) return { leader, follower };
        }
        return [];
      });
  }
}

/** @param leaders In order of time. */
export function partnerAmong<T extends Entry>(leaders: readonly T[], follower: Entry, route: Route): T | undefined {
  const next = bisect(leaders, ({ timeUs }) => timeUs <= follower.timeUs);
  return leaders.slice(Math.max(0, next - REACH), next + REACH).findLast((leader) => route.joins(leader, follower));
}

/** @param matches How many of the follower's records have joined. */
export function conditionCauses(trials: Trials, matches: number): Cause[] {
  const { on, delayMs } = trials.rules;
  const equations = on.map((terms) => terms.filter(isEquation));
  const keyed = trials.joiner(equations, Infinity)(trials.samples.follower.items);
  const probes = thinned(keyed, PROBES).map(({ follower }) => follower);
  const joinAsIs = trials.joiner(on);
  const now = joinAsIs(probes).length;
  const added = ({ length }: readonly Pair[]): number =>
    (extrapolate(keyed, trials.samples) * (length - now)) / probes.length;
  // The samples can lack the partners of records that did join, so the job's own count has to bear it out.
  const grows = (pairs: readonly Pair[], times: number): boolean =>
    isBeyondChance(pairs.length - now, probes.length) &&
    pairs.length >= times * now &&
    added(pairs) >= (times - 1) * matches;

  const unhurried = trials.joiner(on, Infinity)(probes);
  const untimed = on.map((terms) => terms.filter(({ column }) => column !== EVENT_TIME));
  const timeless = trials.joiner(untimed, Infinity)(probes);
  if (grows(timeless, LEAST_ZONE_GROWTH)) {
    const { hours, pairs, gap } = bestShift((shiftUs) => joinAsIs(probes, shiftUs));
    // A clock that is moved past the delays also reverses who comes first, but leaves partners further apart.
    const order = on.flat().find(isOrder);
    const reversed = order ? trials.joiner(on.map((terms) => terms.map(reverse)))(probes) : [];
    const isReversed = order && isAsMany(reversed.length, pairs.length) && usualGap(reversed) <= gap;
    if (isReversed && grows(reversed, LEAST_GROWTH)) {
      const [is, other] = [order, reverse(order)].map((term) => formatExpression([[term]]));
      const evidence = `Most records that pass the rest of join.on fail on ${is}, which compares the leader's time with the follower's.`;
      return [{ kind: 'condition', evidence, cure: `Writing ${other} in its place`, matches: added(reversed) }];
    }
    if (!isReversed && grows(pairs, LEAST_ZONE_GROWTH) && pairs.length >= timeless.length / 2) {
      const said = describeZone(trials, hours, grows(unhurried, LEAST_ZONE_GROWTH));
      return [{ kind: 'timeZone', ...said, matches: added(pairs) }];
    }
  }

  const conditions = new Set(on.flat().flatMap((term) => (isEquation(term) ? [] : formatExpression([[term]]))));
  const eased = [...conditions].map((name) => {
    const without = on.map((terms) => terms.filter((term) => formatExpression([[term]]) !== name));
    return { name, cure: 'Doing without it', pairs: trials.joiner(without)(probes) };
  });
  // With no delay at all, strangers pair too. So a condition that explains half as much comes first.
  const { name, cure, pairs } = eased
    .sort((a, b) => b.pairs.length - a.pairs.length)
    .find(({ pairs }) => pairs.length >= unhurried.length / 2) ?? {
    name: `join.maxConversionDelay, ${lengthOfTime(delayMs)}`,
    cure: cureDelay(unhurried),
    pairs: unhurried,
  };
  const evidence = `Most records that pass the rest of join.on fail on ${name}.`;
  return grows(pairs, LEAST_GROWTH) ? [{ kind: 'condition', evidence, cure, matches: added(pairs) }] : [];
}

function gapsOf(pairs: readonly Pair[], shiftUs = 0): number[] {
  const gaps = pairs.map(({ leader, follower }) => Math.abs(follower.timeUs + shiftUs - leader.timeUs));
  return gaps.filter(Number.isFinite).sort((a, b) => a - b);
}

function usualGap(pairs: readonly Pair[], shiftUs = 0): number {
  const gaps = gapsOf(pairs, shiftUs);
  return gaps.at(gaps.length >> 1) ?? 0;
}

function cureDelay(pairs: readonly Pair[]): string {
  const [usual, most] = [usualGap(pairs), gapsOf(pairs).at(-1)].map((us = 0) => lengthOfTime(us / 1000));
  return `Their times are typically ${usual} apart. Raising it above ${most}`;
}

/** Of the offsets that match the most, the one that brings the parties' times closest. */
function bestShift(pairsAt: (shiftUs: number) => Pair[]): { hours: number; pairs: Pair[]; gap: number } {
  const shifts = OFFSETS.map((hours) => {
    const pairs = pairsAt(hours * HOUR_US);
    return { hours, pairs, gap: usualGap(pairs, hours * HOUR_US) };
  });
  const most = Math.max(...shifts.map(({ pairs }) => pairs.length));
  return shifts.filter(({ pairs }) => isAsMany(pairs.length, most)).sort((a, b) => a.gap - b.gap)[0];
}

/** @param hours By how much the leader's clock is ahead. */
function describeZone(trials: Trials, hours: number, mayBeDelay: boolean): Pick<Cause, 'evidence' | 'cure'> {
  // A count since 1970 is in no zone, so no setting moves it.
  const settings = ROLES.filter((role) => trials.writesDates(role)).map((role) => {
    const ahead = role === 'leader' ? hours : -hours;
    return `${role}.timeZone (a zone at UTC${ahead > 0 ? '+' : ''}${ahead})`;
  });
  const way = `${counted(Math.abs(hours), 'hour')} ${hours > 0 ? 'ahead of' : 'behind'}`;
  const sentences = [
    `The leader's times are about ${way} the follower's, as between two time zones.`,
    settings.length > 0 && "A time written without an offset is read in its party's timeZone, by default UTC.",
    mayBeDelay && 'If the gap is real, raise join.maxConversionDelay.',
  ];
  return {
    evidence: sentences.filter(Boolean).join(' '),
    cure: settings.length > 0 ? `Setting ${settings.join(' or ')}, in a new job,` : 'Correcting the times in the input',
  };
}
