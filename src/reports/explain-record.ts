import { NO_TIME, peerOf, type Role } from '../batch.ts';
import { blockIdOf } from '../blocks/names.ts';
import { BlockjoinError, quote } from '../errors.ts';
import { IdReader } from '../formats/ids.ts';
import { reasonOf } from '../formats/records.ts';
import { scannerFor } from '../formats/scanner.ts';
import type { Schema } from '../formats/schema.ts';
import { bytesOf } from '../formats/text.ts';
import type { JobLog } from '../job/job-log.ts';
import { JournalReader } from '../job/journal-reader.ts';
import { readRange } from '../job/reading.ts';
import { partitionOf } from '../log/partitioner.ts';
import type { Checkpoint } from '../protocol/checkpoint.ts';
import { DECISIONS, IDS, type Journal, KEYS } from '../protocol/journals.ts';
import type { KeyBatch } from '../protocol/messages.ts';
import { Rejected } from '../protocol/rejects.ts';
import { leftOutBy, type Reason } from './verdicts.ts';
import { grouped } from './words.ts';

/** An id can be repeated without end, and the first few records tell the story. */
const MAX_RECORDS = 100;
const MAX_REJECTS = 5;

type Verdict =
  | { readonly fate: 'joined'; readonly blockId: string; readonly blockRow: number; readonly published: boolean }
  | { readonly fate: 'unmatched'; readonly reason: Exclude<Reason, 'duplicate'> }
  /** `forgotten`: it has had its verdict, which retention has since deleted. */
  | { readonly fate: 'duplicate' | 'pending' | 'forgotten' };

interface Sighting {
  /** Its position among the partition's accepted records. */
  readonly index: number;
  /** As text, since it may not fit a double. */
  readonly time: string | null;
}

/** What became of the records that one party has with one id. */
export interface RecordExplanation {
  readonly role: Role;
  /** As it is joined, after `join.normalizeIds`. */
  readonly id: string;
  readonly partition: number;
  readonly records: (Sighting & Verdict)[];
  /** Where there is no record: rejects that have the id's text in them. */
  readonly rejects: Pick<Rejected, 'origin' | 'reason'>[];
  readonly findings: string[];
}

/** Reads the keys and the decisions of the id's partition, and no record. */
export async function explainRecord(job: JobLog, given: string): Promise<RecordExplanation> {
  const { partitions } = await job.load();
  const { schema } = job.ledger.facts;
  const id = schema ? idAsJoined(given, schema) : Buffer.from(given);
  const partition = partitionOf(id, 0, id.length, partitions);
  const checkpoint = await job.checkpoint(partition, job.state === 'Finished');
  const place = { job, partition, checkpoint };

  const sightings = await findId(place, KEYS, id);
  const verdicts = await findVerdicts(place, new Set(sightings.map(({ index }) => index)));
  const records = sightings.map((sighting) => {
    const fate = sighting.index < checkpoint.dump.settledBefore ? 'forgotten' : 'pending';
    return { ...sighting, ...(verdicts.get(sighting.index) ?? ({ fate } as const)) };
  });
  const rejects = records.length === 0 ? await findRejects(job, given) : [];

  const isAlone = records.length > 0 && records.every(({ fate }) => fate !== 'joined');
  const findings = [
    ...records.map((record) => describeRecord(place, id, record)),
    ...(records.length === MAX_RECORDS ? [`Only the first ${MAX_RECORDS} records with this id are shown.`] : []),
    ...(records.length === 0 ? [await describeAbsence(place, id)] : []),
    ...rejects.map(({ origin, reason }) => `A rejected record has this text in it. It is ${origin}: ${reason}.`),
    ...(isAlone ? await describePartner(place, id) : []),
  ];
  return { role: job.role, id: String(id), partition, records, rejects, findings };
}

interface Place {
  readonly job: JobLog;
  readonly partition: number;
  readonly checkpoint: Checkpoint;
}

/** The id that a record with this text in its id columns would get. */
function idAsJoined(given: string, schema: Schema): Buffer {
  const { columns, normalize } = schema.id;
  const values =
    columns.length === 1
      ? [given]
      : (given.match(/(?:\\.|[^|])+/gs) ?? []).map((part) => part.replace(/\\(.)/gs, '$1'));
  if (values.length !== columns.length) {
    throw new BlockjoinError('USAGE', `This job's ids have several parts. Write one as ${quote(columns.join('|'))}.`);
  }
  const scanner = scannerFor(schema);
  const parts = columns.map((name) => ({ name, column: scanner.columnOf(name) }));
  const record = Buffer.from(JSON.stringify(Object.fromEntries(columns.map((name, at) => [name, values[at]]))));
  try {
    return bytesOf(new IdReader(parts, normalize).read(scanner.scan({ format: 'json' }, record, 0, record.length)));
  } catch (error) {
    throw new BlockjoinError('USAGE', `No record can have the id ${quote(given)}: ${reasonOf(error)}.`);
  }
}

async function findId({ job, partition, checkpoint }: Place, journal: Journal<KeyBatch>, id: Buffer) {
  const sightings: Sighting[] = [];
  const batches = new JournalReader(job, journal, partition).retained(checkpoint.heads[journal.topic].next);
  for await (const { message } of batches) {
    const { ids, times } = message.keys;
    if (!ids.bytes.includes(id)) continue;
    for (let at = 0; at < ids.length; at++) {
      if (id.compare(ids.bytes, ids.start(at), ids.ends[at]) !== 0) continue;
      sightings.push({ index: message.firstRow + at, time: times[at] === NO_TIME ? null : String(times[at]) });
      if (sightings.length === MAX_RECORDS) return sightings;
    }
  }
  return sightings;
}

async function findVerdicts({ job, partition, checkpoint }: Place, rows: Set<number>): Promise<Map<number, Verdict>> {
  const verdicts = new Map<number, Verdict>();
  const decisions = new JournalReader(job, DECISIONS, partition).retained(checkpoint.heads.decisions.next);
  for await (const { message } of decisions) {
    if (verdicts.size === rows.size) break;
    const { block, sequence, [job.role]: settlement } = message;
    if (block) {
      const blockId = blockIdOf({ ...block, name: job.id.name, partition });
      const published = sequence < checkpoint.dump.next;
      settlement.joined.forEach((row, blockRow) => {
        if (rows.has(row)) verdicts.set(row, { fate: 'joined', blockId, blockRow, published });
      });
    }
    for (const [reason, leftOut] of leftOutBy(settlement)) {
      const verdict: Verdict = reason === 'duplicate' ? { fate: reason } : { fate: 'unmatched', reason };
      for (const row of leftOut) if (rows.has(row)) verdicts.set(row, verdict);
    }
  }
  return verdicts;
}

/** A reject has no id, being unreadable, so the best that can be done is to look for the text as a whole word. */
async function findRejects(job: JobLog, text: string): Promise<RecordExplanation['rejects']> {
  const word = new RegExp(`(?<![\\w.-])${text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}(?![\\w.-])`);
  const found: RecordExplanation['rejects'] = [];
  for (const partition of job.partitions) {
    for await (const { value } of readRange(job.log, job.at('rejects', partition))) {
      const { origin, reason, record, encoding } = Rejected.decode(value);
      if (word.test(String(Buffer.from(record, encoding)))) found.push({ origin, reason });
      if (found.length === MAX_REJECTS) return found;
    }
  }
  return found;
}

function describeRecord({ job, partition }: Place, id: Buffer, record: Sighting & Verdict): string {
  const subject = `The ${job.role}'s ${quote(String(id))}, record ${grouped(record.index)} of partition ${partition},`;
  return `${subject} ${describeVerdict(record, peerOf(job.role))}.`;
}

function describeVerdict(verdict: Verdict, peer: Role): string {
  switch (verdict.fate) {
    case 'joined': {
      const yet = verdict.published ? '' : ', which is yet to be published';
      return `joined: it is row ${grouped(verdict.blockRow)} of the block ${verdict.blockId}${yet}`;
    }
    case 'unmatched':
      return {
        absent: `is unmatched: the ${peer} has no record with this id`,
        window: 'is unmatched: no partner came while it was in the window, and join.reconcile is off',
        horizon: 'is unmatched: no partner came within join.reconcileHorizon',
      }[verdict.reason];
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
    `The ${job.role} has no record with the id ${quote(String(id))}.`,
    ...(checkpoint.heads.keys.ended ? [] : ['A record shows here only once a worker has read it.']),
    ...(start > 0 ? ['Retention has deleted the oldest records.'] : []),
  ].join(' ');
}

/** Only the follower has the other party's ids, and in a private join not even it. */
async function describePartner(place: Place, id: Buffer): Promise<string[]> {
  if (place.job.role === 'leader' || place.job.created.isPrivate) return [];
  const partner = (await findId(place, IDS, id)).at(0);
  if (partner) return [`The leader has this id, as its record ${grouped(partner.index)}.`];
  return place.checkpoint.heads.ids.ended ? [] : ['The leader has not sent this id so far.'];
}
