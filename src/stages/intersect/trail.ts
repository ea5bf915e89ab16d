import { highestOf } from '../../base/rows.ts';
import type { Settlement } from '../../protocol/messages.ts';

/** Where a restart has to read a journal of decisions again from: the first that names a row which is still of use. */
export class Trail {
  readonly #marks: { readonly sequence: number; readonly highestRows: readonly number[] }[] = [];

  /** @param next The first decision that has not been noted. */
  constructor(public next: number) {}

  /** @param settlements Those of the next decision, for some parties. */
  note(settlements: readonly Settlement[]): void {
    const highestRows = settlements.map(({ joined, unmatched, duplicates }) =>
      Math.max(...[joined, unmatched, duplicates].map(highestOf)),
    );
    if (highestRows.some((row) => row >= 0)) this.#marks.push({ sequence: this.next, highestRows });
    this.next++;
  }

  /** @param floors For the same parties, the row below which none is of use. */
  from(floors: readonly number[]): number {
    const first = this.#marks.findIndex(({ highestRows }) => highestRows.some((row, party) => row >= floors[party]));
    this.#marks.splice(0, first < 0 ? Infinity : first);
    return this.#marks.at(0)?.sequence ?? this.next;
  }
}
