import { labelOf, type PartyLabel, type PartyName } from '../base/roles.ts';
import type { JobLog } from '../job/job-log.ts';
import type { JsonObject, Kept } from '../protocol/events.ts';
import { type StagePlan, type Standing, standingOf } from './attempt.ts';
import { Catalog } from './catalog.ts';
import { type RosterLine, readRoster } from './roster.ts';

/** The parent of an attempt's stages goes by this name in place of a stage's. */
export const WHOLE_PARTITION = 'partition';

/** One attempt at one stage of one partition. */
export interface Task {
  /** `ROLE.STAGE.PARTITION.ATTEMPT` */
  readonly id: string;
  readonly state: 'Running' | 'Finished' | 'Stopped' | 'Lost' | 'Failed';
  readonly spec: PartyLabel & {
    readonly job: string;
    readonly parent: string | null;
    readonly stage: string;
    readonly partition: number;
    readonly attempt: number;
    readonly arguments: JsonObject;
    /** The indices of the blocks that it published. */
    readonly blocks: { readonly count: number; readonly first: number; readonly last: number } | null;
  };
  readonly execution: {
    readonly worker: string;
    /** The tasks whose output it reads. */
    readonly dependencies: string[];
    readonly startedAt: string;
    readonly lastHeartbeat: string;
    /** How often the partition had changed hands before. */
    readonly handedOn: number;
    /** The records of the partition that were scanned during this attempt. */
    readonly recordsRead: number;
    readonly error: string | null;
  };
}

/** An attempt, with what is known of it from elsewhere. */
interface Turn extends Kept<'attempt'> {
  /** Where it left the partition, or has it now. */
  readonly to: Standing;
  readonly isLatest: boolean;
  readonly owner: RosterLine | undefined;
  /** When the next attempt began. */
  readonly succeededAt: string | undefined;
}

/** Every task that the tracker keeps, in order of partition and attempt. Each parent comes before its stages. */
export async function readTasks(job: JobLog): Promise<Task[]> {
  await job.load();
  // In this order, since an attempt is recorded before it commits any work.
  const checkpoints = await job.checkpoints();
  const attempts = (await Catalog.of(job).refresh()).all('attempt').sort((a, b) => a.attempt - b.attempt);
  const roster = new Map((await readRoster(job)).roster.map((line) => [line.worker, line]));

  return checkpoints.flatMap((checkpoint, partition) => {
    const ours = attempts.filter((each) => each.partition === partition);
    /** The latest task of each stage. A stage that has finished has no later one. */
    const latest = new Map<string, string>();
    return ours.flatMap((attempt, at) => {
      const next = ours.at(at + 1);
      const current = attempt.attempt > checkpoint.owner.attempt ? attempt.from : standingOf(checkpoint);
      const turn: Turn = {
        ...attempt,
        to: next?.from ?? current,
        isLatest: !next && attempt.attempt >= checkpoint.owner.attempt,
        owner: roster.get(attempt.worker),
        succeededAt: next?.startedAt,
      };
      const whole = { stage: WHOLE_PARTITION, needs: [], arguments: {} };
      const plans = [whole, ...attempt.stages.filter(({ stage }) => !attempt.from.finished.includes(stage))];
      for (const { stage } of plans) latest.set(stage, idOf(job.partyName, stage, turn));
      return plans.map((plan) => taskOf(job, turn, plan, latest));
    });
  });
}

function idOf(party: PartyName, stage: string, { partition, attempt }: Turn): string {
  return `${party}.${stage}.${partition}.${attempt}`;
}

function taskOf(job: JobLog, turn: Turn, plan: StagePlan, latest: ReadonlyMap<string, string>): Task {
  const { partition, attempt, from, to } = turn;
  const { stage } = plan;
  const isWhole = stage === WHOLE_PARTITION;
  const count = isWhole || stage === 'dump' ? to.blocks - from.blocks : 0;
  const { state, error } = outcomeOf(job, turn, stage);
  return {
    id: idOf(job.partyName, stage, turn),
    state,
    spec: {
      job: job.id.job,
      ...labelOf(job.partyName),
      parent: isWhole ? null : idOf(job.partyName, WHOLE_PARTITION, turn),
      stage,
      partition,
      attempt,
      arguments: plan.arguments,
      blocks: count > 0 ? { count, first: from.blocks, last: to.blocks - 1 } : null,
    },
    execution: {
      worker: turn.worker,
      dependencies: plan.needs.flatMap((needed) => latest.get(needed) ?? []),
      startedAt: turn.startedAt,
      lastHeartbeat: lastHeartbeatOf(turn),
      handedOn: attempt - 1,
      recordsRead: to.read - from.read,
      error,
    },
  };
}

function outcomeOf(job: JobLog, turn: Turn, stage: string): { state: Task['state']; error: string | null } {
  const { end, isLatest, owner } = turn;
  const { ended } = job.ledger.facts;
  if (turn.to.finished.includes(stage) || (isLatest && ended?.state === 'Finished')) {
    return { state: 'Finished', error: null };
  }
  if (end?.error) {
    const isBystander = end.stage !== null && end.stage !== stage && stage !== WHOLE_PARTITION;
    return isBystander ? { state: 'Stopped', error: null } : { state: end.status, error: end.error };
  }
  if (isLatest && ended?.state === 'Failed') return { state: 'Failed', error: ended.reason ?? null };
  if (end) return { state: 'Stopped', error: null };
  if (isLatest && owner?.status === 'Running') return { state: 'Running', error: null };
  return { state: 'Lost', error: `The worker ${turn.worker} went without a word: it was killed, or cut off.` };
}

function lastHeartbeatOf({ end, startedAt, to, owner, succeededAt }: Turn): string {
  if (end) return end.at;
  // What the worker said after it had lost the partition is no sign of this task's life.
  const beat = owner && (!succeededAt || owner.heartbeatAt < succeededAt) ? owner.heartbeatAt : null;
  return [to.committedAt, beat].reduce<string>((last, time) => (time && time > last ? time : last), startedAt);
}
