import { BlockjoinError, hasCode, shortened } from '../base/errors.ts';
import { titleOf } from '../base/roles.ts';
import { eventMessage } from '../protocol/events.ts';
import type { Job } from './job.ts';
import type { JobLog } from './job-log.ts';
import { endsOf } from './reading.ts';

/* The moves that change a job as a whole. Each can be repeated, and completes one that was cut short. */

/**
 * Ends this party's input, and returns the offset at which each raw partition ends.
 *
 * The mark goes in before the offsets are read. So whoever reads or commits raw records, and afterwards finds no mark,
 * knows that those records lie before the cut.
 */
export async function cutInput(job: JobLog): Promise<number[]> {
  if (job.ledger.facts.cut) return job.ledger.facts.cut;
  await job.ledger.settle('finishing', true);
  const ends = await Promise.all(job.partitions.map((partition) => job.log.end(job.at('raw', partition))));
  return job.ledger.settle('cut', ends);
}

/** Fails this side of the job, unless it has ended already. {@link tellFailure} takes it to the other side. */
export async function failJob(job: JobLog, reason: string): Promise<void> {
  if (job.ledger.facts.ended) return;
  const proposed = { state: 'Failed', atMs: Date.now(), reason } as const;
  const ended = await job.ledger.settle('ended', proposed);
  if (ended.atMs !== proposed.atMs || ended.reason !== reason) return;
  const event = eventMessage(job.id, job.partyName, { type: 'state', state: 'Failed', reason });
  await job.log.append(job.at('tracking'), [event]).catch((error: unknown) => {
    if (!hasCode(error, 'NOT_FOUND')) throw error;
  });
}

const MAX_REASON_LENGTH = 2000;

export async function tellFailure(job: Job): Promise<void> {
  const { ended } = job.ledger.facts;
  if (ended?.state !== 'Failed') return;
  const failure = shortened(ended.reason || 'No reason was given.', MAX_REASON_LENGTH);
  const telling = job.links.map(async (link) => {
    await link.log.createTopics(link.topics(job.shape, job.role));
    await link.say(0, 'failure', { failure });
  });
  // One exchange that is down keeps the news from no other.
  await Promise.allSettled(telling);
  await Promise.all(telling);
}

/** Ends this party's input, making the job first if nothing else has. Workers still take what a `sourceTopic` holds now. */
export async function finishInput(job: Job): Promise<void> {
  await job.create();
  throwIfFailed(job);
  const topic = job.party.sourceTopic;
  if (topic === undefined || job.ledger.facts.finishing) await cutInput(job);
  else await job.ledger.settle('sourceEnds', { topic, ends: await endsOf(job.log, topic) }, { needs: ['sourceTopic'] });
}

/** Fails the job on both sides. */
export async function abortJob(job: Job, reason: string): Promise<void> {
  await job.load();
  await failJob(job, `Aborted by the ${titleOf(job.partyName)}: ${reason}`);
  if (job.state === 'Finished') {
    throw new BlockjoinError('ILLEGAL_MOVE', `It is too late to abort ${job.title}: it has finished.`);
  }
  await tellFailure(job);
}

/** @throws `JOB_FAILED` with the reason, if the job is known to have failed. */
export function throwIfFailed(job: JobLog): void {
  const { ended } = job.ledger.facts;
  if (ended?.state !== 'Failed') return;
  throw new BlockjoinError('JOB_FAILED', `The job ${job.id.job} of ${job.id.name} has failed. ${ended.reason}`);
}
