import { HashFilter } from '../structures/hash-filter.ts';

const SLOTS = { least: 2 ** 12, most: 2 ** 21 };
const FREE = 0;

/**
 * The ids that may be among the pending leftovers. A false yes makes a pair wait for a round, and its block fetch the
 * records again. So the hashes are kept whole, and only when there are very many does a filter of fixed size take over.
 * Neither can forget, so it is filled anew now and then.
 */
export class LeftoverHashes {
  #slots = new Int32Array(SLOTS.least);
  #filter: HashFilter | undefined;
  #added = 0;

  add(hash: number): void {
    if (!this.#filter && 2 * this.#added >= this.#slots.length) this.#grow();
    this.#put(hash || 1);
    this.#added++;
  }

  mayHave(hash: number): boolean {
    return this.#filter?.mayHave(hash || 1) ?? this.#slots[this.#slotOf(hash || 1)] !== FREE;
  }

  /** Whether filling it anew pays, given how many leftovers are pending. */
  isStale(pending: number): boolean {
    return this.#added > 1.25 * pending;
  }

  clear(): void {
    [this.#slots, this.#filter, this.#added] = [new Int32Array(SLOTS.least), undefined, 0];
  }

  #put(hash: number): void {
    if (this.#filter) this.#filter.add(hash);
    else this.#slots[this.#slotOf(hash)] = hash;
  }

  #slotOf(hash: number): number {
    const slots = this.#slots;
    let slot = hash & (slots.length - 1);
    while (slots[slot] !== FREE && slots[slot] !== (hash | 0)) slot = (slot + 1) & (slots.length - 1);
    return slot;
  }

  #grow(): void {
    const old = this.#slots;
    if (old.length === SLOTS.most) this.#filter = new HashFilter(Infinity);
    this.#slots = new Int32Array(this.#filter ? 0 : 2 * old.length);
    for (const hash of old) if (hash !== FREE) this.#put(hash);
  }
}

/** Where no row may overtake an earlier one of its id that has left the window. */
export interface StrictOrder {
  /** The joiner adds what it gives up on. */
  readonly leftovers: LeftoverHashes;
  /** An id's nth row joins the other side's nth. Otherwise only the first joins, and only the follower's order matters. */
  readonly repeatsJoin: boolean;
}
