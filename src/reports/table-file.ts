import type { Schema } from '../formats/schema.ts';
import { openTableWriter, type TableWriter } from '../formats/table-writer.ts';

/** Writes the blocks that `fill` adds as one file, which appears whole or not at all. @throws If `signal` aborts. */
export async function writeTable(
  path: string,
  schema: Schema,
  signal: AbortSignal | undefined,
  fill: (add: TableWriter['add']) => Promise<void>,
): Promise<void> {
  const writer = await openTableWriter(path, schema);
  try {
    await fill((block, name) => {
      signal?.throwIfAborted();
      return writer.add(block, name);
    });
    await writer.close();
  } finally {
    await writer.abort();
  }
}
