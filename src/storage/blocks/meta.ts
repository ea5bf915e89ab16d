import { createHash } from 'node:crypto';
import type { ByteColumn } from '../../base/batch.ts';
import { type BufferPool } from '../../base/buffers.ts';
import { ByteWriter, putBytes, putWords, wordsIn, wordViews } from '../../base/bytes.ts';
import { closeFrame, openFrame } from '../../records/example/tfrecord.ts';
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
  writeIds(out, ids);
  out.writeText(field('leader_start_index', indices[0]) + field('leader_end_index', indices[indices.length - 1]));
  out.writeText(field('data_block_index', block.index));
  out.writeText(`joiner_stats_info {\n  actual_cum_join_num: ${block.rowsSoFar}\n}\n`);
  writeNumbers(out, 'indices: ', indices);
  writeNumbers(out, 'joined: ', joined);
  closeFrame(out, frame);
  return out.view();
}

const NEWLINE = 0x0a;
const ZERO = 0x30;
const QUOTE = 0x22;
/** Of a safe integer, and of one byte's escape. */
const MAX_DIGITS = 16;
const MAX_ESCAPE_BYTES = 4;
const ID_OPENING = 'example_ids: "';
const viewOf = wordViews();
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

function writeNumbers(out: ByteWriter, opening: string, values: readonly number[]): void {
  const words = wordsIn(Buffer.from(opening));
  for (let row = 0; row < values.length; row++) {
    const claimed = out.claim(opening.length + MAX_DIGITS + 1);
    const { bytes } = out;
    putWords(viewOf(bytes), claimed, words);
    const end = putDigits(bytes, claimed + opening.length, values[row]);
    bytes[end] = NEWLINE;
    out.length = end + 1;
  }
}

function putDigits(bytes: Buffer, start: number, value: number): number {
  if (value !== (value | 0)) return start + bytes.write(String(value), start);
  let end = start + 1;
  for (let limit = 10; value >= limit; limit *= 10) end++;
  for (let at = end - 1, rest = value | 0; at >= start; at--, rest = (rest / 10) | 0) bytes[at] = ZERO + (rest % 10);
  return end;
}

function writeIds(out: ByteWriter, { bytes: ids, ends }: ByteColumn): void {
  const words = wordsIn(Buffer.from(ID_OPENING));
  for (let row = 0, from = 0; row < ends.length; row++) {
    const end = ends[row];
    let at = out.claim(ID_OPENING.length + MAX_ESCAPE_BYTES * (end - from) + 2);
    const { bytes } = out;
    putWords(viewOf(bytes), at, words);
    for (at += ID_OPENING.length; from < end; from++) {
      const escape = ESCAPES[ids[from]];
      if (escape === undefined) bytes[at++] = ids[from];
      else at = putBytes(bytes, at, escape, 0, escape.length);
    }
    bytes[at++] = QUOTE;
    bytes[at++] = NEWLINE;
    out.length = at;
  }
}

/** Extends a partition's digest, which starts empty, by one block: its id, and its rows' ids in order. */
export function chainDigest(digest: string, blockId: string, ids: ByteColumn): string {
  return createHash('sha256').update(`${digest}\n${blockId}\n`).update(ids.ends).update(ids.bytes).digest('hex');
}

/** A job's digest, from its partitions' in order. Parties with the same digest have the same blocks. */
export function jobDigest(partitionDigests: readonly string[]): string {
  return createHash('sha256').update(partitionDigests.join('\n')).digest('hex');
}
