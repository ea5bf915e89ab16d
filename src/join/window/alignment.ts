import * as z from 'zod';
import { median } from '../structures/quantile.ts';
import { type ClockOffset, fitClocks, timePair } from './clock-offset.ts';
import type { Side } from './side.ts';

/** A sampled id that both sides have: its row on each, and its times if both have one. */
const landmark = z.object({
  leader: z.number(),
  follower: z.number(),
  times: z.tuple([z.number(), z.number()]).readonly().optional(),
});
type Landmark = z.infer<typeof landmark>;

export const alignmentState = z.array(landmark);

/** Enough for a median to shrug off stragglers, and few enough to follow a change within some hundred rows. */
const LANDMARKS = 15;

interface Fit {
  /** The anchor: each side's median row. It lies ahead of the sides after scouting, and behind them otherwise. */
  readonly leader: number;
  readonly follower: number;
  readonly clocks: ClockOffset | undefined;
}

/** How the two sides line up, in rows and in time, going by the latest landmarks. */
export class Alignment {
  readonly #landmarks: Landmark[];
  /** Made on demand: while there is room in the window, nobody asks. */
  #fit: Fit | undefined;

  constructor(landmarks: readonly Landmark[] = []) {
    this.#landmarks = landmarks.slice(-LANDMARKS);
  }

  get known(): boolean {
    return this.#landmarks.length > 0;
  }

  get clocks(): ClockOffset | undefined {
    return this.#fitted().clocks;
  }

  /** Takes `side`'s sample one row further, to an id with this hash, and keeps a landmark if `other` has it too. */
  survey(side: Side, other: Side, hash: number): void {
    const here = side.sample.step(hash);
    const there = here && other.sample.find(hash, side.rows, here.row);
    if (!there) return;
    const leads = side.role === 'leader';
    const times = timePair(side.role, here.time, there.time);
    const found = { leader: (leads ? here : there).row, follower: (leads ? there : here).row, times };
    if (this.#landmarks.push(found) > LANDMARKS) this.#landmarks.shift();
    this.#fit = undefined;
  }

  /** How far a side is past its anchor, in a unit that both sides share. Negative when it is short of it. */
  lead(side: Side): number {
    const { leader, follower } = this.#fitted();
    return (side.position - (side.role === 'leader' ? leader : follower)) / side.density;
  }

  state(): Landmark[] {
    return [...this.#landmarks];
  }

  #fitted(): Fit {
    return (this.#fit ??= fit(this.#landmarks));
  }
}

function fit(landmarks: readonly Landmark[]): Fit {
  if (landmarks.length === 0) return { leader: 0, follower: 0, clocks: undefined };
  return {
    leader: median(landmarks.map(({ leader }) => leader)),
    follower: median(landmarks.map(({ follower }) => follower)),
    clocks: fitClocks(landmarks.map(({ times }) => times).filter((times) => times !== undefined)),
  };
}
