// Parquet rows become JSON payloads, the one layout that holds every Parquet value exactly.

import {
  type AsyncBuffer,
  asyncBufferFromFile,
  type Compressors,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type RowGroup,
  type SchemaElement,
  type SchemaTree,
} from 'hyparquet';
import { compressors, decompressZstd } from 'hyparquet-compressors';
import { BlockjoinError, messageOf, quote } from '../../../base/errors.ts';
import { MAX_COLUMNS, MAX_GROUP_BYTES, MAX_GROUP_VALUES, MAX_PAGE_BYTES, mebibytes } from '../../../base/limits.ts';
import { toJson } from '../../../records/json/text.ts';
import { type Records, RecordsBuilder } from '../../../records/records.ts';
import type { Input } from '../../files/format.ts';
import { STRETCH_BYTES } from '../../files/splitter.ts';
import { durationsIn } from './durations.ts';
import { rangeIndexIn } from './range-index.ts';
import { EXACT_PARSERS, type ValueReader, valueReader } from './values.ts';

export async function* readParquet(path: string, { name, head, edition }: Input): AsyncGenerator<Records, void> {
  if (head.toString('latin1', 0, 4) === 'PARE') throw encrypted(name);
  const newStretch = () => new RecordsBuilder({ format: 'json' }, name, 'row');
  let out = newStretch();
  let position = 0;
  try {
    const { groups, ...described } = await openTable(await asyncBufferFromFile(path), name, edition);
    for await (const rows of groups) {
      for (const json of rows) {
        out.add(++position, Buffer.from(json));
        if (out.size < STRETCH_BYTES) continue;
        yield { ...out.build(), ...described };
        out = newStretch();
      }
    }
    if (!out.isEmpty) yield { ...out.build(), ...described };
  } catch (cause) {
    if (cause instanceof BlockjoinError) throw cause;
    const message = `${name} cannot be read as Parquet after row ${position} (${messageOf(cause)}). Copy or export it again.`;
    throw new BlockjoinError('BAD_INPUT', message, { cause });
  }
}

interface Table extends Pick<Records, 'statedTypes' | 'warnings'> {
  /** The rows of each row group, as JSON. */
  readonly groups: AsyncIterable<Iterable<string>>;
}

async function openTable(file: AsyncBuffer, name: string, edition: number): Promise<Table> {
  const metadata = await parquetMetadataAsync(file, { geoparquet: false });
  if (metadata.row_groups.some(({ columns }) => columns.some((chunk) => chunk.crypto_metadata))) throw encrypted(name);
  if (metadata.schema.length > MAX_COLUMNS) throw tooLarge(name, `more than ${MAX_COLUMNS} columns`);
  for (const group of metadata.row_groups) checkSize(group, name);
  const durations = edition > 1 ? durationsIn(metadata) : new Map<SchemaElement, number>();
  const columns = parquetSchema(metadata).children.map((tree) => ({
    name: tree.element.name,
    key: `${JSON.stringify(tree.element.name)}:`,
    ...valueReader(tree, { edition, durations }),
    hasDurations: has(tree, (element) => durations.has(element)),
  }));
  const options = { file, metadata, compressors: boundedCodecs(name), parsers: EXACT_PARSERS, utf8: false };
  return {
    groups: rowGroups(await parquetScan(options), columns, edition > 1 ? rangeIndexIn(metadata) : undefined),
    statedTypes: new Map(columns.flatMap((column) => (column.stated ? [[column.name, column.stated]] : []))),
    warnings: columns.flatMap((column) =>
      column.hasDurations ? `The durations in ${quote(column.name)} are read as seconds.` : [],
    ),
  };
}

function has({ element, children }: SchemaTree, test: (element: SchemaElement) => boolean): boolean {
  return test(element) || children.some((child) => has(child, test));
}

async function* rowGroups(
  scan: Awaited<ReturnType<typeof parquetScan>>,
  columns: readonly (ValueReader & { name: string; key: string })[],
  indexAt: ((row: number) => string) | undefined,
): Table['groups'] {
  for (const range of scan.ranges) {
    const count = range.rowEnd - range.rowStart;
    const values: ArrayLike<unknown>[] = [];
    for (const column of columns) values.push(await scan.readColumn({ column: column.name, ...range }));
    if (values.some(({ length }) => length !== count)) throw new Error('a column is shorter than its row group');
    yield (function* () {
      for (let row = 0; row < count; row++) {
        const members = columns.map(({ key, convert }, index) => key + toJson(convert(values[index][row])));
        if (indexAt) members.push(indexAt(range.rowStart + row));
        yield `{${members.join(',')}}`;
      }
    })();
  }
}

function checkSize({ columns }: RowGroup, name: string): void {
  const sum = (size: 'total_uncompressed_size' | 'num_values') =>
    columns.reduce((total, { meta_data }) => total + Number(meta_data?.[size] ?? 0), 0);
  if (sum('total_uncompressed_size') > MAX_GROUP_BYTES || sum('num_values') > MAX_GROUP_VALUES) {
    throw tooLarge(name, `a row group of more than ${mebibytes(MAX_GROUP_BYTES)} or ${MAX_GROUP_VALUES} values`);
  }
}

/** A codec allocates what a page claims to hold before it looks at the page. */
function boundedCodecs(name: string): Compressors {
  // Unless it is given a buffer, the Zstandard codec grows its own for as long as the page goes on.
  const ZSTD = (page: Uint8Array, size: number) => decompressZstd(page, new Uint8Array(size));
  return Object.fromEntries(
    Object.entries({ ...compressors, ZSTD }).map(([codec, decompress]) => [
      codec,
      (page: Uint8Array, size: number) => {
        if (size > MAX_PAGE_BYTES) throw tooLarge(name, `a page of more than ${mebibytes(MAX_PAGE_BYTES)}`);
        // A column of nulls has an empty dictionary, on which the LZ4 codec fails.
        return size === 0 ? new Uint8Array() : decompress(page, size);
      },
    ]),
  );
}

function encrypted(name: string): BlockjoinError {
  return new BlockjoinError('BAD_INPUT', `${name} is an encrypted Parquet file. Export it without encryption.`);
}

function tooLarge(name: string, what: string): BlockjoinError {
  return new BlockjoinError('TOO_LARGE', `${name} has ${what}, which is the limit. Write it in smaller parts.`);
}
