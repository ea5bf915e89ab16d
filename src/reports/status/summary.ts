import { type ByParty, byParty } from '../../base/roles.ts';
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
export interface Summary extends Totals, KeyCounts, ByParty<PartySummary> {
  readonly name: string;
  readonly job: string;
  readonly state: JobState;
}

/** @param sides One party's side of a job, or several. The one that is furthest behind gives the state and the totals. */
export async function summarize(sides: readonly JobLog[]): Promise<Summary> {
  const summaries = await Promise.all(sides.map(summarizeSide));
  const rank = ({ state }: Summary): number => (state === 'Failed' ? -1 : JOB_STATES.indexOf(state));
  const [behind] = summaries.map(({ whole }) => whole).sort((a, b) => rank(a) - rank(b) || a.blocks - b.blocks);
  return { ...behind, ...byParty(summaries.map(({ own }, at) => [sides[at].partyName, own] as const)) };
}

async function summarizeSide(job: JobLog): Promise<{ whole: Summary; own: PartySummary }> {
  await job.load();
  const { state, id } = job;
  const checkpoints = await job.checkpoints(state === 'Finished');
  const statsBy = statsOf(...checkpoints);
  return {
    whole: { name: id.name, job: id.job, state, ...totalsOf(...checkpoints), ...keyCountsOf(job, checkpoints) },
    own: { ...countsOf(...checkpoints), ...(statsBy && { statsBy }) },
  };
}
