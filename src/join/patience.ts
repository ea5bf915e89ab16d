import { z } from 'zod';
import { reachOf, type WindowOptions } from './window-options.ts';

export const patienceState = z.object({ rows: z.number(), worst: z.number(), matches: z.number() });
type PatienceState = z.infer<typeof patienceState>;

/** The next match may come later than any so far. */
const MARGIN = 2;
/** Fewer matches than this say too little about how late one can be. */
const WARM_UP = 256;
/** What is left of the worst lateness after each period. Stragglers are rare, so they are forgotten slowly. */
const MEMORY = 7 / 8;

/**
 * The adaptive part of the window: how far the matches may move past a record before it is given up.
 * It grows at once when a match comes late, and at most halves once per `maxMatchingWindow` matches.
 */
export class Patience {
  rows: number;
  /** The least that recent matches call for. `rows` shrinks towards it. */
  needed = 0;
  readonly #options: WindowOptions;
  /** The greatest lateness in recent memory. */
  #worst: number;
  #matches: number;

  constructor(options: WindowOptions, state: PatienceState = { rows: reachOf(options), worst: 0, matches: 0 }) {
    this.#options = options;
    this.rows = Math.min(state.rows, reachOf(options));
    this.#worst = state.worst;
    this.#matches = state.matches;
    this.#adapt();
  }

  /** A record's partner came when the matches were `lateness` rows past it, whether or not it was still held. */
  observe(lateness: number): void {
    if (lateness <= this.#worst) return;
    this.#worst = Math.min(lateness, reachOf(this.#options));
    this.#adapt();
  }

  countMatch(): void {
    if (++this.#matches % this.#options.maxMatchingWindow === 0) {
      this.rows = Math.floor(this.rows / 2);
      this.#worst = Math.floor(this.#worst * MEMORY);
      this.#adapt();
    } else if (this.#matches === WARM_UP) {
      this.#adapt();
    }
  }

  state(): PatienceState {
    return { rows: this.rows, worst: this.#worst, matches: this.#matches };
  }

  #adapt(): void {
    const needed = Math.max(this.#options.minMatchingWindow, Math.min(MARGIN * this.#worst, reachOf(this.#options)));
    this.rows = Math.max(this.rows, needed);
    this.needed = this.#matches < WARM_UP ? this.rows : needed;
  }
}
