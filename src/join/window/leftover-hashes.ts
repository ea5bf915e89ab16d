import { HashFilter } from '../structures/hash-filter.ts';

/** With fewer, a filter would be outgrown within a round. */
const LEAST_ROOM = 8192;

/** The ids that may be among the pending leftovers. A filter cannot forget, so it is filled anew now and then. */
export class LeftoverHashes {
  #filter = new HashFilter(LEAST_ROOM, 'fine');
  #room = LEAST_ROOM;
  #added = 0;

  add(hash: number): void {
    this.#filter.add(hash);
    this.#added++;
  }

  mayHave(hash: number): boolean {
    return this.#filter.mayHave(hash);
  }

  /** Whether filling it anew pays, given how many leftovers are pending. */
  isStale(pending: number): boolean {
    return this.#added > Math.min(1.25 * pending, this.#room);
  }

  /** Empties it, with room for so many and as many again. */
  reset(pending: number): void {
    this.#room = Math.max(LEAST_ROOM, 2 * pending);
    this.#filter = new HashFilter(this.#room, 'fine');
    this.#added = 0;
  }
}

/** Where no row may overtake an earlier one of its id that has left the window. */
export interface StrictOrder {
  /** The joiner adds what it gives up on. */
  readonly leftovers: LeftoverHashes;
  /** An id's nth row joins the other side's nth. Otherwise only the first joins. */
  readonly repeatsJoin: boolean;
}
