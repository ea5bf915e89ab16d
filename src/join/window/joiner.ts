import * as z from 'zod';
import type { Keys } from '../../base/batch.ts';
import { byRole, ROLES, type Role } from '../../base/roles.ts';
import type { Joiner, Outcome, Supply, UnmatchedReason } from '../joiner.ts';
import { NO_ROW, TOO_MANY } from '../structures/recent-rows.ts';
import { Alignment, alignmentState } from './alignment.ts';
import { sampleWeight } from './id-sample.ts';
import type { StrictOrder } from './leftover-hashes.ts';
import { type Measurements, measurements } from './measurements.ts';
import { Meter } from './meter.ts';
import type { WindowOptions } from './options.ts';
import { Pacer } from './pacer.ts';
import { Side, sideState } from './side.ts';

export type { WindowOptions };

export const windowSnapshot = z.object({
  leader: sideState,
  follower: sideState,
  /** Stored under this name. */
  course: alignmentState,
  measurements,
});
/** Names rows, never ids: a restore feeds the rows within reach again and marks those that were held. */
export type WindowSnapshot = z.infer<typeof windowSnapshot>;

/** Pairs equal ids, once each, while holding a bounded number of unmatched rows. See docs/window.md. */
export class WindowJoiner implements Joiner<WindowSnapshot> {
  readonly wakeAtMs = Infinity;
  readonly #options: WindowOptions;
  readonly #sides: Record<Role, Side>;
  readonly #alignment: Alignment;
  readonly #pacer: Pacer;
  readonly #meter: Meter;
  readonly #repeatsJoin: boolean;

  constructor(options: WindowOptions, snapshot?: WindowSnapshot, order?: StrictOrder) {
    this.#repeatsJoin = order?.repeatsJoin ?? false;
    this.#options = options;
    this.#sides = byRole((role) => new Side(role, options, snapshot?.[role], order));
    this.#alignment = new Alignment(snapshot?.course);
    this.#pacer = new Pacer(this.#sides, this.#alignment);
    this.#meter = new Meter(snapshot?.measurements);
  }

  get done(): boolean {
    return Object.values(this.#sides).every((side) => side.ended && side.unread === 0 && side.held === 0);
  }

  get restoring(): boolean {
    return ROLES.some((role) => this.#sides[role].restoring);
  }

  nextRow(role: Role): number {
    return this.#sides[role].rows.end;
  }

  feed(role: Role, keys: Keys): void {
    this.#sides[role].feed(keys);
  }

  end(role: Role): void {
    this.#sides[role].ended = true;
  }

  advance(supply: Record<Role, Supply>): Role[] {
    if (this.restoring) return ROLES.filter((role) => this.#sides[role].restoring);
    const { leader, follower } = this.#sides;
    let turn = this.#pacer.next(supply);
    while (turn instanceof Side) {
      this.#read(turn, turn === leader ? follower : leader);
      turn = this.#pacer.next(supply);
    }
    // With nothing left to wait for, nothing held can find a partner.
    if (turn.length === 0) {
      for (const side of [leader, follower]) while (side.held > 0) side.giveUp(side.oldest);
    }
    return turn;
  }

  take(): Outcome {
    const sides = this.#sides;
    const matched = byRole((role) => sides[role].decided.matched);
    const outcome: Outcome = {
      pairs: { ...sides.leader.rows.pick(matched.leader), rows: matched },
      leftovers: byRole((role) => {
        const rows = sides[role].decided.leftovers;
        return { ...sides[role].rows.pick(rows), rows };
      }),
      duplicates: byRole((role) => sides[role].decided.duplicates),
    };
    for (const role of ROLES) sides[role].forgetDecided();
    return outcome;
  }

  oldest(role: Role): number {
    return this.#sides[role].oldest;
  }

  heldHashes(): number[] {
    return Object.values(this.#sides).flatMap((side) => side.heldRows().map((row) => side.rows.hash(row)));
  }

  /** Not to be called while `restoring`. */
  release(isWanted: (hash: number, role: Role, row: number) => boolean): void {
    for (const side of Object.values(this.#sides)) {
      for (const row of side.heldRows()) if (isWanted(side.rows.hash(row), side.role, row)) side.giveUp(row);
    }
  }

  position(role: Role): number {
    return this.#sides[role].position;
  }

  reloadFrom(role: Role): number {
    return this.#sides[role].recent.start;
  }

  held(role: Role): number {
    return this.#sides[role].held;
  }

  /** How many unmatched rows the side would hold at present, between the minimum and the maximum window. */
  window(role: Role): number {
    return Math.min(this.#sides[role].patience.rows, this.#options.maxMatchingWindow);
  }

  unmatchedReason(): UnmatchedReason {
    return 'window';
  }

  measurements(): Measurements {
    return this.#meter.measurements();
  }

  snapshot(): WindowSnapshot {
    return {
      ...byRole((role) => this.#sides[role].state()),
      course: this.#alignment.state(),
      measurements: this.measurements(),
    };
  }

  /** Reads the next row of `side`, which is a repeat, or has a partner waiting, or else waits for one. */
  #read(side: Side, other: Side): void {
    const row = side.position;
    const hash = side.rows.hash(row);
    if (side.scouted === 0) this.#alignment.survey(side, other, hash);
    this.#meter.reading(side);

    if (side.nextIsRepeat(hash)) {
      side.decided.duplicates.push(row);
      side.skip(hash);
      return;
    }
    const partner = other.partnerOfNext(side, hash);
    // Reconciliation will put these in order.
    if (partner === TOO_MANY || side.nextMustWait(hash)) {
      if (partner !== TOO_MANY && !other.holds(partner)) this.#checkMissed(side, other, hash, partner);
      side.leave(hash);
      return;
    }
    if (!other.holds(partner)) {
      if (!this.#repeatsJoin) this.#checkMissed(side, other, hash, partner);
      side.hold(hash);
      return;
    }
    this.#meter.found(side, other, partner);
    observeLateness(side, other, other.lateness(partner));
    side.skip(hash);
    side.match(row);
    other.match(partner);
    // The frontiers move together or not at all. A straggler's match with an old row of the other side says nothing
    // of how far that side has got: were it to move this frontier, this side could run away from a stalled peer.
    if (partner >= other.frontier) {
      side.progress(row);
      other.progress(partner);
    }
  }

  /** Has the partner of the next row left already? Within reach that is known exactly; beyond it, by the sample. */
  #checkMissed(side: Side, other: Side, hash: number, partner: number): void {
    const near = partner !== NO_ROW;
    const place = near ? { row: partner, time: other.rows.time(partner) } : other.farPartnerOfNext(side, hash);
    if (!place) return;
    const age = other.position - place.row;
    observeLateness(side, other, age);
    this.#meter.missed(side, place.time, age, near ? 1 : sampleWeight(age));
  }
}

/**
 * A row of `side` came this many of `other`'s rows late. Both sides learn from it: disorder shows only on the side
 * that happens to be read ahead, and after the next silence that may be the other one.
 */
function observeLateness(side: Side, other: Side, lateness: number): void {
  if (lateness === 0) return;
  other.patience.observe(lateness);
  side.patience.observe(Math.ceil(lateness * Math.max(1, side.density / other.density)));
}
