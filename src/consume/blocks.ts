import { BlockjoinError, quote } from '../base/errors.ts';
import { NAME_RULE } from '../config/spec.ts';
import type { Job } from '../job/job.ts';
import { schemaAt } from '../job/schema.ts';
import { readAnnouncement } from '../protocol/blocks.ts';
import { NAME_PATTERN } from '../protocol/topics.ts';
import { unpackBlock } from '../records/output/block-payloads.ts';
import { type Row, readBlock, vouchedAs } from '../records/rows.ts';
import type { DataBlockMeta } from '../storage/blocks/meta.ts';
import { dataPath, parseBlockId } from '../storage/blocks/names.ts';
import { type Announced, announcements } from './announcements.ts';
import { joinGroup } from './group.ts';
import { awaitJob, type ReadingOptions, readPartitions } from './read-output.ts';

/** One party's half of a finished block. */
export interface Block {
  readonly meta: DataBlockMeta;
  /** The data file: an absolute path, or `s3://bucket/key`. */
  readonly address: string;
  /** The revision of this party's schema that it is written in, from 1. Its rows have that revision's columns. */
  readonly revision: number;
  /** The data file as it is stored. */
  bytes(): Promise<Buffer>;
  /** Row `i` is the example `meta.exampleIds[i]`, on both sides. `T` is the caller's word for a row, and is not checked. */
  rows<T = Row>(): Promise<T[]>;
}

export interface BlockQuery extends ReadingOptions {
  /** The first and the last index to read in each partition. */
  readonly fromIndex?: number;
  readonly toIndex?: number;
  /** Only blocks whose time range overlaps this one, ends included. The unit is that of the blocks' names. */
  readonly fromTime?: bigint | number;
  readonly toTime?: bigint | number;
  /**
   * Go on where this group stopped. A block counts as read once the next is asked for.
   * It cannot be combined with `fromIndex`, `fromTime` or `toTime`.
   */
  readonly group?: string;
}

export async function* readBlocks(job: Job, query: BlockQuery = {}): AsyncGenerator<Block> {
  const { fromIndex = 0, toIndex = Infinity, fromTime = 0, toTime = Infinity } = query;
  checkGroup(query);
  if (!(await awaitJob(job, query))) return;
  const group = query.group === undefined ? undefined : await joinGroup(job, query.group);

  const readerOf = (partition: number) =>
    announcements(job, partition, { fromIndex, toIndex, after: group?.placeIn(partition) });
  for await (const { name, entry } of readPartitions(job, query, readerOf)) {
    if (name.endTime < fromTime || name.startTime > toTime) continue;
    yield blockOf(job, { name, entry });
    await group?.moveTo(name.partition, entry.offset + 1);
  }
}

/** A group keeps one place in each partition. `partition` and `toIndex` leave no block behind that place. */
function checkGroup({ group, fromIndex, fromTime, toTime }: BlockQuery): void {
  if (group === undefined) return;
  if (!NAME_PATTERN.test(group)) throw new BlockjoinError('USAGE', `The group's name ${quote(group)} ${NAME_RULE}.`);
  if ((fromIndex ?? fromTime ?? toTime) === undefined) return;
  const filter = fromIndex === undefined ? 'a range of times' : 'fromIndex';
  throw new BlockjoinError(
    'USAGE',
    `A group cannot be combined with ${filter}: it would move past the blocks that are left out, and never get them. ` +
      'Give one or the other.',
  );
}

/** @throws `NOT_FOUND` */
export async function findBlock(job: Job, which: string | { partition: number; index: number }): Promise<Block> {
  const place = typeof which === 'string' ? parseBlockId(which) : which;
  if (place) {
    for await (const block of readBlocks(job, {
      partition: place.partition,
      fromIndex: place.index,
      toIndex: place.index,
    })) {
      const { blockId, partitionId, dataBlockIndex } = block.meta;
      // To a query, a bound that is missing or NaN means no bound.
      if (partitionId !== place.partition || dataBlockIndex !== place.index) break;
      if (typeof which !== 'string' || blockId === which) return block;
    }
  }
  const named = typeof which === 'string' ? quote(which) : `${which.index} in partition ${which.partition}`;
  throw new BlockjoinError('NOT_FOUND', `There is no block ${named} in ${job.title}.`);
}

function blockOf(job: Job, { name, entry }: Announced): Block {
  // The output may have been moved, or be mounted elsewhere here than on the worker that announced it.
  const address = job.store.addressOf(dataPath(name));
  const { meta, revision } = readAnnouncement(entry.value);
  const bytes = async (): Promise<Buffer> => {
    const data = await job.store.read(dataPath(name));
    if (!data) throw new BlockjoinError('NOT_FOUND', `The block ${address} is not there.`);
    return data;
  };
  const rows = async <T>(): Promise<T[]> => {
    const schema = await schemaAt(job, revision);
    return vouchedAs<T[]>(readBlock(await unpackBlock(await bytes(), schema, address), schema, address));
  };
  return { meta, address, revision, bytes, rows };
}
