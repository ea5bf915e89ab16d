import { crc32c } from '@node-rs/crc32';
import { parquetMetadata, parquetScan } from 'hyparquet';
import { ByteWriter } from '../../base/bytes.ts';
import { BlockjoinError, messageOf } from '../../base/errors.ts';
import { toJson } from '../json/text.ts';
import { shortestFloat32 } from '../numbers.ts';
import { columnsOf, type Schema, type ValueType } from '../schema/schema.ts';
import { formatTimestamp, isTimeType, MICROS_PER_DAY } from '../time/timestamps.ts';
import { CHECKSUM_KEY } from './checksum.ts';

/** A file's footer is followed by its length and `PAR1`. */
const TRAILER_BYTES = 8;

/** Left to itself, hyparquet rounds times to milliseconds. */
const AS_MICROS = {
  timestampFromMicroseconds: (micros: bigint) => micros,
  dateFromDays: (days: number) => BigInt(days) * MICROS_PER_DAY,
};

/** The rows of a file that {@link ParquetEncoder} wrote, as lines of JSON. Any fault in it is `CORRUPT`. */
export async function decodeParquet(bytes: Buffer, schema: Schema, name: string): Promise<Buffer> {
  try {
    return await linesOf(bytes, schema);
  } catch (cause) {
    throw new BlockjoinError('CORRUPT', `${name}: cannot be read as Parquet: ${messageOf(cause)}.`, { cause });
  }
}

async function linesOf(bytes: Buffer, schema: Schema): Promise<Buffer> {
  const file = new Uint8Array(bytes).buffer;
  const metadata = parquetMetadata(file, { parsers: AS_MICROS });
  const checksum = crc32c(bytes.subarray(0, -metadata.metadata_length - TRAILER_BYTES));
  if (!metadata.key_value_metadata?.some(({ key, value }) => key === CHECKSUM_KEY && value === String(checksum))) {
    throw new Error('it fails its checksum');
  }

  if (metadata.schema[0].num_children !== schema.columns.length)
    throw new Error('its columns are not those of its schema');
  const scan = await parquetScan({ file, metadata, parsers: AS_MICROS, utf8: false });
  const columns = columnsOf(schema).map((column) => ({ ...column, key: `${JSON.stringify(column.name)}:` }));
  const out = new ByteWriter(2 * bytes.length);
  for (const range of scan.ranges) {
    const values: ArrayLike<unknown>[] = [];
    for (const { name } of columns) values.push(await scan.readColumn({ column: name, ...range }));
    for (let row = 0; row < range.rowEnd - range.rowStart; row++) {
      const members = columns.map(({ key, valueType }, at) => key + toJson(asInRow(values[at][row], valueType)));
      out.writeText(`{${members.join(',')}}\n`);
    }
  }
  return out.view();
}

function asInRow(value: unknown, type: ValueType): unknown {
  if (Array.isArray(value)) return value.map((item) => asInRow(item, type));
  if (typeof value === 'bigint' && isTimeType(type)) return formatTimestamp(value, type);
  return typeof value === 'number' && type === 'float32' ? shortestFloat32(value) : value;
}
