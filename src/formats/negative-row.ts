import { NO_TIME } from '../batch.ts';
import type { ColumnType } from './schema.ts';

/** In a job with negatives, every row has this column: 1 in a pair, 0 in a negative. */
export const JOINED = 'joined';

/** The follower's columns in a negative, with the types that they have where its records do not settle them. */
export const NEGATIVE_COLUMNS: Readonly<Record<string, ColumnType>> = { event_time: 'int64', label: 'int64' };

/** The JSON record that stands in for the follower's in a negative. */
export function negativeRecord(time: bigint): Buffer {
  return Buffer.from(time === NO_TIME ? '{"label":0}' : `{"event_time":${time},"label":0}`);
}
