import { hasCode } from '../../base/errors.ts';
import { labelOf, type PartyLabel, type PartyName, titleOf } from '../../base/roles.ts';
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
import { isOver, type JobState } from '../../protocol/states.ts';
import { keyCountsOf } from '../status/by-key.ts';
import { leaderCountsOf } from '../status/partners.ts';
import { lookAt } from '../status/status.ts';
import { ifGone } from '../status/tail.ts';
import { describeWaits, type Wait, waitsOf } from '../status/waits.ts';
import { counted, grouped, percent } from '../words.ts';
import { diagnose, rowsIn } from './causes.ts';
import { joinRulesOf } from './join-rules.ts';
import { describeLeaders, LeaderView, mergeFindings, weakestOf } from './leaders.ts';
import { describeKeys } from './several-keys.ts';
import { describeClocks, describeMisses, describeOrder, missedByWindow } from './timing.ts';
import type { Cause } from './twins.ts';

/** What there is to say of the join between two parties. Only the follower joins, so only it has clocks and distances. */
interface Examination {
  /** Plain sentences, the most pressing first. They may quote ids. */
  readonly findings: string[];
  /** Those that the findings name, each with about how many matches its cure would add. */
  readonly causes: Required<Pick<Cause, 'kind' | 'matches' | 'isGuess'>>[];
  readonly clocks: ClockOffset | null;
  /** How far out of order the matches arrive. */
  readonly distances: DistanceBucket[];
  /** How many matches the window missed. */
  readonly missed: number;
  /** The window that would hold 99.9% of the matches. */
  readonly windowNeeded: number | null;
}

/** Why one party's join rate is what it is. Of several leaders, the figures are those of the one with the fewest matches. */
export interface Explanation extends PartyLabel, Examination {
  readonly name: string;
  readonly job: string;
  readonly state: JobState;
  readonly counts: Counts;
  /** With several `join.keys`, how many pairs each has made. */
  readonly pairsByKey?: Record<string, number>;
  readonly waiting: Wait[];
  /** For a follower that has several: its join with each, and the one that holds the rate down, if one does. */
  readonly leaders?: Record<string, Examination & { readonly matches: number }>;
  readonly weakest?: string | null;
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
  const { state, id } = job;
  const checkpoints = reuse?.checkpoints ?? (await job.checkpoints(state === 'Finished'));
  const counts = countsOf(...checkpoints);
  const waiting = waitsOf(job, checkpoints);
  const { pairsByKey } = keyCountsOf(job, checkpoints);
  const sources = { sides, checkpoints, diagnose: reuse?.diagnose ?? diagnose };
  const examined = await (job.created.leaders ? examineEach(job, sources) : examine(job, job.partners[0], sources));
  const findings = [
    describeCounts(titleOf(job.partyName), counts),
    ...describeKeys(pairsByKey),
    ...(reuse ? [] : await describeAbsences(job)),
    ...(await describeWaits(job, waiting)),
    ...examined.findings,
    ...describeLosses(counts),
    ...(job.ledger.facts.warnings ?? []),
  ];
  const about = { name: id.name, job: id.job, ...labelOf(job.partyName), state, counts };
  return { ...about, ...(pairsByKey && { pairsByKey }), ...examined, findings, waiting };
}

type Sources = Reuse & { readonly sides: readonly JobLog[] };

async function examineEach(
  job: JobLog,
  sources: Sources,
): Promise<Examination & Pick<Explanation, 'leaders' | 'weakest'>> {
  const counted = job.partners.map((leader) => ({
    leader,
    matches: leaderCountsOf(leader, sources.checkpoints).matches,
  }));
  const all: [PartyName, Examination & { matches: number }][] = [];
  for (const { leader, matches } of counted.toSorted((a, b) => a.matches - b.matches)) {
    const view = new LeaderView(job, leader);
    const checkpoints = sources.checkpoints.map((whole) => view.narrow(whole));
    all.push([leader, { matches, ...(await examine(view, leader, { ...sources, checkpoints })) }]);
  }
  const { matches: _, ...lowest } = all[0][1];
  const findings = [...describeLeaders(counted, countsOf(...sources.checkpoints).read), ...mergeFindings(all)];
  return { ...lowest, findings, leaders: Object.fromEntries(all), weakest: weakestOf(counted) ?? null };
}

async function examine(job: JobLog, partner: PartyName, sources: Sources): Promise<Examination> {
  const { checkpoints, sides } = sources;
  const measured = await loadMeasurements(job);
  // The window never tries a later key, so it has not missed those pairs.
  const later = checkpoints.flatMap(({ dump }) => dump.laterPairs ?? []);
  const recovered = later.reduce((rest, pairs) => rest - pairs, totalsOf(...checkpoints).recovered);
  const { maxMatchingWindow, reconciles } = joinRulesOf(job);
  const hasEnded = checkpoints.every(({ dump }) => dump.ended);
  const window =
    maxMatchingWindow === undefined ? undefined : { maxMatchingWindow, reconciles, recovered, isOver: hasEnded };
  const distances = measured ? matchDistances(measured) : [];
  const missed = window ? missedByWindow(window, measured) : 0;
  const found = distances.reduce((sum, bucket) => sum + bucket.found, 0);
  const matches = Math.max(countsOf(...checkpoints).joined, missed + found);
  const other = job.role === 'follower' ? sides.find(({ partyName }) => partyName === partner) : undefined;
  const leader = (await other?.exists()) ? other : undefined;
  const diagnosis = await sources.diagnose(job, { checkpoints, measured, matches, leader });
  return {
    findings: [
      ...describeLeadersInput(job, checkpoints),
      ...diagnosis.findings,
      ...(window ? describeMisses(window, measured) : []),
      ...(measured ? [...describeOrder(measured), ...describeClocks(measured)] : []),
    ],
    causes: diagnosis.causes.map(({ kind, matches, isGuess = false }) => ({ kind, matches, isGuess })),
    clocks: (measured && clockOffset(measured)) ?? null,
    distances,
    missed,
    windowNeeded: (measured && windowToHold(measured)) ?? null,
  };
}

async function loadMeasurements(job: JobLog): Promise<Measurements | undefined> {
  if (job.role === 'leader') return undefined;
  const each = job.partitions.map(async (partition) => (await loadJoinState(job, partition))?.snapshot.measurements);
  return mergeMeasurements((await Promise.all(each)).filter((measured) => measured !== undefined));
}

/** That another party is down, in the words of `get`. Someone who may not describe the group is not told. */
async function describeAbsences(job: JobLog): Promise<string[]> {
  if (isOver(job.state)) return [];
  const look = await lookAt(job).catch((error: unknown) =>
    hasCode(error, 'ACCESS_DENIED') ? undefined : ifGone(undefined)(error),
  );
  const concerns = look?.status.attention ?? [];
  return concerns.flatMap(({ kind, detail }) => (kind === 'partner-silent' || kind === 'paused' ? detail : []));
}

function describeCounts(role: string, counts: Counts): string {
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
