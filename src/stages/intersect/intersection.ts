import { MAX_DECISION_VERDICTS } from '../../base/limits.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import { BitSet } from '../../join/structures/bit-set.ts';
import type { Intersected } from '../../protocol/checkpoint.ts';
import { type Decision, type KeyBatch, NOTHING_SETTLED, type UnmatchedReason } from '../../protocol/messages.ts';
import type { Scratch } from '../../storage/scratch/spill.ts';
import { type BlockLimits, CommonBlocks, type Planned } from './common-blocks.ts';
import { LeaderVerdicts } from './leader-verdicts.ts';
import { Trail } from './trail.ts';
import { Votes } from './votes.ts';

export interface IntersectionPorts {
  /** For each leader: its rows, and what its join with the follower has decided. */
  readonly pairings: readonly { readonly ids: JournalTail<KeyBatch>; readonly decisions: JournalTail<Decision> }[];
  /** The follower's rows, and the decisions that all the parties carry out. */
  readonly keys: JournalTail<KeyBatch>;
  readonly decisions: JournalTail<Decision>;
  readonly block: BlockLimits;
  /** The age at which a leader is told of a row that is in no block. */
  readonly tellAfterMs: number;
  readonly scratch: Scratch;
}

/** A decision, with where a restart begins once it is committed. */
export interface Decided {
  readonly decision: Decision;
  readonly standing: Intersected;
}

/**
 * Finds the follower's rows that every leader has a partner for. It stores nothing of its own: what is still open is
 * what the leaders' joins have decided on, less what its own decisions name.
 */
export class Intersection {
  readonly #votes: Votes;
  readonly #blocks: CommonBlocks;
  readonly #leaders: { readonly verdicts: LeaderVerdicts; readonly trail: Trail; neededFrom: number }[];
  readonly #trail: Trail;
  /** The follower's rows that a decision names: all below the floor, and these. */
  #floor: number;
  readonly #settled = new BitSet();
  #waiting: Record<'unmatched' | 'duplicates', number[]> = { unmatched: [], duplicates: [] };
  #reason: UnmatchedReason = 'absent';

  private constructor(
    private readonly ports: IntersectionPorts,
    saved: Intersected | undefined,
  ) {
    const { pairings, keys, decisions, block, scratch } = ports;
    this.#votes = new Votes(scratch, pairings.length);
    this.#blocks = new CommonBlocks(keys.keyReader(), block, decisions.head.blocks);
    this.#leaders = pairings.map(({ ids }, leader) => {
      const { from = 0, toldBefore = 0 } = saved?.leaders[leader] ?? {};
      return { verdicts: new LeaderVerdicts(ids, toldBefore), trail: new Trail(from), neededFrom: 0 };
    });
    this.#trail = new Trail(saved?.from ?? 0);
    this.#floor = saved?.floor ?? 0;
  }

  /** The caller closes it. */
  static async restore(ports: IntersectionPorts, saved: Intersected | undefined): Promise<Intersection> {
    const restored = new Intersection(ports, saved);
    const { decisions } = ports;
    for await (const { message } of decisions.reader().range(saved?.from ?? 0, decisions.head.next)) {
      restored.#note(message);
    }
    return restored;
  }

  /** When the open block is to be cut. */
  get dueMs(): number {
    return this.#blocks.dueMs;
  }

  /** The next decision of a leader's join that it needs. */
  nextOf(leader: number): number {
    return this.#leaders[leader].trail.next;
  }

  hear(leader: number, decision: Decision): void {
    const [own, { follower, leader: theirs }] = [this.#leaders[leader], decision];
    const isOpen = (row: number): boolean => row >= this.#floor && !this.#settled.has(row);
    this.#votes.cast(leader, decision, isOpen);
    own.verdicts.note({ unmatched: theirs.unmatched, duplicates: theirs.duplicates });
    // Only after a restart. Those of them that are in a block have been noted as such.
    own.verdicts.note({ unmatched: theirs.joined.filter((_, at) => !isOpen(follower.joined[at])) });
    own.trail.note([follower, theirs]);
    own.neededFrom = Math.max(own.neededFrom, follower.settledBefore);
    if (follower.unmatched.length > 0) this.#reason = follower.unmatchedReason;
  }

  /** The full blocks that what it has heard makes. */
  async *count(nowMs: number): AsyncGenerator<Decided> {
    let isPromised = false;
    for (const { common, unmatched, duplicates, freed } of this.#votes.count()) {
      freed.forEach((rows, leader) => this.#leaders[leader].verdicts.note({ unmatched: rows }));
      this.#waiting.unmatched.push(...unmatched);
      this.#waiting.duplicates.push(...duplicates);
      for (const block of await this.#blocks.add(common, nowMs)) {
        // After a reconciliation there are many, and one scan of each party's raw topic can serve them all.
        yield this.#decide(block, { more: (isPromised = this.#votes.uncounted > 2) });
      }
      if (this.#waiting.unmatched.length + this.#waiting.duplicates.length >= MAX_DECISION_VERDICTS) {
        yield this.#decide(this.#takeWaiting(), { more: isPromised });
      }
    }
    if (isPromised) yield this.#decide(this.#takeWaiting());
  }

  async *cut(): AsyncGenerator<Decided> {
    for (const block of await this.#blocks.cut()) yield this.#decide(block);
  }

  /** The verdicts that are due, if any. @param nowMs `Infinity` once it has heard all and cut the last block. */
  async *report(nowMs: number): AsyncGenerator<Decided> {
    const isOver = nowMs === Infinity;
    const reason = isOver && this.#reason !== 'window' ? 'absent' : isOver ? 'window' : 'horizon';
    for (let hasMore = true; hasMore; ) {
      const before = this.#leaders.map(({ verdicts }) => verdicts.toldBefore);
      const leaders = await Promise.all(
        this.#leaders.map(({ verdicts }) => verdicts.take(nowMs - this.ports.tellAfterMs, reason)),
      );
      hasMore = this.#leaders.some(({ verdicts }, at) => verdicts.toldBefore > before[at] && !verdicts.hasToldAll);
      yield this.#decide({ ...this.#takeWaiting(), leaders }, { last: isOver && !hasMore });
    }
  }

  close(): void {
    this.#votes.close();
  }

  #takeWaiting(): Planned {
    const follower = { ...NOTHING_SETTLED, ...this.#waiting, unmatchedReason: this.#reason };
    this.#waiting = { unmatched: [], duplicates: [] };
    return { block: null, follower, leaders: this.#leaders.map(() => NOTHING_SETTLED) };
  }

  #decide(planned: Planned, { more = false, last = false } = {}): Decided {
    const decision = { ...planned, sequence: this.#trail.next, leader: NOTHING_SETTLED, reconciled: false, more, last };
    this.#note(decision);
    while (this.#settled.has(this.#floor)) this.#floor++;
    this.#settled.forgetBelow(this.#floor);

    const floor = this.#floor;
    const leaders = this.#leaders.map(({ trail, verdicts: { toldBefore } }) => ({
      from: trail.from([floor, toldBefore]),
      toldBefore,
    }));
    const from = this.#trail.from([floor, ...leaders.map(({ toldBefore }) => toldBefore)]);
    // A leader's join loads rows again that have long been settled.
    const settledBefore = Math.min(floor, ...this.#leaders.map(({ neededFrom }) => neededFrom));
    return {
      decision: { ...decision, follower: { ...decision.follower, settledBefore } },
      standing: { floor, from, leaders },
    };
  }

  #note({ follower, leaders = [] }: Decision): void {
    const { joined, unmatched, duplicates } = follower;
    for (const rows of [joined, unmatched, duplicates]) for (const row of rows) this.#settled.add(row);
    leaders.forEach((own, leader) => this.#leaders[leader].verdicts.note({ joined: own.joined }));
    this.#trail.note([follower, ...leaders]);
  }
}
