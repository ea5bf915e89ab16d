import { InputMark } from '../protocol/bookmarks.ts';
import type { JobLog } from './job-log.ts';
import { lastOf } from './reading.ts';

/** The key on `ROLE.sources` of how far `replay` has taken a partition's rejects back. A topic made anew starts afresh. */
export async function replayKeyOf(job: JobLog, partition: number): Promise<string> {
  const { topic } = job.at('rejects');
  return `rejects:${(await job.log.topicIds([topic])).get(topic) ?? ''}:${partition}`;
}

/** The offset of the rejects topic before which all have been taken back, if any have. */
export async function replayedBefore(job: JobLog, partition: number): Promise<number | undefined> {
  if (!job.ledger.facts.needs?.includes('replay')) return undefined;
  const mark = await lastOf(job.log, job.at('sources'), Buffer.from(await replayKeyOf(job, partition)));
  return mark && InputMark.decode(mark.value).offset;
}
