import {
  concatAll,
  distinctUntilChanged,
  filter,
  first,
  ignoreElements,
  map,
  merge,
  type Observable,
  race,
  switchMap,
  timer,
} from 'rxjs';
import { type Facts, type Ledger, stateOf } from '../../job/ledger.ts';
import type { Change, Slice } from '../../job/transaction.ts';
import { withSignal } from '../../operators/with-signal.ts';
import { JOB_STATES, type JobState } from '../../protocol/states.ts';
import type { Revision } from '../../records/schema/schema.ts';

/** How old the summaries and the table meta of a running job can be. */
const DESCRIBE_MS = 30_000;

export interface ConcludePorts {
  readonly slice: Slice<'announced' | 'announcedRevision'>;
  readonly ledger: Ledger;
  /** How many blocks this partition has published. */
  readonly published: Observable<number>;
  /** Tells the tracker how the job stands. */
  readonly describe: (isFinal: boolean) => Promise<void>;
  /** Makes sure that the output is whole, and marks it so. @returns Why the job is no plain success, if it is not. */
  readonly seal: (signal: AbortSignal) => Promise<string | undefined>;
}

/** Speaks for the job as a whole, from partition 0: announces each state and revision once, describes the job, and finishes it. */
export function conclude({ slice, ledger, published, describe, seal }: ConcludePorts): Observable<never> {
  const finish = async (signal: AbortSignal): Promise<void> => {
    const reason = await seal(signal);
    await describe(true);
    await slice.commit(announce('Finished', reason));
    await ledger.settle('ended', { state: 'Finished', atMs: Date.now(), reason });
  };
  const enter = async (state: JobState, signal: AbortSignal): Promise<void> => {
    if (state === 'Finished') await finish(signal);
    else if (state !== 'Failed') await slice.commit(announce(state));
  };

  const states = ledger.facts$.pipe(
    map(stateEarned),
    distinctUntilChanged(),
    map((state) => withSignal((signal) => enter(state, signal))),
  );
  const revisions = ledger.facts$.pipe(
    map(({ schema }) => schema?.revisions),
    filter((all) => all !== undefined),
    distinctUntilChanged(),
    map((all) => withSignal(() => slice.commit(announceRevisions(all)))),
  );
  // As soon as there is a block to show, and then now and again, since other partitions move unseen.
  const reminders = race(published.pipe(first((blocks) => blocks > 0)), timer(DESCRIBE_MS)).pipe(
    switchMap(() => timer(0, DESCRIBE_MS)),
    map(() => withSignal(() => describe(false))),
  );
  // One at a time, so that no description of the running job lands after the final one.
  return merge(revisions, states, reminders).pipe(concatAll(), ignoreElements());
}

/** Tracks every state up to this one that has not been tracked. */
function announce(state: JobState, reason?: string): Change<'announced'> {
  return (draft) => {
    const { announced } = draft.checkpoint;
    const next = announced ? JOB_STATES.indexOf(announced) + 1 : 0;
    for (const each of JOB_STATES.slice(next, JOB_STATES.indexOf(state) + 1)) {
      draft.track({ type: 'state', state: each, reason: each === state ? reason : undefined });
      draft.checkpoint.announced = each;
    }
  };
}

function announceRevisions(all: readonly Revision[]): Change<'announcedRevision'> {
  return (draft) => {
    for (const each of all.slice((draft.checkpoint.announcedRevision ?? 1) - 1)) {
      draft.track({ type: 'schema', ...each });
      draft.checkpoint.announcedRevision = each.revision;
    }
  };
}

function stateEarned(facts: Facts): JobState {
  const state = stateOf(facts);
  return state === 'Ready' && facts.done?.length === facts.created?.partitions ? 'Finished' : state;
}
