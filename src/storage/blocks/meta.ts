import { createHash } from 'node:crypto';
import type { ByteColumn } from '../../base/batch.ts';
import type { BufferPool } from '../../base/buffers.ts';
import { ByteWriter } from '../../base/bytes.ts';
import { closeFrame, openFrame } from '../../records/example/tfrecord.ts';
import { printIds, printNumbers } from '../../records/kernels/lists.ts';
import { type BlockName, blockIdOf } from './names.ts';

/** Fedlearner's description of a block. Both parties have the same. */
export interface DataBlockMeta {
  /** `NAME.partition_0000.00000000.START-END` */
  readonly blockId: string;
  readonly partitionId: number;
  readonly dataBlockIndex: number;
  /** The earliest and the latest of the leader's event times. */
  readonly startTime: bigint;
  readonly endTime: bigint;
  readonly exampleIds: readonly Buffer[];
  readonly leaderStartIndex: number;
  readonly leaderEndIndex: number;
  /** Each row's position among the leader's records of this partition. */
  readonly indices: readonly number[];
  /** For each row, 1 for a match and 0 for a negative example. */
  readonly joined: readonly number[];
  /** The rows of this partition, pairs and negatives, up to and including this block. */
  readonly joinerStatsInfo: { readonly actualCumJoinNum: number };
}

/** What a meta is made from, with the ids in a column. */
export interface BlockContent extends BlockName, Pick<DataBlockMeta, 'indices' | 'joined'> {
  readonly ids: ByteColumn;
  readonly rowsSoFar: number;
}

/** The fields of a meta that do not have a value for each row. */
export function metaHeadOf(block: BlockContent): Omit<DataBlockMeta, 'exampleIds' | 'indices' | 'joined'> {
  const { startTime, endTime, indices } = block;
  return {
    blockId: blockIdOf(block),
    partitionId: block.partition,
    dataBlockIndex: block.index,
    startTime,
    endTime,
    leaderStartIndex: indices[0],
    leaderEndIndex: indices[indices.length - 1],
    joinerStatsInfo: { actualCumJoinNum: block.rowsSoFar },
  };
}

/**
 * A `.meta` file: one TFRecord of the meta in protobuf's text format, laid out as Python's printer does it.
 * A meta has three lines for every row, and a printer that works by reflection would cost more than the join.
 */
export function metaFile(block: BlockContent, pool?: BufferPool): Buffer {
  const { ids, indices, joined } = block;
  const out = new ByteWriter(ids.bytes.length + 48 * ids.length + 512, pool);
  const frame = openFrame(out);
  const field = (name: string, value: number | bigint): string => (value ? `${name}: ${value}\n` : '');
  out.writeText(`block_id: "${blockIdOf(block)}"\n${field('partition_id', block.partition)}`);
  out.writeText(field('start_time', block.startTime) + field('end_time', block.endTime));
  printIds(out, 'example_ids', ids);
  out.writeText(field('leader_start_index', indices[0]) + field('leader_end_index', indices[indices.length - 1]));
  out.writeText(field('data_block_index', block.index));
  out.writeText(`joiner_stats_info {\n  actual_cum_join_num: ${block.rowsSoFar}\n}\n`);
  printNumbers(out, 'indices', indices);
  printNumbers(out, 'joined', joined);
  closeFrame(out, frame);
  return out.view();
}

/** Extends a partition's digest, which starts empty, by one block: its id, and its rows' ids in order. */
export function chainDigest(digest: string, blockId: string, ids: ByteColumn): string {
  return createHash('sha256').update(`${digest}\n${blockId}\n`).update(ids.ends).update(ids.bytes).digest('hex');
}

/** A job's digest, from its partitions' in order. Parties with the same digest have the same blocks. */
export function jobDigest(partitionDigests: readonly string[]): string {
  return createHash('sha256').update(partitionDigests.join('\n')).digest('hex');
}
