import type { Observable } from 'rxjs';
import { BlockjoinError } from '../base/errors.ts';
import { labelOf, type PartyLabel } from '../base/roles.ts';
import type { Pipeline } from '../config/pipeline.ts';
import { type Block, type BlockQuery, findBlock, readBlocks } from '../consume/blocks.ts';
import { type CarryOptions, carryOver } from '../consume/carry-over.ts';
import { readEvents } from '../consume/events.ts';
import type { ReadingOptions } from '../consume/read-output.ts';
import { type RejectQuery, readRejects } from '../consume/rejects.ts';
import { readUnmatched, type UnmatchedRecord } from '../consume/unmatched.ts';
import { findInputs } from '../ingest/files/inputs.ts';
import { produceFiles } from '../ingest/produce-files.ts';
import { produceRows, type RecordSource } from '../ingest/produce-rows.ts';
import { type Produced, type ProduceOptions, Producer } from '../ingest/producer.ts';
import { replay } from '../ingest/replay.ts';
import { produceTopic, type TopicReading } from '../ingest/topics/produce-topic.ts';
import { Job, type JobOptions, withJob } from '../job/job.ts';
import { abortJob, finishInput } from '../job/moves.ts';
import { RowReader } from '../job/row-reader.ts';
import { rawSourceOf } from '../job/schema.ts';
import { withSignal } from '../operators/with-signal.ts';
import type { JobEvent } from '../protocol/events.ts';
import type { Rejected } from '../protocol/rejects.ts';
import { decodeRow, type Row, vouchedAs } from '../records/rows.ts';
import { type ExportedMetadata, exportFedlearnerMetadata } from '../reports/export/fedlearner.ts';
import { type Exported, exportRows } from '../reports/export/rows.ts';
import type { ExportOptions } from '../reports/export/table.ts';
import { type ExportedUnmatched, exportUnmatched } from '../reports/export/unmatched.ts';
import { type Summary, summarize } from '../reports/status/summary.ts';
import { type Verification, verify } from '../reports/verify/verify.ts';

/** One of a party's own records, as it was produced. */
export interface StoredRecord {
  readonly id: Buffer;
  readonly time: bigint;
  readonly values: Row;
}

export interface TopicOptions extends ProduceOptions, TopicReading {}

/** An Observable is stopped by unsubscribing, and reads as fast as the log gives. */
type Observed<Query> = Omit<Query, 'signal'>;

/** One party's side of one job: where a program puts records in and takes blocks out. `run` does the joining. */
export interface Party extends PartyLabel {
  /** Adds records, and resolves once they are durable. One that does not fit the schema is rejected, not thrown. */
  produce(records: RecordSource, options?: ProduceOptions): Promise<Produced>;
  /** Adds a file, folder or glob, or several. Content that the job has already is passed over. */
  produceFiles(inputs: string | readonly string[], options?: ProduceOptions): Promise<Produced>;
  /** Adds what a topic of the party's own cluster holds, exactly once: the next call goes on where this one stopped. */
  produceTopic(topic: string, options?: TopicOptions): Promise<Produced>;
  /** Adds the records that an earlier job of this pipeline has left unmatched, exactly once. */
  produceFromJob(job: string, options?: ProduceOptions & CarryOptions): Promise<Produced>;
  /** Offers the rejects to the job again, exactly once. Those that still do not fit stay rejects. */
  replay(options?: ProduceOptions): Promise<Produced>;
  /** Ends this party's input. The job finishes once every party has. */
  finish(): Promise<void>;
  /** Fails the job for every party. */
  abort(reason: string): Promise<void>;

  /** The finished blocks, read no faster than they are taken. */
  blocks(query?: BlockQuery): AsyncIterable<Block>;
  blocks$(query?: Observed<BlockQuery>): Observable<Block>;
  /** The rows of those blocks. `T` is the caller's word for a row, and is not checked. */
  rows<T = Row>(query?: BlockQuery): AsyncIterable<T>;
  rows$<T = Row>(query?: Observed<BlockQuery>): Observable<T>;
  /** The job's states, its blocks and its counts, as they were told on `ROLE.tracking`. */
  events(options?: ReadingOptions): AsyncIterable<JobEvent>;
  events$(options?: Observed<ReadingOptions>): Observable<JobEvent>;
  /** The records that did not fit, each with the reason. */
  rejects(query?: RejectQuery): AsyncIterable<Rejected>;
  rejects$(query?: Observed<RejectQuery>): Observable<Rejected>;
  /** The records that are in no pair, once that is settled. */
  unmatched<T = Row>(options?: ReadingOptions): AsyncIterable<UnmatchedRecord<T>>;
  unmatched$<T = Row>(options?: Observed<ReadingOptions>): Observable<UnmatchedRecord<T>>;

  /** @param which A block's id, or its place. */
  block(which: string | { readonly partition: number; readonly index: number }): Promise<Block>;
  /** @param index Its position among the partition's accepted records: for a job's only leader, a value of `meta.indices`. */
  record(partition: number, index: number): Promise<StoredRecord>;
  summary(): Promise<Summary>;

  /** Writes the published rows as one file, here or on `s3://`, in the format that its name ends with. */
  export(to: string, options?: ExportOptions): Promise<Exported>;
  /** The same for the records that are in no pair. */
  exportUnmatched(to: string, options?: ExportOptions): Promise<ExportedUnmatched>;
  /** Writes the keys for the `--data-source` of Fedlearner's trainer. */
  exportFedlearnerMetadata(root: string): Promise<ExportedMetadata>;
  /** Reads every block of the output, and reports its faults or its digest. */
  verify(options?: { readonly onProgress?: (rows: number) => void }): Promise<Verification>;

  /** Any later call throws `USAGE`. */
  close(): Promise<void>;
}

/** Connects a party. The caller closes it. */
export async function openParty(pipeline: Pipeline, options: JobOptions = {}): Promise<Party> {
  const connection = await Job.open(pipeline, options);
  let isClosed = false;
  const job = (): Job => {
    if (isClosed) throw new BlockjoinError('USAGE', 'This party is closed. Open another with openParty.');
    return connection;
  };
  const producing = async (options: ProduceOptions | undefined, add: (producer: Producer) => Promise<void>) => {
    const producer = await Producer.open(job(), options);
    await add(producer);
    return producer.produced;
  };
  async function* blocks(query?: BlockQuery): AsyncGenerator<Block> {
    yield* readBlocks(job(), query);
  }
  async function* rows<T>(query?: BlockQuery): AsyncGenerator<T> {
    for await (const block of blocks(query)) {
      for (const row of await block.rows<T>()) {
        if (query?.signal?.aborted) return;
        yield row;
      }
    }
  }
  async function* events(options?: ReadingOptions): AsyncGenerator<JobEvent> {
    yield* readEvents(job(), options);
  }
  async function* rejects(query?: RejectQuery): AsyncGenerator<Rejected> {
    yield* readRejects(job(), query);
  }
  async function* unmatched<T>(options?: ReadingOptions): AsyncGenerator<UnmatchedRecord<T>> {
    yield* vouchedAs<AsyncIterable<UnmatchedRecord<T>>>(readUnmatched(job(), options));
  }
  return {
    ...labelOf(connection.partyName),
    produce: (records, options) => producing(options, (producer) => produceRows(producer, records)),
    async produceFiles(inputs, options) {
      const files = await findInputs(typeof inputs === 'string' ? [inputs] : inputs, job().settings.s3);
      return producing(options, (producer) => produceFiles(producer, files));
    },
    produceTopic: (topic, options) => producing(options, (producer) => produceTopic(producer, topic, options)),
    produceFromJob: (name, carrying) =>
      producing(carrying, (producer) =>
        withJob(pipeline, { ...options, job: name }, (earlier) => carryOver(producer, earlier, carrying)),
      ),
    async replay(replaying) {
      await job().load();
      return producing(replaying, replay);
    },
    finish: async () => finishInput(job()),
    abort: async (reason) => abortJob(job(), reason),
    blocks,
    blocks$: (query) => withSignal((signal) => blocks({ ...query, signal })),
    rows,
    rows$: (query) => withSignal((signal) => rows({ ...query, signal })),
    events,
    events$: (options) => withSignal((signal) => events({ ...options, signal })),
    rejects,
    rejects$: (query) => withSignal((signal) => rejects({ ...query, signal })),
    unmatched,
    unmatched$: (options) => withSignal((signal) => unmatched({ ...options, signal })),
    block: async (which) => findBlock(job(), which),
    record: async (partition, index) => findRecord(job(), partition, index),
    summary: async () => summarize([job()]),
    export: async (to, options) => exportRows(job(), to, options),
    exportUnmatched: async (to, options) => exportUnmatched(job(), to, options),
    exportFedlearnerMetadata: async (root) => exportFedlearnerMetadata(job(), root),
    verify: async (options) => verify(job(), options?.onProgress),
    async close() {
      if (isClosed) return;
      isClosed = true;
      await connection.close();
    },
  };
}

/** Opens a party for the length of one piece of work. */
export async function withParty<T>(
  pipeline: Pipeline,
  options: JobOptions,
  work: (party: Party) => Promise<T>,
): Promise<T> {
  const party = await openParty(pipeline, options);
  return work(party).finally(() => party.close());
}

async function findRecord(job: Job, partition: number, index: number): Promise<StoredRecord> {
  await job.load();
  const { rows } = (await job.checkpoint(job.checkPartition(partition))).heads.keys;
  if (!Number.isInteger(index) || index < 0 || index >= rows) {
    const numbered = `a worker has numbered ${rows} of them so far`;
    throw new BlockjoinError(
      'NOT_FOUND',
      `There is no record ${index} in partition ${partition} of ${job.title}: ${numbered}.`,
    );
  }
  const { firstRow, ids, times, layout, payloads } = await new RowReader(rawSourceOf(job), partition).around(index);
  const at = index - firstRow;
  return { id: ids.at(at), time: times[at], values: decodeRow(layout, payloads.at(at)) };
}
