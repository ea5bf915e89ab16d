import * as z from 'zod';
import { byRole, peerOf, ROLES, type Role } from '../../base/roles.ts';
import { isEpochFormat } from '../../records/time/units.ts';
import type { Fed, Joiner, Moment, Outcome, Supply, UnmatchedReason } from '../joiner.ts';
import { BitSet } from '../structures/bit-set.ts';
import type { SortedStore } from '../structures/sorted-store.ts';
import { type Entry, keysOf, TIMELESS } from './entry.ts';
import type { Expression } from './expression.ts';
import { OpenSide, openSideState } from './open-side.ts';
import { Route } from './route.ts';
import { RowIndex } from './row-index.ts';

export interface AttributionOptions {
  readonly on: Expression;
  /** What each side's cells are. */
  readonly columns: Record<Role, readonly string[]>;
  /** How far apart the times of a pair may be. */
  readonly delayMs: number;
  /** Which of the impressions that qualify a conversion goes to. */
  readonly take: 'latest' | 'all';
  /** How long a side's latest time is on trial before it moves the watermark. */
  readonly graceMs: number;
  /** A row that arrived this long ago is closed. */
  readonly lifetimeMs: number;
  /**
   * How soon a conversion that found nothing is tried again. Without it there are no second chances: a row is also
   * closed once the other side's watermark has passed all its possible partners.
   */
  readonly retryMs: number | undefined;
  /** How many steps one `advance` may take. */
  readonly stride?: number;
}

/** A search for all the partners of one row, which had got as far as the partner `after`. */
const search = z.object({ role: z.enum(ROLES), row: z.int(), route: z.int(), after: z.int().optional() });
type Search = z.infer<typeof search>;

export const attributionSnapshot = z.object({
  attribution: z.object({ leader: openSideState, follower: openSideState, search: search.optional() }),
});
/** Names rows, never ids. Nor does it say which rows are in a pair: the decisions do. */
export type AttributionSnapshot = z.infer<typeof attributionSnapshot>;

/** How many index entries one `advance` may write. Each can keep a page of the store in memory until it ends. */
const STRIDE = 4096;
/** A row's lifetime is measured on a clock that moves in steps, so look again no sooner than this. */
const EXPIRY_PRECISION_MS = 1000;
const TABLES = { leader: 1, follower: 3, due: 5, retries: 6 };

/**
 * Joins by an expression, one to many. The leader's rows are impressions and the follower's are conversions. Rows stay
 * open on disk until nothing more can join them. See docs/attribution.md.
 *
 * Taking `all`, it is a symmetric hash join: each row is paired with the open rows of the other side as it is read.
 * Taking the `latest`, a conversion waits until it is due, which is when the leader's watermark has passed every
 * impression that could qualify.
 */
export class AttributionJoiner implements Joiner<AttributionSnapshot> {
  readonly #routes: readonly Route[];
  readonly #sides: Record<Role, OpenSide>;
  /** The waiting conversions: by the event time at which they are due, and those that found nothing by the clock. */
  readonly #due: RowIndex;
  readonly #retries: RowIndex;
  #search: Search | undefined;
  #pairs = byRole((): Entry[] => []);
  #unmatched = byRole((): Entry[] => []);
  #stepsLeft = 0;
  #wakeAtMs = Infinity;

  /** @param saved A snapshot, with the rows from its starts on that were in a pair by then. */
  constructor(
    private readonly options: AttributionOptions,
    private readonly store: SortedStore,
    saved?: { readonly snapshot: AttributionSnapshot; readonly paired: Record<Role, BitSet> },
  ) {
    const { on, columns, delayMs, graceMs } = options;
    const state = saved?.snapshot.attribution;
    const writesDates = (): boolean => ROLES.some((role) => !isEpochFormat(this.#sides[role].timeFormat));
    this.#routes = on.map((terms) => new Route(terms, columns, delayMs * 1000, writesDates));
    const grounds = { store, routes: this.#routes, graceMs, onEffort: () => this.#stepsLeft-- };
    this.#sides = byRole(
      (role) => new OpenSide(role, grounds, TABLES[role], saved?.paired[role] ?? new BitSet(), state?.[role]),
    );
    this.#due = new RowIndex(store, TABLES.due);
    this.#retries = new RowIndex(store, TABLES.retries);
    this.#search = state?.search;
  }

  get done(): boolean {
    return Object.values(this.#sides).every((side) => side.isExhausted && side.start === side.position);
  }

  get restoring(): boolean {
    return this.#sides.leader.restoring || this.#sides.follower.restoring;
  }

  get wakeAtMs(): number {
    return this.#wakeAtMs;
  }

  nextRow(role: Role): number {
    return this.#sides[role].fed;
  }

  feed(role: Role, batch: Fed): void {
    this.#sides[role].feed(batch);
  }

  end(role: Role): void {
    this.#sides[role].ended = true;
  }

  advance(_: Record<Role, Supply>, moment: Moment): Role[] {
    this.store.batch(() => {
      this.#wakeAtMs = Infinity;
      this.#stepsLeft = this.options.stride ?? Math.ceil(STRIDE / this.#routes.length);
      while (this.#stepsLeft > 0 && this.#step(moment)) this.#stepsLeft--;
    });
    if (this.#stepsLeft <= 0) {
      this.#wakeAtMs = 0;
      return [];
    }
    if (this.restoring) return ROLES.filter((role) => this.#sides[role].restoring);
    const hasEnough = moment.behind.leader || this.#sides.follower.hasUnread;
    return this.#awaitsLeader(moment) && hasEnough ? ['leader'] : ROLES.filter((role) => !this.#sides[role].ended);
  }

  take(): Outcome {
    const rowsOf = (entries: readonly Entry[]): number[] => entries.map(({ row }) => row);
    const [pairs, unmatched] = [this.#pairs, this.#unmatched];
    this.#pairs = byRole(() => []);
    this.#unmatched = byRole(() => []);
    for (const side of Object.values(this.#sides)) side.paired.forgetBelow(side.start);
    return {
      pairs: { ...keysOf(pairs.leader), rows: byRole((role) => rowsOf(pairs[role])) },
      leftovers: byRole((role) => ({ ...keysOf(unmatched[role]), rows: rowsOf(unmatched[role]) })),
      duplicates: byRole(() => []),
    };
  }

  position(role: Role): number {
    return this.#sides[role].position;
  }

  reloadFrom(role: Role): number {
    return this.#sides[role].start;
  }

  held(role: Role): number {
    return this.#sides[role].held;
  }

  unmatchedReason(hasOtherSideEnded: boolean): UnmatchedReason {
    return hasOtherSideEnded ? 'absent' : this.options.retryMs === undefined ? 'window' : 'horizon';
  }

  snapshot(): AttributionSnapshot {
    const search = this.#search && { ...this.#search };
    return { attribution: { ...byRole((role) => this.#sides[role].state()), search } };
  }

  /** Does the most urgent thing that can be done. @returns Whether there was one. */
  #step(moment: Moment): boolean {
    const { leader, follower } = this.#sides;
    if (this.restoring) return this.#reopen(leader) || this.#reopen(follower);
    if (this.#search) return this.#searchOn(this.#search);
    if (leader.hasUnread) return this.#read(leader);
    if (this.#awaitsLeader(moment)) return this.#giveUpUnread(moment);
    this.#tick(leader, moment);
    if (follower.hasUnread) return this.#read(follower);
    if (!moment.behind.follower) this.#tick(follower, moment);
    return this.#closeConversion(moment) || this.#tryConversion(moment) || this.#closeImpression(moment);
  }

  /** The leader is read first: a conversion is only looked at when all the impressions known of are at hand. */
  #awaitsLeader({ behind }: Moment): boolean {
    const { leader } = this.#sides;
    return !leader.ended && (behind.leader || leader.position === 0);
  }

  /** A partition may never get an impression. Its conversions still end with their lifetime. */
  #giveUpUnread({ nowMs, confirmedMs = 0, behind }: Moment): boolean {
    const { follower } = this.#sides;
    const expiresMs = follower.unreadSinceMs + this.options.lifetimeMs;
    if (behind.leader || confirmedMs <= expiresMs) {
      this.#wakeBy(Math.max(expiresMs, nowMs + EXPIRY_PRECISION_MS));
      return false;
    }
    this.#unmatched.follower.push(follower.read());
    // This moves the side's start past the row.
    follower.oldest();
    return true;
  }

  #tick({ watermark }: OpenSide, { nowMs }: Moment): void {
    watermark.tick(nowMs);
    this.#wakeBy(watermark.movesAtMs);
  }

  #reopen(side: OpenSide): boolean {
    if (!side.restoring || !side.hasUnread) return false;
    const entry = side.read();
    if (side.role === 'leader' || this.options.take === 'all') side.open(entry);
    else if (!side.paired.has(entry.row)) this.#hold(entry);
    return true;
  }

  #read(side: OpenSide): true {
    const { role } = side;
    const isLatest = this.options.take === 'latest';
    const entry = side.read();
    if (this.#sides[peerOf(role)].isExhausted && (role === 'follower' || !isLatest)) side.dropIndex();
    if (isLatest && role === 'follower') {
      const isDue = this.#dueUs('follower', entry) < this.#passedUs('leader') || this.#sides.leader.isExhausted;
      const impression = isDue ? this.#latestFor(entry) : undefined;
      if (impression) this.#pairWith(impression, entry);
      else this.#hold(entry);
    } else {
      side.open(entry);
      if (!isLatest) this.#search = { role, row: entry.row, route: 0 };
    }
    return true;
  }

  /** One hot id can have more partners than fit in memory, so a search stops with the stride and goes on later. */
  #searchOn(search: Search): true {
    const own = this.#sides[search.role];
    const other = this.#sides[peerOf(search.role)];
    const seeker = own.get(search.row);
    for (; seeker && search.route < this.#routes.length; search.route++, search.after = undefined) {
      const last = search.after === undefined ? undefined : other.get(search.after);
      const earlierRoutes = this.#routes.slice(0, search.route);
      for (const partner of other.partnersOf(seeker, search.route, last && { order: last.timeUs, row: last.row })) {
        if (!earlierRoutes.some((route) => own.joins(route, seeker, partner))) {
          this.#record(own, seeker);
          this.#record(other, partner);
        }
        search.after = partner.row;
        if (this.#stepsLeft <= 0) return true;
      }
    }
    this.#search = undefined;
    return true;
  }

  #hold(conversion: Entry): void {
    this.#sides.follower.open(conversion);
    if (!this.#sides.leader.isExhausted) this.#awaitDue(conversion);
  }

  #awaitDue(conversion: Entry): void {
    const order = this.#dueUs('follower', conversion);
    if (Number.isFinite(order)) this.#due.add('', { order, row: conversion.row });
  }

  /** Looks up a waiting conversion that has come due. One that has been closed meanwhile just leaves its queue. */
  #tryConversion({ nowMs }: Moment): boolean {
    const { leader, follower } = this.#sides;
    if (this.options.take === 'all' || leader.isExhausted) return false;
    const retry = this.#retries.first('');
    if (retry && retry.order <= nowMs) {
      this.#retries.remove('', retry);
      const conversion = follower.get(retry.row);
      if (conversion) this.#awaitDue(conversion);
      return true;
    }
    this.#wakeBy(retry?.order ?? Infinity);

    const due = this.#due.first('');
    if (!due || due.order >= this.#passedUs('leader')) return false;
    this.#due.remove('', due);
    const conversion = follower.get(due.row);
    const { retryMs } = this.options;
    if (conversion && !this.#attribute(conversion) && retryMs !== undefined) {
      // Most never find an impression, so each wait is as long as all those before it.
      this.#retries.add('', { order: nowMs + Math.max(retryMs, nowMs - conversion.arrivedMs), row: due.row });
    }
    return true;
  }

  #closeConversion(moment: Moment): boolean {
    const { leader, follower } = this.#sides;
    const oldest = follower.oldest();
    if (!oldest || !(leader.isExhausted || this.#isOver('follower', oldest, moment))) return false;
    if (this.options.take === 'all' || !this.#attribute(oldest)) this.#close(follower, oldest);
    return true;
  }

  #closeImpression(moment: Moment): boolean {
    const { leader, follower } = this.#sides;
    const oldest = leader.oldest();
    if (!oldest || (moment.behind.follower && !follower.ended)) return false;
    if (follower.isExhausted && (this.options.take === 'all' || !follower.oldest())) leader.dropIndex();
    else if (!this.#isOver('leader', oldest, moment) || this.#isAwaited(oldest)) return false;
    this.#close(leader, oldest);
    return true;
  }

  #isOver(role: Role, entry: Entry, { nowMs, completeMs }: Moment): boolean {
    const { lifetimeMs, retryMs } = this.options;
    const expiresMs = entry.arrivedMs + lifetimeMs;
    if (completeMs > expiresMs) return true;
    if (retryMs === undefined && this.#dueUs(role, entry) < this.#passedUs(peerOf(role))) return true;
    this.#wakeBy(Math.max(expiresMs, nowMs + EXPIRY_PRECISION_MS));
    return false;
  }

  /** Whether a conversion that came in this impression's lifetime is still waiting, and might go to it. */
  #isAwaited(impression: Entry): boolean {
    if (this.options.take === 'all') return false;
    for (const route of this.#routes.keys()) {
      for (const { arrivedMs } of this.#sides.follower.partnersOf(impression, route)) {
        if (arrivedMs <= impression.arrivedMs + this.options.lifetimeMs) return true;
      }
    }
    return false;
  }

  /** Gives a waiting conversion to its impression. @returns Whether it has one. */
  #attribute(conversion: Entry): boolean {
    const impression = this.#latestFor(conversion);
    if (!impression) return false;
    this.#sides.follower.close(conversion);
    this.#pairWith(impression, conversion);
    return true;
  }

  /** Of impressions at the same time, the later row wins. */
  #latestFor(conversion: Entry): Entry | undefined {
    let latest: Entry | undefined;
    for (const route of this.#routes.keys()) {
      const [found] = this.#sides.leader.partnersOf(conversion, route);
      if (!found || (latest && found.timeUs < latest.timeUs)) continue;
      if (!latest || found.timeUs > latest.timeUs || found.row > latest.row) latest = found;
    }
    return latest;
  }

  /** The conversion is not open, and is done with. */
  #pairWith(impression: Entry, conversion: Entry): void {
    this.#record(this.#sides.leader, impression);
    this.#pairs.follower.push(conversion);
  }

  /** Adds an open row to the pairs, as one half of the next. */
  #record(side: OpenSide, entry: Entry): void {
    side.pair(entry.row);
    this.#pairs[side.role].push(entry);
  }

  #close(side: OpenSide, entry: Entry): void {
    side.close(entry);
    if (!side.paired.has(entry.row)) this.#unmatched[side.role].push(entry);
  }

  /** The latest time that a partner of this row can have. */
  #dueUs(role: Role, entry: Entry): number {
    const routes = this.#routes.filter((route) => route.keyOf(role, entry) !== undefined);
    return Math.max(TIMELESS, ...routes.map((route) => route.periodsOf(role, entry)[0].toUs));
  }

  #passedUs(role: Role): number {
    const side = this.#sides[role];
    return side.isExhausted ? Infinity : side.watermark.timeUs;
  }

  #wakeBy(atMs: number): void {
    this.#wakeAtMs = Math.min(this.#wakeAtMs, atMs);
  }
}
