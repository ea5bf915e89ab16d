import { z } from 'zod';
import type { ByteColumn } from '../base/batch.ts';
import { type BufferPool, recycle } from '../base/buffers.ts';
import { ByteWriter, putBytes } from '../base/bytes.ts';
import { protoType } from '../base/proto.ts';
import { fieldSize, putFieldHead, writeFieldHead, writeInt64 } from '../records/example/wire.ts';
import { type BlockContent, type DataBlockMeta, metaHeadOf } from '../storage/blocks/meta.ts';
import type { Message } from '../storage/log/log.ts';
import { protoCodec } from './codec.ts';
import { int64, uint64 } from './columns.ts';
import { LATEST_VERSIONS } from './versions.ts';

/** A message on `ROLE.blocks`. */
export interface Announcement {
  readonly meta: DataBlockMeta;
  /** The data file: an absolute path, or `s3://bucket/key`. */
  readonly address: string;
  /** Of the party's schema. */
  readonly revision: number;
}

const numbers = z.custom<readonly string[]>().transform((values) => values.map(Number));

const dataBlockMeta = z.object({
  blockId: z.string(),
  partitionId: uint64,
  dataBlockIndex: uint64,
  startTime: int64,
  endTime: int64,
  exampleIds: z.custom<readonly Buffer[]>(),
  leaderStartIndex: uint64,
  leaderEndIndex: uint64,
  indices: numbers,
  joined: numbers,
  joinerStatsInfo: z.object({ actualCumJoinNum: uint64 }),
});

const Block = protoCodec(
  'Block',
  z.object({ meta: dataBlockMeta, address: z.string(), revision: z.int().transform((written) => written || 1) }),
);

export function readAnnouncement(value: Buffer | null): Announcement {
  return Block.decode(value);
}

const metaType = protoType('fedlearner.common.DataBlockMeta');
const blockType = protoType('blockjoin.Block');
const delimitedTag = ({ id }: { id: number }): number => (id << 3) | 2;

/** The fields with a value for each row are appended by hand, since protobufjs would make an object for each value. */
export function announcementMessage(
  block: BlockContent,
  address: string,
  revision: number,
  pool?: BufferPool,
): Message {
  const { ids, indices } = block;
  const head = metaHeadOf(block);
  const meta = new ByteWriter(ids.bytes.length + 12 * ids.length + 512, pool);
  meta.write(metaType.encode({ ...head, startTime: String(head.startTime), endTime: String(head.endTime) }).finish());
  writeIds(meta, delimitedTag(metaType.fields.exampleIds), ids);
  writePacked(meta, delimitedTag(metaType.fields.indices), indices, pool);
  writePacked(meta, delimitedTag(metaType.fields.joined), block.joined, pool);

  const opening = blockType
    .encode({ version: LATEST_VERSIONS.Block, address, revision })
    .uint32(delimitedTag(blockType.fields.meta));
  const value = Buffer.concat([opening.uint32(meta.length).finish(), meta.view()]);
  recycle(meta.bytes);
  return { key: Buffer.from(head.blockId), value, contentType: 'application/x-protobuf' };
}

function writeIds(out: ByteWriter, tag: number, { bytes, ends }: ByteColumn): void {
  for (let row = 0, start = 0; row < ends.length; start = ends[row++]) {
    const size = ends[row] - start;
    const at = out.claim(fieldSize(size));
    putBytes(out.bytes, putFieldHead(out.bytes, at, tag, size), bytes, start, ends[row]);
  }
}

function writePacked(out: ByteWriter, tag: number, values: readonly number[], pool?: BufferPool): void {
  const packed = new ByteWriter(4 * values.length + 16, pool);
  for (let at = 0; at < values.length; at++) writeInt64(packed, values[at]);
  writeFieldHead(out, tag, packed.length);
  out.write(packed.bytes, 0, packed.length);
  recycle(packed.bytes);
}
