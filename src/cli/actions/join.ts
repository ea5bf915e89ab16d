import { join as joinPath } from 'node:path';
import { catchError, EMPTY, exhaustMap, from, interval, type Subscription } from 'rxjs';
import { joinFiles, outputOf, PIPELINE_FILE, workFolderOf } from '../../api/join-files.ts';
import { addressIn } from '../../base/paths.ts';
import { type PartyName, partyEntries } from '../../base/roles.ts';
import { checkRejectShare, type Produced } from '../../ingest/producer.ts';
import type { Job } from '../../job/job.ts';
import { POOR_RATE } from '../../reports/explain/causes.ts';
import { explain } from '../../reports/explain/explain.ts';
import { describeBlinding, watchBlinding } from '../../reports/status/blinding.ts';
import { type Summary, summarize } from '../../reports/status/summary.ts';
import { logBlinding } from '../../worker/run.ts';
import { tuneEngine } from '../engine.ts';
import type { FormatFlag } from '../flags.ts';
import { openLogger } from '../logging.ts';
import { printReport, say } from '../print.ts';
import { openProgress, type Progress } from '../progress.ts';
import { stopSignal } from '../signals.ts';
import { noticeLines, summaryLines } from '../summary-text.ts';

const PARTY_KEYS = [
  'id',
  'time',
  'timeFormat',
  'timeZone',
  'phoneRegion',
  'encoding',
  'sheet',
  'columns',
  'newColumns',
  'select',
  'drop',
  'rename',
  'transform',
  'blockFormat',
  'blockCompression',
  'maxRejectShare',
];
const JOIN_KEYS = ['minMatchingWindow', 'maxMatchingWindow', 'reconcile', 'duplicates', 'keys', 'private'];
const PROGRESS_EVERY_MS = 200;
const BLINDING_EVERY_MS = 500;

type JoinFlags = FormatFlag & {
  readonly out: string;
  readonly keys?: string[];
  readonly normalizeIds?: string[];
} & Readonly<Record<string, unknown>>;

export async function join(inputs: Record<PartyName, string[]>, flags: JoinFlags): Promise<void> {
  tuneEngine();
  const progress = await openProgress();
  const produced: Partial<Record<PartyName, Produced>> = {};
  const recordsOf = (party: PartyName): number => (produced[party]?.added ?? 0) + (produced[party]?.skipped ?? 0);
  let watching: Subscription | undefined;
  const stopProgress = (): void => {
    watching?.unsubscribe();
    progress?.stop();
  };

  const order = {
    inputs,
    out: flags.out,
    spec: specOf(Object.keys(inputs), flags),
    isNamed: flags.name !== undefined,
    signal: stopSignal('interrupts'),
    logger: openLogger('warn'),
    onProduced(party: PartyName, sofar: Produced) {
      produced[party] = sofar;
      progress?.show(`Adding the ${party}'s`, recordsOf(party));
    },
    onJoining(sides: readonly Job[]) {
      if (sides[0].shape.isPrivate) watching = showBlinding(sides, progress);
      if (watching || !progress) return;
      const summaries = interval(PROGRESS_EVERY_MS).pipe(
        exhaustMap(() => from(summarize(sides)).pipe(catchError(() => EMPTY))),
      );
      watching = summaries.subscribe((summary) => {
        let [settled, total] = [0, 0];
        for (const [party, { read, rejected, pending }] of partyEntries(summary)) {
          settled += read - rejected - pending;
          total += Math.max(recordsOf(party), read - rejected);
        }
        progress.show('Joining', settled, total);
      });
    },
  };
  try {
    const summary = await joinFiles(order, (sides) => {
      stopProgress();
      return report(sides, produced, flags);
    });
    stopProgress();
    if (!summary) say('Stopped. The same command carries on from here.');
  } finally {
    stopProgress();
  }
}

/** A private join takes long enough to be worth a log, where there is no terminal. */
function showBlinding(sides: readonly Job[], progress: Progress | undefined): Subscription {
  if (!progress) return logBlinding(sides, openLogger()).subscribe();
  return watchBlinding(sides, BLINDING_EVERY_MS).subscribe((blinding) =>
    progress.showShare('Joining', blinding.done / blinding.total, describeBlinding(blinding)),
  );
}

async function report(
  sides: readonly Job[],
  produced: Partial<Record<PartyName, Produced>>,
  flags: JoinFlags,
): Promise<Summary> {
  const summary = await summarize(sides);
  for (const [party, sofar] of Object.entries(produced))
    for (const line of sofar ? noticeLines(sofar) : []) say(`${party}: ${line}`);
  const outputs = sides.map(({ partyName }) => addressIn(flags.out, partyName));
  const file = joinPath(workFolderOf(flags.out), PIPELINE_FILE);
  await printReport(summary, flags, () => [
    ...summaryLines(summary),
    '',
    `The blocks are in ${outputs.slice(0, -1).join(', ')} and ${outputs.at(-1)}.`,
    `To read them: blockjoin consume -f ${file} --role leader --records`,
  ]);
  const counts = partyEntries(summary).map(([, each]) => each);
  const fewest = Math.min(...counts.map(({ read }) => read));
  if (summary.pairs <= POOR_RATE * fewest) await sayDiagnosis(sides, summary.pairs);
  sides.forEach((side, at) => checkRejectShare(side, counts[at].rejected, counts[at].read));
  return summary;
}

/** The follower's, since it sees the ids of all. The warnings about the inputs have been said already. */
async function sayDiagnosis(sides: readonly Job[], pairs: number): Promise<void> {
  for (const side of sides.filter(({ role }) => role === 'follower')) {
    const { findings, causes } = await explain(side, sides);
    if (pairs > 0 && causes.length === 0) return;
    say('');
    say(pairs === 0 ? 'Nothing matched.' : 'Little matched.');
    for (const finding of findings) if (!side.ledger.facts.warnings?.includes(finding)) say(`- ${finding}`);
  }
}

/** The pipeline that the flags stand for. It is checked as any other is. */
function specOf(parties: readonly PartyName[], flags: JoinFlags): Record<string, unknown> {
  const pick = (keys: readonly string[], valueOf: (key: string) => unknown) =>
    Object.fromEntries(keys.map((key) => [key, valueOf(key)]));
  const sectionOf = (party: PartyName) => ({
    ...pick(PARTY_KEYS, (key) => flags[`${party}${key[0].toUpperCase()}${key.slice(1)}`] ?? flags[key]),
    output: outputOf(flags.out, party),
  });
  const leaders = pick(parties.slice(0, -1), sectionOf);
  return {
    name: flags.name ?? 'joined',
    partitions: flags.partitions ?? 1,
    kafka: flags.brokers && { brokers: flags.brokers },
    join: { ...pick(JOIN_KEYS, (key) => flags[key]), normalizeIds: stepsOf(flags) },
    blocks: flags.blockSize && { size: flags.blockSize },
    ...(parties.length > 2 ? { leaders } : leaders),
    follower: sectionOf('follower'),
  };
}

/** `email:lowercase` is a step for one key, and `trim` for all. */
function stepsOf({ normalizeIds: ways, keys = [] }: JoinFlags): unknown {
  if (!ways?.some((way) => way.includes(':'))) return ways;
  const steps = ways.flatMap((way) => (way.includes(':') ? [way.split(/:(?=[^:]*$)/)] : keys.map((key) => [key, way])));
  return Object.fromEntries(steps.map(([key]) => [key, steps.flatMap(([other, step]) => (other === key ? step : []))]));
}
