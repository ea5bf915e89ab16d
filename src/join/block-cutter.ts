import { concatKeys, pickKeys, sliceKeys } from '../base/batch.ts';
import { bisect } from '../base/bisect.ts';
import { byRole } from '../base/roles.ts';
import { concatRows, highestOf, lowestOf, pickRows } from '../base/rows.ts';
import type { Pairs } from './joiner.ts';

const MAX_SPREAD = 16;

/** Collects pairs, and cuts them into blocks whose rows are in the leader's order. */
export class BlockCutter {
  /** The pairs that are in no block yet. */
  #parts: Pairs[] = [];
  #length = 0;
  #idBytes = 0;

  constructor(
    private readonly size: number,
    private readonly maxIdBytes: number,
  ) {}

  /** How many pairs are in no block yet. */
  get length(): number {
    return this.#length;
  }

  /** Those pairs, in the order in which they came. */
  get open(): Pairs {
    if (this.#parts.length !== 1) this.#parts = [concatPairs(this.#parts)];
    return this.#parts[0];
  }

  /** It keeps views of `pairs`. @returns The blocks that they have filled. */
  add(pairs: Pairs): Pairs[] {
    const { ids } = pairs;
    const blocks: Pairs[] = [];
    for (let from = 0, to = 0; from < ids.length; from = to) {
      const limit = ids.start(from) + this.maxIdBytes - this.#idBytes;
      to = Math.min(from + this.size - this.#length, bisect(ids.ends, (end) => end < limit) + 1, ids.length);
      this.#parts.push({ ...sliceKeys(pairs, from, to), rows: byRole((role) => pairs.rows[role].slice(from, to)) });
      this.#length += to - from;
      this.#idBytes += ids.start(to) - ids.start(from);
      if (this.#length === this.size || this.#idBytes >= this.maxIdBytes) blocks.push(...this.cut());
    }
    return blocks;
  }

  /** Ends the open block, however short. */
  cut(): Pairs[] {
    if (this.#length === 0) return [];
    const block = inLeaderOrder(this.open);
    [this.#parts, this.#length, this.#idBytes] = [[], 0, 0];
    return [block];
  }
}

export function concatPairs(parts: readonly Pairs[]): Pairs {
  return { ...concatKeys(parts), rows: byRole((role) => concatRows(parts.map(({ rows }) => rows[role]))) };
}

export function inLeaderOrder(pairs: Pairs): Pairs {
  const { leader } = pairs.rows;
  if (leader.every((row, at) => at === 0 || row >= leader[at - 1])) return pairs;
  const order = risingOrder(leader);
  return { ...pickKeys(pairs, order), rows: byRole((role) => pickRows(pairs.rows[role], order)) };
}

/** The places of some rows, lowest row first, and equal rows in the order given. */
function risingOrder(rows: readonly number[]): number[] {
  const count = rows.length;
  const [lowest, highest] = [lowestOf(rows), highestOf(rows)];
  if (highest - lowest > MAX_SPREAD * count) return rows.map((_, at) => at).sort((a, b) => rows[a] - rows[b]);

  // Rows that lie close together, as a window's do, are counted into place.
  const places = new Int32Array(highest - lowest + 2);
  for (let at = 0; at < count; at++) places[rows[at] - lowest + 1]++;
  for (let offset = 1; offset < places.length; offset++) places[offset] += places[offset - 1];
  const order = rows.slice();
  for (let at = 0; at < count; at++) order[places[rows[at] - lowest]++] = at;
  return order;
}
