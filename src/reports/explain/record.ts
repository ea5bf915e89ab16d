import { type ByteColumn, NO_TIME } from '../../base/batch.ts';
import { BlockjoinError, quote } from '../../base/errors.ts';
import { labelOf, type PartyLabel, peerOf, titleOf } from '../../base/roles.ts';
import type { JobLog } from '../../job/job-log.ts';
import { JournalReader } from '../../job/journal-reader.ts';
import { readRange } from '../../job/reading.ts';
import { replayedBefore } from '../../job/replayed.ts';
import { metaRowsOf, slotsOf } from '../../protocol/block-rows.ts';
import type { Checkpoint } from '../../protocol/checkpoint.ts';
import { DECISIONS, IDS, type Journal, KEYS } from '../../protocol/journals.ts';
import type { BlockPlan, KeyBatch, UnmatchedReason } from '../../protocol/messages.ts';
import { Rejected } from '../../protocol/rejects.ts';
import { normalizeId, partsOf } from '../../records/ids.ts';
import type { Schema } from '../../records/schema/schema.ts';
import { blockIdOf } from '../../storage/blocks/names.ts';
import { partitionOf } from '../../storage/log/partitioner.ts';
import { grouped } from '../words.ts';
import { joinRulesOf } from './join-rules.ts';
import { LeaderView } from './leaders.ts';

/** An id can be repeated without end, and the first few records tell the story. */
const MAX_RECORDS = 100;
const MAX_REJECTS = 5;

interface InBlock {
  readonly blockId: string;
  readonly blockRow: number;
  readonly published: boolean;
}

type Verdict =
  /** Of a record that is in several pairs, the first. */
  | ({ readonly fate: 'joined' } & InBlock)
  /** It is in a block if it was taken as a negative. */
  | ({ readonly fate: 'unmatched'; readonly reason: UnmatchedReason } & Partial<InBlock>)
  /** `forgotten`: it has had its verdict, which retention has since deleted. */
  | { readonly fate: 'duplicate' | 'pending' | 'forgotten' };

interface Sighting {
  readonly partition: number;
  /** Its position among the partition's accepted records. */
  readonly index: number;
  /** As text, since it may not fit a double. */
  readonly time: string | null;
}

/** What became of the records that one party has with one id. */
export interface RecordExplanation extends PartyLabel {
  /** As it is joined, after `join.normalizeIds`. */
  readonly id: string;
  readonly records: (Sighting & Verdict)[];
  /** Where there is no record: rejects that have the id's text in them. */
  readonly rejects: Pick<Rejected, 'origin' | 'reason'>[];
  readonly findings: string[];
}

/** Reads the keys and the decisions of the partitions that the id can be on, and no record. */
export async function explainRecord(job: JobLog, given: string): Promise<RecordExplanation> {
  if (given === '') throw new BlockjoinError('USAGE', 'No record has an empty id.');
  const { partitions } = await job.load();
  const { schema } = job.ledger.facts;
  const id = schema ? idAsJoined(given, schema) : Buffer.from(given);
  const candidates = joinRulesOf(job).isPlacedById ? [partitionOf(id, 0, id.length, partitions)] : job.partitions;
  const places = await Promise.all(
    candidates.map(async (partition) => ({
      job,
      partition,
      checkpoint: await job.checkpoint(partition, job.state === 'Finished'),
    })),
  );

  const records: RecordExplanation['records'] = [];
  for (const place of places) records.push(...(await findRecords(place, id)).slice(0, MAX_RECORDS - records.length));
  const rejects = records.length === 0 ? await findRejects(job, given) : [];

  const isAlone = records.length > 0 && records.every(({ fate }) => fate !== 'joined');
  const findings = [
    ...records.map((record) => describeRecord(job, id, record)),
    ...(records.length === MAX_RECORDS ? [`Only the first ${MAX_RECORDS} records with this id are shown.`] : []),
    ...(records.length === 0 ? [await describeAbsence(places[0], id)] : []),
    ...rejects.map(({ origin, reason }) => `A rejected record has this text in it. It is ${origin}: ${reason}.`),
    ...(isAlone ? await describePartners(places[0], id) : []),
  ];
  return { ...labelOf(job.partyName), id: String(id), records, rejects, findings };
}

interface Place {
  readonly job: JobLog;
  readonly partition: number;
  readonly checkpoint: Checkpoint;
}

/** The id that a record with this text in its id columns would get. */
function idAsJoined(given: string, { id: { columns, ...normalization } }: Schema): Buffer {
  const normalized = (part: string): Buffer => Buffer.from(normalizeId(Buffer.from(part), normalization));
  if (normalization.keys) return Buffer.from(given);
  if (columns.length === 1) return normalized(given);
  // No normalisation touches the backslashes inside a part.
  const parts = given.match(/(?:\\.|[^|])+/gs) ?? [];
  if (parts.length === columns.length) return Buffer.from(parts.map(normalized).join('|'));
  throw new BlockjoinError('USAGE', `This job's ids have several parts. Write one as ${quote(columns.join('|'))}.`);
}

async function findRecords(place: Place, id: Buffer): Promise<RecordExplanation['records']> {
  const sightings = await findId(place, KEYS, id);
  const verdicts = await findVerdicts(place, new Set(sightings.map(({ index }) => index)));
  return sightings.map((sighting) => {
    const fate = sighting.index < place.checkpoint.dump.settledBefore ? 'forgotten' : 'pending';
    return { ...sighting, ...(verdicts.get(sighting.index) ?? { fate }) };
  });
}

async function findId({ job, partition, checkpoint }: Place, journal: Journal<KeyBatch>, id: Buffer) {
  const sightings: Sighting[] = [];
  const holders = holdersOf(id, job.ledger.facts.schema);
  const batches = new JournalReader(job, journal, partition).retained(checkpoint.heads[journal.topic].next);
  for await (const { message } of batches) {
    const { ids, times } = message.keys;
    for (const at of holders(ids)) {
      sightings.push({
        partition,
        index: message.firstRow + at,
        time: times[at] === NO_TIME ? null : String(times[at]),
      });
      if (sightings.length === MAX_RECORDS) return sightings;
    }
  }
  return sightings;
}

/** Makes a search for an id. With several keys, it may also be the value of one, with or without the key's name. */
function holdersOf(id: Buffer, schema: Schema | undefined): (ids: ByteColumn) => number[] {
  const placesOf = (wanted: Buffer, ids: ByteColumn): number[] =>
    ids.bytes.includes(wanted)
      ? [...ids.ends.keys()].filter((at) => wanted.compare(ids.bytes, ids.start(at), ids.ends[at]) === 0)
      : [];
  const values = (schema?.id.keys ?? []).map(({ name, normalize }) => {
    const label = Buffer.from(`${name}:`);
    const value = id.indexOf(label) === 0 ? id.subarray(label.length) : id;
    return { label, wanted: Buffer.concat([label, normalizeId(value, { ...schema?.id, normalize })]) };
  });
  return (ids) => {
    const byKey = values.flatMap(({ label, wanted }, key) => placesOf(wanted, partsOf(ids, key, label)));
    return [...new Set([...placesOf(id, ids), ...byKey])].sort((a, b) => a - b);
  };
}

async function findVerdicts({ job, partition, checkpoint }: Place, rows: Set<number>): Promise<Map<number, Verdict>> {
  const verdicts = new Map<number, Verdict>();
  const decisions = new JournalReader(job, DECISIONS, partition).retained(checkpoint.heads.decisions.next);
  for await (const { message } of decisions) {
    if (verdicts.size === rows.size) break;
    const { block, sequence, [job.role]: settlement } = message;
    /** @param flag 1 for the block's pairs, and 0 for its negatives. */
    const inBlock = (plan: BlockPlan, flag: 0 | 1, at: number): InBlock => ({
      blockId: blockIdOf({ ...plan, name: job.id.name, partition }),
      blockRow: slotsOf(metaRowsOf(message, 0), flag)[at],
      published: sequence < checkpoint.dump.next,
    });
    const judge = (settled: readonly number[], verdictAt: (at: number) => Verdict): void =>
      settled.forEach((row, at) => {
        if (rows.has(row) && !verdicts.has(row)) verdicts.set(row, verdictAt(at));
      });
    const { joined, unmatched, duplicates, unmatchedReason: reason } = settlement;
    if (block) judge(joined, (at) => ({ fate: 'joined', ...inBlock(block, 1, at) }));
    judge(unmatched, (at) => ({ fate: 'unmatched', reason, ...(block && inBlock(block, 0, at)) }));
    judge(duplicates, () => ({ fate: 'duplicate' }));
  }
  return verdicts;
}

/** A reject has no id, being unreadable, so the best that can be done is to look for the text as a whole word. */
async function findRejects(job: JobLog, text: string): Promise<RecordExplanation['rejects']> {
  const word = new RegExp(`(?<![\\w.-])${text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}(?![\\w.-])`);
  const found: RecordExplanation['rejects'] = [];
  for (const partition of job.partitions) {
    const replayed = (await replayedBefore(job, partition)) ?? 0;
    for await (const { value, offset } of readRange(job.log, job.at('rejects', partition))) {
      if (offset < replayed) continue;
      const { origin, reason, record, encoding } = Rejected.decode(value);
      if (word.test(String(Buffer.from(record, encoding)))) found.push({ origin, reason });
      if (found.length === MAX_REJECTS) return found;
    }
  }
  return found;
}

function describeRecord(job: JobLog, id: Buffer, record: Sighting & Verdict): string {
  const place = `record ${grouped(record.index)} of partition ${record.partition}`;
  return `The ${titleOf(job.partyName)}'s ${quote(String(id))}, ${place}, ${describeVerdict(job, record)}.`;
}

function describeVerdict(job: JobLog, verdict: Verdict): string {
  const where = ({ blockRow = 0, blockId, published }: Partial<InBlock>): string =>
    `row ${grouped(blockRow)} of the block ${blockId}${published ? '' : ', which is yet to be published'}`;
  switch (verdict.fate) {
    case 'joined':
      return `joined: it is ${where(verdict)}`;
    case 'unmatched': {
      const lack = joinRulesOf(job).maxMatchingWindow === undefined ? 'that qualifies' : 'with this id';
      const why = {
        absent: `${job.hasSeveralLeaders ? 'some other party' : `the ${peerOf(job.role)}`} has no record ${job.ledger.facts.schema?.id.keys ? 'left that shares a key with it' : lack}`,
        window: 'no partner came while it was in the window, and join.reconcile is off',
        horizon: 'no partner came within join.reconcileHorizon',
      }[verdict.reason];
      return `is unmatched: ${why}${verdict.blockId ? `. As a negative it is ${where(verdict)}` : ''}`;
    }
    case 'duplicate':
      return 'is a duplicate: an earlier record has this id';
    case 'pending':
      return 'is pending: it waits for a partner, for its block to be cut, or for the next reconciliation';
    case 'forgotten':
      return 'was settled, but retention has deleted the verdict';
  }
}

async function describeAbsence({ job, partition, checkpoint }: Place, id: Buffer): Promise<string> {
  const { start } = await job.log.bounds(job.at('keys', partition));
  return [
    `The ${titleOf(job.partyName)} has no record with the id ${quote(String(id))}.`,
    ...(checkpoint.heads.keys.ended ? [] : ['A record shows here only once a worker has read it.']),
    ...(start > 0 ? ['Retention has deleted the oldest records.'] : []),
  ].join(' ');
}

/** Only the follower has the other party's ids, and in a private join not even it. Under `join.on` they differ. */
async function describePartners(place: Place, id: Buffer): Promise<string[]> {
  const { job, checkpoint } = place;
  if (job.role === 'leader' || job.created.isPrivate || joinRulesOf(job).expression) return [];
  const findings = job.partners.map(async (leader) => {
    const view = job.hasSeveralLeaders && new LeaderView(job, leader);
    const own = view ? { ...place, job: view, checkpoint: view.narrow(checkpoint) } : place;
    const partner = (await findId(own, IDS, id)).at(0);
    if (partner) return [`The ${titleOf(leader)} has this id, as its record ${grouped(partner.index)}.`];
    if (!own.checkpoint.heads.ids.ended) return [`The ${titleOf(leader)} has not sent this id so far.`];
    return view ? [`The ${titleOf(leader)} does not have this id.`] : [];
  });
  return (await Promise.all(findings)).flat();
}
