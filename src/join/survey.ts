import { byRole, type Role } from '../batch.ts';
import type { Course } from './course.ts';
import { fingerprint, IdSample, isSampled } from './id-sample.ts';
import type { Side } from './side.ts';

/** Samples both sides' ids, in step with the reading or ahead of it, and gives the course its landmarks. */
export class Survey {
  readonly #course: Course;
  readonly #leader: Track;
  readonly #follower: Track;

  constructor(sides: Record<Role, Side>, course: Course) {
    const tracks = byRole((role) => ({ sample: new IdSample(), end: sides[role].rows.end }));
    this.#leader = tracks.leader;
    this.#follower = tracks.follower;
    this.#course = course;
  }

  /** How many rows past its position a side has been surveyed. Negative when some that were read have not. */
  lookahead(side: Side): number {
    return this.#track(side.role === 'leader').end - side.position;
  }

  /** Surveys the side's next row. */
  step(side: Side, hash = side.rows.hash(side.position + this.lookahead(side))): void {
    const leads = side.role === 'leader';
    const own = this.#track(leads);
    const row = own.end++;
    if (!isSampled(hash)) return;
    const print = fingerprint(side.rows, row);
    if (own.sample.has(hash, print)) return;
    const time = side.rows.time(row);
    own.sample.add(hash, print, row, time);
    // A reloaded row made its landmark before the restart.
    if (row < side.position || !this.#track(!leads).sample.has(hash, print)) return;
    const [leader, follower] = [this.#leader.sample, this.#follower.sample];
    this.#course.add({
      rows: { leader: leader.row(hash), follower: follower.row(hash) },
      times: [leader.time(hash), follower.time(hash)],
    });
  }

  /** Where `other` had the id of `side`'s next row, if that id is sampled, remembered and new to `side`. */
  recall(side: Side, hash: number): { row: number; time: number } | undefined {
    if (!isSampled(hash)) return undefined;
    const leads = side.role === 'leader';
    const { sample } = this.#track(!leads);
    if (!sample.has(hash, fingerprint(side.rows, side.position))) return undefined;
    if (this.#track(leads).sample.row(hash) < side.position) return undefined;
    return { row: sample.row(hash), time: sample.time(hash) };
  }

  #track(leader: boolean): Track {
    return leader ? this.#leader : this.#follower;
  }
}

interface Track {
  readonly sample: IdSample;
  /** One past the last row surveyed. */
  end: number;
}
