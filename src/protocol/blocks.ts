import { type BufferPool, recycle } from '../base/buffers.ts';
import { ByteWriter } from '../base/bytes.ts';
import { MAX_BLOCK_ROWS, MAX_MESSAGE_FIELDS } from '../base/limits.ts';
import { encodeIds } from '../records/kernels/lists.ts';
import { type BlockContent, type DataBlockMeta, metaHeadOf } from '../storage/blocks/meta.ts';
import type { Message } from '../storage/log/log.ts';
import { protoCodec } from './codec.ts';
import { DELIMITED, MessageWriter } from './wire/encoding.ts';
import { bytes, converted, count, counts, int64, message, repeated, text, writeMessage } from './wire/field-types.ts';

/** A message on `ROLE.blocks`. */
export interface Announcement {
  readonly meta: DataBlockMeta;
  /** The data file: an absolute path, or `s3://bucket/key`. */
  readonly address: string;
  /** Of the party's schema. */
  readonly revision: number;
}

const EXAMPLE_IDS = 6;
const META_WITHOUT_IDS = {
  blockId: [1, text],
  partitionId: [2, count],
  startTime: [4, int64],
  endTime: [5, int64],
  leaderStartIndex: [7, count],
  leaderEndIndex: [8, count],
  dataBlockIndex: [10, count],
  joinerStatsInfo: [12, message({ actualCumJoinNum: [2, count] })],
  indices: [13, counts],
  joined: [14, counts],
} as const;
const ABOUT_META = { address: [3, text], revision: [4, converted(count, (written) => written || 1, Number)] } as const;

const Block = protoCodec('Block', {
  meta: [
    2,
    message({ ...META_WITHOUT_IDS, exampleIds: [EXAMPLE_IDS, repeated(bytes)] }, MAX_BLOCK_ROWS + MAX_MESSAGE_FIELDS),
  ],
  ...ABOUT_META,
});
const BlockOfEncodedMeta = protoCodec('Block', { meta: [2, bytes], ...ABOUT_META });

export function readAnnouncement(value: Buffer | null): Announcement {
  return Block.decode(value);
}

/** The ids are appended straight from their column, which spares an object for each. */
export function announcementMessage(
  block: BlockContent,
  address: string,
  revision: number,
  pool?: BufferPool,
): Message {
  const { ids, indices, joined } = block;
  const head = metaHeadOf(block);
  const meta = new ByteWriter(ids.bytes.length + 12 * ids.length + 512, pool);
  meta.write(writeMessage(META_WITHOUT_IDS, { ...head, indices, joined }, new MessageWriter()).finish());
  encodeIds(meta, 8 * EXAMPLE_IDS + DELIMITED, ids);
  const value = BlockOfEncodedMeta.encode({ meta: meta.view(), address, revision });
  recycle(meta.bytes);
  return { key: Buffer.from(head.blockId), value, contentType: 'application/x-protobuf' };
}
