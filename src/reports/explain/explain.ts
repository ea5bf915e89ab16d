import type { Role } from '../../base/roles.ts';
import type { JobLog } from '../../job/job-log.ts';
import { loadJoinState } from '../../job/join-state.ts';
import {
  type ClockOffset,
  clockOffset,
  type DistanceBucket,
  type Measurements,
  matchDistances,
  mergeMeasurements,
  windowToHold,
} from '../../join/window/measurements.ts';
import type { Checkpoint } from '../../protocol/checkpoint.ts';
import { type Counts, countsOf, joinRateOf, totalsOf } from '../../protocol/manifest.ts';
import type { JobState } from '../../protocol/states.ts';
import { keyCountsOf } from '../status/by-key.ts';
import { describeWaits, type Wait, waitsOf } from '../status/waits.ts';
import { counted, grouped, percent } from '../words.ts';
import { diagnose, rowsIn } from './causes.ts';
import { joinRulesOf } from './join-rules.ts';
import { describeKeys } from './several-keys.ts';
import { describeClocks, describeMisses, describeOrder, missedByWindow } from './timing.ts';
import type { Cause } from './twins.ts';

/** Why one party's join rate is what it is. Only the follower joins, so only it has measured clocks and distances. */
export interface Explanation {
  readonly name: string;
  readonly job: string;
  readonly role: Role;
  readonly state: JobState;
  readonly counts: Counts;
  /** With several `join.keys`, how many pairs each has made. */
  readonly pairsByKey?: Record<string, number>;
  /** Plain sentences, the most pressing first. They may quote ids. */
  readonly findings: string[];
  /** Those that the findings name, each with about how many matches its cure would add. */
  readonly causes: Required<Pick<Cause, 'kind' | 'matches' | 'isGuess'>>[];
  readonly waiting: Wait[];
  readonly clocks: ClockOffset | null;
  /** How far out of order the matches arrive. */
  readonly distances: DistanceBucket[];
  /** How many matches the window missed. */
  readonly missed: number;
  /** The window that would hold 99.9% of the matches. */
  readonly windowNeeded: number | null;
}

/** For a report that has more in it than the explanation, and is made again and again. */
interface Reuse {
  /** Those that the report's other figures come from. */
  readonly checkpoints: readonly Checkpoint[];
  readonly diagnose: typeof diagnose;
}

/**
 * Reads checkpoints and samples, so it costs the same on a job of any length, and needs no worker.
 * @param sides Those that whoever asks can read. With the leader's among them, more can be said of the follower's.
 */
export async function explain(job: JobLog, sides: readonly JobLog[] = [], reuse?: Reuse): Promise<Explanation> {
  if (!reuse) await job.load();
  const { role, state } = job;
  const [checkpoints, measured] = await Promise.all([
    reuse?.checkpoints ?? job.checkpoints(state === 'Finished'),
    loadMeasurements(job),
  ]);
  const counts = countsOf(...checkpoints);
  const { recovered } = totalsOf(...checkpoints);
  const { maxMatchingWindow, reconciles } = joinRulesOf(job);
  const isOver = checkpoints.every(({ dump }) => dump.ended);
  const window = maxMatchingWindow === undefined ? undefined : { maxMatchingWindow, reconciles, recovered, isOver };
  const distances = measured ? matchDistances(measured) : [];
  const missed = window ? missedByWindow(window, measured) : 0;
  const matches = Math.max(counts.joined, missed + distances.reduce((sum, { found }) => sum + found, 0));
  const waiting = waitsOf(job, checkpoints);
  const other = role === 'follower' ? sides.find((side) => side.role === 'leader') : undefined;
  const leader = (await other?.exists()) ? other : undefined;
  const diagnosis = await (reuse?.diagnose ?? diagnose)(job, { checkpoints, measured, matches, leader });
  const causes = diagnosis.causes.map(({ kind, matches, isGuess = false }) => ({ kind, matches, isGuess }));

  const { pairsByKey } = keyCountsOf(job, checkpoints);
  const findings = [
    describeCounts(role, counts),
    ...describeKeys(pairsByKey),
    ...(await describeWaits(job, waiting)),
    ...describeLeadersInput(job, checkpoints),
    ...diagnosis.findings,
    ...(window ? describeMisses(window, measured) : []),
    ...(measured ? [...describeOrder(measured), ...describeClocks(measured)] : []),
    ...describeLosses(counts),
    ...(job.ledger.facts.warnings ?? []),
  ];
  const clocks = (measured && clockOffset(measured)) ?? null;
  const windowNeeded = (measured && windowToHold(measured)) ?? null;
  const { name, job: jobName } = job.id;
  return {
    name,
    job: jobName,
    role,
    state,
    counts,
    ...(pairsByKey && { pairsByKey }),
    findings,
    causes,
    waiting,
    clocks,
    distances,
    missed,
    windowNeeded,
  };
}

async function loadMeasurements(job: JobLog): Promise<Measurements | undefined> {
  if (job.role === 'leader') return undefined;
  const each = job.partitions.map(async (partition) => (await loadJoinState(job, partition))?.snapshot.measurements);
  return mergeMeasurements((await Promise.all(each)).filter((measured) => measured !== undefined));
}

function describeCounts(role: Role, counts: Counts): string {
  const { read, joined, unmatched, pending } = counts;
  if (read === 0) return `None of the ${role}'s records has been read.`;
  const rest = [
    ...(unmatched > 0 ? [`${grouped(unmatched)} found no partner`] : []),
    ...(pending > 0 ? [`${grouped(pending)} still ${pending === 1 ? 'awaits' : 'await'} a verdict`] : []),
  ];
  const rate = `${grouped(joined)} of the ${role}'s ${counted(read, 'record')} joined (${percent(joinRateOf(counts))})`;
  return `${[rate, ...rest].join('; ')}.`;
}

/** A short input on the other side is the plainest cause of all. */
function describeLeadersInput(job: JobLog, checkpoints: readonly Checkpoint[]): string[] {
  if (job.role === 'leader' || job.state === 'Init') return [];
  const [own, sent] = [rowsIn(checkpoints, 'keys'), rowsIn(checkpoints, 'ids')];
  if (sent === 0) return ['The leader has sent no ids.'];
  const joinsOnce = joinRulesOf(job).maxMatchingWindow !== undefined;
  if (!joinsOnce || sent >= 0.9 * own) return [];
  return [
    `The leader has sent only ${counted(sent, 'id')}, enough for ${percent(sent / own)} of the follower's records.`,
  ];
}

function describeLosses({ duplicates, rejected }: Counts): string[] {
  const repeats = `${counted(duplicates, 'record')} repeated an earlier id; only the first of an id joins.`;
  const rejects = `${counted(rejected, 'record')} could not be read: \`blockjoin consume --rejects\` says why.`;
  return [...(duplicates > 0 ? [repeats] : []), ...(rejected > 0 ? [rejects] : [])];
}
