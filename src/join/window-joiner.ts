import { z } from 'zod';
import { byRole, type Keys, ROLES, type Role } from '../batch.ts';
import { Course, courseState } from './course.ts';
import { sampleWeight } from './id-sample.ts';
import { seededHash } from './id-table.ts';
import type { Joiner, Outcome, Supply } from './joiner.ts';
import { countDistance, isDue, keep, type Measurements, measurements, noMeasurements } from './measurements.ts';
import { Pacer } from './pacer.ts';
import type { WindowOptions } from './patience.ts';
import { NO_ROW } from './recent-rows.ts';
import { Side, sideState } from './side.ts';
import { Survey } from './survey.ts';

export type { WindowOptions };

export const windowSnapshot = z.object({
  leader: sideState,
  follower: sideState,
  course: courseState,
  measurements,
});
export type WindowSnapshot = z.infer<typeof windowSnapshot>;

/** Pairs equal ids, once each, while holding a bounded number of unmatched rows. See docs/window.md. */
export class WindowJoiner implements Joiner<WindowSnapshot> {
  readonly #options: WindowOptions;
  readonly #sides: Record<Role, Side>;
  readonly #course: Course;
  readonly #survey: Survey;
  readonly #pacer: Pacer;
  readonly #measured: Measurements;

  constructor(options: WindowOptions, snapshot?: WindowSnapshot) {
    this.#options = options;
    this.#sides = byRole((role) => new Side(role, options, snapshot?.[role]));
    this.#course = new Course(snapshot?.course);
    this.#survey = new Survey(this.#sides, this.#course);
    this.#pacer = new Pacer(options, this.#sides, this.#course, this.#survey);
    this.#measured = snapshot ? structuredClone(snapshot.measurements) : noMeasurements();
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
    const side = this.#sides[role];
    side.feed(keys);
    while (this.#survey.lookahead(side) < Math.min(0, side.unread)) this.#survey.step(side);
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

  release(bytes: Uint8Array, start: number, end: number): void {
    const hash = seededHash(bytes, start, end, 0);
    for (const role of ROLES) {
      const side = this.#sides[role];
      const row = side.recent.first(hash, bytes, start, end);
      if (side.holds(row)) side.giveUp(row);
    }
  }

  position(role: Role): number {
    return this.#sides[role].position;
  }

  held(role: Role): number {
    return this.#sides[role].held;
  }

  window(role: Role): number {
    return Math.min(this.#sides[role].patience.rows, this.#options.maxMatchingWindow);
  }

  measurements(): Measurements {
    return structuredClone(this.#measured);
  }

  snapshot(): WindowSnapshot {
    return {
      ...byRole((role) => this.#sides[role].state()),
      course: this.#course.state(),
      measurements: this.measurements(),
    };
  }

  #read(side: Side, other: Side): void {
    const row = side.position;
    const hash = side.rows.hash(row);
    if (this.#survey.lookahead(side) === 0) this.#survey.step(side, hash);
    const times = side.role === 'leader' ? this.#measured.times.leader : this.#measured.times.follower;
    if (isDue(times)) {
      if (side.rows.time(row) !== 0) keep(times, side.rows.time(row));
    }

    if (side.nextIsRepeat(hash)) {
      side.decided.duplicates.push(row);
      side.skip(hash);
      return;
    }
    const partner = other.partnerOfNext(side, hash);
    if (other.holds(partner)) {
      countDistance(this.#measured.found, other.lateness(partner), 1);
      if (isDue(this.#measured.timePairs)) this.#keepTimes(side, other.rows.time(partner));
      side.skip(hash);
      side.match(row);
      other.match(partner);
      return;
    }
    if (partner !== NO_ROW) {
      this.#missed(side, other, partner, other.rows.time(partner), 1);
    } else {
      const far = this.#survey.recall(side, hash);
      if (far && far.row < other.recent.start) {
        this.#missed(side, other, far.row, far.time, sampleWeight(other.position - far.row));
      }
    }
    side.hold(hash);
  }

  #missed(side: Side, other: Side, partner: number, time: number, weight: number): void {
    const age = other.position - partner;
    other.patience.observe(age);
    countDistance(this.#measured.missed, age, weight);
    if (isDue(this.#measured.timePairs)) this.#keepTimes(side, time);
  }

  #keepTimes(side: Side, otherTime: number): void {
    const time = side.rows.time(side.position);
    if (time === 0 || otherTime === 0) return;
    keep(this.#measured.timePairs, side.role === 'leader' ? [time, otherTime] : [otherTime, time]);
  }
}
