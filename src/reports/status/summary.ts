import type { JobLog } from '../../job/job-log.ts';
import { statsOf, type ValueStats } from '../../protocol/breakdowns.ts';
import { type Counts, countsOf, type Totals, totalsOf } from '../../protocol/manifest.ts';
import { JOB_STATES, type JobState } from '../../protocol/states.ts';
import { type KeyCounts, keyCountsOf } from './by-key.ts';

interface PartySummary extends Counts {
  /** For each column of the party's `statsBy`, the join rate by value. */
  readonly statsBy?: Record<string, ValueStats[]>;
}

/** Where a job stands. It has the counts of the parties whose logs were read: a party never sees the other's. */
export interface Summary extends Totals, KeyCounts {
  readonly name: string;
  readonly job: string;
  readonly state: JobState;
  readonly leader?: PartySummary;
  readonly follower?: PartySummary;
}

/** @param sides One party's side of a job, or both. Of two, the one that is behind gives the state and the totals. */
export async function summarize(sides: readonly JobLog[]): Promise<Summary> {
  const summaries = await Promise.all(sides.map(summarizeSide));
  const rank = ({ state }: Summary): number => (state === 'Failed' ? -1 : JOB_STATES.indexOf(state));
  const [behind] = summaries.toSorted((a, b) => rank(a) - rank(b) || a.blocks - b.blocks);
  return { ...summaries.reduce((all, each) => ({ ...all, ...each })), ...behind };
}

async function summarizeSide(job: JobLog): Promise<Summary> {
  await job.load();
  const { state } = job;
  const checkpoints = await job.checkpoints(state === 'Finished');
  const statsBy = statsOf(...checkpoints);
  return {
    name: job.id.name,
    job: job.id.job,
    state,
    ...totalsOf(...checkpoints),
    ...keyCountsOf(job, checkpoints),
    [job.role]: { ...countsOf(...checkpoints), ...(statsBy && { statsBy }) },
  };
}
