import { hasCode } from '../base/errors.ts';
import type { Job } from '../job/job.ts';
import { lossOf } from '../job/lost-topics.ts';
import { replayedBefore } from '../job/replayed.ts';
import { Rejected } from '../protocol/rejects.ts';
import type { Entry } from '../storage/log/log.ts';
import { awaitJob, type PartitionReader, type ReadingOptions, readPartitions, Walk } from './read-output.ts';

/** Rejected records that the job has counted, and that can no longer be read. */
export interface GoneRejects {
  readonly partition: number;
  /** While some of the input has yet to be read by a worker, more may be gone. */
  readonly count: number;
  /** For people: how many, from where and why. */
  readonly message: string;
}

export interface RejectQuery extends ReadingOptions {
  /** Called for each partition that has lost some. Default: a warning in the log. */
  readonly onGone?: (gone: GoneRejects) => void;
}

export async function* readRejects(job: Job, query: RejectQuery = {}): AsyncGenerator<Rejected> {
  if (!(await awaitJob(job, query))) return;
  const { onGone = ({ message }) => job.logger.warn(message) } = query;
  yield* readPartitions(job, query, (partition) => rejectsIn(job, partition, onGone));
}

/** It reads what is there first, so that a follower too can count what is not. */
function rejectsIn(job: Job, partition: number, onGone: (gone: GoneRejects) => void): PartitionReader<Rejected> {
  const walk = new Walk(job, job.at('rejects', partition));
  let [seen, isCounted] = [0, false];
  async function* decoded(entries: AsyncIterable<Entry>): AsyncGenerator<Rejected> {
    for await (const { value } of entries) {
      seen++;
      yield Rejected.decode(value);
    }
  }
  const tellGone = async (count: number): Promise<void> => {
    const why = (await lossOf(job, 'rejects')) ?? 'Retention has deleted the oldest.';
    const gone = count === 1 ? '1 rejected record is' : `${count.toLocaleString('en')} rejected records are`;
    onGone({ partition, count, message: `${gone} gone from partition ${partition} of ${walk.at.topic}. ${why}` });
  };

  return async function* (following) {
    if (!isCounted) {
      const { rejected } = (await job.checkpoint(partition, job.state === 'Finished')).scan;
      const replayed = await replayedBefore(job, partition);
      // Until a worker has read of a replay, the count still has those that it took back.
      const isWhole = replayed !== undefined && (await job.log.bounds(walk.at)).start <= replayed;
      if (isWhole) walk.offset ??= replayed;
      try {
        yield* decoded(walk.entries());
        if (seen < rejected) yield* decoded(walk.stragglers());
      } catch (error) {
        if (hasCode(error, 'NOT_FOUND') && seen < rejected) await tellGone(rejected - seen);
        throw error;
      }
      if (seen < rejected && !isWhole) await tellGone(rejected - seen);
      isCounted = true;
    }
    if (following) yield* decoded(walk.entries(following));
  };
}
