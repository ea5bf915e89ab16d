import { pickKeys } from '../../base/batch.ts';
import { MAX_DECISION_VERDICTS } from '../../base/limits.ts';
import { byRole, type Role } from '../../base/roles.ts';
import { concatRows } from '../../base/rows.ts';
import { breathe } from '../../base/waiting.ts';
import { BlockCutter, inLeaderOrder } from '../../join/block-cutter.ts';
import type { KeyedRows, Pairs, UnmatchedReason } from '../../join/joiner.ts';
import { hashesOf, type KeyForm } from '../../join/keys.ts';
import { asNegatives } from '../../join/negatives.ts';
import type { Expiry } from '../../join/policy.ts';
import { resolveEach, resolveFirst } from '../../join/reconcile/resolve.ts';
import { BitSet } from '../../join/structures/bit-set.ts';
import { type Grade, HashFilter } from '../../join/structures/hash-filter.ts';
import type { BlockSize } from '../../operators/cut-blocks.ts';
import { KeySpill } from '../../storage/scratch/key-spill.ts';
import type { Scratch } from '../../storage/scratch/spill.ts';
import { decideBlock, decideVerdicts, type Verdicts } from './decisions.ts';
import type { LargeRows } from './large-rows.ts';
import { type Joined, type JoinJournals, joinedIds, type Pending, pendingLeftovers } from './leftovers.ts';

/** About how many keys are in memory at once: few, unless that would scatter them over more buckets than this. */
const BUCKET_KEYS = { least: 8192, most: 65_536, buckets: 64 };
/** In place of when a leftover's wait began: an earlier key may yet match it. */
const UNDECIDED = Infinity;

type Settled = Record<Role, Omit<Verdicts, 'unmatchedReason'>>;

export interface ReconcilePorts extends JoinJournals {
  readonly blockSize: BlockSize;
  readonly large: LargeRows;
  readonly scratch: Scratch;
  readonly horizonMs: number;
  readonly keys: KeyForm;
  /** Every record of an id can join, and not only the first. */
  readonly each: boolean;
}

/** What a round looks at. */
export interface Candidates {
  /** About how many leftovers there are, and among how many joined ids their twins may be. */
  readonly count: number;
  readonly joinedCount: number;
  /** How well it pays to filter those. */
  readonly grade: Grade;
  readonly pending: AsyncIterable<Pending>;
  /** At least the joined ids that pass a filter. */
  joined(filter: HashFilter): AsyncIterable<Joined>;
  /** Commits where the pending leftovers lie, once the round's decisions are made. */
  close(): Promise<void>;
}

/** For the last round, which settles every leftover and so has no use for a history. */
export function allCandidates(ports: ReconcilePorts): Candidates {
  const { join, heads } = ports.slice.checkpoint;
  const remains = { from: heads.leftovers.next, lowestRow: { ...join.position } };
  return {
    count: join.pending.count.leader + join.pending.count.follower,
    joinedCount: heads.decisions.rows,
    grade: 'rough',
    pending: pendingLeftovers(ports),
    joined: () => joinedIds(ports),
    close: () => ports.slice.commit(({ checkpoint }) => Object.assign(checkpoint.join.pending, remains)),
  };
}

/**
 * One round of reconciliation: for each key in turn, a hash join on disk of the leftovers that earlier keys have left.
 * It keeps no state of its own, so a round that is cut short is simply run again on what is still pending.
 * Leftovers that have expired and find no partner are unmatched.
 */
export async function reconcile(ports: ReconcilePorts, candidates: Candidates, expiry: Expiry): Promise<void> {
  const round = new Round(ports, candidates, expiry);
  try {
    await round.split();
    for (let key = 0; key < ports.keys.count; key++) {
      await round.resolve(key);
      await round.cutBlocks(key);
    }
  } finally {
    round.release();
  }
  await candidates.close();
}

class Round {
  /** By key and the hash of its value, tagged with when their wait began. */
  readonly #leftovers: Record<Role, KeySpill>;
  readonly #joined: KeySpill;
  /** By the leader's row, tagged with the follower's. Negatives are among them. */
  readonly #pairs: KeySpill;
  readonly #sampled = new BitSet();
  /** For each key. */
  readonly #buckets: number;
  /** The hashes of the leftovers. It keeps most of the ids already joined off the disk. */
  readonly #filter: HashFilter;

  constructor(
    private readonly ports: ReconcilePorts,
    private readonly candidates: Candidates,
    private readonly expiry: Expiry,
  ) {
    const { scratch, keys } = ports;
    const { count, joinedCount, grade } = candidates;
    this.#leftovers = byRole(() => new KeySpill(scratch));
    this.#joined = new KeySpill(scratch);
    this.#pairs = new KeySpill(scratch);
    this.#filter = new HashFilter(count * keys.count, grade);
    const total = count + joinedCount * this.#filter.passRate;
    const size = Math.min(Math.max(total / BUCKET_KEYS.buckets, BUCKET_KEYS.least), BUCKET_KEYS.most);
    this.#buckets = Math.max(1, Math.ceil(total / size));
  }

  async split(): Promise<void> {
    const { keys, each } = this.ports;
    let hasAny = false;
    for await (const pending of this.candidates.pending) {
      const { side, rows, ids, sinceMs } = pending;
      hasAny ||= rows.length > 0;
      for (const row of pending.sampled) this.#sampled.add(row);
      for (let key = 0; key < keys.count; key++) {
        const hashes = hashesOf(keys.valuesOf(ids, key), rows);
        for (let at = 0; at < hashes.length; at++) this.#filter.add(hashes[at]);
        if (key === 0) this.#leftovers[side].add(pending, rows, sinceMs, (at) => this.#bucketOf(0, hashes[at]));
      }
      await breathe();
    }
    if (each || !hasAny) return;

    for await (const joined of this.candidates.joined(this.#filter)) {
      const hashes = hashesOf(joined.ids, joined.rows);
      const bucketOf = (at: number) => (this.#filter.mayHave(hashes[at]) ? this.#bucketOf(joined.key, hashes[at]) : -1);
      this.#joined.add(joined, joined.rows, () => 0, bucketOf);
      await breathe();
    }
  }

  /** Duplicates are committed before any pair. Were it the other way, a crash could leave a repeat to be paired. */
  async resolve(key: number): Promise<void> {
    const { keys, each, horizonMs } = this.ports;
    // What blocks a leftover may have come a horizon after it, and be blocked in its turn on an earlier key. What an
    // outage has held up came later still.
    const { expiredBeforeMs, steadySinceMs = 0 } = this.expiry;
    const limitMs = expiredBeforeMs - key * horizonMs;
    const blockedBeforeMs = steadySinceMs < limitMs ? limitMs : 0;
    const decided: Settled[] = [];
    for (let bucket = key * this.#buckets; bucket < (key + 1) * this.#buckets; bucket++) {
      const leftovers = byRole((role) => this.#leftovers[role].take(bucket));
      const contenders = byRole((role) => {
        const { ids, times, rows, tags } = leftovers[role];
        return { ids: keys.valuesOf(ids, key), times, rows, isUndecided: (at: number) => tags[at] === UNDECIDED };
      });
      const { pairs, duplicates, alone, blocked } = each
        ? resolveEach(contenders)
        : resolveFirst(contenders, this.#joined.take(bucket).ids);
      this.#keepForBlocks(pairs);

      const verdicts = byRole((role) => {
        const [{ tags }, { ids }] = [leftovers[role], contenders[role]];
        for (const at of blocked[role]) if (tags[at] >= blockedBeforeMs) tags[at] = UNDECIDED;
        for (const at of alone[role]) {
          if (tags[at] >= expiredBeforeMs && ids.ends[at] > ids.start(at)) tags[at] = UNDECIDED;
        }
        const unmatched = this.#passOn(role, leftovers[role], tags, alone[role].concat(blocked[role]), key + 1);
        return { unmatched, duplicates: duplicates[role] };
      });
      // They wait for more, since each commit costs both parties several others.
      decided.push(verdicts);
      await (countOf(decided) < MAX_DECISION_VERDICTS ? breathe() : this.#commit(decided.splice(0)));
    }
    await this.#commit(decided);
  }

  async cutBlocks(key: number): Promise<void> {
    const cutter = new BlockCutter(this.ports.blockSize.rows, this.ports.blockSize.idBytes);
    const buckets = this.#pairs.buckets();
    for (const bucket of buckets) {
      const { ids, times, rows, tags } = this.#pairs.take(bucket);
      const blocks = cutter.add(inLeaderOrder({ ids, times, rows: { leader: rows, follower: tags } }));
      if (bucket === buckets.at(-1)) blocks.push(...cutter.cut());
      await this.ports.slice.commit((draft) => {
        for (const block of blocks.flatMap((each) => this.ports.large.split(each)))
          decideBlock(draft, 'reconciliation', { ...block, key }, this.#reason);
      });
      await breathe();
    }
  }

  release(): void {
    for (const spill of [...Object.values(this.#leftovers), this.#joined, this.#pairs]) spill.close();
  }

  #commit(decided: readonly Settled[]): Promise<void> {
    const verdicts = byRole((role) => ({
      unmatched: concatRows(decided.map((each) => each[role].unmatched)),
      duplicates: concatRows(decided.map((each) => each[role].duplicates)),
      unmatchedReason: this.#reason,
    }));
    return this.ports.slice.commit((draft) => decideVerdicts(draft, 'reconciliation', verdicts));
  }

  get #reason(): UnmatchedReason {
    return this.expiry.expiredBeforeMs === Infinity ? 'absent' : 'horizon';
  }

  /** Hands some leftovers to the next key. @returns If there is none, the rows of those that are unmatched. */
  #passOn(role: Role, leftovers: KeyedRows, tags: number[], left: number[], key: number): number[] {
    const { keys } = this.ports;
    if (key < keys.count) {
      const [rest, rows] = [pickKeys(leftovers, left), left.map((at) => leftovers.rows[at])];
      const hashes = hashesOf(keys.valuesOf(rest.ids, key), rows);
      const tagOf = (at: number): number => tags[left[at]];
      this.#leftovers[role].add(rest, rows, tagOf, (at) => this.#bucketOf(key, hashes[at]));
      return [];
    }
    const [unmatched, negatives]: number[][] = [[], []];
    for (const at of left) {
      if (tags[at] >= this.expiry.expiredBeforeMs) continue;
      if (role === 'leader' && this.#sampled.has(leftovers.rows[at])) negatives.push(at);
      else unmatched.push(leftovers.rows[at]);
    }
    if (negatives.length > 0) this.#keepForBlocks(asNegatives(leftovers, negatives));
    return unmatched;
  }

  #keepForBlocks(pairs: Pairs): void {
    const { leader, follower } = pairs.rows;
    this.#pairs.add(
      pairs,
      leader,
      (at) => follower[at],
      (at) => Math.floor(leader[at] / BUCKET_KEYS.most),
    );
  }

  #bucketOf(key: number, hash: number): number {
    return key * this.#buckets + Math.floor(((hash >>> 0) / 2 ** 32) * this.#buckets);
  }
}

function countOf(decided: readonly Settled[]): number {
  const sides = decided.flatMap((each) => Object.values(each));
  return sides.reduce((sum, { unmatched, duplicates }) => sum + unmatched.length + duplicates.length, 0);
}
