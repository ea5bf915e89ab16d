import { quote } from '../../base/errors.ts';
import { largeBytesFor } from '../../base/limits.ts';
import { cellsOf } from '../../config/attribution.ts';
import type { Job } from '../../job/job.ts';
import { grouped, lengthOfTime } from '../words.ts';

/** All that the partner learns from this party, in words. It has to follow `protocol/channels.ts`. */
export function disclosuresOf(job: Job): string[] {
  const { isPrivate } = job.shape;
  const large = grouped(Math.floor(largeBytesFor(job.settings.blocks.size)));
  const ofRecords = job.role === 'follower' ? fromFollower(job) : isPrivate ? fromPrivateLeader(job) : fromLeader(job);
  return [
    ...ofRecords,
    ...(job.settings.join.keys ? [ofKeys(job)] : []),
    job.role === 'leader'
      ? `Which records have more than ${large} bytes, and their size rounded up to a power of two.`
      : `Where a block is cut short, which hints at records of more than ${large} bytes.`,
    'The settings that must agree, how far this side has got, and the reason if it fails or aborts.',
    isPrivate || job.role === 'follower' ? 'No other id, and no column.' : 'No other column.',
  ];
}

function ofKeys({ role, shape }: Job): string {
  if (role === 'follower') return 'Which key each pair agrees on, and so that no earlier key does.';
  return shape.isPrivate
    ? 'For each key apart: which of its own values the leader has too, in which record, and which records share a value.'
    : 'Every key of every record, and which it lacks.';
}

function fromLeader(job: Job): string[] {
  const { join } = job.settings;
  const shared = cellsOf(join).leader.map((column) => quote(column));
  const placement = join.partitionBy === undefined ? '' : ` (a hash of ${quote(join.partitionBy)})`;
  return [
    `The id of every record (${idColumns(job)}), whether or not the follower has it too.`,
    ...(hasTimes(job) ? [`The event time of every record (${timeColumn(job)}).`] : []),
    ...(shared.length > 0
      ? [`Of every record, the columns of leader.share that the join uses: ${shared.join(', ')}.`]
      : []),
    `How many records there are, and of each its partition${placement}, its place in the order and when it is added.`,
  ];
}

function fromPrivateLeader(job: Job): string[] {
  const { timeGranularity, maxEvaluations } = job.party;
  const limit = maxEvaluations === undefined ? 'with no limit set' : `up to ${grouped(maxEvaluations)} in all`;
  return [
    'The intersection: which of its own ids the leader has too.',
    `Whether the leader has any id that it makes up and adds to its own, ${limit} (leader.maxEvaluations).`,
    'How many records there are, and of each its partition, its place in the order, when it is added, and whether it repeats an id.',
    timeGranularity && hasTimes(job)
      ? `The event time of every record (${timeColumn(job)}), rounded down to ${lengthOfTime(timeGranularity)}.`
      : 'No event time.',
  ];
}

function fromFollower(job: Job): string[] {
  const counts = 'How many records there are, and of each its partition, its place in the order and when it is added.';
  return [...(job.shape.leaders ? OF_COMMON_IDS : ofPairs(job)), ...(job.shape.isPrivate ? [counts] : [])];
}

const OF_COMMON_IDS = [
  "Which of its own ids every party has, in the follower's order, and when each is published.",
  'That there are other leaders, and while the job waits for one. Not which party lacks an id.',
  "Another leader's name and its reason, if that one fails the job.",
];

function ofPairs({ settings: { join } }: Job): string[] {
  return [
    join.on
      ? "Which of the leader's records match one of the follower's under join.on, and so what such a record has in those columns."
      : "The intersection: which of the leader's ids the follower has too, and so which it lacks.",
    ...(join.on || join.duplicates === 'all' ? ["How many of the follower's records match each of the leader's."] : []),
    ...(join.duplicates === 'each'
      ? ['How many records of each id the follower has, up to as many as the leader has.']
      : []),
    'When each pair is found, and whether by the window or by reconciliation, which hints at the order of the records.',
  ];
}

function idColumns({ ledger, party }: Job): string {
  const columns = ledger.facts.schema?.id.columns ?? party.id;
  return columns?.map((column) => quote(column)).join(' and ') ?? '"example_id", or else "id"';
}

/** Until the schema is fixed, there is no telling that the records have none. */
function hasTimes({ ledger }: Job): boolean {
  return ledger.facts.schema?.time !== null;
}

function timeColumn({ ledger, party }: Job): string {
  const column = ledger.facts.schema?.time?.column ?? party.time;
  return column === undefined ? '"event_time", if there is such a column' : quote(column);
}
