import * as z from 'zod';
import { reachOf, type WindowOptions } from './options.ts';

export const patienceState = z.object({ rows: z.number(), worst: z.number(), matches: z.number() });
type PatienceState = z.infer<typeof patienceState>;

/** The next match may come later than any so far. */
const MARGIN = 2;
/** Fewer matches than this say too little about how late one can be. */
const WARM_UP = 256;
/** What is left of the worst lateness after each period. Stragglers are rare, so they are forgotten slowly. */
const DECAY = 7 / 8;

/**
 * The adaptive part of the window: how far the matches may move past a record before it is given up.
 * It grows at once when a match comes late, and at most halves once per `maxMatchingWindow` matches.
 */
export class Patience {
  rows: number;
  readonly #options: WindowOptions;
  /** The greatest lateness in recent memory. */
  #worst: number;
  #matches: number;

  constructor(options: WindowOptions, state: PatienceState = { rows: reachOf(options), worst: 0, matches: 0 }) {
    this.#options = options;
    this.#worst = state.worst;
    this.#matches = state.matches;
    this.rows = Math.max(Math.min(state.rows, reachOf(options)), this.#target());
  }

  /**
   * The least that recent matches call for, which `rows` shrinks towards. It counts only once the matches span far
   * more than the worst lateness: before that, a later one may not have had the time to show.
   */
  get needed(): number {
    return this.#matches < WARM_UP + 2 * MARGIN * this.#worst ? this.rows : this.#target();
  }

  /** A record's partner came when the matches were `lateness` rows past it, whether or not it was still held. */
  observe(lateness: number): void {
    if (lateness <= this.#worst) return;
    this.#worst = Math.min(lateness, reachOf(this.#options));
    this.rows = Math.max(this.rows, this.#target());
  }

  countMatch(): void {
    if (++this.#matches % this.#options.maxMatchingWindow !== 0) return;
    this.#worst = Math.floor(this.#worst * DECAY);
    this.rows = Math.max(Math.floor(this.rows / 2), this.#target());
  }

  state(): PatienceState {
    return { rows: this.rows, worst: this.#worst, matches: this.#matches };
  }

  #target(): number {
    return Math.max(this.#options.minMatchingWindow, Math.min(MARGIN * this.#worst, reachOf(this.#options)));
  }
}
