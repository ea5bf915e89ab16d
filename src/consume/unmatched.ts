import { sleep } from '../base/waiting.ts';
import type { Job } from '../job/job.ts';
import { JournalReader } from '../job/journal-reader.ts';
import { RowReader, type Rows } from '../job/row-reader.ts';
import { rawSourceOf, schemaOf } from '../job/schema.ts';
import type { Checkpoint } from '../protocol/checkpoint.ts';
import { DECISIONS, KEYS } from '../protocol/journals.ts';
import { JOINED } from '../records/output/negative-row.ts';
import { type Row, rowReader } from '../records/rows.ts';
import { EXAMPLE_ID, type Schema } from '../records/schema/schema.ts';
import { spanOf } from '../records/text.ts';
import { textOrBytes } from '../records/values.ts';
import { Scratch } from '../storage/scratch/spill.ts';
import { awaitJob, type PartitionReader, type ReadingOptions, readPartitions } from './read-output.ts';

export const REASONS = ['absent', 'window', 'horizon', 'duplicate'] as const;
export type UnmatchedReason = (typeof REASONS)[number];

const BUCKET_ROWS = 65_536;
const FOLLOW_POLL_MS = 1000;

/** One of a party's own records that is in no pair. */
export interface UnmatchedRecord<T = Row> {
  readonly reason: UnmatchedReason;
  readonly partition: number;
  /** Its position among the partition's accepted records. */
  readonly index: number;
  readonly id: Buffer;
  readonly time: bigint;
  /** Every column, in its type, and with all the digits that it came with. */
  readonly values: T;
}

interface Verdict {
  readonly row: number;
  readonly reason: UnmatchedReason;
}

/** Some verdicts, with rows that include theirs. Those are good until the next are asked for. */
export interface LeftOut {
  readonly verdicts: readonly Verdict[];
  readonly rows: Rows;
}

/** The records that have their verdict, and that retention has left. */
export async function* readUnmatched(job: Job, options: ReadingOptions = {}): AsyncGenerator<UnmatchedRecord> {
  if (!(await awaitJob(job, options))) return;
  for await (const records of readPartitions(job, options, (partition) => unmatchedIn(job, partition))) {
    for (const record of records) if (!options.signal?.aborted) yield record;
  }
}

function unmatchedIn(job: Job, partition: number): PartitionReader<UnmatchedRecord[]> {
  let decided = 0;
  /** The pass that is under way, which an outage has to find again as it was. */
  let pass: { readonly checkpoint: Checkpoint; lastRow: number } | undefined;
  return async function* (following) {
    while (!following?.aborted) {
      const isLast = !following || (job.ledger.facts.ended !== undefined && !pass);
      pass ??= { checkpoint: await job.checkpoint(partition, job.state === 'Finished'), lastRow: -1 };
      for await (const { verdicts, rows } of leftOut(job, partition, pass.checkpoint, decided)) {
        const { lastRow } = pass;
        const fresh = verdicts.filter(({ row }) => row > lastRow);
        const records = recordsOf(await recordSchemaOf(job, pass.checkpoint.scan.revision), partition, {
          verdicts: fresh,
          rows,
        });
        pass.lastRow = records.at(-1)?.index ?? lastRow;
        yield records;
      }
      [decided, pass] = [pass.checkpoint.dump.next, undefined];
      if (isLast) return;
      await sleep(FOLLOW_POLL_MS, following);
    }
  };
}

function recordsOf(schema: Schema, partition: number, { verdicts, rows }: LeftOut): UnmatchedRecord[] {
  const read = rowReader(schema);
  return verdicts.map(({ row: index, reason }) => {
    const at = index - rows.firstRow;
    const [id, payload] = [Buffer.from(rows.ids.at(at)), Buffer.from(rows.payloads.at(at))];
    const values = { ...read(rows.layout, payload), [EXAMPLE_ID]: textOrBytes(spanOf(id)) };
    return { reason, partition, index, id, time: rows.times[at], values };
  });
}

/** Only a block's rows have the mark that tells pairs from negatives. */
export async function recordSchemaOf(job: Job, leastRevision?: number): Promise<Schema> {
  const schema = await schemaOf(job, leastRevision);
  if (!job.settings.join.negatives) return schema;
  return { ...schema, columns: schema.columns.filter(({ name }) => name !== JOINED) };
}

/** What the decisions from the one numbered `from` up to a checkpoint leave out, in order of arrival. */
export async function* leftOut(job: Job, partition: number, checkpoint: Checkpoint, from = 0): AsyncGenerator<LeftOut> {
  if (checkpoint.dump.next <= from) return;
  const reader = new RowReader(rawSourceOf(job), partition);
  let rows: Rows | undefined;
  for await (const bucket of sortedVerdicts(job, partition, checkpoint, from)) {
    for (let first = 0, next = 0; first < bucket.length; first = next) {
      if (!rows || bucket[first].row >= rows.firstRow + rows.ids.length) rows = await reader.around(bucket[first].row);
      while (next < bucket.length && bucket[next].row < rows.firstRow + rows.ids.length) next++;
      yield { verdicts: bucket.slice(first, next), rows };
    }
  }
}

/** Verdicts come in no order of rows. Sorting them, through the disk, lets one pass over the raw topic do. */
async function* sortedVerdicts(
  job: Job,
  partition: number,
  checkpoint: Checkpoint,
  from: number,
): AsyncGenerator<Verdict[]> {
  const firstKept = await firstKeptRow(job, partition, checkpoint);
  const [decisions, to] = [new JournalReader(job, DECISIONS, partition), checkpoint.dump.next];
  const spill = new Scratch().spill();
  try {
    for await (const { message } of from === 0 ? decisions.retained(to) : decisions.range(from, to)) {
      const { unmatched, unmatchedReason, duplicates } = message[job.role];
      for (const [reason, rows] of [
        [unmatchedReason, unmatched],
        ['duplicate', duplicates],
      ] as const) {
        const code = REASONS.indexOf(reason);
        for (const row of rows) {
          if (row < firstKept) continue;
          spill.writer(Math.floor(row / BUCKET_ROWS)).writeUint32((row % BUCKET_ROWS) * REASONS.length + code);
        }
      }
      spill.settle();
    }
    for (const bucket of spill.numbers()) {
      const words = new Uint32Array(new Uint8Array(spill.take(bucket)).buffer).sort();
      yield Array.from(words, (word) => ({
        row: bucket * BUCKET_ROWS + Math.floor(word / REASONS.length),
        reason: REASONS[word % REASONS.length],
      }));
    }
  } finally {
    spill.close();
  }
}

/** The first row whose key and record retention has both left. */
async function firstKeptRow(job: Job, partition: number, { heads }: Checkpoint): Promise<number> {
  const { start } = await job.log.bounds(job.at('raw', partition));
  for await (const { message } of new JournalReader(job, KEYS, partition).retained(heads.keys.next)) {
    if (message.span && message.span.from >= start) return message.firstRow;
  }
  return heads.keys.rows;
}
