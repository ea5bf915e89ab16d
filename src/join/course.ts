import { z } from 'zod';
import { byRole, type Role } from '../batch.ts';
import { type ClockOffset, fitClocks, type TimePair } from './clocks.ts';

const landmark = z.object({
  rows: z.object({ leader: z.number(), follower: z.number() }),
  times: z.tuple([z.number(), z.number()]).readonly(),
});

/** A sampled id that both sides have, and where. */
export type Landmark = z.infer<typeof landmark>;

export const courseState = z.array(landmark);

/** Enough for a median to shrug off stragglers, and few enough to follow a change within some hundred rows. */
const LANDMARKS = 15;

/** How the two sides line up, going by the latest landmarks. */
export class Course {
  /** The median landmark. It lies ahead of the sides when it was scouted, and behind them otherwise. */
  readonly anchor = byRole(() => 0);
  /** How many rows each side takes to cover the same ground. */
  readonly pace = byRole(() => 1);
  readonly #landmarks: Landmark[];
  readonly #sorted = new Float64Array(LANDMARKS);
  #clocks: ClockOffset | undefined;
  #stale = true;

  constructor(landmarks: readonly Landmark[] = []) {
    this.#landmarks = landmarks.slice(-LANDMARKS);
  }

  get known(): boolean {
    return this.#landmarks.length > 0;
  }

  add(found: Landmark): void {
    if (this.#landmarks.push(found) > LANDMARKS) this.#landmarks.shift();
    this.#stale = true;
  }

  get clocks(): ClockOffset | undefined {
    return this.#clocks;
  }

  refresh(): void {
    if (!this.#stale || !this.known) return;
    this.#stale = false;
    this.#fit('leader');
    this.#fit('follower');
    const pairs: TimePair[] = this.#landmarks.map(({ times }) => times).filter(([a, b]) => a !== 0 && b !== 0);
    this.#clocks = fitClocks(pairs);
  }

  #fit(role: Role): void {
    const count = this.#landmarks.length;
    const rows = this.#sorted.subarray(0, count);
    for (let index = 0; index < count; index++) rows[index] = this.#landmarks[index].rows[role];
    rows.sort();
    this.anchor[role] = rows[count >> 1];
    this.pace[role] = 1 + rows[count - 1 - (count >> 2)] - rows[count >> 2];
  }

  state(): Landmark[] {
    return [...this.#landmarks];
  }
}
