// pandas writes no column for an index that counts up evenly, though that may be the id. It notes it in its metadata.

import type { FileMetaData } from 'hyparquet';
import * as z from 'zod';

const range = z.object({ kind: z.literal('range'), name: z.string(), start: z.int(), stop: z.int(), step: z.int() });
const notes = z.object({ index_columns: z.tuple([range]) });

/** Where such an index has a name, the JSON member that each row gets for it. */
export function rangeIndexIn({
  key_value_metadata,
  schema,
  num_rows,
}: FileMetaData): ((row: number) => string) | undefined {
  const noted = notes.safeParse(parsed(key_value_metadata?.find(({ key }) => key === 'pandas')?.value));
  if (!noted.success) return undefined;
  const [{ name, start, stop, step }] = noted.data.index_columns;
  // A tool that filters or splits a table copies its metadata as it is.
  const isStale = Math.ceil((stop - start) / step) !== Number(num_rows);
  if (isStale || schema.slice(1).some((element) => element.name === name)) return undefined;
  return (row) => `${JSON.stringify(name)}:${start + row * step}`;
}

function parsed(json = ''): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
