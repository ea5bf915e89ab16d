import { concatMap, defer, EMPTY, finalize, from, type Observable, takeUntil, tap } from 'rxjs';
import { byRole, ROLES, type Role } from '../../base/roles.ts';
import { breathe, sleep } from '../../base/waiting.ts';
import type { SavedJoin } from '../../job/join-state.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { Fed, Joiner } from '../../join/joiner.ts';
import { type MatchRules, makeJoiner } from '../../join/kinds.ts';
import type { NegativeSample } from '../../join/negatives.ts';
import { type Errand, JoinPolicy, type PolicyOptions, type Situation } from '../../join/policy.ts';
import { LeftoverHashes } from '../../join/window/leftover-hashes.ts';
import { commitTo } from '../../operators/commit-to.ts';
import { cutBlocks } from '../../operators/cut-blocks.ts';
import { drain } from '../../operators/drain.ts';
import { matchWithin } from '../../operators/match-within.ts';
import { type Paced, paced } from '../../operators/paced.ts';
import { step } from '../../operators/step.ts';
import { task } from '../../operators/task.ts';
import type { KeyBatch } from '../../protocol/messages.ts';
import { DiskStore } from '../../storage/scratch/disk-store.ts';
import { History } from './history.ts';
import { Paired } from './paired.ts';
import { allCandidates, type ReconcilePorts, reconcile } from './reconcile.ts';
import { Recorder } from './recorder.ts';

const PACE = { silentAfterMs: 100, resultEveryRows: 65_536, resultWithinMs: 1000 };

/** After a restart, how long the window has to itself before the history is loaded beside it. */
const HEAD_START_MS = 5000;

export interface JoinPorts extends ReconcilePorts {
  /** Each side's rows, in the form in which they are compared. */
  readonly sides: Record<Role, JournalTail<KeyBatch>>;
  readonly loadSaved: () => Promise<SavedJoin | undefined>;
  /** The time up to which all that had reached either party's log has been taken in. */
  readonly completeMs: () => number;
  /** The same, where the leader has confirmed it. */
  readonly confirmedMs: () => number;
  /** Whether both parties give their times to the microsecond. If one does not, neither's fractions may count. */
  readonly comparesFractions: (signal: AbortSignal) => Promise<boolean>;
  readonly rules: Omit<MatchRules, 'keys'>;
  readonly blockIntervalMs: number;
  readonly rounds: PolicyOptions['rounds'];
  readonly negatives: NegativeSample | undefined;
  /** Other leaders' joins decide on the same rows, and all must take the same one of a repeated id. */
  readonly isOneOfSeveral: boolean;
}

/** A joiner as it was restored, with what goes with it. */
interface Restored {
  readonly joiner: Joiner;
  readonly saved: SavedJoin | undefined;
  /** Where rows can repeat. */
  readonly paired: Paired | undefined;
  readonly history: History;
  /** Where the rows of an id must keep their order. */
  readonly leftovers: LeftoverHashes | undefined;
}

/** The follower's join of one partition. It turns both sides' keys into decisions. */
export function join(ports: JoinPorts): Observable<never> {
  const { slice, sides, blockSize } = ports;
  return withJoiner(ports, (restored) => {
    const { joiner, saved, paired, history } = restored;
    const options = optionsOf(ports, joiner);
    const open = { rows: saved?.open.ids.length ?? 0, sinceMs: saved?.open.ids.length ? saved.openedMs : Infinity };
    const policy = new JoinPolicy(joiner, options, { ...slice.checkpoint.join, open });
    const recorder = new Recorder(joiner, options, sides, paired, ports.large);
    const rows = byRole((role) => rowsOf(ports, role, joiner.nextRow(role)));
    let isLoading = slice.checkpoint.join.history !== undefined;
    const loading = task(async (signal) => {
      if (!isLoading) return;
      await sleep(Math.min(ports.rounds?.everyMs ?? 0, HEAD_START_MS), signal);
      if (!signal.aborted) await history.catchUp();
      isLoading = false;
    });

    return rows.leader.pipe(
      tap(({ value }) => recorder.noteLeader(value)),
      matchWithin(policy, rows.follower, () => ({ ...situationOf(ports), isLoading })),
      cutBlocks(blockSize, saved?.open),
      commitTo(slice, (result) => recorder.changeFor(result)),
      step(({ errand }) => errand && carryOut(errand, restored, ports)),
      drain(),
      // It emits nothing, so it only ever ends the stage by failing.
      takeUntil(loading),
    );
  });
}

/** Restores the partition's joiner for as long as `use` runs. */
function withJoiner(ports: JoinPorts, use: (restored: Restored) => Observable<never>): Observable<never> {
  return defer(() => {
    if (ports.decisions.head.ended) return EMPTY;
    let store: DiskStore | undefined;
    const history = new History(ports);
    const restore = async (): Promise<Restored> => {
      const saved = await ports.loadSaved();
      let paired: Paired | undefined;
      const leftovers = ports.each || (ports.isOneOfSeveral && ports.rounds) ? new LeftoverHashes() : undefined;
      if (leftovers) await refill(leftovers, history, ports);
      const joiner = await makeJoiner(
        { ...ports.rules, keys: ports.keys },
        {
          order: leftovers && { leftovers, repeatsJoin: ports.each },
          snapshot: saved?.snapshot,
          recallPaired: async () => (paired = await Paired.recall(ports)).with(saved?.open),
          openStore: () => (store = new DiskStore()),
        },
      );
      for (const role of ROLES) {
        const first = ports.slice.checkpoint.join.largeFrom?.[role] ?? Infinity;
        ports.large.add(role, await ports.sides[role].keyReader().largeBetween(first, joiner.nextRow(role)));
      }
      return { joiner, saved, paired, history, leftovers };
    };
    const restoring = restore();
    const close = (): Promise<void> | undefined => {
      history.close();
      return store?.close();
    };
    return from(restoring).pipe(
      concatMap(use),
      finalize(() => void restoring.then(close, close)),
    );
  });
}

function optionsOf(
  { blockSize, blockIntervalMs, rounds, horizonMs, negatives, isOneOfSeveral }: JoinPorts,
  joiner: Joiner,
): PolicyOptions {
  const block = { rows: blockSize.rows, intervalMs: blockIntervalMs, isCutAnew: isOneOfSeveral };
  return { ...PACE, block, rounds: joiner.release && rounds, horizonMs, negatives };
}

function rowsOf({ sides, comparesFractions, large }: JoinPorts, role: Role, firstRow: number): Observable<Paced<Fed>> {
  return paced(async function* (signal) {
    for await (const { message, timestampMs } of sides[role].followRows(firstRow, signal)) {
      await breathe();
      large.add(role, message.large);
      let { attributes } = message;
      if (attributes?.fractionsUs.length && !(await comparesFractions(signal)))
        attributes = { ...attributes, fractionsUs: [] };
      yield { ...message.keys, attributes, arrivedMs: timestampMs };
    }
  }, 1);
}

function situationOf({ slice, sides, completeMs, confirmedMs }: JoinPorts): Situation {
  const known = byRole((role) => sides[role].head);
  return {
    nowMs: Date.now(),
    completeMs: completeMs(),
    confirmedMs: confirmedMs(),
    known,
    pending: slice.checkpoint.join.pending.count,
  };
}

async function carryOut(errand: Errand, restored: Restored, ports: JoinPorts): Promise<void> {
  const { joiner, history, leftovers } = restored;
  const { kind, expiredBeforeMs } = errand;
  if (expiredBeforeMs === Infinity) {
    // The last round lets retention take what the history may still be reading.
    await history.stop();
    return reconcile(ports, allCandidates(ports), errand);
  }
  await history.catchUp();
  if (kind === 'release') {
    await history.forgetJoined(expiredBeforeMs);
    // A held row may have a leftover's later key, or be ahead of it in line for that.
    if (ports.keys.count > 1) return joiner.release?.(() => true);
    const pending = await history.pendingAmong(joiner.heldHashes?.() ?? []);
    joiner.release?.((hash) => pending.has(hash));
  } else {
    await reconcile(ports, await history.candidates(expiredBeforeMs), errand);
    if (leftovers?.isStale(pendingCount(ports))) await refill(leftovers, history, ports);
  }
}

async function refill(leftovers: LeftoverHashes, history: History, ports: JoinPorts): Promise<void> {
  leftovers.clear();
  if (pendingCount(ports) === 0) return;
  await history.catchUp();
  await history.forEachPending((hash) => leftovers.add(hash));
}

function pendingCount({ slice }: JoinPorts): number {
  const { leader, follower } = slice.checkpoint.join.pending.count;
  return leader + follower;
}
