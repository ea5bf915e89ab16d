import type { Layout } from '../base/batch.ts';
import { BlockjoinError } from '../base/errors.ts';
import { MAX_SAVED_BYTES } from '../base/limits.ts';
import { labelOf } from '../base/roles.ts';
import { readBlocks } from '../consume/blocks.ts';
import type { Job } from '../job/job.ts';
import { schemaAt, schemaOf } from '../job/schema.ts';
import { isOutage } from '../operators/outlast-outages.ts';
import type { Checkpoint } from '../protocol/checkpoint.ts';
import { countsOf, joinRateOf, totalsOf } from '../protocol/manifest.ts';
import { mapBlock, unpackBlock } from '../records/output/block-payloads.ts';
import { type Row, rowReader } from '../records/rows.ts';
import { PREVIEW_ROWS, Tracker } from '../tracking/tracker.ts';
import { saveWorkersView } from '../tracking/view.ts';

/* What the workers tell the tracker about the job as a whole. */

/** The name of a job's one output, and of its table. */
const OUTPUT_NAME = 'blocks';

export function saveJobView(job: Job): Promise<void> {
  const { partitions, join, blocks } = job.settings;
  const { partyId = job.partyName, desiredWorkers, maxRejectShare } = job.party;
  const { minMatchingWindow, maxMatchingWindow, reconcile } = join;
  return saveWorkersView(job, partyId, {
    ...job.id,
    ...labelOf(job.partyName),
    partyId,
    partitions,
    desiredWorkers,
    maxRejectShare,
    output: job.store.addressOf(),
    exchange: job.exchangeAddresses,
    join: { minMatchingWindow, maxMatchingWindow, reconcile, private: join.private },
    blockSize: blocks.size,
  });
}

/**
 * Saves the stages' summaries, the output and its table, for all partitions together. Their version is the attempt at
 * partition 0, so an owner that has been fenced cannot put older counts in their place.
 */
export class Description {
  #previewed = 0;
  #saved = '';

  constructor(
    private readonly job: Job,
    private readonly attempt: number,
  ) {}

  /** Only an outage at the very end is worth stopping for: the next attempt then saves the final counts. */
  async update(isFinal: boolean): Promise<void> {
    try {
      await this.#save(await this.job.checkpoints(isFinal));
    } catch (error) {
      if (!(error instanceof BlockjoinError) || (isFinal && isOutage(error))) throw error;
      this.job.logger[isFinal ? 'warn' : 'debug'](`The summaries were not saved. ${error.message}`);
    }
  }

  async #save(checkpoints: readonly Checkpoint[]): Promise<void> {
    const standing = JSON.stringify(checkpoints.map((each) => [countsOf(each), each.dump]));
    if (standing === this.#saved) return;
    const { job, attempt } = this;
    const tracker = (component: string) => Tracker.of(job, { component, taskVersion: attempt });
    const counts = countsOf(...checkpoints);
    const { read, rejected } = counts;
    const { blocks, pairs, recovered, negatives } = totalsOf(...checkpoints);
    const rows = pairs + negatives;
    const output = { name: OUTPUT_NAME, address: job.store.addressOf() };
    const { blockFormat, blockCompression } = job.party;

    // Until the job is over, any hundred early rows will do. At its end they are the first in the blocks' order.
    const isOver = checkpoints.every(({ dump }) => dump.ended);
    const preview = isOver || this.#previewed < Math.min(rows, PREVIEW_ROWS) ? await firstRows(job, blocks) : undefined;
    const schema = blocks > 0 || isOver ? await schemaOf(job) : undefined;
    await Promise.all([
      tracker('scan').saveSummary({ read, accepted: read - rejected, rejected }),
      tracker('join').saveSummary({ ...counts, pairs, recovered, joinRate: joinRateOf(counts) }),
      tracker('dump').saveSummary({ blocks, rows, pairs, negatives }),
      tracker('dump').saveOutput({ ...output, meta: { blockFormat, blockCompression } }),
      schema && tracker('dump').saveTable({ ...output, schema, rows, blocks, preview }),
    ]);
    this.#previewed = preview?.length ?? this.#previewed;
    // The final preview is read once more, when every block is sure to be readable.
    if (!isOver) this.#saved = standing;
  }
}

/** @param published How many blocks the checkpoints name. */
async function firstRows(job: Job, published: number): Promise<Row[] | undefined> {
  const rows: Row[] = [];
  let [bytes, blocks] = [0, 0];
  try {
    for await (const block of readBlocks(job)) {
      const schema = await schemaAt(job, block.revision);
      const file = await block.bytes();
      // A Parquet block is decoded whole, which rows too large to be shown are not worth.
      if (file.length > block.meta.exampleIds.length * (MAX_SAVED_BYTES / 8)) return rows;
      const unpacked = await unpackBlock(file, schema, block.address);
      const read = rowReader(schema);
      const add = (layout: Layout, payload: Buffer): void => {
        if ((bytes += payload.length) <= MAX_SAVED_BYTES) rows.push(read(layout, payload));
      };
      mapBlock(unpacked, schema, block.address, add, PREVIEW_ROWS);
      if (rows.length >= PREVIEW_ROWS || bytes > MAX_SAVED_BYTES) return rows;
      blocks++;
    }
    // Just after an election, a topic can seem to end early.
    if (blocks < published) throw new BlockjoinError('UNREACHABLE', 'The latest blocks cannot be read yet.');
    return rows;
  } catch (error) {
    if (!(error instanceof BlockjoinError) || isOutage(error)) throw error;
    // A trainer may have moved the first blocks away. That is no reason to stop the job.
    job.logger.warn(`The output's preview could not be read (${error.code}).`);
    return undefined;
  }
}
