import { MAX_DECISION_VERDICTS } from '../../base/limits.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { KeyReader } from '../../job/key-reader.ts';
import { BitSet } from '../../join/structures/bit-set.ts';
import { type KeyBatch, NOTHING_SETTLED, type Settlement, type UnmatchedReason } from '../../protocol/messages.ts';

/**
 * What one leader is told of its rows that are in no block. Were it told as soon as that is known, the moment would
 * show whether it was the follower that lacked an id, or another leader. So it is told in the order of its own rows,
 * and by their age alone.
 */
export class LeaderVerdicts {
  readonly #decided = new BitSet();
  readonly #joined = new BitSet();
  readonly #duplicates = new BitSet();
  readonly #reader: KeyReader;

  /** @param toldBefore It has been told of every row below this one. */
  constructor(
    private readonly ids: JournalTail<KeyBatch>,
    public toldBefore: number,
  ) {
    this.#reader = ids.keyReader();
  }

  get hasToldAll(): boolean {
    return this.toldBefore === this.ids.head.rows;
  }

  note({ joined = [], unmatched = [], duplicates = [] }: Partial<Settlement>): void {
    for (const rows of [joined, unmatched, duplicates]) for (const row of rows) this.#decided.add(row);
    for (const row of joined) this.#joined.add(row);
    for (const row of duplicates) this.#duplicates.add(row);
  }

  /** The next verdicts on rows that came before a time. `Infinity` is for when every row has been decided on. */
  async take(arrivedBeforeMs: number, unmatchedReason: UnmatchedReason): Promise<Settlement> {
    const end = await this.#dueBefore(arrivedBeforeMs);
    const [unmatched, duplicates]: number[][] = [[], []];
    for (let row = this.toldBefore; row < end; row++) {
      if (!this.#joined.has(row)) (this.#duplicates.has(row) ? duplicates : unmatched).push(row);
    }
    this.toldBefore = end;
    for (const rows of [this.#decided, this.#joined, this.#duplicates]) rows.forgetBelow(end);
    return { ...NOTHING_SETTLED, unmatched, duplicates, unmatchedReason, settledBefore: end };
  }

  async #dueBefore(arrivedBeforeMs: number): Promise<number> {
    const most = Math.min(this.toldBefore + MAX_DECISION_VERDICTS, this.ids.head.rows);
    if (arrivedBeforeMs === Infinity) return most;
    let end = this.toldBefore;
    while (end < most) {
      const { message, timestampMs } = await this.#reader.batchWith(end);
      const batchEnd = message.firstRow + message.keys.ids.length;
      if (timestampMs >= arrivedBeforeMs) break;
      for (let row = end; row < batchEnd; row++) if (!this.#decided.has(row)) return end;
      end = batchEnd;
    }
    return end;
  }
}
