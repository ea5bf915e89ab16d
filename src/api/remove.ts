import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import type { Job } from '../job/job.ts';
import { holderOfOutput } from '../job/output.ts';
import {
  BLOCKS_FOLDER,
  CLAIM_FILE,
  REVISIONS_FOLDER,
  SCHEMA_FILE,
  STAGING_FOLDER,
  SUCCESS_FILE,
} from '../storage/blocks/names.ts';

/**
 * Removes a party's side of a job: its own topics, the exchange topics that it writes and, if asked, its files.
 * The ledger goes last, so a removal that is cut short can be run again.
 */
export async function removeJob(job: Job, { files }: { readonly files: boolean }): Promise<void> {
  await job.load();
  const workers = await job.log.members(job.topics.workers);
  if (workers.length > 0) {
    const advice = 'Stop them, or abort the job, first.';
    throw new BlockjoinError(
      'ILLEGAL_MOVE',
      `Workers are still running ${job.title}: ${workers.map(({ member }) => member).join(', ')}. ${advice}`,
    );
  }

  if ((await holderOfOutput(job)) === 'this job') {
    // Blocks that stay keep their claim, so no later job mixes with them. Nothing else in the folder is ours.
    const isEmpty = (await job.store.list(BLOCKS_FOLDER)).length === 0;
    const whole = [SUCCESS_FILE, BLOCKS_FOLDER, REVISIONS_FOLDER, SCHEMA_FILE, CLAIM_FILE];
    for (const path of [STAGING_FOLDER, ...(files || isEmpty ? whole : [])]) await job.store.remove(path);
  }

  for (const link of job.links) {
    try {
      await link.log.removeTopics(link.topics(job.shape, job.role).map(({ name }) => name));
    } catch (error) {
      if (!hasCode(error, 'ACCESS_DENIED')) throw error;
      job.logger.warn(`The exchange topics stay, for that cluster's owner to remove. ${messageOf(error)}`);
    }
  }
  const ledger = job.topics.home('job');
  await job.log.removeTopics(
    job.topics
      .allHome(job.shape)
      .map(({ name }) => name)
      .filter((name) => name !== ledger),
  );
  await job.log.removeTopics([ledger]);
}
