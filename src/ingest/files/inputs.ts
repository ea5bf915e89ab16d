import { createHash } from 'node:crypto';
import { basename, dirname, parse, resolve } from 'node:path';
import { recycle } from '../../base/buffers.ts';
import { isS3 } from '../../base/paths.ts';
import type { Records } from '../../records/records.ts';
import { BLOCKS_FOLDER, CLAIM_FILE, SCHEMA_FILE, SUCCESS_FILE } from '../../storage/blocks/names.ts';
import type { S3Settings } from '../../storage/blocks/store.ts';
import { explainFileError, findFiles } from './find.ts';
import type { Reading } from './format.ts';
import { type PartitionValues, partitionValuesOf, withPartitionValues } from './partitions.ts';
import { currentFiles, tableAround } from './tables.ts';
import { absolute, THIS_MACHINE, type Version, type Volume } from './volume.ts';

export const STANDARD_INPUT = '-';

export interface InputFile {
  readonly path: string;
  readonly volume: Volume;
  /** Of its content. A pipe has none: it can be read only once. */
  readonly digest: string | undefined;
  /** When the digest was taken. */
  readonly version: Version;
  readonly partitionValues: PartitionValues;
  /** Whether the user named this very file, and no other. */
  readonly isAlone?: boolean;
}

const PIPED: InputFile = {
  path: STANDARD_INPUT,
  volume: THIS_MACHINE,
  digest: undefined,
  version: { size: 0, stamp: undefined },
  partitionValues: [],
  isAlone: true,
};

/** Expands files, folders and globs, here or on S3, and takes each file's digest. */
export async function findInputs(inputs: readonly string[], s3: S3Settings = {}): Promise<InputFile[]> {
  const named = inputs.filter((input) => input !== STANDARD_INPUT);
  const buckets = named.some(isS3) ? new (await import('./bucket.ts')).Buckets(s3) : undefined;
  const { paths, root } =
    named.length > 0 ? await findFiles(named, buckets?.find.bind(buckets)) : { paths: [], root: '' };
  const files: InputFile[] = [];
  for (const path of paths) {
    const volume = buckets && isS3(path) ? buckets : THIS_MACHINE;
    const isAlone = named.length === 1 && named[0] === path;
    if (isAlone || !(await isOutputSchema(path, volume)))
      files.push({ ...(await describeFile(path, root, volume)), isAlone });
  }
  return named.length === inputs.length ? files : [...files, PIPED];
}

/** An output of ours is an input like any other folder, but for this file. */
export async function isOutputSchema(path: string, volume: Volume): Promise<boolean> {
  if (basename(path) !== SCHEMA_FILE) return false;
  return (await volume.namesIn(dirname(path))).some((name) => name === CLAIM_FILE || name === BLOCKS_FOLDER);
}

/** @param root The folders below it may name columns. */
export async function describeFile(path: string, root: string, volume: Volume): Promise<InputFile> {
  try {
    const file = {
      path,
      volume,
      version: await volume.versionOf(path),
      partitionValues: partitionValuesOf(path, root),
    };
    if (file.version.stamp === undefined) return { ...file, digest: undefined };
    const hash = createHash('sha256');
    for await (const chunk of volume.chunks(path, file.version)) {
      hash.update(chunk);
      recycle(chunk);
    }
    return { ...file, digest: hash.digest('hex') };
  } catch (error) {
    throw explainFileError(error, path);
  }
}

/** The files as a job of this edition takes them. A file that is named alone is read whatever table it lies in. */
export async function asTaken(files: readonly InputFile[], edition: number): Promise<InputFile[]> {
  if (edition === 1) return files.map((file) => ({ ...file, partitionValues: [] }));
  const alone = files.filter(({ isAlone }) => isAlone);
  const current = [...(await currentFiles(files.filter(({ isAlone }) => !isAlone))), ...alone];
  return current.map((file) => ({ ...file, digest: file.digest && withFolders(file.digest, file.path) }));
}

/** What the user should know of the difference between the files that were found and those that are taken. */
export async function folderWarnings(
  found: readonly InputFile[],
  taken: readonly InputFile[],
  edition: number,
): Promise<string[]> {
  const [first] = found;
  if (found.length > 0 && taken.length === 0) {
    return [`There are no records to add: the log of the Delta table lists neither ${first.path} nor the other files.`];
  }
  if (found.length === 0) return [];
  if (edition > 1) return unfinishedOutputs(found);
  const partitioned = found.find(({ partitionValues }) => partitionValues.length > 0);
  const table = await tableAround(dirname(first.path), first.volume);
  return [
    ...(partitioned ? [`takes no columns from the folders of ${partitioned.path}`] : []),
    ...(table ? [`reads every file of the ${table.kind} table ${table.root}, with any rows that were deleted`] : []),
  ].map((habit) => `Release 0.1.0 began this job, so it ${habit}. To change that, start another job.`);
}

async function unfinishedOutputs(files: readonly InputFile[]): Promise<string[]> {
  const blocks = files.filter(({ path, isAlone }) => !isAlone && basename(dirname(dirname(path))) === BLOCKS_FOLDER);
  const warnings: string[] = [];
  for (const [output, volume] of new Map(blocks.map((file) => [dirname(dirname(dirname(file.path))), file.volume]))) {
    const names = await volume.namesIn(output);
    if (names.includes(CLAIM_FILE) && !names.includes(SUCCESS_FILE)) {
      warnings.push(`${output} has no ${SUCCESS_FILE}, so the job that writes it may add more blocks.`);
    }
  }
  return warnings;
}

/** Two partitions may hold the same bytes, and are still different records, from whichever folder they are named. */
function withFolders(digest: string, path: string): string {
  const values = partitionValuesOf(absolute(path), isS3(path) ? 's3://' : parse(resolve(path)).root);
  return values.length === 0
    ? digest
    : createHash('sha256')
        .update(JSON.stringify([digest, values]))
        .digest('hex');
}

export async function* recordsOf(file: InputFile, reading: Reading): AsyncIterable<Records> {
  const { path, volume, version, partitionValues } = file;
  for await (const records of volume.records(path, version, reading))
    yield withPartitionValues(records, partitionValues);
}
