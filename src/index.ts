export type { DataBlockMeta } from './blocks/meta.ts';
export { loadPipeline } from './config/file.ts';
export { definePipeline, type Pipeline } from './config/pipeline.ts';
export type { PipelineSpec } from './config/spec.ts';
export { BlockjoinError, type ErrorCode } from './errors.ts';
export type { Row, Value } from './formats/rows.ts';
export type { JobOptions } from './job/job.ts';
export type { Counts } from './protocol/manifest.ts';
export type { JobState } from './protocol/states.ts';
export type { Summary } from './reports/summary.ts';
export type { Role } from './roles.ts';
export type { Block, BlockQuery } from './stages/consume.ts';
export type { Produced, ProduceOptions } from './stages/produce.ts';
export type { RawRecord, RecordSource } from './stages/produce-rows.ts';
export { type Pair, type Unmatched, type WindowedJoinOptions, windowedJoin } from './stages/windowed-join.ts';
export type { Point } from './tracking/series.ts';
export {
  type Artefact,
  type Metric,
  type TableMeta,
  type Tracked,
  Tracker,
  type TrackerKey,
} from './tracking/tracker.ts';
export { openParty, type Party, type StoredRecord } from './worker/party.ts';
export { type RunOptions, run } from './worker/run.ts';
