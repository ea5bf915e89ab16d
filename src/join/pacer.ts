import { byRole, ROLES, type Role } from '../batch.ts';
import { quantile, scaleBetween } from './clocks.ts';
import type { Course } from './course.ts';
import type { Supply } from './joiner.ts';
import type { WindowOptions } from './patience.ts';
import type { Side } from './side.ts';
import type { Survey } from './survey.ts';

/** A side's clock is the median of the times from this many rows before its position to as many after. */
const CLOCK_RADIUS = 15;
/** How far past its position a side is searched for common ids. */
export const SCOUT_ROWS = 1 << 16;

/** The side to read a row from, or the sides to wait for. */
type Turn = Side | Role[];
type Supplies = Record<Role, Supply>;

export class Pacer {
  readonly #leader: Side;
  readonly #follower: Side;
  readonly #course: Course;
  readonly #survey: Survey;
  readonly #clockStep: number;
  readonly #readings = byRole(() => ({ row: -1, time: Number.NaN }));

  constructor(options: WindowOptions, sides: Record<Role, Side>, course: Course, survey: Survey) {
    this.#leader = sides.leader;
    this.#follower = sides.follower;
    this.#course = course;
    this.#survey = survey;
    this.#clockStep = Math.ceil(options.maxMatchingWindow / 32);
  }

  next(supply: Supplies): Turn {
    const leader = this.#leader;
    const follower = this.#follower;
    if (isOut(leader, supply.leader)) return follower.unread > 0 ? follower : this.#hungry();
    if (isOut(follower, supply.follower)) return leader.unread > 0 ? leader : this.#hungry();

    const turn = this.#freeSide() ?? this.#lesserLoss(supply);
    if (Array.isArray(turn) || turn.unread > 0) return turn;
    return supply[turn.role] === 'flowing' ? [turn.role] : this.#without(turn, supply);
  }

  #freeSide(): Side | undefined {
    const first = this.#leader.waiting <= this.#follower.waiting ? this.#leader : this.#follower;
    if (first.free) return first;
    const second = this.#other(first);
    return second.free ? second : undefined;
  }

  #lesserLoss(supply: Supplies): Turn {
    if (isAwaited(this.#leader, supply, CLOCK_RADIUS)) return ['leader'];
    if (isAwaited(this.#follower, supply, CLOCK_RADIUS)) return ['follower'];
    const behind = this.#behind();
    if (behind.passed) return behind;
    if (this.#other(behind).passed) return this.#other(behind);
    return this.#scout(supply) ?? this.#behind();
  }

  #without(silent: Side, supply: Supplies): Turn {
    const side = this.#other(silent);
    if (side.unread === 0) return this.#hungry();
    if (side.free) return side;
    if (!side.stretched && silent.holds(silent.partnerOfNext(side, side.rows.hash(side.position)))) return side;
    if (silent.waiting <= 2 * CLOCK_RADIUS) return [silent.role];
    const wanted = this.#scout(supply);
    if (wanted) return [...wanted, silent.role];
    const behind = this.#behindByAnchor() ?? (this.#course.clocks && this.#behindByClock());
    return behind === side ? side : [silent.role];
  }

  #scout(supply: Supplies): Role[] | undefined {
    const [leader, follower, survey] = [this.#leader, this.#follower, this.#survey];
    const isOpen = (side: Side): boolean => {
      const lookahead = survey.lookahead(side);
      return lookahead < SCOUT_ROWS && (lookahead < side.unread || isAwaited(side, supply, lookahead));
    };
    for (;;) {
      this.#course.refresh();
      if (this.#course.known && (this.#lead(leader) <= 0 || this.#lead(follower) <= 0)) return undefined;
      const nearer = survey.lookahead(leader) <= survey.lookahead(follower) ? leader : follower;
      const side = isOpen(nearer) ? nearer : this.#other(nearer);
      if (!isOpen(side)) return undefined;
      if (survey.lookahead(side) === side.unread) return [side.role];
      survey.step(side);
    }
  }

  #behind(): Side {
    this.#course.refresh();
    return this.#behindByAnchor() ?? this.#behindByClock() ?? this.#behindByRows();
  }

  #lead(side: Side): number {
    return (side.position - this.#course.anchor[side.role]) / this.#course.pace[side.role];
  }

  #behindByAnchor(): Side | undefined {
    if (!this.#course.known) return undefined;
    return this.#lead(this.#leader) > 0 === this.#lead(this.#follower) > 0 ? undefined : this.#behindByRows();
  }

  #behindByRows(): Side {
    return this.#lead(this.#leader) <= this.#lead(this.#follower) ? this.#leader : this.#follower;
  }

  #behindByClock(): Side | undefined {
    const [leader, follower] = [this.#clock(this.#leader), this.#clock(this.#follower)];
    const { scale, offset } = this.#course.clocks ?? { scale: scaleBetween(leader, follower), offset: 0 };
    const gap = follower / scale - offset - leader;
    if (gap > 0) return this.#leader;
    return gap < 0 ? this.#follower : undefined;
  }

  #clock(side: Side): number {
    const reading = this.#readings[side.role];
    const row = side.position - (side.position % this.#clockStep);
    if (row !== reading.row) {
      const time = clockAt(side, side.position);
      reading.row = row;
      reading.time = time >= clockAt(side, side.recent.start) ? time : Number.NaN;
    }
    return reading.time;
  }

  #other(side: Side): Side {
    return side === this.#leader ? this.#follower : this.#leader;
  }

  #hungry(): Role[] {
    return ROLES.filter((role) => !(role === 'leader' ? this.#leader : this.#follower).ended);
  }
}

function isOut(side: Side, supply: Supply): boolean {
  return side.unread === 0 && (side.ended || supply === 'ignored');
}

function isAwaited(side: Side, supply: Supplies, lookahead: number): boolean {
  return side.unread <= lookahead && !side.ended && supply[side.role] === 'flowing';
}

function clockAt({ rows, recent }: Side, centre: number): number {
  const times: number[] = [];
  const end = Math.min(rows.end, centre + CLOCK_RADIUS + 1);
  for (let row = Math.max(recent.start, centre - CLOCK_RADIUS); row < end; row++) {
    const time = rows.time(row);
    if (time !== 0) times.push(time);
  }
  return times.length === 0 ? Number.NaN : quantile(times, 0.5);
}
