import { createHash } from 'node:crypto';
import { type ByteColumn, ByteWriter } from '../batch.ts';
import { frameRecord } from '../formats/tfrecord.ts';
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
export function metaFile(block: BlockContent): Buffer {
  const { ids, indices, joined } = block;
  const out = new ByteWriter(ids.bytes.length + 48 * ids.length + 512);
  const field = (name: string, value: number | bigint): string => (value ? `${name}: ${value}\n` : '');
  out.writeText(`block_id: "${blockIdOf(block)}"\n${field('partition_id', block.partition)}`);
  out.writeText(field('start_time', block.startTime) + field('end_time', block.endTime));
  for (let row = 0; row < ids.length; row++) writeId(out, ids.bytes, ids.start(row), ids.ends[row]);
  out.writeText(field('leader_start_index', indices[0]) + field('leader_end_index', indices[indices.length - 1]));
  out.writeText(field('data_block_index', block.index));
  out.writeText(`joiner_stats_info {\n  actual_cum_join_num: ${block.rowsSoFar}\n}\n`);
  for (const index of indices) writeNumber(out, INDEX_OPENING, index);
  for (const flag of joined) writeNumber(out, JOINED_OPENING, flag);
  return frameRecord(out.view());
}

const NEWLINE = 0x0a;
const ZERO = 0x30;
const INDEX_OPENING = Buffer.from('indices: ');
const JOINED_OPENING = Buffer.from('joined: ');
const ID_OPENING = Buffer.from('example_ids: "');
const ID_CLOSING = Buffer.from('"\n');
const NAMED_ESCAPES: Readonly<Record<string, string>> = {
  '\t': 't',
  '\n': 'n',
  '\r': 'r',
  '"': '"',
  "'": "'",
  '\\': '\\',
};
const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  const unprintable = byte < 0x20 || byte > 0x7e ? byte.toString(8).padStart(3, '0') : undefined;
  const escape = NAMED_ESCAPES[String.fromCharCode(byte)] ?? unprintable;
  return escape === undefined ? undefined : Buffer.from(`\\${escape}`);
});

function writeNumber(out: ByteWriter, opening: Buffer, value: number): void {
  let digits = 1;
  for (let limit = 10; value >= limit; limit *= 10) digits++;
  out.write(opening);
  const start = out.claim(digits + 1);
  const { bytes } = out;
  bytes[start + digits] = NEWLINE;
  for (let at = start + digits - 1, rest = value; at >= start; at--) {
    const higher = Math.floor(rest / 10);
    bytes[at] = ZERO + (rest - 10 * higher);
    rest = higher;
  }
}

function writeId(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  out.write(ID_OPENING);
  let plain = start;
  for (let at = start; at < end; at++) {
    const escape = ESCAPES[bytes[at]];
    if (escape === undefined) continue;
    out.write(bytes, plain, at);
    out.write(escape);
    plain = at + 1;
  }
  out.write(bytes, plain, end);
  out.write(ID_CLOSING);
}

/** Extends a partition's digest, which starts empty, by one block: its id, and its rows' ids in order. */
export function chainDigest(digest: string, blockId: string, ids: ByteColumn): string {
  return createHash('sha256').update(`${digest}\n${blockId}\n`).update(ids.ends).update(ids.bytes).digest('hex');
}

/** A job's digest, from its partitions' in order. Parties with the same digest have the same blocks. */
export function jobDigest(partitionDigests: readonly string[]): string {
  return createHash('sha256').update(partitionDigests.join('\n')).digest('hex');
}
