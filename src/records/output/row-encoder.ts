import type { Layout } from '../../base/batch.ts';
import type { ByteWriter } from '../../base/bytes.ts';
import type { Schema } from '../schema/schema.ts';
import { blockFormatOf } from './formats/list.ts';

/** Writes the rows of a block, in the block format of a schema. */
export interface RowEncoder {
  /** What a block starts with. */
  readonly header: Buffer;
  /**
   * Appends one finished row: the id as `example_id`, and the party's columns. The record must have been admitted.
   * @param joined In a job with negatives, the value of the column of that name.
   */
  write(
    out: ByteWriter,
    layout: Layout,
    id: Uint8Array,
    idStart: number,
    idEnd: number,
    payload: Uint8Array,
    start: number,
    end: number,
    joined?: 0 | 1,
  ): void;
  /** How a kernel writes the plain records of a layout, if one can. */
  planFor?(layout: Layout): RowPlan | undefined;
}

/** What `kernels/rows.ts` needs to write the same bytes as an encoder. */
export interface RowPlan {
  /** One of the ways in `records/kernels/terms.ts`. */
  readonly way: number;
  /** For each cell of a line, the shapes that need not be listed. */
  readonly passed: Uint8Array;
  /** Where a line becomes a `tf.Example`, its cells' targets. Where an object does, its columns' rules. */
  readonly targets: Uint8Array;
  /** The most that the features' names and tags add to a record. */
  readonly addedBytes: number;
}

export function rowEncoder(schema: Schema): RowEncoder {
  return blockFormatOf(schema).rowEncoder(schema);
}
