import {
  type BehaviorSubject,
  distinctUntilChanged,
  filter,
  first,
  map,
  merge,
  type Observable,
  switchMap,
} from 'rxjs';
import type { Role } from '../../base/roles.ts';
import { sleep } from '../../base/waiting.ts';
import { acknowledge } from '../../operators/acknowledge.ts';
import { completion } from '../../operators/completion.ts';
import { paced } from '../../operators/paced.ts';
import { withSignal } from '../../operators/with-signal.ts';
import type { Head } from '../../protocol/checkpoint.ts';
import type { Progress } from '../../protocol/messages.ts';

/*
 * A party that is down or behind is as silent as one that has nothing to say. So the follower calls with the time on
 * its own clock, and the leader answers with that time once it has given rows to all the input that it had by then.
 */

/** Most jobs that have an end are over before their first call. */
const FIRST_CALL_MS = 5000;
const EVERY_MS = { least: 250, most: 60_000 };

export type RollCall = Pick<Progress, 'calledMs' | 'rowsAtCall'>;

export interface RollCallPorts {
  /** Waits until all of this party's input so far has its rows, and says how many there are. */
  readonly takeIn: (signal: AbortSignal) => Promise<number>;
  /** How precisely the join wants to know. */
  readonly withinMs: number;
  /** For the follower: the journals that it joins. */
  readonly joinedHead: (side: Role) => Observable<Head>;
  /** Gets each time up to which the input of both parties has reached the join. */
  readonly confirm: (atMs: number) => void;
}

/** @returns What the follower has to tell the leader. */
export function callRoll(ports: RollCallPorts, peer: BehaviorSubject<Progress>): Observable<RollCall> {
  const { takeIn, withinMs, joinedHead, confirm } = ports;
  const everyMs = Math.max(EVERY_MS.least, Math.min(withinMs / 2, EVERY_MS.most));
  return paced(async function* (signal) {
    const arrival = (side: Role, rows: number) =>
      completion(joinedHead(side).pipe(first((head) => head.ended || head.rows >= rows)), signal);
    await sleep(Math.min(everyMs, FIRST_CALL_MS), signal);
    while (!signal.aborted) {
      const calledMs = Date.now();
      yield { calledMs };
      await arrival('follower', await takeIn(signal));
      const answer = peer.pipe(filter((told) => (told.calledMs ?? 0) >= calledMs));
      await completion(merge(answer, joinedHead('leader').pipe(filter(({ ended }) => ended))).pipe(first()), signal);
      await arrival('leader', peer.value.rowsAtCall ?? 0);
      if (!signal.aborted) confirm(calledMs);
      await sleep(calledMs + everyMs - Date.now(), signal);
    }
  }, 1).pipe(acknowledge());
}

/** @returns What the leader has to tell the follower. */
export function answerRoll({ takeIn }: RollCallPorts, peer: Observable<Progress>): Observable<RollCall> {
  return peer.pipe(
    map(({ calledMs = 0 }) => calledMs),
    filter((calledMs) => calledMs > 0),
    distinctUntilChanged(),
    switchMap((calledMs) => withSignal(takeIn).pipe(map((rowsAtCall) => ({ calledMs, rowsAtCall })))),
  );
}
