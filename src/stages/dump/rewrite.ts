import { BlockjoinError } from '../../base/errors.ts';
import type { JournalReader } from '../../job/journal-reader.ts';
import { metaRowsOf } from '../../protocol/block-rows.ts';
import type { Decision } from '../../protocol/messages.ts';
import type { Schema } from '../../records/schema/schema.ts';
import type { BlockName } from '../../storage/blocks/names.ts';
import { BlockBuilder, type BuilderPorts } from './block-builder.ts';
import { type BlockOutput, stageBlock } from './block-files.ts';

export interface RewritePorts extends BuilderPorts, BlockOutput {
  readonly schema: (revision: number) => Promise<Schema>;
  /** Makes a reader of the partition's decisions, of which there are `decided`. */
  readonly readDecisions: () => JournalReader<Decision>;
  readonly decided: number;
}

/** A block that was announced, and is no longer whole in the output. */
export interface MissingBlock extends BlockName {
  readonly rowsSoFar: number;
  readonly revision: number;
}

/**
 * Writes blocks of one partition again, byte for byte, from its decisions and the raw topic.
 * @param missing In order of index.
 * @throws `TRUNCATED` where retention has taken what they were made from.
 */
export async function rewrite(
  ports: RewritePorts,
  missing: readonly MissingBlock[],
  signal: AbortSignal,
): Promise<void> {
  const left = new Map(missing.map((block) => [block.index, block]));
  const [reader, planning] = [ports.readDecisions(), ports.readDecisions()];
  async function* after(sequence: number, revision: number): AsyncGenerator<Decision> {
    for await (const { message } of planning.range(sequence + 1, ports.decided)) {
      const block = message.block && left.get(message.block.index);
      if (block && block.revision > revision) return;
      if (block) yield message;
    }
  }

  const builder = new BlockBuilder(ports);
  try {
    for await (const { message: decision } of reader.retained(ports.decided)) {
      const block = decision.block && left.get(decision.block.index);
      if (!block) continue;
      const schema = await ports.schema(block.revision);
      const { ids, data } = await builder.build(decision, schema, after(decision.sequence, block.revision), signal);
      await ports.store.publish(
        await stageBlock(ports, schema, { ...block, ...metaRowsOf(decision, block.rowsSoFar), ids }, data),
      );
      left.delete(block.index);
    }
  } finally {
    builder.close();
  }
  if (left.size > 0) throw new BlockjoinError('TRUNCATED', 'Retention has deleted the decisions that made them.');
}
