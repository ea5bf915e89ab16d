import type { Batch, ByteColumn } from '../../base/batch.ts';
import type { ByteWriter } from '../../base/bytes.ts';
import { BlockjoinError } from '../../base/errors.ts';
import { MAX_BLOCK_BYTES, mebibytes } from '../../base/limits.ts';
import type { RowEncoder } from '../../records/output/row-encoder.ts';

/** What one block needs of this party, slot by slot. */
export interface BlockOrder {
  /** `NO_PARTNER` where the follower has no record, because the row is a negative. */
  readonly rows: readonly number[];
  /** What is written for those, in order. */
  readonly standIns?: Batch;
  /** The ids to write in place of the records' own. */
  readonly ids?: ByteColumn | null;
  /** In a job with negatives, the column `joined`. */
  readonly joined?: readonly (0 | 1)[];
}

/** A block's data file, before it is packed or compressed, and the ids of its rows. */
export interface BlockData {
  readonly ids: ByteColumn;
  /** The caller may recycle it. */
  readonly data: Buffer;
}

/** @throws `TOO_LARGE` */
export function checkBlockBytes(bytes: number): void {
  if (bytes <= MAX_BLOCK_BYTES) return;
  const advice = 'Upgrade both parties, so that blocks are cut by bytes, or lower blocks.size; then start another job.';
  throw new BlockjoinError(
    'TOO_LARGE',
    `A block would have more than ${mebibytes(MAX_BLOCK_BYTES)}, which is the limit. ${advice}`,
  );
}

/** Appends the record `at` of a batch, under the id `id` of a column. */
export function writeRow(
  encoder: RowEncoder,
  out: ByteWriter,
  { layout, payloads }: Batch,
  at: number,
  ids: ByteColumn,
  id: number,
  joined?: 0 | 1,
): void {
  encoder.write(
    out,
    layout,
    ids.bytes,
    ids.start(id),
    ids.ends[id],
    payloads.bytes,
    payloads.start(at),
    payloads.ends[at],
    joined,
  );
}
