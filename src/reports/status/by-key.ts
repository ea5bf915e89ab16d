import { namesIn } from '../../config/terms.ts';
import type { JobLog } from '../../job/job-log.ts';
import type { Checkpoint } from '../../protocol/checkpoint.ts';
import { evaluationsOf, totalsOf } from '../../protocol/manifest.ts';

/** The counts that depend on a job's keys. */
export interface KeyCounts {
  /** With several `join.keys`, how many pairs each has made. */
  readonly pairsByKey?: Record<string, number>;
  /** In a private join, how many of the follower's ids the leader has evaluated: one for each key of each record. */
  readonly evaluations?: number;
}

export function keyCountsOf(job: JobLog, checkpoints: readonly Checkpoint[]): KeyCounts {
  const names = namesIn(job.created.terms, 'join.keys');
  const later = (names ?? [])
    .slice(1)
    .map((_, at) => checkpoints.reduce((sum, { dump }) => sum + (dump.laterPairs?.[at] ?? 0), 0));
  const counts = [later.reduce((rest, each) => rest - each, totalsOf(...checkpoints).pairs), ...later];
  return {
    ...(names && { pairsByKey: Object.fromEntries(names.map((name, key) => [name, counts[key]])) }),
    ...(job.created.isPrivate && { evaluations: counts.length * evaluationsOf(...checkpoints) }),
  };
}
