import type { JobState } from '../../protocol/states.ts';
import { percent } from '../words.ts';
import type { JobStatus, PartitionStatus } from './status.ts';

/* What the commands and the dashboard say alike. */

/** A job that has read nothing has no rate. */
export function joinRateText({ counts, joinRate }: Pick<JobStatus, 'counts' | 'joinRate'>): string | null {
  return counts.read > 0 ? percent(joinRate) : null;
}

/** A manifest stays as it was when the job failed, but nothing is under way any more. */
export function phaseText(phase: PartitionStatus['sync' | 'join'], state: JobState): string {
  return state === 'Failed' && (phase === 'Syncing' || phase === 'Joining') ? 'Stopped' : phase;
}
