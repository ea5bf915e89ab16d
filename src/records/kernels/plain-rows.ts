import { type Batch, ByteColumn } from '../../base/batch.ts';
import type { ByteWriter } from '../../base/bytes.ts';
import { type Kernel, sharedKernel } from '../../base/kernel.ts';
import { MAX_ID_BYTES } from '../../base/limits.ts';
import { CRC_TABLES } from '../example/crc32c.ts';
import type { RowPlan } from '../output/row-encoder.ts';
import { EXAMPLE_ID } from '../schema/schema.ts';
import { CELL_BYTES, MAX_PLAIN_ROW_BYTES } from './terms.ts';

/** The rows are taken out of the kernel so many bytes at a time, which the CPU's cache holds. */
const OUTPUT_BYTES = 256 << 10;
/** The most that a frame, an id and the feature around that add to a row. */
const FRAME_BYTES = 64 + MAX_ID_BYTES;
const ID_NAME = Buffer.from(EXAMPLE_ID);

/** Some rows, out of consecutive records of one layout. */
export interface Picked {
  readonly parts: readonly Pick<Batch, 'ids' | 'payloads'>[];
  /** The number of the first record, and that of each row's. */
  readonly base: number;
  readonly rows: readonly number[];
}

/**
 * Appends rows of a block through a kernel, with no step in JavaScript for any that is plain.
 * @param writeOther Appends one that is not, given its place among the rows.
 * @returns The rows' ids.
 */
export function writePlainRows(
  out: ByteWriter,
  plan: RowPlan,
  { parts, base, rows }: Picked,
  writeOther: (slot: number) => void,
): ByteColumn {
  const kernel = sharedKernel();
  const picks = kernel.putNumbers(rows);
  const ids = gather(
    kernel,
    parts.map((part) => part.ids),
    picks,
    base,
    rows.length,
  );
  const output = kernel.reserve(OUTPUT_BYTES + MAX_PLAIN_ROW_BYTES + FRAME_BYTES + plan.addedBytes);
  // The fields of `Job`, in `kernels/rows.ts`.
  const job = kernel.put(
    Int32Array.of(
      plan.way,
      plan.passed.length,
      kernel.put(plan.passed),
      kernel.put(plan.targets),
      kernel.reserve(CELL_BYTES * plan.passed.length),
      kernel.put(CRC_TABLES),
      kernel.put(ID_NAME),
      ID_NAME.length,
      kernel.putColumn(parts.map((part) => part.payloads)),
      picks,
      kernel.putColumn([ids]),
      output,
      output + OUTPUT_BYTES,
    ),
  );
  for (let slot = 0; slot < rows.length; ) {
    slot = kernel.run.writeRows(job, base, slot, rows.length);
    const end = kernel.run.rowsEnd();
    out.write(kernel.bytes, output, end);
    if (slot < rows.length && end <= output + OUTPUT_BYTES) writeOther(slot++);
  }
  return ids;
}

function gather(
  kernel: Kernel,
  columns: readonly ByteColumn[],
  picks: number,
  base: number,
  count: number,
): ByteColumn {
  const bounds = kernel.putColumn(columns);
  const [ends, output] = [
    kernel.reserve(4 * count),
    kernel.reserve(kernel.run.sizeOfPicks(bounds, picks, count, base)),
  ];
  const end = kernel.run.gather(bounds, picks, count, base, ends, output);
  return new ByteColumn(
    Buffer.from(kernel.view(output, end)),
    new Uint32Array(kernel.bytes.buffer, ends, count).slice(),
  );
}
