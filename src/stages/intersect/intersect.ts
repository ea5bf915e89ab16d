import { EMPTY, filter, first, merge, type Observable, timer } from 'rxjs';
import { breathe } from '../../base/waiting.ts';
import type { Slice } from '../../job/transaction.ts';
import { commitTo } from '../../operators/commit-to.ts';
import { completion } from '../../operators/completion.ts';
import { drain } from '../../operators/drain.ts';
import { paced } from '../../operators/paced.ts';
import { DECISIONS } from '../../protocol/journals.ts';
import { type Decided, Intersection, type IntersectionPorts } from './intersection.ts';

const DECISIONS_IN_FLIGHT = 32;
/** On a backlog, it counts the votes after this many decisions of each leader's join. */
const HEARD_AT_ONCE = 16;

export interface IntersectPorts extends IntersectionPorts {
  readonly slice: Slice<'intersect'>;
  /** It reports by the clock, with or without verdicts, so that a report shows a leader nothing of the others. */
  readonly reportEveryMs: number;
}

/** With several leaders, the follower joins with each. This turns those joins' decisions into the job's. */
export function intersect(ports: IntersectPorts): Observable<never> {
  if (ports.decisions.head.ended) return EMPTY;
  return paced((signal) => decide(ports, signal), DECISIONS_IN_FLIGHT).pipe(
    commitTo(ports.slice, ({ decision, standing }) => (draft) => {
      draft.append(DECISIONS, () => decision);
      draft.checkpoint.intersect = standing;
    }),
    drain(),
  );
}

async function* decide(ports: IntersectPorts, signal: AbortSignal): AsyncGenerator<Decided> {
  const intersection = await Intersection.restore(ports, ports.slice.checkpoint.intersect);
  const joins = ports.pairings.map(({ decisions }, leader) => ({
    decisions,
    unheard: decisions.follow(intersection.nextOf(leader), signal),
    hasNews: () => decisions.head.next > intersection.nextOf(leader),
    isReconciling: false,
  }));
  try {
    for (let reportMs = 0; !signal.aborted; await breathe()) {
      for (const [leader, join] of joins.entries()) {
        for (let heard = 0; heard < HEARD_AT_ONCE && join.hasNews(); heard++) {
          const next = await join.unheard.next();
          if (next.done) return;
          intersection.hear(leader, next.value.message);
          join.isReconciling = next.value.message.reconciled;
        }
      }
      const isOver = joins.every(({ decisions, hasNews }) => decisions.head.ended && !hasNews());
      // Each decision of a reconciliation names rows from all over, so those are counted together.
      if (!joins.some(({ isReconciling }) => isReconciling)) yield* intersection.count(Date.now());
      if (isOver || Date.now() >= intersection.dueMs) yield* intersection.cut();
      if (isOver || Date.now() >= reportMs) {
        yield* intersection.report(isOver ? Infinity : Date.now());
        if (isOver) return;
        reportMs = Date.now() + ports.reportEveryMs;
      }
      const news = joins.map(({ decisions, hasNews }) => decisions.head$.pipe(filter(hasNews)));
      await completion(
        merge(...news, timer(Math.min(reportMs, intersection.dueMs) - Date.now())).pipe(first()),
        signal,
      );
    }
  } finally {
    intersection.close();
    await Promise.all(joins.map(({ unheard }) => unheard.return(undefined)));
  }
}
