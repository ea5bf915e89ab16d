import { BlockjoinError, hasCode } from '../../base/errors.ts';
import { labelOf, type PartyLabel, type Role } from '../../base/roles.ts';
import type { JobLog } from '../../job/job-log.ts';
import { statsOf, type ValueStats } from '../../protocol/breakdowns.ts';
import type { Checkpoint } from '../../protocol/checkpoint.ts';
import {
  type Counts,
  countsOf,
  joinRateOf,
  type Manifest,
  manifestOf,
  type Totals,
  totalsOf,
  windowOf,
} from '../../protocol/manifest.ts';
import type { JobState } from '../../protocol/states.ts';
import type { JobName } from '../../protocol/topics.ts';
import { lagOf } from '../../tracking/progress.ts';
import { type RosterLine, readRoster } from '../../tracking/roster.ts';
import { type Concern, concernsOf } from './attention.ts';
import { type KeyCounts, keyCountsOf } from './by-key.ts';
import { type Partner, partnersOf } from './partners.ts';
import { waitsOf } from './waits.ts';

/** Of the workers that have gone and have not been replaced, only the latest few are of interest. */
const MAX_GONE_INSTANCES = 20;
const JOBS_AT_ONCE = 8;

/** One party's side of a job, as `get` prints it. */
export interface JobStatus extends KeyCounts, JobName, PartyLabel, Totals {
  /** This and what else the pipeline file says are null until a worker has run. */
  readonly partyId: string | null;
  /** The release that the newest worker runs, or else the one that made the job. */
  readonly version: string;
  readonly state: JobState;
  /** Why it failed. */
  readonly reason: string | null;
  /** Why it needs a person, the most pressing first. */
  readonly attention: Concern[];
  readonly partners: Partner[];
  /** Null until a record has fixed the schema. A job may have no time. */
  readonly idColumns: string[] | null;
  readonly timeColumn: string | null;
  readonly workers: { readonly desired: number | null; readonly available: number };
  readonly createdAt: string;
  readonly endedAt: string | null;
  /** Where the party's log is: its first broker, or its folder, which has no port. */
  readonly address: string;
  readonly port: number | null;
  readonly output: string | null;
  readonly counts: Counts;
  readonly joinRate: number;
  readonly lag: number;
  /** For each column of the party's `statsBy`, the join rate by value. */
  readonly statsBy?: Record<string, ValueStats[]>;
  readonly instances: Instance[];
  readonly partitions: PartitionStatus[];
}

/** A worker. */
export interface Instance extends Omit<RosterLine, 'worker' | 'software' | 'isReplaced' | 'heard' | 'paused'> {
  readonly name: string;
  readonly version: string;
  /** Those of its `partitions` that it has taken. It is ready once that is all of them. */
  readonly held: number[];
  readonly ready: boolean;
}

export interface PartitionStatus extends Manifest, Totals {
  readonly partition: number;
  readonly ownerRunning: boolean;
  readonly attempt: number;
  /** How many offsets of the raw topic have yet to be scanned. */
  readonly lag: number;
  readonly counts: Counts;
  /** The adaptive window's size for each side, which only the follower has. With several leaders, the widest. */
  readonly window: Record<Role, number> | null;
  readonly committedAt: string | null;
}

/** Reads each partition's last checkpoint and the workers' last notes, so it costs the same on a job of any length. */
export async function statusOf(job: JobLog): Promise<JobStatus> {
  await job.load();
  return (await lookAt(job)).status;
}

/** One look at a job. Reports that are made from the same look agree. */
export interface Look {
  readonly status: JobStatus;
  readonly checkpoints: readonly Checkpoint[];
  readonly roster: readonly RosterLine[];
}

/** @param job One that has just been loaded. */
export async function lookAt(job: JobLog): Promise<Look> {
  const { atMs, software } = job.created;
  const [checkpoints, { roster, view }] = await Promise.all([job.checkpoints(), readRoster(job)]);
  const running = roster.filter(({ status }) => status === 'Running');
  const gone = roster.filter(({ status, isReplaced }) => status !== 'Running' && !isReplaced);
  const partitions = await Promise.all(checkpoints.map((each, index) => partitionStatus(job, index, each, running)));
  const { partyId, desiredWorkers, output, maxRejectShare } = view;
  const { ended, finishing, met, metLeaders = {}, schema } = job.ledger.facts;
  const counts = countsOf(...checkpoints);
  const statsBy = statsOf(...checkpoints);
  const status = {
    name: job.id.name,
    namespace: job.id.namespace,
    job: job.id.job,
    ...labelOf(job.partyName),
    partyId: typeof partyId === 'string' ? partyId : null,
    version: roster.at(-1)?.software ?? software,
    state: job.state,
    reason: ended?.reason ?? null,
    partners: partnersOf(job, roster, checkpoints),
    idColumns: schema?.id.columns ?? null,
    timeColumn: schema?.time?.column ?? null,
    workers: { desired: typeof desiredWorkers === 'number' ? desiredWorkers : null, available: running.length },
    createdAt: new Date(atMs).toISOString(),
    endedAt: ended ? new Date(ended.atMs).toISOString() : null,
    ...endpointOf(job.log.address),
    output: typeof output === 'string' ? output : null,
    ...totalsOf(...checkpoints),
    counts,
    joinRate: joinRateOf(counts),
    lag: partitions.reduce((sum, { lag }) => sum + lag, 0),
    ...keyCountsOf(job, checkpoints),
    ...(statsBy && { statsBy }),
    instances: [...running, ...gone.slice(-MAX_GONE_INSTANCES)].map((line) => instanceOf(line, partitions)),
    partitions,
  };
  const attention = concernsOf(status, {
    finalWaits: finishing ? waitsOf(job, checkpoints) : [],
    maxRejectShare: typeof maxRejectShare === 'number' ? maxRejectShare : undefined,
    partnersBeat: job.hasSeveralLeaders || (met?.features?.includes('heartbeats') ?? false),
    isPaused: running.some(({ paused }) => paused),
    met: Object.keys(metLeaders),
  });
  return { status: { ...status, attention }, checkpoints, roster };
}

async function partitionStatus(
  job: JobLog,
  partition: number,
  checkpoint: Checkpoint,
  running: readonly RosterLine[],
): Promise<PartitionStatus> {
  const { owner, committedMs } = checkpoint;
  return {
    partition,
    ...manifestOf(checkpoint, job.role),
    ownerRunning: running.some(({ worker }) => worker === owner.worker),
    attempt: owner.attempt,
    lag: await lagOf(job, partition, checkpoint),
    ...totalsOf(checkpoint),
    counts: countsOf(checkpoint),
    window: job.role === 'follower' ? windowOf(checkpoint) : null,
    committedAt: committedMs > 0 ? new Date(committedMs).toISOString() : null,
  };
}

function instanceOf(rosterLine: RosterLine, all: readonly PartitionStatus[]): Instance {
  const { worker, software, isReplaced: _, heard: __, paused: ___, ...line } = rosterLine;
  const held = line.partitions.filter((partition) => all.at(partition)?.owner === worker);
  const ready = line.status === 'Running' && held.length === line.partitions.length;
  return { name: worker, version: software, ...line, held, ready };
}

function endpointOf(logAddress: string): Pick<JobStatus, 'address' | 'port'> {
  const [, host, port] = /^([\w.-]+):(\d+)(?:,|$)/.exec(logAddress) ?? [];
  return host === undefined ? { address: logAddress, port: null } : { address: host, port: Number(port) };
}

/** A line of `list`. */
export type JobLine = Omit<JobStatus, 'instances' | 'partitions'> | UnreadableJob;

/** One job that cannot be read does not hide the others. */
export interface UnreadableJob extends JobName, PartyLabel {
  readonly state: 'Unknown';
  readonly reason: string;
}

export async function listJobs(sides: readonly JobLog[]): Promise<JobLine[]> {
  const lines: JobLine[] = [];
  for (let first = 0; first < sides.length; first += JOBS_AT_ONCE) {
    lines.push(...(await Promise.all(sides.slice(first, first + JOBS_AT_ONCE).map(lineOf))).flat());
  }
  return lines;
}

async function lineOf(job: JobLog): Promise<JobLine[]> {
  try {
    // Its topics come a moment before the job, and go a moment after it.
    if (!(await job.exists())) return [];
    const { instances: _, partitions: __, ...line } = (await lookAt(job)).status;
    return [line];
  } catch (error) {
    if (!(error instanceof BlockjoinError) || hasCode(error, 'UNREACHABLE')) throw error;
    return [{ ...job.id, ...labelOf(job.partyName), state: 'Unknown', reason: error.message }];
  }
}
