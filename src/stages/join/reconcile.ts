import { type ByteColumn, pickBytes } from '../../base/batch.ts';
import { byRole, ROLES, type Role } from '../../base/roles.ts';
import { breathe } from '../../base/waiting.ts';
import { BlockCutter, inLeaderOrder } from '../../join/block-cutter.ts';
import type { Pairs, UnmatchedReason } from '../../join/joiner.ts';
import { asNegatives } from '../../join/negatives.ts';
import { resolveLeftovers } from '../../join/reconcile/resolve.ts';
import { BitSet } from '../../join/structures/bit-set.ts';
import { HashFilter } from '../../join/structures/hash-filter.ts';
import { seededHash } from '../../join/structures/id-table.ts';
import type { BlockSize } from '../../operators/cut-blocks.ts';
import { blockRowsOf, slotsOf } from '../../protocol/block-rows.ts';
import { KeySpill } from '../../storage/scratch/key-spill.ts';
import type { Scratch } from '../../storage/scratch/spill.ts';
import { decideBlock, decideVerdicts } from './decisions.ts';
import type { LargeRows } from './large-rows.ts';
import { type JoinHistory, pendingLeftovers } from './leftovers.ts';

/** About how many keys are in memory at once. */
const BUCKET_KEYS = 65_536;

export interface ReconcilePorts extends JoinHistory {
  readonly blockSize: BlockSize;
  readonly large: LargeRows;
  readonly scratch: Scratch;
}

/**
 * One round of reconciliation: a hash join of the pending leftovers, on disk. It keeps no state of its own, so a
 * round that is cut short is simply run again on what is still pending.
 *
 * @param expiredBeforeMs Leftovers that arrived before this and find no partner are unmatched: `Infinity` in the last
 * round.
 */
export async function reconcile(ports: ReconcilePorts, expiredBeforeMs: number): Promise<void> {
  const round = new Round(ports, expiredBeforeMs);
  try {
    await round.splitLeftovers();
    await round.splitJoinedIds();
    await round.resolve();
    await round.cutBlocks();
    await round.close();
  } finally {
    round.release();
  }
}

class Round {
  /** By the hash of the id, tagged with the number of their message. */
  readonly #leftovers: Record<Role, KeySpill>;
  readonly #joined: KeySpill;
  /** By the leader's row, tagged with the follower's. Negatives are among them. */
  readonly #pairs: KeySpill;
  readonly #sampled = new BitSet();
  readonly #buckets: number;
  /** The hashes of the leftovers. It keeps most of the ids already joined off the disk. */
  readonly #filter: HashFilter;
  /** The first message of leftovers that has not expired. */
  #expiredBefore = Infinity;
  /** What is still pending after this round. */
  readonly #remains: { from: number; lowestRow: Record<Role, number> };

  constructor(
    private readonly ports: ReconcilePorts,
    private readonly expiredBeforeMs: number,
  ) {
    const { scratch, slice } = ports;
    this.#leftovers = byRole(() => new KeySpill(scratch));
    this.#joined = new KeySpill(scratch);
    this.#pairs = new KeySpill(scratch);
    const { join, heads } = slice.checkpoint;
    const pending = join.pending.count.leader + join.pending.count.follower;
    this.#filter = new HashFilter(pending);
    const passingFilter = heads.decisions.rows * this.#filter.passRate;
    this.#buckets = Math.ceil((pending + passingFilter) / BUCKET_KEYS);
    this.#remains = { from: heads.leftovers.next, lowestRow: { ...join.position } };
  }

  async splitLeftovers(): Promise<void> {
    if (this.#buckets === 0) return;
    for await (const pending of pendingLeftovers(this.ports)) {
      const { side, rows, ids, sequence, arrivedMs } = pending;
      if (arrivedMs >= this.expiredBeforeMs) this.#expiredBefore = Math.min(this.#expiredBefore, sequence);
      for (const row of pending.sampled) this.#sampled.add(row);
      this.#leftovers[side].add(
        pending,
        rows,
        () => sequence,
        (at) => {
          const hash = hashAt(ids, at);
          this.#filter.add(hash);
          return this.#bucketOf(hash);
        },
      );
      await breathe();
    }
  }

  async splitJoinedIds(): Promise<void> {
    if (this.#buckets === 0) return;
    const { decisions } = this.ports;
    for await (const { message } of decisions.reader().retained(decisions.head.next)) {
      const { block } = message;
      if (!block?.ids) continue;
      const ids = block.negatives ? pickBytes(block.ids, slotsOf(blockRowsOf(message), 1)) : block.ids;
      this.#joined.add(
        { ids, times: new BigInt64Array(ids.length) },
        message.leader.joined,
        () => 0,
        (at) => {
          const hash = hashAt(ids, at);
          return this.#filter.mayHave(hash) ? this.#bucketOf(hash) : -1;
        },
      );
      await breathe();
    }
  }

  /** Duplicates are committed before any pair. Were it the other way, a crash could leave a repeat to be paired. */
  async resolve(): Promise<void> {
    for (let bucket = 0; bucket < this.#buckets; bucket++) {
      const leftovers = byRole((role) => this.#leftovers[role].take(bucket));
      const { pairs, duplicates, alone } = resolveLeftovers(leftovers, this.#joined.take(bucket).ids);
      const negatives: number[] = [];
      const verdicts = byRole((role) => {
        const { rows, tags } = leftovers[role];
        const unmatched: number[] = [];
        for (const at of alone[role]) {
          if (tags[at] >= this.#expiredBefore) this.#keepPending(role, rows[at], tags[at]);
          else if (role === 'leader' && this.#sampled.has(rows[at])) negatives.push(at);
          else unmatched.push(rows[at]);
        }
        return { unmatched, unmatchedReason: this.#reason, duplicates: duplicates[role] };
      });
      this.#keepForBlocks(pairs);
      if (negatives.length > 0) this.#keepForBlocks(asNegatives(leftovers.leader, negatives));
      await this.ports.slice.commit((draft) => decideVerdicts(draft, 'reconciliation', verdicts));
      await breathe();
    }
  }

  async cutBlocks(): Promise<void> {
    const cutter = new BlockCutter(this.ports.blockSize.rows, this.ports.blockSize.idBytes);
    const buckets = this.#pairs.buckets();
    for (const bucket of buckets) {
      const { ids, times, rows, tags } = this.#pairs.take(bucket);
      const blocks = cutter.add(inLeaderOrder({ ids, times, rows: { leader: rows, follower: tags } }));
      if (bucket === buckets.at(-1)) blocks.push(...cutter.cut());
      await this.ports.slice.commit((draft) => {
        for (const block of blocks.flatMap((each) => this.ports.large.split(each)))
          decideBlock(draft, 'reconciliation', block, this.#reason);
      });
      await breathe();
    }
  }

  close(): Promise<void> {
    return this.ports.slice.commit(({ checkpoint }) => Object.assign(checkpoint.join.pending, this.#remains));
  }

  release(): void {
    for (const spill of [...ROLES.map((role) => this.#leftovers[role]), this.#joined, this.#pairs]) spill.close();
  }

  get #reason(): UnmatchedReason {
    return this.expiredBeforeMs === Infinity ? 'absent' : 'horizon';
  }

  #keepForBlocks(pairs: Pairs): void {
    const { leader, follower } = pairs.rows;
    this.#pairs.add(
      pairs,
      leader,
      (at) => follower[at],
      (at) => Math.floor(leader[at] / BUCKET_KEYS),
    );
  }

  #keepPending(role: Role, row: number, sequence: number): void {
    this.#remains.from = Math.min(this.#remains.from, sequence);
    this.#remains.lowestRow[role] = Math.min(this.#remains.lowestRow[role], row);
  }

  #bucketOf(hash: number): number {
    return Math.floor(((hash >>> 0) / 2 ** 32) * this.#buckets);
  }
}

function hashAt(ids: ByteColumn, at: number): number {
  return seededHash(ids.bytes, ids.start(at), ids.ends[at], 0);
}
