import { extname } from 'node:path';
import { ByteWriter } from '../../base/bytes.ts';
import { BlockjoinError } from '../../base/errors.ts';
import { writeCell } from '../../records/csv/csv.ts';
import { CsvRowEncoder } from '../../records/csv/row-encoder.ts';
import { writeInertCell } from '../../records/csv/spreadsheet.ts';
import { ExampleRowEncoder } from '../../records/example/row-encoder.ts';
import { binaryIn } from '../../records/json/scan.ts';
import { exampleIdIn, mapBlock } from '../../records/output/block-payloads.ts';
import { blockFormatOf } from '../../records/output/formats/list.ts';
import type { RowEncoder } from '../../records/output/row-encoder.ts';
import { readBlock, rowToJson } from '../../records/rows.ts';
import { scannerFor } from '../../records/scanner.ts';
import { type ColumnType, columnsOf, EDITION, type Schema } from '../../records/schema/schema.ts';
import { spanOf } from '../../records/text.ts';
import type { S3Settings } from '../../storage/blocks/store.ts';
import { checkAddress, writeWhole } from './write-whole.ts';

export interface ExportOptions {
  /** Leave the cells of a CSV file as they are, though a spreadsheet would run some as formulas. */
  readonly verbatim?: boolean;
  /** Gives the file up, and throws. */
  readonly signal?: AbortSignal;
}

interface TableOptions extends ExportOptions {
  readonly s3?: S3Settings;
}

/** A block's rows, unpacked. */
export interface NamedBlock {
  readonly bytes: Buffer;
  readonly name: string;
}

/** Turns blocks into the consecutive parts of one file. */
interface TableEncoder {
  readonly header?: Uint8Array;
  add(blockBytes: Buffer, name: string): Uint8Array[];
  finish?(): Uint8Array[];
}

const ENCODERS = new Map<string, (schema: Schema, options: TableOptions) => TableEncoder | Promise<TableEncoder>>([
  ['.csv', csvEncoder],
  ['.jsonl', jsonLinesEncoder],
  ['.parquet', parquetEncoder],
  ['.tfrecord', (schema) => blockEncoder(schema, new ExampleRowEncoder(schema))],
]);

/** Writes the rows of many blocks as one file, in the format that its name ends with. It holds one block at a time. */
export async function writeTable(
  address: string,
  schema: Schema,
  blocks: AsyncIterable<NamedBlock> | Iterable<NamedBlock>,
  options: TableOptions = {},
): Promise<void> {
  await checkAddress(address);
  const encoder = await encoderFor(address, schema, options);
  async function* parts(): AsyncGenerator<Uint8Array> {
    if (encoder.header) yield encoder.header;
    for await (const { bytes, name } of blocks) {
      options.signal?.throwIfAborted();
      yield* encoder.add(bytes, name);
    }
    if (encoder.finish) yield* encoder.finish();
  }
  await writeWhole(address, options.s3 ?? {}, parts());
}

function encoderFor(address: string, schema: Schema, options: TableOptions): TableEncoder | Promise<TableEncoder> {
  const make = ENCODERS.get(extname(address).toLowerCase());
  if (make) return make(schema, options);
  const advice = `End its name in one of ${[...ENCODERS.keys()].join(', ')}.`;
  throw new BlockjoinError('USAGE', `Cannot tell which format to write to ${address}. ${advice}`);
}

/** Its numbers are plain, whichever edition wrote the blocks. */
function csvEncoder(schema: Schema, { verbatim }: TableOptions): TableEncoder {
  return blockEncoder(
    schema,
    new CsvRowEncoder({ ...schema, edition: EDITION }, verbatim ? writeCell : writeInertCell),
  );
}

/** The file is then one long block. */
function blockEncoder(schema: Schema, rows: RowEncoder): TableEncoder {
  const scanner = scannerFor(schema);
  return {
    header: rows.header,
    add(blockBytes, name) {
      const out = new ByteWriter(blockBytes.length);
      mapBlock(blockBytes, schema, name, (layout, payload) => {
        const written = exampleIdIn(scanner.scan(layout, payload, 0, payload.length));
        const binary = layout.format === 'csv' && schema.columns[0].type === 'bytes' && binaryIn(written);
        const id = binary ? spanOf(binary) : written;
        rows.write(out, layout, id.bytes, id.start, id.end, payload, 0, payload.length);
      });
      return [out.view()];
    },
  };
}

function jsonLinesEncoder(schema: Schema): TableEncoder {
  return {
    add: (blockBytes, name) => [
      Buffer.concat(readBlock(blockBytes, schema, name).map((row) => Buffer.from(`${rowToJson(row)}\n`))),
    ],
  };
}

async function parquetEncoder(schema: Schema): Promise<TableEncoder> {
  const { ParquetEncoder } = await import('../../records/parquet/encoder.ts');
  const hasText = blockFormatOf(schema).types === 'text';
  const file = new ParquetEncoder(withFloat64(schema, hasText));
  return {
    add: (blockBytes, name) => {
      // Text has no checksum, so its values are held to their types.
      if (hasText) readBlock(blockBytes, schema, name);
      return mapBlock(blockBytes, schema, name, (layout, payload) => file.add(layout, payload) ?? []).flat();
    },
    finish: () => file.finish(),
  };
}

/** Text has kept digits that a float32 would not, and so have the integers of a column that was widened later. */
function withFloat64(schema: Schema, hasText: boolean): Schema {
  const wider: Partial<Record<ColumnType, ColumnType>> = { float32: 'float64', 'float32[]': 'float64[]' };
  const columns = columnsOf(schema).map(({ name, type, isWidened }) => ({
    name,
    type: hasText || isWidened ? (wider[type] ?? type) : type,
  }));
  return { ...schema, columns };
}
