import { hasCode, messageOf } from '../../base/errors.ts';
import type { Job } from '../../job/job.ts';
import type { Dumped } from '../../protocol/checkpoint.ts';
import { revisionOf } from '../../records/schema/revisions.ts';
import type { Schema } from '../../records/schema/schema.ts';
import { type Listing, listPartition } from '../../storage/blocks/listing.ts';
import { chainDigest } from '../../storage/blocks/meta.ts';
import {
  BLOCKS_FOLDER,
  blockIdOf,
  dataPath,
  metaPath,
  partitionName,
  type RevisionStart,
  revisionOfBlock,
  revisionPath,
} from '../../storage/blocks/names.ts';
import { counted, grouped } from '../words.ts';
import { verifyBlock } from './block.ts';

export interface Expected {
  readonly schema: Schema;
  /** Where the output says that each of its revisions starts. */
  readonly marked: readonly RevisionStart[];
  /** What the log says has been published, where it could be asked. */
  readonly published: Dumped | undefined;
  /** Workers may be moving further blocks in. */
  readonly isGrowing: boolean;
}

export interface VerifiedPartition {
  /** Of every block that has a data file, sound or not. */
  readonly blockIds: readonly string[];
  readonly digest: string;
  readonly faults: readonly string[];
}

/** @param onBlock Gets the count of rows of each sound block. */
export async function verifyPartition(
  { store, id: { name } }: Job,
  partition: number,
  expected: Expected,
  onBlock: (rows: number) => void,
): Promise<VerifiedPartition> {
  const { schema, marked, published, isGrowing } = expected;
  const folder = `${BLOCKS_FOLDER}/${partitionName(partition)}`;
  const listing = await listPartition(store, name, partition);
  const settled = isGrowing ? settledBlocks(listing, published) : Infinity;
  const blocks = listing.blocks.filter(({ index }) => index < settled);
  const starts = published ? (published.revisions ?? []) : marked;
  const faults = markFaults(partition, starts, marked, settled);
  let [digest, rows, next] = ['', 0, 0];

  const skipTo = (index: number): void => {
    if (index <= next) return;
    faults.push(
      `${folder}: ${index === next + 1 ? `block ${next} is` : `blocks ${next} to ${index - 1} are`} missing.`,
    );
    next = index;
  };
  for (const block of blocks) {
    if (block.index < next) {
      faults.push(`${dataPath(block)}: it is one of several data files for block ${block.index}.`);
      continue;
    }
    skipTo(block.index);
    next++;
    try {
      const revision = revisionOfBlock(starts, block.index);
      // It is later than the schema that was read, and so are all that follow it.
      if (revision > revisionOf(schema) && isGrowing) break;
      const sound = await verifyBlock(store, block, schema, revision);
      digest = chainDigest(digest, blockIdOf(block), sound.ids);
      rows += sound.ids.length;
      // After one fault the running totals are all off, and say nothing new.
      if (faults.length === 0 && sound.rowsSoFar !== rows) {
        faults.push(`${metaPath(block)}: it counts ${counted(sound.rowsSoFar, 'row')} so far, not ${grouped(rows)}.`);
      }
      onBlock(sound.ids.length);
    } catch (error) {
      if (!hasCode(error, 'CORRUPT')) throw error;
      faults.push(messageOf(error));
    }
  }
  skipTo(published?.blocks ?? 0);
  if (published && faults.length === 0 && digest !== published.digest) {
    faults.push(`${folder}: these are not the ${counted(published.blocks, 'block')} that the job published.`);
  }

  const isMeta = (path: string): boolean => {
    const index = Number(/\.(\d+)\.meta$/.exec(path)?.[1]);
    return (isGrowing || index < next) && path === metaPath({ name, partition, index, startTime: 0n, endTime: 0n });
  };
  faults.push(...strayFaults(listing.others.filter((path) => !isMeta(path))));
  return { blockIds: blocks.map(blockIdOf), digest, faults };
}

/** A mark is made before its block is published. */
function markFaults(
  partition: number,
  due: readonly RevisionStart[],
  marked: readonly RevisionStart[],
  settled: number,
): string[] {
  const [wanted, found] = [due, marked].map((starts) =>
    starts.filter(([index]) => index < settled).map((start) => revisionPath(partition, start)),
  );
  return [
    ...wanted.filter((path) => !found.includes(path)).map((path) => `${path}: it is missing.`),
    ...strayFaults(found.filter((path) => !wanted.includes(path))),
  ];
}

/** A worker moves a block in before it announces it, and its data before its meta. */
function settledBlocks({ blocks, others }: Listing, published: Dumped | undefined): number {
  return published?.blocks ?? 1 + (blocks.findLast((block) => others.includes(metaPath(block)))?.index ?? -1);
}

/** File managers leave hidden files everywhere, and no trainer's wildcard takes them. */
export function strayFaults(paths: readonly string[]): string[] {
  return paths
    .filter((path) => !/\/\.[^/]*(?<!\.data)$/.test(path))
    .map((path) => `${path}: it is no part of the job.`);
}
