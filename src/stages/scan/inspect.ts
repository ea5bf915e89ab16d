import {
  type Batch,
  type ByteColumn,
  concatBytes,
  concatKeys,
  type Keys,
  type Layout,
  pickBatch,
  pickBytes,
} from '../../base/batch.ts';
import type { BufferPool } from '../../base/buffers.ts';
import { quote } from '../../base/errors.ts';
import { MAX_PACKED_ID_BYTES } from '../../base/limits.ts';
import { indicesBelow } from '../../base/rows.ts';
import { bytesOfRecords, type Scanned } from '../../job/row-cache.ts';
import type { Rows } from '../../job/row-reader.ts';
import type { ValueCounts } from '../../protocol/breakdowns.ts';
import { largeRowsIn } from '../../protocol/large-rows.ts';
import type { Attributes, RawSpan } from '../../protocol/messages.ts';
import {
  checkedKeys,
  type MessageFormat,
  type RawRun,
  recordsOfRun,
  recycleRuns,
  unpackPage,
} from '../../protocol/raw.ts';
import { rejectAll, rejectMessage } from '../../protocol/rejects.ts';
import { type Admitted, admit, type ColumnPolicy } from '../../records/admit.ts';
import { Breakdown } from '../../records/breakdown.ts';
import { type JoinColumns, readJoinColumns } from '../../records/join-columns.ts';
import { otherForm } from '../../records/messages/forms.ts';
import { type Records, type Reject, rejectOf } from '../../records/records.ts';
import { ChangeSurvey } from '../../records/schema/change-survey.ts';
import { revisionOf } from '../../records/schema/revisions.ts';
import type { Column, Schema } from '../../records/schema/schema.ts';
import { timeKindOf } from '../../records/time/units.ts';
import type { At, Message, Page } from '../../storage/log/log.ts';
import { partitionOf } from '../../storage/log/partitioner.ts';

const FEATURE_OVERHEAD_BYTES = 10;

/** What a party's records are held to. */
export interface InspectRules {
  readonly messageFormat: MessageFormat;
  readonly partitions: number;
  readonly joinColumns: JoinColumns | undefined;
  readonly statsBy: readonly string[];
  /** A record of more bytes is large. */
  readonly largeBytes: number;
  readonly buffers: BufferPool;
  /** The job's schema, which these records may be the ones to fix; or why they all have to be rejected. */
  readonly schemaFor: (records: readonly Records[]) => Promise<Schema | string>;
  readonly policy: ColumnPolicy;
  readonly revise: (wanted: Column[]) => Promise<Schema>;
  /** To be awaited before records count as taken without some of their columns. */
  readonly noteDropped: (names: readonly string[]) => Promise<void>;
}

interface Accepted {
  readonly keys: Keys;
  readonly span: RawSpan;
  readonly large: readonly number[];
  readonly attributes?: Omit<Attributes, 'more'>;
  /** For `statsBy`. */
  readonly values?: ValueCounts;
}

export interface Inspection {
  /** The records that get a row, if any do: what the journal is to say of them, and they themselves. */
  readonly accepted: Accepted | undefined;
  readonly records: Scanned;
  readonly rejects: readonly Message[];
  /** How many of those are part of the input, and did not merely come after its end. */
  readonly unfit: number;
  /** How many records `produce` had rejected itself. */
  readonly rejectedEarlier: number;
  /** How many of this partition's rejects `replay` has taken back. Each comes again, as a record or as a reject. */
  readonly replayed: number;
}

/** One run's records, screened. */
interface Screened {
  /** Those that pass. */
  readonly batch?: Batch;
  readonly cells?: ByteColumn;
  readonly fractionsUs?: readonly number[];
  /** Which those are; none where all do. */
  readonly kept?: readonly number[];
  readonly rejects: readonly Reject[];
  readonly dropped?: readonly string[];
  /** They cannot be screened until the schema has been revised for these. */
  readonly unfitting?: Records;
}

/** Sorts the records of a raw page into those that get a row and those that are rejected. It takes the page over. */
export async function inspect(
  rules: InspectRules,
  at: At,
  page: Page,
  cut: number,
  firstRow: number,
): Promise<Inspection> {
  const [runs, late] = unpackPage(page, cut, rules.messageFormat, rules.buffers);
  const sound = runs.filter(({ fault }) => !fault).map((run) => recordsOfRun(run, at));
  let schema = runs.length > 0 ? await rules.schemaFor(sound) : '';
  const screenAll = () => runs.map((run) => screen(run, recordsOfRun(run, at, page), schema, rules, at));
  let screened = screenAll();
  while (typeof schema !== 'string' && screened.some(({ unfitting }) => unfitting)) {
    const changes = new ChangeSurvey(schema, rules.policy);
    for (const { unfitting } of screened) if (unfitting) changes.add(unfitting);
    schema = await rules.revise(changes.columns());
    screened = screenAll();
  }
  for (const { dropped } of screened) if (dropped) await rules.noteDropped(dropped);

  const rows: Rows[] = [];
  for (const { batch } of screened) {
    const last = rows.at(-1);
    if (batch?.ids.length) rows.push({ ...batch, firstRow: last ? last.firstRow + last.ids.length : firstRow });
  }
  const unfit = screened.flatMap(({ rejects }, run) => rejects.map((reject) => withForm(reject, runs[run])));
  const tooLate = late.flatMap((run) =>
    rejectAll(recordsOfRun(run, at, page), 'it came after finish; produce it to another job'),
  );
  const span = (revision: number): RawSpan => ({
    revision,
    from: runs[0].offsets[0],
    to: (runs.at(-1)?.offsets.at(-1) ?? 0) + 1,
    skipped: skippedIn(runs, screened),
  });
  return {
    accepted:
      rows.length > 0 && typeof schema !== 'string'
        ? { ...acceptedOf(rows, screened, schema, rules), span: span(revisionOf(schema)) }
        : undefined,
    rejects: [...unfit, ...tooLate].map(rejectMessage),
    unfit: unfit.length,
    rejectedEarlier: [...runs, ...late].reduce((sum, { packed }) => sum + (packed?.rejected ?? 0), 0),
    replayed: [...runs, ...late].reduce((sum, { packed }) => sum + (packed?.replayed ?? 0), 0),
    records: { runs: rows, ...memoryOf(runs, page) },
  };
}

/** A packed batch is a view of its page, and other records are not: without the former, the page can go at once. */
function memoryOf(runs: readonly RawRun[], { release: releasePage }: Page): Omit<Scanned, 'runs'> {
  const isViewed = runs.some(({ packed }) => packed);
  if (!isViewed) releasePage?.();
  const release = (): void => {
    recycleRuns(runs);
    if (isViewed) releasePage?.();
  };
  return { bytes: bytesOfRecords(runs), release };
}

function acceptedOf(
  rows: readonly Rows[],
  screened: readonly Screened[],
  schema: Schema,
  { statsBy, largeBytes }: InspectRules,
): Omit<Accepted, 'span'> {
  const cells = screened.flatMap((each) => each.cells ?? []);
  const fractionsUs = screened.flatMap((each) => each.fractionsUs ?? []);
  const breakdown = statsBy.length > 0 ? new Breakdown(schema, statsBy) : undefined;
  for (const { layout, payloads } of breakdown ? rows : [])
    for (const payload of payloads) breakdown?.add(layout, payload);
  return {
    keys: concatKeys(rows),
    large: rows.flatMap(({ payloads, firstRow, layout }) =>
      largeRowsIn(payloads, firstRow, addedBytes(schema, layout), largeBytes),
    ),
    attributes:
      cells.length > 0
        ? {
            cells: concatBytes(cells),
            timeFormat: timeKindOf(schema.time?.format),
            fractionsUs: fractionsUs.some(Boolean) ? fractionsUs : [],
          }
        : undefined,
    values: breakdown?.counts,
  };
}

/** About the most that a block adds to a record: a CSV block has a cell for every column, and the others name each value. */
function addedBytes({ blockFormat, columns }: Schema, layout: Layout): number {
  const names = layout.format === 'csv' && blockFormat !== 'csv' ? layout.columns : [];
  return names.reduce((sum, name) => sum + Buffer.byteLength(name) + FEATURE_OVERHEAD_BYTES, columns.length);
}

/** The positions, among all the runs' records, of those that get no row. */
function skippedIn(runs: readonly RawRun[], screened: readonly Screened[]): number[] {
  const skipped: number[] = [];
  let position = 0;
  runs.forEach(({ payloads: { length } }, run) => {
    const { kept } = screened[run];
    const isKept = kept && kept.length < length ? new Set(kept) : undefined;
    for (let at = 0; isKept && at < length; at++) if (!isKept.has(at)) skipped.push(position + at);
    position += length;
  });
  return skipped;
}

/** @param schema The job's, or why it has none yet. */
function screen(
  run: RawRun,
  records: Records,
  schema: Schema | string,
  { joinColumns, partitions, policy }: InspectRules,
  at: At,
): Screened {
  const refuse = (reason: string): Screened => ({ kept: [], rejects: rejectAll(records, reason) });
  if (run.fault) return refuse(run.fault);
  if (typeof schema === 'string') return refuse(schema);
  const { layout, payloads } = records;
  const keys = checkedKeys(run, schema);
  if (keys && !joinColumns) return { batch: { ...keys, layout, payloads }, rejects: [] };

  const admitted: Admitted = keys
    ? { batch: { ...keys, layout, payloads }, kept: indicesBelow(payloads.length), rejects: [] }
    : admit(schema, records, policy);
  const { needsRevision, dropped } = admitted;
  if (needsRevision) return { unfitting: records, rejects: [] };
  const { batch, kept, rejects, cells, fractionsUs, partitionKeys } = readJoinColumns(
    schema,
    joinColumns,
    records,
    admitted,
  );
  if (run.packed && batch.ids.bytes.length > MAX_PACKED_ID_BYTES) return refuse('its packed batch is too large');
  if (partitions === 1) return { batch, cells, fractionsUs, kept, rejects, dropped };

  const placed: number[] = [];
  for (let index = 0; index < kept.length; index++) {
    const home = partitionOf(partitionKeys.bytes, partitionKeys.start(index), partitionKeys.ends[index], partitions);
    if (home === at.partition) placed.push(index);
    else {
      const reason = misplaced(joinColumns?.partitionBy?.column ?? 'id', partitionKeys.at(index), home);
      rejects.push(rejectOf(records, kept[index], reason));
    }
  }
  if (placed.length === kept.length) return { batch, cells, fractionsUs, kept, rejects, dropped };
  return {
    batch: pickBatch(batch, placed),
    cells: cells && pickBytes(cells, placed),
    fractionsUs: fractionsUs && placed.map((index) => fractionsUs[index]),
    kept: placed.map((index) => kept[index]),
    rejects,
    dropped,
  };
}

function withForm(reject: Reject, { packed, fault, layout }: RawRun): Reject {
  if (fault) return reject;
  const reason = (!packed && otherForm(reject.record, layout.format)) || reject.reason;
  return { ...reject, reason, replay: { at: 'schema', layout } };
}

function misplaced(column: string, key: Buffer, home: number): string {
  return (
    `its ${column} ${quote(key.toString())} belongs on partition ${home}. Key each message by its ${column} and partition as Kafka's ` +
    'Java client does (for librdkafka, set partitioner=murmur2_random), or write to a topic of your own and bring it ' +
    'in with `blockjoin produce --from-topic`'
  );
}
