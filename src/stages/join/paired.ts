import { byRole, ROLES, type Role } from '../../base/roles.ts';
import type { Sections } from '../../job/transaction.ts';
import { NO_PARTNER, type Pairs } from '../../join/joiner.ts';
import { BitSet } from '../../join/structures/bit-set.ts';
import type { JoinJournals } from './leftovers.ts';

/**
 * Where a row can be in several pairs, the rows that a block has named already. Each is counted as joined only once.
 * A bit for every open row is too much to write at each commit, so a restart reads them back from the decisions.
 */
export class Paired {
  readonly #rows = byRole(() => new BitSet());

  static async recall({ slice, decisions }: JoinJournals): Promise<Paired> {
    const paired = new Paired();
    const from = slice.checkpoint.join.recall?.from ?? 0;
    for await (const { message } of decisions.reader().range(from, decisions.head.next)) {
      for (const role of ROLES) for (const row of message[role].joined) paired.#rows[role].add(row);
    }
    return paired;
  }

  /** These rows, together with those of pairs that are in no block yet. */
  with(open: Pairs | undefined): Record<Role, BitSet> {
    return byRole((role) => {
      const all = this.#rows[role].copy();
      open?.rows[role].forEach((row, at) => open.rows.follower[at] !== NO_PARTNER && all.add(row));
      return all;
    });
  }

  /** Adds one side's rows of a block. @returns The positions of those that had been in a pair before. */
  add(role: Role, rows: readonly number[]): number[] {
    const known = this.#rows[role];
    const repeats: number[] = [];
    rows.forEach((row, at) => (known.has(row) ? repeats.push(at) : known.add(row)));
    return repeats;
  }

  /** No later block names a row below these, so neither they nor, in time, their decisions are needed. */
  forgetBelow(lowest: Record<Role, number>, { join, heads }: Sections<'join'>): void {
    for (const role of ROLES) this.#rows[role].forgetBelow(lowest[role]);
    const next = join.recall?.next;
    if (next && ROLES.some((role) => lowest[role] < next.rows[role])) return;
    join.recall = { from: next?.from ?? 0, next: { from: heads.decisions.next, rows: { ...join.position } } };
  }
}
