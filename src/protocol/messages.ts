import { crc32c } from '@node-rs/crc32';
import { z } from 'zod';
import type { ByteColumn } from '../base/batch.ts';
import { asBuffer } from '../base/bytes.ts';
import { ROLES } from '../base/roles.ts';
import { UNMATCHED_REASONS } from '../join/joiner.ts';
import { protoCodec } from './codec.ts';
import { byteColumn, int64, keyColumns, keyedRows, rowColumn, uint64 } from './columns.ts';

/* The messages of the journals and of the exchange. `proto/blockjoin.proto` documents their fields. */

const numbered = z.object({ sequence: uint64, last: z.boolean() });
export type Numbered = z.output<typeof numbered>;
/** Reads the number of any journal's message, and skips the rest. */
export const Numbered = protoCodec('Numbered', numbered);

const rawSpan = z.object({ from: uint64, to: uint64, skipped: rowColumn, revision: z.int().optional() });
export type RawSpan = z.output<typeof rawSpan>;

const attributes = z.object({
  cells: byteColumn,
  timeFormat: z.string().max(32),
  more: z.boolean(),
  fractionsUs: z.array(z.int().min(-1e6).max(1e6)),
});
export type Attributes = z.output<typeof attributes>;

const keyBatch = numbered.extend({
  firstRow: uint64,
  keys: keyColumns,
  span: rawSpan.nullable(),
  attributes: attributes.nullish(),
  large: rowColumn.optional(),
});
export type KeyBatch = z.output<typeof keyBatch>;
export const KeyBatch = protoCodec('KeyBatch', keyBatch);

const blockPlan = z.object({
  index: uint64,
  startTime: int64,
  endTime: int64,
  idsChecksum: z.number(),
  ids: byteColumn.nullable(),
  negatives: keyColumns.nullish(),
  ofSeveral: z.boolean().optional(),
  key: z.int().nonnegative().optional(),
});
export type BlockPlan = z.output<typeof blockPlan>;

const settlement = z.object({
  joined: rowColumn,
  unmatched: rowColumn,
  duplicates: rowColumn,
  settledBefore: uint64,
  unmatchedReason: z.enum(UNMATCHED_REASONS),
  repeats: rowColumn,
  large: rowColumn.optional(),
});
export type Settlement = z.output<typeof settlement>;
export type UnmatchedReason = Settlement['unmatchedReason'];

export const NOTHING_SETTLED: Settlement = {
  joined: [],
  unmatched: [],
  duplicates: [],
  settledBefore: 0,
  unmatchedReason: 'absent',
  repeats: [],
};

const decision = numbered.extend({
  block: blockPlan.nullable(),
  leader: settlement,
  follower: settlement,
  reconciled: z.boolean(),
  more: z.boolean(),
  leaders: z.array(settlement).optional(),
});
export type Decision = z.output<typeof decision>;
export const Decision = protoCodec('Decision', decision);

const leftovers = numbered.extend({
  side: z.enum(ROLES),
  left: keyedRows,
  nextDecision: uint64,
  sampled: rowColumn,
  sinceMs: uint64,
});
export type Leftovers = z.output<typeof leftovers>;
export const Leftovers = protoCodec('Leftovers', leftovers);

const joinState = z.object({ snapshot: z.string(), openLeader: keyedRows, openFollower: rowColumn, openedMs: uint64 });
export type JoinState = z.output<typeof joinState>;
export const JoinState = protoCodec('JoinState', joinState);

const hello = z.object({
  protocols: z.array(z.number()),
  settings: z.record(z.string(), z.string()),
  features: z.array(z.string()).optional(),
  severalLeaders: z.boolean().optional(),
});
export type Hello = z.output<typeof hello>;

const counters = z.record(z.string(), uint64);
const progress = z.object({
  wanted: counters,
  resends: counters,
  staged: uint64,
  ready: z.boolean(),
  calledMs: uint64.optional(),
  rowsAtCall: uint64.optional(),
});
export type Progress = z.output<typeof progress>;

const status = z.object({
  instance: z.string().min(1).max(64),
  peerInstance: z.string().max(64),
  hello: hello.nullable(),
  progress: progress.nullable(),
  failure: z.string(),
  paused: z.boolean().optional(),
});
export type Status = z.output<typeof status>;
export const Status = protoCodec('Status', status);

export function idsChecksum(ids: ByteColumn): number {
  return crc32c(ids.bytes, crc32c(asBuffer(ids.ends)));
}
