// Content decides a file's format. Its name only speaks where the content is damaged.

import { BlockjoinError } from '../errors.ts';
import { CR, LF } from '../formats/text.ts';
import { lengthAt } from '../formats/tfrecord.ts';
import { sniffCsv } from './csv-dialect.ts';
import { CsvSplitter } from './csv-splitter.ts';
import { bomLength } from './encodings.ts';
import { JsonLinesSplitter, JsonValuesSplitter } from './json-splitters.ts';
import type { Splitter } from './splitter.ts';
import { TfRecordSplitter } from './tfrecord-splitter.ts';

const TFRECORD_NAME = /\.(tfrecords?|tfrec|tfr|rd)(-\d+-of-\d+)?(\.(gz|gzip|z|zz|zlib))?$/i;
const JSON_NAME = /\.(json|jsonl|ndjson)(\.(gz|gzip|z|zz|zlib))?$/i;
const TEXT_SAMPLE_BYTES = 16 << 10;
const SAMPLE_LINES = 20;

/** The first bytes, in hex, of what people may bring but we do not read. */
const OTHER_FORMATS: readonly (readonly [magic: string, advice: string])[] = [
  ['504b0304', 'a ZIP archive or an Excel workbook. Unpack it, or save the sheet as CSV'],
  ['d0cf11e0', 'an Excel workbook. Save the sheet as CSV'],
  ['28b52ffd', 'compressed with Zstandard. Unpack it, or use gzip'],
  ['fd377a585a', 'compressed with xz. Unpack it, or use gzip'],
  ['04224d18', 'compressed with LZ4. Unpack it, or use gzip'],
  ['425a6839', 'compressed with bzip2. Unpack it, or use gzip'],
  ['1f8b', 'compressed twice. Unpack it once'],
  ['4f626a01', 'Avro. Convert it to Parquet or JSON Lines'],
  ['4152524f5731', 'Arrow or Feather. Convert it to Parquet'],
  ['fffe0000', 'UTF-32. Save it as UTF-8'],
  ['0000feff', 'UTF-32. Save it as UTF-8'],
];

export function isTfRecord(head: Buffer): boolean {
  return lengthAt(head, 0) !== undefined;
}

/** Parquet's first bytes are followed by a binary header, where a CSV's would be by more of a name. */
export function isParquet(head: Buffer): boolean {
  return head.toString('latin1', 0, 4) === 'PAR1' && /[^\t\n\r -\uffff]/.test(head.toString('latin1', 4, 12));
}

export function refuseOtherFormats(head: Buffer, name: string): void {
  const start = head.toString('hex', 0, 8);
  const advice = OTHER_FORMATS.find(([magic]) => start.startsWith(magic))?.[1];
  if (advice !== undefined) throw new BlockjoinError('BAD_INPUT', `${name} is ${advice}.`);
}

/** Whether a stream that has paused has sent enough to be recognised: a record, or a header and a row. */
export function isRecognizable(head: Buffer): boolean {
  const text = head.toString('latin1', bomLength(head), TEXT_SAMPLE_BYTES);
  return isTfRecord(head) || /^\s*\{.*\n|\S.*[\r\n]\s*\S.*[\r\n]/.test(text) || head.length > TEXT_SAMPLE_BYTES;
}

/** The splitter for text in UTF-8 or Windows-1252 that starts with `head`. Blank text needs none. */
export function textSplitter(head: Buffer, isWhole: boolean, name: string): Splitter | undefined {
  const text = head.toString('latin1', bomLength(head), TEXT_SAMPLE_BYTES);
  const lines = text.trim().split(/\s*[\r\n]\s*/, SAMPLE_LINES);
  if (/[^\t\r -\uffff]/.test(lines[0].replaceAll('\x1b', ''))) return binarySplitter(name);

  const objects = lines.filter((line) => /^\{\s*["}]/.test(line)).length;
  const spansLines = lines[0] === '{' || (lines[0].startsWith('{') && /^"/.test(lines[1] ?? '') && objects === 1);
  if (spansLines || /^\s*\[\s*([{\]]|$)/.test(text)) return new JsonValuesSplitter(name);
  if (lines[0].startsWith('{') || (objects > 0 && (2 * objects >= lines.length || JSON_NAME.test(name)))) {
    return new JsonLinesSplitter(name, head.includes(CR) && !head.includes(LF) ? CR : LF);
  }
  if (JSON_NAME.test(name) && /^[["]/.test(lines[0]) && !/^".*[,;\t]/.test(lines[0]))
    return new JsonLinesSplitter(name, LF);
  const dialect = sniffCsv(head, isWhole, name);
  return dialect && new CsvSplitter(name, dialect);
}

function binarySplitter(name: string): Splitter {
  if (TFRECORD_NAME.test(name)) return new TfRecordSplitter(name);
  throw new BlockjoinError(
    'BAD_INPUT',
    `${name} is not CSV, JSON Lines, TFRecord or Parquet, or it is damaged at byte 0.`,
  );
}
