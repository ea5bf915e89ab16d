import { byRole, ROLES, type Role } from '../../base/roles.ts';
import { breathe } from '../../base/waiting.ts';
import type { JournalReader } from '../../job/journal-reader.ts';
import { hashesOf } from '../../join/keys.ts';
import { BitSet } from '../../join/structures/bit-set.ts';
import { HashFilter } from '../../join/structures/hash-filter.ts';
import type { Decision, Leftovers } from '../../protocol/messages.ts';
import { type Segment, Segments } from '../../storage/scratch/segments.ts';
import { type Joined, joinedIn, noteSettled, type Pending } from './leftovers.ts';
import type { Candidates, ReconcilePorts } from './reconcile.ts';

/** A joined id is remembered for the horizon, and for at most this share of it longer. */
const SPAN_SHARE = 1 / 8;

/**
 * The leftovers and the joined ids within the horizon, in scratch space, so that a periodic round reads from the log
 * only what is new. The journals stay the only truth: a partition's next owner fills it again from them.
 */
export class History {
  readonly #leftovers: Record<Role, Segments>;
  /** For each key. */
  readonly #joined: Segments[];
  readonly #settled = byRole(() => new BitSet());
  readonly #sampled = new BitSet();
  readonly #readers: { leftovers: JournalReader<Leftovers>; decisions: JournalReader<Decision> };
  /** The first message of each journal that it has not taken in. */
  readonly #next: { leftovers: number; decisions: number };
  #hasBegun = false;
  #isStopped = false;
  #catchingUp = Promise.resolve();

  constructor(private readonly ports: ReconcilePorts) {
    const { scratch, horizonMs, keys, slice } = ports;
    const segments = (): Segments => new Segments(scratch, SPAN_SHARE * horizonMs);
    const { pending, history } = slice.checkpoint.join;
    this.#leftovers = byRole(segments);
    this.#joined = Array.from({ length: keys.count }, segments);
    this.#readers = { leftovers: ports.leftovers.reader(), decisions: ports.decisions.reader() };
    this.#next = { leftovers: pending.from, decisions: history?.joinedFrom ?? 0 };
  }

  /** Takes in what has been committed since the last call. */
  catchUp(): Promise<void> {
    return (this.#catchingUp = this.#catchingUp.then(() => (this.#isStopped ? undefined : this.#takeIn())));
  }

  /** Takes in nothing more, once any call that is under way has ended. */
  stop(): Promise<void> {
    this.#isStopped = true;
    return this.#catchingUp;
  }

  /** Drops the segments of ids that were all joined before a time. */
  async forgetJoined(beforeMs: number): Promise<void> {
    // A leftover can wait a horizon for each key before it comes to the next.
    this.#joined.forEach((each, key) => each.drop(({ newestMs }) => newestMs < beforeMs - key * this.ports.horizonMs));
    const joinedFrom = Math.min(this.#next.decisions, ...this.#joined.map(({ all }) => all[0]?.sequence ?? Infinity));
    await this.ports.slice.commit(({ checkpoint: { join } }) => {
      join.history = { seen: { leftovers: 0, decisions: 0 }, ...join.history, joinedFrom };
    });
  }

  /** Those of some hashes that a pending leftover has for its first key. */
  async pendingAmong(hashes: readonly number[]): Promise<Set<number>> {
    const found = new Set<number>();
    if (hashes.length === 0) return found;
    const wanted = new HashFilter(hashes.length, 'fine');
    for (const hash of hashes) wanted.add(hash);
    for await (const { ids, rows } of this.#pendingIn([wanted])) {
      for (const hash of hashesOf(this.ports.keys.valuesOf(ids, 0), rows)) found.add(hash);
    }
    return found;
  }

  /** Visits the hash of every pending leftover's first key. */
  async forEachPending(visit: (hash: number) => void): Promise<void> {
    for (const [role, segment] of this.#leftoverSegments()) {
      const [hashes, settled] = [segment.filter(0), this.#settled[role]];
      segment.forEach((at, row) => settled.has(row) || visit(hashes[at]));
      await breathe();
    }
  }

  /**
   * What a round has to look at. Leftovers that earlier rounds left alone have nothing new to say to one another, so it
   * is those that are new or expire, and those that share a value with one of them or with a new pair.
   */
  async candidates(expiredBeforeMs: number): Promise<Candidates> {
    const isDue = ({ oldestMs }: Segment): boolean => oldestMs < expiredBeforeMs;
    const count = sum(this.#leftoverSegments(), ([, each]) => each.length - (isDue(each) ? 0 : each.seen));
    const wanted = this.#joined.map(({ all }, key) => {
      const filter = new HashFilter(count + sum(all, ({ length, seen }) => length - seen), 'fine');
      for (const segment of all) for (const hash of segment.filter(0, segment.seen)) filter.add(hash);
      return { filter, key };
    });
    const want = (segment: Segment, entries: readonly number[], keyCount: number): void => {
      for (const { filter, key } of entries.length > 0 ? wanted.slice(0, keyCount) : []) {
        const hashes = segment.filter(key);
        for (const at of entries) filter.add(hashes[at]);
      }
    };

    for (const [role, segment] of this.#leftoverSegments()) {
      const entries = Array.from({ length: segment.length - segment.seen }, (_, at) => segment.seen + at);
      if (isDue(segment)) {
        segment.forEach((at, row, sinceMs) => {
          if (sinceMs < expiredBeforeMs && !this.#settled[role].has(row)) entries.push(at);
        });
      }
      if (entries.length === 0) continue;
      want(segment, entries, wanted.length);
      await breathe();
    }
    // Whether a leftover is free for one key depends on all who share one of its earlier keys.
    for (const { filter, key } of wanted.slice(1).reverse()) {
      for (const [, segment] of this.#leftoverSegments()) want(segment, passing(segment.filter(key), filter), key);
      await breathe();
    }

    return {
      count,
      grade: 'fine',
      joinedCount: sum(this.#joined, ({ all }) => sum(all, ({ length }) => length)),
      pending: this.#pendingIn(wanted.map(({ filter }) => filter)),
      joined: (filter) => this.#joinedIn(filter),
      close: () => this.#closeRound(expiredBeforeMs),
    };
  }

  close(): void {
    for (const segments of [...Object.values(this.#leftovers), ...this.#joined]) segments.close();
  }

  async #takeIn(): Promise<void> {
    const { keys, slice, leftovers, decisions, each } = this.ports;
    const { seen = { leftovers: 0, decisions: 0 }, joinedFrom = 0 } = slice.checkpoint.join.history ?? {};
    const [next, isFirst] = [this.#next, !this.#hasBegun];
    this.#hasBegun = true;
    let verdictsFrom = Infinity;
    for await (const { message, timestampMs } of this.#readers.leftovers.range(next.leftovers, leftovers.head.next)) {
      const { side, left, sequence, sinceMs } = message;
      const hashes = this.#joined.map((_, key) => hashesOf(keys.valuesOf(left.keys.ids, key), left.rows));
      const when = { sequence, arrivedMs: timestampMs, sinceMs: sinceMs || timestampMs };
      this.#leftovers[side].add({ ...left.keys, rows: left.rows, hashes, ...when, isNew: sequence >= seen.leftovers });
      for (const row of message.sampled) this.#sampled.add(row);
      next.leftovers = sequence + 1;
      if (isFirst) verdictsFrom = Math.min(verdictsFrom, message.nextDecision);
      await breathe();
    }
    // Joined ids may go with retention, but without its verdict a leftover would be settled twice. So this one must be there.
    if (verdictsFrom < decisions.head.next) await decisions.reader().get(verdictsFrom);
    next.decisions = Math.min(next.decisions, verdictsFrom);
    for await (const { message, timestampMs } of this.#readers.decisions.retained(
      decisions.head.next,
      next.decisions,
    )) {
      const { sequence } = message;
      noteSettled(this.#settled, message);
      const joined = each || sequence < joinedFrom ? undefined : joinedIn(message);
      if (joined) {
        const when = { sequence, arrivedMs: timestampMs, sinceMs: timestampMs, isNew: sequence >= seen.decisions };
        this.#joined[joined.key].add({ ...joined, hashes: [hashesOf(joined.ids, joined.rows)], ...when });
      }
      next.decisions = sequence + 1;
      await breathe();
    }
  }

  /** The pending leftovers that pass any of these filters, of which there is one for each key from the first. */
  async *#pendingIn(filters: readonly HashFilter[]): AsyncGenerator<Pending> {
    for (const [side, segment] of this.#leftoverSegments()) {
      const found = filters.flatMap((filter, key) => passing(segment.filter(key), filter));
      const entries = filters.length > 1 ? [...new Set(found)].sort((a, b) => a - b) : found;
      if (entries.length === 0) continue;
      const { tags, ...left } = segment.pick(entries, (row) => !this.#settled[side].has(row));
      const sampled = side === 'leader' ? left.rows.filter((row) => this.#sampled.has(row)) : [];
      yield { ...left, side, sinceMs: (at) => tags[at], sampled };
    }
  }

  async *#joinedIn(filter: HashFilter): AsyncGenerator<Joined> {
    for (const [key, { all }] of this.#joined.entries()) {
      for (const segment of all) {
        const entries = passing(segment.filter(0), filter);
        if (entries.length > 0) yield { ...segment.pick(entries, () => true), key };
      }
    }
  }

  /** Drops the segments whose leftovers all have a verdict, and notes how far the journals have been dealt with. */
  async #closeRound(expiredBeforeMs: number): Promise<void> {
    const { slice } = this.ports;
    await this.catchUp();
    const { position, reloadFrom, pending } = slice.checkpoint.join;
    const lowestRow = byRole((role) => {
      const [segments, settled] = [this.#leftovers[role], this.#settled[role]];
      let isFirst = true;
      segments.drop((segment) => {
        if (pending.count[role] === 0) return true;
        const hasMoved = isFirst && settled.has(segment.lowestRow);
        if (hasMoved || segment.oldestMs < expiredBeforeMs) segment.survey((row) => !settled.has(row));
        isFirst &&= segment.oldestMs === Infinity;
        return segment.oldestMs === Infinity;
      });
      const needed = segments.all.reduce((low, { firstRow }) => Math.min(low, firstRow), reloadFrom[role]);
      settled.forgetBelow(needed);
      if (role === 'leader') this.#sampled.forgetBelow(needed);
      return segments.all.reduce((low, segment) => Math.min(low, segment.lowestRow), position[role]);
    });
    for (const { all } of [...Object.values(this.#leftovers), ...this.#joined]) {
      for (const segment of all) segment.seen = segment.length;
    }
    const seen = { ...this.#next };
    const from = Math.min(seen.leftovers, ...ROLES.map((role) => this.#leftovers[role].all[0]?.sequence ?? Infinity));
    await slice.commit(({ checkpoint: { join } }) => {
      Object.assign(join.pending, { from, lowestRow });
      join.history = { joinedFrom: 0, ...join.history, seen };
    });
  }

  #leftoverSegments(): (readonly [Role, Segment])[] {
    return ROLES.flatMap((role) => this.#leftovers[role].all.map((segment) => [role, segment] as const));
  }
}

function passing(hashes: Int32Array, filter: HashFilter): number[] {
  const entries: number[] = [];
  for (let at = 0; at < hashes.length; at++) if (filter.mayHave(hashes[at])) entries.push(at);
  return entries;
}

function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
