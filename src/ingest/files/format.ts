import type { Records } from '../../records/records.ts';
import type { Chunks, Peeked } from './chunks.ts';
import { bomLength } from './encodings.ts';

/** What a job says about how its files are read. */
export interface Reading {
  /** Of the rules that the job reads by. */
  readonly edition: number;
  readonly encoding?: string;
  readonly sheets?: readonly string[];
  /** Whether the job calls columns `_c0`, `_c1` and so on, as Spark does those of a CSV file without a header. */
  readonly numbersColumns?: boolean;
}

/** One input, no longer compressed. */
export interface Input extends Peeked, Reading {
  /** For messages. */
  readonly name: string;
  /** A file that holds these very bytes, for a format that has to seek. */
  readonly path?: string;
  /** Counts what is unpacked from the input, and refuses too much. */
  unpacked(chunks: Chunks): Chunks;
  /** Reads a file that is inside this one, in whatever format it has. */
  readMember(name: string, chunks: Chunks): AsyncIterable<Records>;
}

/** A kind of file that records are read from. `formats/list.ts` registers each. */
export interface InputFormat {
  readonly title: string;
  /** A format of text is asked after the binary ones, and is given the input as UTF-8. */
  readonly isText: boolean;
  /** Content decides a file's format. Its name only speaks where no format recognises the content. */
  readonly fileNames?: RegExp;
  recognizes(input: Input): boolean;
  /** In stretches of about 1 MB. The same content must always give the same records: a file is resumed by their count. */
  read(input: Input): AsyncIterable<Records>;
}

export const SAMPLE_BYTES = 16 << 10;
const SAMPLE_LINES = 20;

/** The first lines that are not blank, as Latin-1. */
export function firstLines(head: Buffer): string[] {
  const lines = head.toString('latin1', bomLength(head), SAMPLE_BYTES).split(/[\r\n]/);
  return lines
    .map((line) => line.trim())
    .filter((line) => line !== '')
    .slice(0, SAMPLE_LINES);
}

export function hasControlBytes(text = ''): boolean {
  return /[^\t\n\r -\xff]/.test(text);
}
