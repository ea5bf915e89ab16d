import { byRole, peerOf, ROLES, type Role } from '../base/roles.ts';
import { Arrivals } from './arrivals.ts';
import { concatPairs, inLeaderOrder } from './block-cutter.ts';
import type { Fed, Joiner, Outcome, Pairs, Supply } from './joiner.ts';
import type { NegativeSample } from './negatives.ts';

/** How soon to step again for what no input announces. */
const LOOK_AGAIN_MS = 1000;
/** A party has been down or behind if the time up to which all is known leaps by more than so many periods. */
const STEADY_ROUNDS = 3;

export interface PolicyOptions {
  /** A side that has had nothing for this long is silent. A shorter gap is only the stages before it taking turns. */
  readonly silentAfterMs: number;
  /** On a backlog, a result is due after this many rows. What is no block can wait this long for one. */
  readonly resultEveryRows: number;
  readonly resultWithinMs: number;
  /** A block that is not full is cut this long after its first pair. One that will be cut anew ends with any result. */
  readonly block: { readonly rows: number; readonly intervalMs: number; readonly isCutAnew?: boolean };
  /** None where what the joiner gives up on is unmatched for good. */
  readonly rounds?: { readonly everyMs: number; readonly horizonMs: number };
  /** A row that has waited this long leaves the window, however quiet the streams. */
  readonly horizonMs?: number;
  /** Picks the negatives among the leader's rows that are unmatched for good. */
  readonly negatives?: NegativeSample;
}

/** What the caller knows at one moment. The policy has no clock, and reads nothing. */
export interface Situation {
  readonly nowMs: number;
  /** Whatever reached either party's log before this is known of. It stands still in an outage. */
  readonly completeMs: number;
  /** The same, where the other party has confirmed that it is not just down or behind. 0 if it never has. */
  readonly confirmedMs?: number;
  /** How many rows each side is known to have, fed or not, and whether that is all. */
  readonly known: Record<Role, { readonly rows: number; readonly ended: boolean }>;
  /** How many leftovers await a round. */
  readonly pending: Record<Role, number>;
  /** What a round needs is still being loaded after a restart. The window goes on meanwhile. */
  readonly isLoading?: boolean;
}

/** What the policy needs back after a restart. */
export interface PolicyState {
  /** When the last round ended, the rows known then, and the time up to which those were all that had arrived. */
  readonly mark?: {
    readonly atMs: number;
    readonly rows: Record<Role, number>;
    readonly completeMs: number;
    /** Since when no party has been down or behind for longer than a few rounds. */
    readonly steadySinceMs?: number;
  };
  /** The sides without whose records the join cannot go on. */
  readonly waiting?: { readonly for: Role[]; readonly sinceMs: number };
  /** The rows that are in no block yet, and when the first of them was found. */
  readonly open: { readonly rows: number; readonly sinceMs: number };
}

export interface Expiry {
  /** `Infinity` at the end. */
  readonly expiredBeforeMs: number;
  readonly steadySinceMs?: number;
}

/** What the caller has to do once a result is durable, and before the next step. */
export type Errand =
  /** Give the ids of the pending leftovers to the joiner's `release`, and forget the ids joined before this time. */
  | ({ readonly kind: 'release' } & Expiry)
  /** Join the pending leftovers. Those that arrived before this time and find no partner are unmatched. */
  | ({ readonly kind: 'reconcile' } & Expiry);

export interface Verdicts extends Omit<Outcome, 'pairs'> {
  /** For a side whose leftovers have waited since before they left the window: when the last of them arrived. */
  readonly sinceMs?: Record<Role, number | undefined>;
}

/** All that has been decided since the last result. It is to be made durable together with the joiner's snapshot. */
export interface Matched {
  /** The rows for blocks, negatives among them. */
  readonly pairs: readonly Pairs[];
  readonly verdicts: readonly Verdicts[];
  /** The open block ends here, full or not. */
  readonly cut: boolean;
  readonly state: PolicyState;
  readonly errand?: Errand;
  /** It is the first result after a round, or the last of all. */
  readonly closes?: 'round' | 'join';
}

/** What to do now, as data. */
export interface Ready {
  /** The sides to feed more of. */
  readonly read: readonly Role[];
  readonly matched?: Matched;
  /** When to step again, if nothing is fed first. After a result, step again as soon as it has been dealt with. */
  readonly wakeAtMs: number;
  readonly isDone?: true;
}

interface Supplier {
  /** When it was last fed. None until the step after that. */
  fedMs: number | undefined;
  /** Its last batch said that more would follow, and arrived at this time. */
  promisedMs: number | undefined;
  hasEnded: boolean;
}

/** The rows below `before` are past the horizon. They leave the window once it has read all that was `known` then. */
interface Overdue {
  readonly before: Record<Role, number>;
  readonly known: Record<Role, number>;
}

type Step = (now: Situation) => Ready;

/**
 * Decides when to read which side of a joiner, to cut a block, to hand over a result and to reconcile.
 * A state machine with no I/O: `feed` it, `step` it, and do what it returns.
 */
export class JoinPolicy {
  readonly #sides = byRole((): Supplier => ({ fedMs: undefined, promisedMs: undefined, hasEnded: false }));
  /** The steps that must come next, in a round or at the end. */
  #agenda: Step[] = [];
  #mark: PolicyState['mark'];
  #waiting: PolicyState['waiting'];
  #open: PolicyState['open'];

  #pairs: Pairs[] = [];
  #verdicts: Verdicts[] = [];
  #verdictRows = 0;
  #hasFullBlock = false;
  readonly #arrivals: Arrivals | undefined;
  #overdue: Overdue | undefined;
  /** As of the last result. */
  #last: { atMs: number | undefined; position: number; waiting: PolicyState['waiting'] };

  constructor(
    private readonly joiner: Joiner,
    private readonly options: PolicyOptions,
    saved: PolicyState = { open: { rows: 0, sinceMs: Infinity } },
  ) {
    if (joiner.oldest && options.horizonMs !== undefined) this.#arrivals = new Arrivals(options.horizonMs);
    [this.#mark, this.#waiting, this.#open] = [saved.mark, saved.waiting, saved.open];
    this.#last = { atMs: undefined, position: this.#position, waiting: saved.waiting };
  }

  /** Hands over the next rows of a side, from the joiner's `nextRow`. */
  feed(role: Role, batch: Fed): void {
    if (role === 'leader') this.options.negatives?.observe(this.joiner.nextRow(role), batch);
    this.joiner.feed(role, batch);
    const { attributes, arrivedMs = Infinity } = batch;
    this.#arrivals?.note(role, this.joiner.nextRow(role), arrivedMs);
    Object.assign(this.#sides[role], { fedMs: undefined, promisedMs: attributes?.more ? arrivedMs : undefined });
  }

  end(role: Role): void {
    this.joiner.end(role);
    Object.assign(this.#sides[role], { fedMs: undefined, hasEnded: true });
  }

  step(now: Situation): Ready {
    for (const role of ROLES) this.#sides[role].fedMs ??= now.nowMs;
    this.#last.atMs ??= now.nowMs;
    this.#mark ??= markOf(now);
    return this.#agenda.shift()?.(now) ?? this.#match(now);
  }

  #match(now: Situation): Ready {
    const { joiner } = this;
    const { nowMs, completeMs, confirmedMs = 0 } = now;
    const roundAtMs = now.isLoading ? Math.max(this.#roundAtMs, nowMs + LOOK_AGAIN_MS) : this.#roundAtMs;
    const isRoundDue = nowMs >= roundAtMs;
    const mustDrain = (): boolean => isRoundDue && ROLES.some((role) => this.#mustDrain(role, now));
    if (!joiner.restoring) this.#overdue ??= this.#findOverdue(now);
    // The side that is to be drained can be the one waited for: the joiner looks ahead in it before it reads.
    const lull: Supply = mustDrain() || this.#overdue ? 'ignored' : 'silent';
    const supply = byRole((role) => (nowMs < this.#silentFromMs(role, now) ? 'flowing' : lull));
    const behind = byRole((role) => this.#isComing(role, now) || this.#isPromised(role, confirmedMs));
    const read = joiner.advance(supply, { nowMs, completeMs, confirmedMs, behind });
    if (joiner.done) return this.#finish(now);

    const silences = ROLES.map((role) => this.#silentFromMs(role, now));
    const firstAfterNow = (...times: number[]): number => Math.min(...times.filter((atMs) => atMs > nowMs));
    if (joiner.restoring) return { read, wakeAtMs: Math.min(firstAfterNow(...silences), joiner.wakeAtMs) };

    this.#collect(nowMs);
    if (this.#releaseOverdue(nowMs)) return this.#match(now);
    const isIdle = !read.some((role) => this.#isComing(role, now));
    this.#noteWaiting(isIdle ? read : [], nowMs);
    if (isRoundDue && !mustDrain()) return this.#beginRound(now);
    if (nowMs >= this.#resultAtMs(isIdle, nowMs)) return { ...this.#result(now), read };
    const deadline = firstAfterNow(...silences, this.#cutAtMs, this.#resultAtMs(isIdle, nowMs), roundAtMs);
    const isAnyPromised = ROLES.some((role) => this.#isPromised(role, confirmedMs));
    const lookMs = Math.max(isAnyPromised ? 0 : (this.#arrivals?.dueMs ?? Infinity), nowMs + LOOK_AGAIN_MS);
    return { read, wakeAtMs: Math.min(deadline, lookMs, joiner.wakeAtMs) };
  }

  /** Rows of this side are on their way, or the news that there are no more. */
  #isComing(role: Role, { known }: Situation): boolean {
    return known[role].rows > this.joiner.nextRow(role) || (known[role].ended && !this.#sides[role].hasEnded);
  }

  /** The party has said that it has more rows, though they have not come this far. */
  #isPromised(role: Role, confirmedMs: number): boolean {
    const { promisedMs, hasEnded } = this.#sides[role];
    return promisedMs !== undefined && promisedMs >= confirmedMs && !hasEnded;
  }

  #findOverdue({ confirmedMs = 0, known }: Situation): Overdue | undefined {
    const before = this.#arrivals?.overdue((role) => this.joiner.oldest?.(role) ?? 0, confirmedMs);
    return before && { before, known: byRole((role) => known[role].rows) };
  }

  /** @returns Whether it was their time. */
  #releaseOverdue(nowMs: number): boolean {
    const overdue = this.#overdue;
    if (!overdue || ROLES.some((role) => this.joiner.position(role) < overdue.known[role])) return false;
    this.joiner.release?.((_, role, row) => row < overdue.before[role]);
    this.#collect(nowMs);
    this.#overdue = undefined;
    return true;
  }

  #silentFromMs(role: Role, now: Situation): number {
    return this.#isComing(role, now) ? Infinity : (this.#sides[role].fedMs ?? now.nowMs) + this.options.silentAfterMs;
  }

  #noteWaiting(sides: Role[], nowMs: number): void {
    if (String(sides) === String(this.#waiting?.for ?? [])) return;
    this.#waiting = sides.length > 0 ? { for: sides, sinceMs: nowMs } : undefined;
  }

  /** Takes what the joiner has decided. */
  #collect(nowMs: number): void {
    const { pairs: found, leftovers, duplicates } = this.joiner.take();
    const { negatives, rounds, block } = this.options;
    const sorted = negatives && !rounds ? negatives.split(leftovers.leader) : undefined;
    const pairs = sorted ? inLeaderOrder(concatPairs([found, sorted.negatives])) : found;
    if (pairs.ids.length > 0) {
      const rows = this.#open.rows + pairs.ids.length;
      const isFull = rows >= block.rows;
      this.#open = { rows: rows % block.rows, sinceMs: isFull ? nowMs : Math.min(this.#open.sinceMs, nowMs) };
      this.#hasFullBlock ||= isFull;
      this.#pairs.push(pairs);
    }
    const verdicts = ROLES.reduce((sum, role) => sum + leftovers[role].rows.length + duplicates[role].length, 0);
    const sinceMs = this.#overdue && byRole((role) => this.#arrivals?.lastOf(role, leftovers[role].rows));
    if (verdicts > 0)
      this.#verdicts.push({
        leftovers: { ...leftovers, ...(sorted && { leader: sorted.others }) },
        duplicates,
        sinceMs,
      });
    this.#verdictRows += verdicts;
  }

  /** A cutter may end a block early, so even where the count says that none is open, the interval is seen out. */
  get #cutAtMs(): number {
    return this.#open.sinceMs + this.options.block.intervalMs;
  }

  get #position(): number {
    return this.joiner.position('leader') + this.joiner.position('follower');
  }

  #resultAtMs(isIdle: boolean, nowMs: number): number {
    const { resultEveryRows, resultWithinMs, block } = this.options;
    const read = this.#position - this.#last.position;
    const rows = Math.max(read, this.#verdictRows, this.#pairs.length);
    const isBlockWaiting = nowMs >= this.#cutAtMs || (this.#hasFullBlock && (isIdle || read === 0));
    if (isBlockWaiting || rows >= Math.max(resultEveryRows, block.rows)) return 0;
    return rows > 0 || this.#waiting !== this.#last.waiting ? (this.#last.atMs ?? nowMs) + resultWithinMs : Infinity;
  }

  #result({ nowMs }: Situation, more: Partial<Pick<Matched, 'cut' | 'errand' | 'closes'>> = {}): Ready {
    this.#collect(nowMs);
    const cut = more.cut ?? (this.options.block.isCutAnew === true || nowMs >= this.#cutAtMs);
    if (cut) this.#open = { rows: 0, sinceMs: Infinity };
    const state = { mark: this.#mark, waiting: this.#waiting, open: this.#open };
    const matched = { pairs: this.#pairs, verdicts: this.#verdicts, state, ...more, cut };
    [this.#pairs, this.#verdicts, this.#verdictRows, this.#hasFullBlock] = [[], [], 0, false];
    this.#last = { atMs: nowMs, position: this.#position, waiting: this.#waiting };
    return { read: [], matched, wakeAtMs: nowMs };
  }

  get #roundAtMs(): number {
    const { rounds } = this.options;
    return rounds && this.#mark ? this.#mark.atMs + rounds.everyMs : Infinity;
  }

  /**
   * Rows that have waited in the log for a whole period, behind a full window, may have their partners among the other
   * side's leftovers. So they go through the window before the next round, even though that side is silent.
   */
  #mustDrain(role: Role, { pending }: Situation): boolean {
    const other = peerOf(role);
    const couldMatch = pending[other] + this.joiner.held(other) > 0;
    return couldMatch && this.joiner.position(role) < (this.#mark?.rows[role] ?? 0);
  }

  /** A leftover's partner may be held in the window, and its twin may be in the open block. The round must see both. */
  #beginRound(begun: Situation): Ready {
    const close: Step = (now) => {
      // A new owner knows of no such time at first.
      const { completeMs: earlierMs = 0, steadySinceMs } = this.#mark ?? {};
      const completeMs = Math.max(now.completeMs, earlierMs);
      const hasLeapt = completeMs - earlierMs > STEADY_ROUNDS * (this.options.rounds?.everyMs ?? 0);
      this.#mark = { ...markOf(now), completeMs, steadySinceMs: hasLeapt ? now.nowMs : steadySinceMs };
      return this.#result(now, { closes: 'round' });
    };
    // Time only counts against a leftover while everything that arrived has been joined, so an outage expires none.
    const expiredBeforeMs = (this.#mark?.completeMs ?? 0) - (this.options.rounds?.horizonMs ?? 0);
    const reconcile: Step = (now) => {
      if (now.pending.leader + now.pending.follower === 0) return close(now);
      this.#agenda = [close];
      return this.#result(now, {
        cut: true,
        errand: { kind: 'reconcile', expiredBeforeMs, steadySinceMs: this.#mark?.steadySinceMs },
      });
    };
    this.#agenda = [reconcile];
    return this.#result(begun, { errand: { kind: 'release', expiredBeforeMs } });
  }

  #finish(ended: Situation): Ready {
    this.#waiting = undefined;
    const done: Step = () => {
      this.#agenda = [done];
      return { read: [], wakeAtMs: Infinity, isDone: true };
    };
    this.#agenda = [(now) => this.#result(now, { closes: 'join' }), done];
    const errand = this.options.rounds && ({ kind: 'reconcile', expiredBeforeMs: Infinity } as const);
    return this.#result(ended, { cut: true, errand });
  }
}

function markOf({ nowMs, known, completeMs }: Situation): NonNullable<PolicyState['mark']> {
  return { atMs: nowMs, rows: byRole((role) => known[role].rows), completeMs };
}
