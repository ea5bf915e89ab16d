import { z } from 'zod';

export interface WindowOptions {
  /** No record leaves unmatched before this many later records of its side have been read. */
  readonly minMatchingWindow: number;
  /** The most unmatched records that a side holds. */
  readonly maxMatchingWindow: number;
}

/** How many rows back a side can hold a record or notice a repeat. It bounds the reload after a restart. */
export function reachOf({ maxMatchingWindow }: WindowOptions): number {
  return 4 * maxMatchingWindow;
}

export const patienceState = z.object({ rows: z.number(), worst: z.number(), matches: z.number() });
type PatienceState = z.infer<typeof patienceState>;

/** The next match may come later than any so far. */
const MARGIN = 2;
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
  #worst = 0;
  #matches: number;

  constructor(options: WindowOptions, state: PatienceState = { rows: reachOf(options), worst: 0, matches: 0 }) {
    this.#options = options;
    this.#matches = state.matches;
    this.rows = Math.min(state.rows, reachOf(options));
    this.#setWorst(state.worst);
  }

  /** A record's partner came when the matches were `lateness` rows past it, whether or not it was still held. */
  observe(lateness: number): void {
    if (lateness > this.#worst) this.#setWorst(Math.min(lateness, reachOf(this.#options)));
    if (++this.#matches < this.#options.maxMatchingWindow) return;
    this.#matches = 0;
    this.rows = Math.floor(this.rows / 2);
    this.#setWorst(Math.floor(this.#worst * MEMORY));
  }

  state(): PatienceState {
    return { rows: this.rows, worst: this.#worst, matches: this.#matches };
  }

  #setWorst(lateness: number): void {
    this.#worst = lateness;
    this.needed = Math.max(this.#options.minMatchingWindow, Math.min(MARGIN * lateness, reachOf(this.#options)));
    this.rows = Math.max(this.rows, this.needed);
  }
}
