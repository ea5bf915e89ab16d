import { crc32c } from '@node-rs/crc32';
import type { ByteColumn } from '../base/batch.ts';
import { asBuffer } from '../base/bytes.ts';
import { ROLES } from '../base/roles.ts';
import { UNMATCHED_REASONS } from '../join/joiner.ts';
import { type Decoded, protoCodec } from './codec.ts';
import { byteColumn, keyColumns, keyedRows, rowColumn } from './wire/columns.ts';
import {
  bool,
  checked,
  count,
  counts,
  enumOf,
  fixed32,
  int64,
  mapOf,
  message,
  nullable,
  optional,
  repeated,
  signedNumbers,
  text,
  type ValueOf,
} from './wire/field-types.ts';

/* The messages of the journals and of the exchange. `proto/blockjoin.proto` documents their fields. */

const shortText = (most: number) => checked(text, ({ length }) => length <= most, `it is longer than ${most}`);

const NUMBERED = { sequence: [2, count], last: [3, bool] } as const;
export type Numbered = Decoded<typeof Numbered>;
/** Reads the number of any journal's message, and skips the rest. */
export const Numbered = protoCodec('Numbered', NUMBERED);

const rawSpan = message({ from: [1, count], to: [2, count], skipped: [3, rowColumn], revision: [4, optional(count)] });
export type RawSpan = ValueOf<typeof rawSpan>;

const fractions = checked(signedNumbers, (all) => all.every((us) => Math.abs(us) <= 1e6), 'one is over a second');
const attributes = message({
  cells: [1, byteColumn],
  timeFormat: [2, shortText(32)],
  more: [3, bool],
  fractionsUs: [4, fractions],
});
export type Attributes = ValueOf<typeof attributes>;

export type KeyBatch = Decoded<typeof KeyBatch>;
export const KeyBatch = protoCodec('KeyBatch', {
  ...NUMBERED,
  firstRow: [4, count],
  keys: [5, keyColumns],
  span: [6, nullable(rawSpan)],
  attributes: [7, optional(nullable(attributes))],
  large: [15, optional(rowColumn)],
});

const blockPlan = message({
  index: [1, count],
  startTime: [2, int64],
  endTime: [3, int64],
  idsChecksum: [4, fixed32],
  ids: [5, nullable(byteColumn)],
  negatives: [6, optional(nullable(keyColumns))],
  key: [7, optional(count)],
  ofSeveral: [8, optional(bool)],
});
export type BlockPlan = ValueOf<typeof blockPlan>;

const settlement = message({
  joined: [1, rowColumn],
  unmatched: [2, rowColumn],
  duplicates: [3, rowColumn],
  settledBefore: [4, count],
  unmatchedReason: [5, enumOf(UNMATCHED_REASONS)],
  repeats: [6, rowColumn],
  large: [7, optional(rowColumn)],
});
export type Settlement = ValueOf<typeof settlement>;
export type UnmatchedReason = Settlement['unmatchedReason'];

export const NOTHING_SETTLED: Settlement = {
  joined: [],
  unmatched: [],
  duplicates: [],
  settledBefore: 0,
  unmatchedReason: 'absent',
  repeats: [],
};

export type Decision = Decoded<typeof Decision>;
export const Decision = protoCodec('Decision', {
  ...NUMBERED,
  block: [4, nullable(blockPlan)],
  leader: [5, settlement],
  follower: [6, settlement],
  reconciled: [7, bool],
  more: [8, bool],
  leaders: [9, optional(repeated(settlement))],
});

export type Leftovers = Decoded<typeof Leftovers>;
export const Leftovers = protoCodec('Leftovers', {
  ...NUMBERED,
  side: [4, enumOf(ROLES)],
  left: [5, keyedRows],
  nextDecision: [6, count],
  sampled: [7, rowColumn],
  sinceMs: [8, count],
});

export type JoinState = Decoded<typeof JoinState>;
export const JoinState = protoCodec('JoinState', {
  snapshot: [2, text],
  openLeader: [3, keyedRows],
  openFollower: [4, rowColumn],
  openedMs: [5, count],
});

const hello = message({
  protocols: [1, counts],
  settings: [2, mapOf(text)],
  features: [3, optional(repeated(text))],
  severalLeaders: [4, optional(bool)],
});
export type Hello = ValueOf<typeof hello>;

const progress = message({
  wanted: [1, mapOf(count)],
  resends: [2, mapOf(count)],
  staged: [3, count],
  ready: [4, bool],
  calledMs: [5, optional(count)],
  rowsAtCall: [6, optional(count)],
});
export type Progress = ValueOf<typeof progress>;

export type Status = Decoded<typeof Status>;
export const Status = protoCodec('Status', {
  instance: [2, checked(shortText(64), Boolean, 'it is empty')],
  peerInstance: [3, shortText(64)],
  hello: [4, nullable(hello)],
  progress: [5, nullable(progress)],
  failure: [6, text],
  paused: [7, optional(bool)],
});

export function idsChecksum(ids: ByteColumn): number {
  return crc32c(ids.bytes, crc32c(asBuffer(ids.ends)));
}
