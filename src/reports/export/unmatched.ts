import { ByteWriter } from '../../base/bytes.ts';
import { type LeftOut, leftOut, REASONS, recordSchemaOf, type UnmatchedReason } from '../../consume/unmatched.ts';
import type { Job } from '../../job/job.ts';
import { countsOf } from '../../protocol/manifest.ts';
import type { JobState } from '../../protocol/states.ts';
import { REASON_COLUMN } from '../../records/columns/exported.ts';
import { CsvRowEncoder } from '../../records/csv/row-encoder.ts';
import type { Schema } from '../../records/schema/schema.ts';
import { type ExportOptions, type NamedBlock, writeTable } from './table.ts';

const CHUNK_BYTES = 1 << 20;

export interface ExportedUnmatched {
  readonly path: string;
  readonly state: JobState;
  readonly rows: number;
  /** The column that has each row's reason, and how many rows have which. */
  readonly column: string;
  readonly reasons: Record<UnmatchedReason, number>;
  /** What is not in the file: records that have no verdict yet, and those that retention has deleted. */
  readonly pending: number;
  readonly deleted: number;
}

/** Writes each of a party's unmatched and duplicate records, with the reason, in order of partition and arrival. */
export async function exportUnmatched(job: Job, path: string, options: ExportOptions = {}): Promise<ExportedUnmatched> {
  await job.load();
  const { state } = job;
  const checkpoints = await job.checkpoints(state === 'Finished');
  const schema = await recordSchemaOf(job, Infinity);
  const { columns } = schema;
  let column = REASON_COLUMN;
  while (columns.some(({ name }) => name === column)) column = `_${column}`;
  // The rows reach the writer as CSV blocks, whatever the job's are, because only those keep every digit of a value.
  const widened: Schema = {
    ...schema,
    blockFormat: 'csv',
    columns: [...columns, { name: column, type: 'string' }],
  };
  const encoder = new CsvRowEncoder(widened);
  const reasons = { absent: 0, window: 0, horizon: 0, duplicate: 0 };

  async function* blocks(): AsyncGenerator<NamedBlock> {
    const lines = new ByteWriter();
    const flush = (): NamedBlock => {
      const bytes = Buffer.concat([encoder.header, lines.view()]);
      lines.length = 0;
      return { bytes, name: 'The unmatched records' };
    };
    for (const partition of job.partitions) {
      for await (const { verdicts, rows } of leftOut(job, partition, checkpoints[partition])) {
        for (const { row, reason } of verdicts) {
          writeLine(lines, encoder, rows, row, reason);
          reasons[reason]++;
          if (lines.length >= CHUNK_BYTES) yield flush();
        }
      }
    }
    yield flush();
  }
  await writeTable(path, widened, blocks(), { ...options, s3: job.settings.s3 });
  const rows = REASONS.reduce((sum, reason) => sum + reasons[reason], 0);
  const { unmatched, duplicates, pending } = countsOf(...checkpoints);
  return { path, state, rows, column, reasons, pending, deleted: unmatched + duplicates - rows };
}

function writeLine(
  out: ByteWriter,
  encoder: CsvRowEncoder,
  loaded: LeftOut['rows'],
  row: number,
  reason: UnmatchedReason,
): void {
  const at = row - loaded.firstRow;
  const { layout, payloads } = loaded;
  const [id, payload] = [loaded.ids.at(at), payloads.at(at)];
  encoder.write(out, layout, id, 0, id.length, payload, 0, payload.length);
  // No record has the last column, so the line ends in an empty cell. The reason goes in before the line break.
  out.length--;
  out.writeText(`${reason}\n`);
}
