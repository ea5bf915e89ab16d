import { z } from 'zod';
import type { DataBlockMeta } from '../blocks/meta.ts';
import type { Message } from '../log/log.ts';
import { protoType } from '../proto.ts';
import { FORMAT_VERSION, protoCodec } from './codec.ts';
import { bytesOf, int64, uint64 } from './columns.ts';

/** A message on `ROLE.blocks`. */
export interface Announcement {
  readonly meta: DataBlockMeta;
  /** The data file: an absolute path, or `s3://bucket/key`. */
  readonly address: string;
}

const numbers = z.custom<readonly string[]>().transform((values) => values.map(Number));

export const dataBlockMeta = z.object({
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

const Block = protoCodec('Block', z.object({ meta: dataBlockMeta, address: z.string() }));

export function readAnnouncement(value: Buffer | null): Announcement {
  return Block.decode(value);
}

/** It goes straight to the encoder: converting would make an object for each number of each row. */
export function announcementMessage({ meta, address }: Announcement): Message {
  const times = { startTime: String(meta.startTime), endTime: String(meta.endTime) };
  const bytes = protoType('blockjoin.Block').encode({ version: FORMAT_VERSION, meta: { ...meta, ...times }, address });
  return { key: Buffer.from(meta.blockId), value: bytesOf(bytes.finish()), contentType: 'application/x-protobuf' };
}
