/* Where things lie in an output, by Fedlearner's conventions. Every name is made of numbers and the pipeline's name. */

export const BLOCKS_FOLDER = 'data_block';
export const STAGING_FOLDER = '.staging';
export const SCHEMA_FILE = 'schema.json';
/** Names the first block of each partition that is written in a revision of the schema. */
export const REVISIONS_FOLDER = '_revisions';
export const SUCCESS_FILE = '_SUCCESS';
/** Says which job an output belongs to. */
export const CLAIM_FILE = '.blockjoin-job';

export interface BlockName {
  /** The pipeline's name. */
  readonly name: string;
  readonly partition: number;
  readonly index: number;
  readonly startTime: bigint;
  readonly endTime: bigint;
}

export function partitionName(partition: number): string {
  return `partition_${String(partition).padStart(4, '0')}`;
}

function stem({ name, partition, index }: BlockName): string {
  return `${name}.${partitionName(partition)}.${String(index).padStart(8, '0')}`;
}

export function blockIdOf(block: BlockName): string {
  return `${stem(block)}.${block.startTime}-${block.endTime}`;
}

export function parseBlockId(blockId: string): BlockName | undefined {
  const [, name, partition, index, start, end] = /^([\w-]+)\.partition_(\d+)\.(\d+)\.(\d+)-(\d+)$/.exec(blockId) ?? [];
  if (name === undefined) return undefined;
  return { name, partition: Number(partition), index: Number(index), startTime: BigInt(start), endTime: BigInt(end) };
}

export function dataPath(block: BlockName): string {
  return `${BLOCKS_FOLDER}/${partitionName(block.partition)}/${blockIdOf(block)}.data`;
}

export function metaPath(block: BlockName): string {
  return `${BLOCKS_FOLDER}/${partitionName(block.partition)}/${stem(block)}.meta`;
}

/** A block's index, and the revision of the schema that a partition's blocks have from there on. */
export type RevisionStart = [index: number, revision: number];

export function revisionPath(partition: number, [index, revision]: RevisionStart): string {
  return `${REVISIONS_FOLDER}/${partitionName(partition)}.${String(index).padStart(8, '0')}.${revision}`;
}

/** @param names Those in the folder, sorted. */
export function revisionStartsIn(names: readonly string[], partition: number): RevisionStart[] {
  return names.flatMap((name): RevisionStart[] => {
    const [, of, index, revision] = /^(partition_\d+)\.(\d+)\.(\d+)$/.exec(name) ?? [];
    return of === partitionName(partition) ? [[Number(index), Number(revision)]] : [];
  });
}

export function revisionOfBlock(starts: readonly RevisionStart[] | undefined, index = Infinity): number {
  return starts?.findLast(([first]) => first <= index)?.[1] ?? 1;
}

/** Where one owner of a partition stages its blocks. No other process ever writes there. */
export function stagingFolder(partition: number, attempt?: number): string {
  return `${STAGING_FOLDER}/${partitionName(partition)}${attempt === undefined ? '' : `/${attempt}`}`;
}
