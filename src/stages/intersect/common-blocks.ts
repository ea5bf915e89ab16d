import { pickBytes } from '../../base/batch.ts';
import type { KeyReader } from '../../job/key-reader.ts';
import { type Decision, idsChecksum, NOTHING_SETTLED } from '../../protocol/messages.ts';
import type { Common } from './votes.ts';

export interface BlockLimits {
  readonly rows: number;
  readonly idBytes: number;
  readonly largeBytes: number;
  readonly intervalMs: number;
}

export type Planned = Pick<Decision, 'block' | 'follower' | 'leaders'>;

/** Cuts common rows into blocks. These are in the follower's order and have no times, so they show nothing of a leader. */
export class CommonBlocks {
  #open: Common[] = [];
  /** When the open block is to be cut, full or not. */
  dueMs = Infinity;

  /** @param index That of the next block. */
  constructor(
    private readonly keys: KeyReader,
    private readonly limits: BlockLimits,
    private index: number,
  ) {}

  /** @returns The blocks that these rows have filled. */
  async add(rows: readonly Common[], nowMs: number): Promise<Planned[]> {
    const blocks: Planned[] = [];
    for (const common of rows) {
      if (this.#open.length === 0) this.dueMs = nowMs + this.limits.intervalMs;
      if (this.#open.push(common) === this.limits.rows) blocks.push(...(await this.cut()));
    }
    return blocks;
  }

  /** Ends the open block, as several if its bytes call for that. */
  async cut(): Promise<Planned[]> {
    const rows = this.#open.sort((a, b) => a.row - b.row);
    [this.#open, this.dueMs] = [[], Infinity];
    const { ids } = await this.keys.pick(rows.map(({ row }) => row));
    const parts: number[][] = [];
    let [idBytes, largeBytes] = [Infinity, 0];
    rows.forEach((common, at) => {
      if (idBytes >= this.limits.idBytes || largeBytes + common.largeBytes > this.limits.largeBytes) {
        parts.push([]);
        [idBytes, largeBytes] = [0, 0];
      }
      parts[parts.length - 1].push(at);
      idBytes += ids.ends[at] - ids.start(at);
      largeBytes += common.largeBytes;
    });

    return parts.map((part) => {
      const checksum = idsChecksum(parts.length === 1 ? ids : pickBytes(ids, part));
      const settlement = (rowOf: (common: Common) => number) => ({
        ...NOTHING_SETTLED,
        joined: part.map((at) => rowOf(rows[at])),
      });
      return {
        block: { index: this.index++, startTime: 0n, endTime: 0n, idsChecksum: checksum, ids: null, ofSeveral: true },
        follower: settlement(({ row }) => row),
        leaders: rows[0].leaderRows.map((_, leader) => settlement(({ leaderRows }) => leaderRows[leader])),
      };
    });
  }
}
