export { openParty, type Party, type StoredRecord, type TopicOptions } from './api/party.ts';
export { BlockjoinError, type ErrorCode } from './base/errors.ts';
export type { Role } from './base/roles.ts';
export { loadPipeline } from './config/file.ts';
export { definePipeline, type Pipeline } from './config/pipeline.ts';
export type { PipelineSpec } from './config/spec.ts';
export type { Block, BlockQuery } from './consume/blocks.ts';
export type { CarryOptions } from './consume/carry-over.ts';
export type { ReadingOptions } from './consume/read-output.ts';
export type { GoneRejects, RejectQuery } from './consume/rejects.ts';
export type { UnmatchedRecord } from './consume/unmatched.ts';
export type { RawRecord, RecordSource } from './ingest/produce-rows.ts';
export type { Produced, ProduceOptions } from './ingest/producer.ts';
export type { JobOptions } from './job/job.ts';
export { type Pair, type Unmatched, type WindowedJoinOptions, windowedJoin } from './operators/windowed-join.ts';
export type { JobEvent } from './protocol/events.ts';
export type { Counts } from './protocol/manifest.ts';
export type { Rejected } from './protocol/rejects.ts';
export type { JobState } from './protocol/states.ts';
export type { Row, Value } from './records/rows.ts';
export type { ExportedMetadata } from './reports/export/fedlearner.ts';
export type { Exported } from './reports/export/rows.ts';
export type { ExportOptions } from './reports/export/table.ts';
export type { ExportedUnmatched } from './reports/export/unmatched.ts';
export type { Summary } from './reports/status/summary.ts';
export type { Verification } from './reports/verify/verify.ts';
export type { DataBlockMeta } from './storage/blocks/meta.ts';
export type { Point } from './tracking/series.ts';
export {
  type Artefact,
  type Metric,
  type TableMeta,
  type Tracked,
  Tracker,
  type TrackerKey,
} from './tracking/tracker.ts';
export { type RunOptions, run } from './worker/run.ts';
