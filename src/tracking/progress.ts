import type { Role } from '../base/roles.ts';
import type { JobLog } from '../job/job-log.ts';
import { type Checkpoint, pairingsOf } from '../protocol/checkpoint.ts';
import { countsOf, joinRateOf, totalsOf, windowOf } from '../protocol/manifest.ts';

/* The series that workers log of each partition, against the time in epoch milliseconds. */

export const PROGRESS_COMPONENT = 'worker';
/** A partition that is moving is sampled this often. One that is not costs nothing. */
export const SAMPLE_MS = 2000;

export function progressNamespace(partition: number): string {
  return `partition-${partition}`;
}

/** Each is a running total or a level, never a difference, so a sample that a crash loses or repeats does no harm. */
export function progressOf(role: Role, checkpoint: Checkpoint): Record<string, number> {
  const counts = countsOf(checkpoint);
  const { blocks, pairs } = totalsOf(checkpoint);
  const own = { ...counts, joinRate: joinRateOf(counts), blocks, pairs };
  if (role === 'leader') return own;
  const window = windowOf(checkpoint);
  const unread = ({ heads, join }: Checkpoint): number =>
    checkpoint.heads.keys.rows - join.position.follower + heads.ids.rows - join.position.leader;
  // Of several leaders' joins, the one that is furthest behind.
  return {
    ...own,
    backlog: Math.max(...pairingsOf(checkpoint).map(unread)),
    leaderWindow: window.leader,
    followerWindow: window.follower,
  };
}

/** How many offsets of the raw topic have yet to be scanned. */
export async function lagOf(job: JobLog, partition: number, { scan, heads }: Checkpoint): Promise<number> {
  // What comes after the end of the input is no work that the job is behind with.
  if (heads.keys.ended) return 0;
  return Math.max(0, (await job.log.end(job.at('raw', partition))) - scan.offset);
}
