import { hasCode, quote } from '../../base/errors.ts';
import { type PartyName, titleOf } from '../../base/roles.ts';
import type { JobLog } from '../../job/job-log.ts';
import { type Checkpoint, checkpointFor } from '../../protocol/checkpoint.ts';
import { isOver } from '../../protocol/states.ts';
import { counted, lengthOfTime, moment } from '../words.ts';

/** A healthy stream waits about this long all the time. */
const BRIEF_MS = 2000;

/* What keeps a job from moving on. */

export interface Wait {
  /** `leader`, `follower` or a leader's name. */
  readonly for: PartyName;
  /** ISO 8601, for the partition that has waited longest. */
  readonly since: string;
  readonly partitions: readonly number[];
}

export function waitsOf(job: JobLog, checkpoints: readonly Checkpoint[]): Wait[] {
  if (isOver(job.state)) return [];
  const waits = checkpoints.map((checkpoint) => job.partners.flatMap((partner) => waitsWith(job, partner, checkpoint)));
  const parties = job.role === 'leader' ? [job.partyName, 'follower'] : [...job.partners, 'follower'];
  return parties.flatMap((party) => {
    const times = waits.map((each) => each.flatMap((wait) => (wait.for === party ? wait.sinceMs : [])));
    const partitions = job.partitions.filter((partition) => times[partition].length > 0);
    return partitions.length > 0
      ? { for: party, since: new Date(Math.min(...times.flat())).toISOString(), partitions }
      : [];
  });
}

/** Only the follower's joiner knows what it lacks. The leader can tell when it has nothing left to do itself. */
function waitsWith(job: JobLog, partner: PartyName, whole: Checkpoint): { for: PartyName; sinceMs: number }[] {
  const { heads, dump, committedMs } = whole;
  if (job.state === 'Init') return job.ledger.meetingWith(partner) ? [] : [{ for: partner, sinceMs: job.created.atMs }];
  if (job.role === 'follower' && !dump.ended) {
    const { waiting } = checkpointFor(whole, partner).join;
    return waiting?.for.map((side) => ({ for: side === 'leader' ? partner : side, sinceMs: waiting.sinceMs })) ?? [];
  }
  return heads.keys.ended && dump.next === heads.decisions.next ? [{ for: partner, sinceMs: committedMs }] : [];
}

export async function describeWaits(job: JobLog, waits: readonly Wait[]): Promise<string[]> {
  const [{ state }, role] = [job, titleOf(job.partyName)];
  const { ended, finishing } = job.ledger.facts;
  if (ended)
    return ended.reason === undefined ? [] : [`The job failed at ${moment(ended.atMs)}: ${quote(ended.reason, 500)}`];

  const describe = ({ for: party, since, partitions }: Wait): string => {
    const [awaited, sinceMs] = [titleOf(party), Date.parse(since)];
    const waitedMs = Date.now() - sinceMs;
    const when = `since ${moment(sinceMs)} (${waitedMs < BRIEF_MS ? 'a moment' : lengthOfTime(waitedMs)} ago)`;
    const parties = job.hasSeveralLeaders ? `The follower and the ${awaited}` : 'The parties';
    if (state === 'Init') return `${parties} have not met ${when}. Each needs a worker that reaches the same exchange.`;
    const where = partitions.length < job.partitions.length ? ` in ${counted(partitions.length, 'partition')}` : '';
    const what = role === 'follower' && state === 'Processing' ? `the ${awaited}'s records` : `the ${awaited}`;
    const or = job.hasSeveralLeaders && job.role === 'leader' ? ' or another leader' : '';
    return `The join has been waiting for ${what}${or}${where} ${when}.`;
  };
  return [
    ...((await hasWorkers(job)) === false
      ? [`No worker of the ${role} is running. Start one with \`blockjoin run\`.`]
      : []),
    ...waits.map(describe),
    ...(finishing ? [] : [`The ${role}'s input is open, so the job cannot end before \`blockjoin finish\`.`]),
  ];
}

/** Undefined for someone who may read the topics but not the group. */
async function hasWorkers(job: JobLog): Promise<boolean | undefined> {
  try {
    return (await job.log.members(job.topics.workers)).length > 0;
  } catch (error) {
    if (hasCode(error, 'ACCESS_DENIED')) return undefined;
    throw error;
  }
}
