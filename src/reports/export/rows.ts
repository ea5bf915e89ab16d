import { ByteColumn } from '../../base/batch.ts';
import { readBlocks } from '../../consume/blocks.ts';
import type { Job } from '../../job/job.ts';
import { schemaOf } from '../../job/schema.ts';
import type { JobState } from '../../protocol/states.ts';
import { unpackBlock } from '../../records/output/block-payloads.ts';
import { atRevision, revisionOf } from '../../records/schema/revisions.ts';
import { chainDigest, jobDigest } from '../../storage/blocks/meta.ts';
import { type ExportOptions, type NamedBlock, writeTable } from './table.ts';

export interface Exported {
  readonly path: string;
  /** The job's, when the export began. Before `Ready`, more blocks may follow. */
  readonly state: JobState;
  readonly rows: number;
  readonly blocks: number;
  /** Of the blocks that were written. Two files with the same digest have the same examples in the same order. */
  readonly digest: string;
}

/** Writes a party's published rows as one file, in order of partition, block and row, and in the latest revision. */
export async function exportRows(job: Job, path: string, options: ExportOptions = {}): Promise<Exported> {
  await job.load();
  const { state } = job;
  const schema = await schemaOf(job);
  const digests = job.partitions.map(() => '');
  let [rows, blocks] = [0, 0];
  async function* published(): AsyncGenerator<NamedBlock> {
    for await (const block of readBlocks(job)) {
      // It has been published since the export began, and so have all that follow it.
      if (block.revision > revisionOf(schema)) continue;
      const { partitionId, blockId, exampleIds } = block.meta;
      yield {
        bytes: await unpackBlock(await block.bytes(), atRevision(schema, block.revision), block.address),
        name: block.address,
      };
      digests[partitionId] = chainDigest(digests[partitionId], blockId, ByteColumn.of(exampleIds));
      rows += exampleIds.length;
      blocks++;
    }
  }
  await writeTable(path, schema, published(), { ...options, s3: job.settings.s3 });
  return { path, state, rows, blocks, digest: jobDigest(digests) };
}
