import { byRole, ROLES, type Role } from '../../base/roles.ts';
import { compareValues, leaderTest } from './conditions.ts';
import { type Entry, TIMELESS, valueReader } from './entry.ts';
import { type Alternative, EVENT_TIME, type Term } from './expression.ts';
import type { Inequality } from './outline.ts';

/** The instants from one to another, both included. */
export interface Period {
  readonly fromUs: number;
  readonly toUs: number;
}

const ALWAYS: Period = { fromUs: TIMELESS, toUs: Infinity };
const ONLY_TIMELESS: Period = { fromUs: TIMELESS, toUs: TIMELESS };
/** For `trunc` on a date: the longest that its first 8, 10, 12 or 14 digits stay the same. */
const SPAN_US = [
  [14, 1e6],
  [12, 60e6],
  [10, 3600e6],
  [8, 86_400e6],
] as const;

/**
 * One alternative of an expression, as a way to find partners: they have the same `keyOf`, lie in the `periodsOf`
 * each other, and of those, are the ones that it `joins`.
 */
export class Route {
  /** Its `lt` and `gt`, but for those of the time. */
  readonly inequalities = byRole((): Inequality[] => []);
  readonly #keyParts: Record<Role, ((entry: Entry) => string)[]>;
  readonly #admitsLeader: (leader: Entry) => boolean;
  readonly #timeTerms: readonly Term[];

  /**
   * @param columns What each side's cells are.
   * @param writesDates Whether either party's times are dates, and not counts since the epoch.
   */
  constructor(
    terms: Alternative,
    columns: Record<Role, readonly string[]>,
    private readonly delayUs: number,
    private readonly writesDates: () => boolean,
  ) {
    this.#admitsLeader = leaderTest(terms, columns.leader);
    this.#timeTerms = terms.filter(({ test, column }) => test !== 'et' && column === EVENT_TIME);
    this.#keyParts = byRole(() => []);
    for (const term of terms) {
      if (term.test === 'et' || term.column === EVENT_TIME) continue;
      const read = byRole((role) => valueReader(term.column, columns[role]));
      if (term.test === 'lt' || term.test === 'gt') {
        const sign = term.test === 'lt' ? -1 : 1;
        this.inequalities.leader.push({ own: read.leader, other: read.follower, sign });
        this.inequalities.follower.push({ own: read.follower, other: read.leader, sign: -sign });
      } else {
        const length = term.test === 'trunc' ? term.digits : Infinity;
        for (const role of ROLES) this.#keyParts[role].push((entry) => read[role](entry).slice(0, length));
      }
    }
  }

  /** None for a record that can have no partner by this route. As in SQL, a missing value equals nothing. */
  keyOf(role: Role, entry: Entry): string | undefined {
    if (role === 'leader' && !this.#admitsLeader(entry)) return undefined;
    if (entry.timeUs === TIMELESS && this.#timeTerms.length > 0) return undefined;
    let key = '';
    for (const read of this.#keyParts[role]) {
      const part = read(entry);
      if (part === '') return undefined;
      key += `${part.length}:${part}`;
    }
    return key;
  }

  /** Where a record's partners can lie, the latest period first. */
  periodsOf(role: Role, { timeUs }: Entry): Period[] {
    if (timeUs === TIMELESS) return [ALWAYS];
    let [earlierUs, laterUs] = [this.delayUs, this.delayUs];
    const [allowsEarlier, allowsLater] = role === 'leader' ? ['gt', 'lt'] : ['lt', 'gt'];
    for (const term of this.#timeTerms) {
      const reachUs = term.test === 'trunc' ? this.#spanOf(term.digits) : 0;
      if (term.test !== allowsEarlier) earlierUs = Math.min(earlierUs, reachUs);
      if (term.test !== allowsLater) laterUs = Math.min(laterUs, reachUs);
    }
    const around = { fromUs: timeUs - earlierUs, toUs: timeUs + laterUs };
    return this.#timeTerms.length > 0 || around.fromUs === TIMELESS ? [around] : [around, ONLY_TIMELESS];
  }

  /** The same for a search, which need not look at the record's own instant where the times must differ. */
  searchedFor(role: Role, entry: Entry): Period[] {
    const periods = this.periodsOf(role, entry);
    if (!this.#timeTerms.some(({ test }) => test === 'lt' || test === 'gt')) return periods;
    const [{ fromUs, toUs }] = periods;
    const period = { fromUs: fromUs + Number(fromUs === entry.timeUs), toUs: toUs - Number(toUs === entry.timeUs) };
    return period.fromUs <= period.toUs ? [period] : [];
  }

  joins(leader: Entry, follower: Entry): boolean {
    const key = this.keyOf('leader', leader);
    if (key === undefined || key !== this.keyOf('follower', follower)) return false;
    const areTimed = leader.timeUs !== TIMELESS && follower.timeUs !== TIMELESS;
    if (areTimed && Math.abs(leader.timeUs - follower.timeUs) > this.delayUs) return false;
    return (
      this.#timeTerms.every((term) => this.#timesPass(term, leader.timeUs, follower.timeUs)) &&
      this.inequalities.leader.every(({ own, other, sign }) => sign * compareValues(own(leader), other(follower)) > 0)
    );
  }

  #timesPass(term: Term, leaderUs: number, followerUs: number): boolean {
    if (term.test === 'lt') return leaderUs < followerUs;
    if (term.test === 'gt') return leaderUs > followerUs;
    if (term.test !== 'trunc') return leaderUs === followerUs;
    return this.#digitsOf(leaderUs).slice(0, term.digits) === this.#digitsOf(followerUs).slice(0, term.digits);
  }

  /** Both parties' times are spelled in one way, so their units do not matter. */
  #digitsOf(timeUs: number): string {
    // `toJSON` gives null for an instant that the calendar does not reach.
    const date: string | null = this.writesDates() ? new Date(timeUs / 1000).toJSON() : null;
    return date?.replace(/\D/g, '') ?? String(timeUs);
  }

  /** How far apart two times can be that start with the same digits. A count of microseconds has at most 16. */
  #spanOf(digits: number): number {
    if (!this.writesDates()) return 10 ** Math.max(0, 16 - digits);
    return SPAN_US.find(([least]) => digits >= least)?.[1] ?? Infinity;
  }
}
