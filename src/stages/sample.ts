import { isDeepStrictEqual } from 'node:util';
import type { Observable } from 'rxjs';
import { BlockjoinError, messageOf } from '../errors.ts';
import type { Partition } from '../job/partition.ts';
import { lagOf, PROGRESS_COMPONENT, progressNamespace, progressOf, SAMPLE_MS } from '../tracking/progress.ts';
import { Tracker } from '../tracking/tracker.ts';
import { sleep } from '../waiting.ts';
import { task } from './flow.ts';

/** Logs the partition's series for as long as it moves. It goes by the clock, so a block costs it nothing. */
export function sample(partition: Partition): Observable<never> {
  const { job, logger } = partition;
  return task(async (signal) => {
    while (!partition.checkpoint.dump.ended) {
      const sampled = progressOf(job, partition.checkpoint);
      await logProgress(partition).catch((error: unknown) => {
        if (!(error instanceof BlockjoinError)) throw error;
        logger.debug(`A sample was not logged. ${messageOf(error)}`);
      });
      await sleep(SAMPLE_MS, signal);
      await partition.until(({ checkpoint }) => !isDeepStrictEqual(progressOf(job, checkpoint), sampled), signal);
    }
  });
}

/**
 * Adds a point to each of the partition's series. It is dated by its commit, so one that a fenced worker logs late
 * still falls into its place.
 */
export async function logProgress({ job, index, checkpoint }: Partition): Promise<void> {
  const values = { ...progressOf(job, checkpoint), lag: await lagOf(job, index, checkpoint) };
  const series = Object.entries(values).map(
    ([name, value]) => [name, [[checkpoint.committedMs, value] as const]] as const,
  );
  // No task version: the series go on across attempts, as the counts do.
  await Tracker.of(job, { component: PROGRESS_COMPONENT }).logMetrics(
    progressNamespace(index),
    Object.fromEntries(series),
  );
}
