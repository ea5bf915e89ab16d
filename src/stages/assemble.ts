import type { ByteColumn } from '../batch.ts';
import { type BlockContent, chainDigest } from '../blocks/meta.ts';
import { blockIdOf } from '../blocks/names.ts';
import { BlockjoinError } from '../errors.ts';
import { rowEncoder } from '../formats/row-encoder.ts';
import { JournalReader } from '../job/journal-reader.ts';
import { KeyReader } from '../job/key-reader.ts';
import type { Partition } from '../job/partition.ts';
import { RowReader } from '../job/row-reader.ts';
import type { Dumped } from '../protocol/checkpoint.ts';
import { DECISIONS, TOKENS } from '../protocol/journals.ts';
import { type Decision, idsChecksum } from '../protocol/messages.ts';
import type { Scratch } from '../scratch/spill.ts';
import { type GatheredBlock, Gathering } from './gather.ts';
import { schemaOf } from '../job/schema.ts';

/** Blocks that are at hand share a scan up to this many rows, and beyond it while their rows are intermixed. */
const SHARED_SCAN_ROWS = 32_768;
const MAX_SCAN_ROWS = 16_000_000;
const MAX_SCAN_DECISIONS = 100_000;

/** A decision, carried out in memory. */
export interface Assembled {
  readonly block?: { readonly content: BlockContent; readonly data: Buffer };
  /** What will have been published once this is. */
  readonly after: Dumped;
}

/** Carries out the decisions that have not been published, in order, and ends after the last. */
export async function* assemble(
  partition: Partition,
  scratch: Scratch,
  signal: AbortSignal,
): AsyncGenerator<Assembled> {
  const { job, index } = partition;
  // A reconciliation can plan more rows than fit in memory, so its decisions are read twice and never kept.
  const [planning, building] = [0, 1].map(() => new JournalReader(job, DECISIONS, index));
  const rows = new RowReader(job, index);
  const tokens = job.shape.isPrivate ? new KeyReader(job, TOKENS, index) : undefined;
  let dumped = partition.checkpoint.dump;
  let lookedAt: Decision | undefined;

  while (!dumped.ended) {
    const gathering = new Gathering(scratch);
    try {
      let end = dumped.next;
      for (let mustWait = true; mustWait || end < partition.checkpoint.heads.decisions.next; end++) {
        await partition.until(({ checkpoint }) => checkpoint.heads.decisions.next > end, signal);
        if (lookedAt?.sequence !== end) lookedAt = (await planning.get(end)).message;
        const { joined } = lookedAt[job.role];
        const isFull = gathering.rows >= MAX_SCAN_ROWS || end - dumped.next >= MAX_SCAN_DECISIONS;
        if (isFull || (joined.length > 0 && gathering.rows >= SHARED_SCAN_ROWS && !gathering.overlaps(joined))) break;
        if (lookedAt.block) gathering.want(joined);
        mustWait = lookedAt.more;
      }

      const encoder = gathering.blocks > 0 ? rowEncoder(await schemaOf(job)) : undefined;
      if (encoder) await gathering.collect(rows, encoder, signal);
      const firstBlock = dumped.blocks;
      for await (const { message: decision } of building.range(dumped.next, end)) {
        const { block, leader } = decision;
        const gathered =
          block && encoder && gathering.take(block.index - firstBlock, leader.joined.length, encoder.header);
        if (gathered) await checkIds(partition, decision, gathered.ids, tokens);
        const assembled = carryOut(partition, dumped, decision, gathered);
        dumped = assembled.after;
        yield assembled;
      }
    } finally {
      gathering.close();
    }
  }
}

/** @param tokens In a private join, where the checksum is of the leader's tokens, and so only the leader's to check. */
async function checkIds(
  { job, index }: Partition,
  { block, leader }: Decision,
  ids: ByteColumn,
  tokens?: KeyReader,
): Promise<void> {
  if (tokens && job.role === 'follower') return;
  if (idsChecksum(tokens ? (await tokens.pick(leader.joined)).ids : ids) === block?.idsChecksum) return;
  const message = `Block ${block?.index} of partition ${index} would not hold the ids that the follower joined.`;
  throw new BlockjoinError(job.role === 'leader' ? 'BAD_PEER' : 'CORRUPT', message);
}

function carryOut(
  { job, index: partition }: Partition,
  before: Dumped,
  decision: Decision,
  gathered: GatheredBlock | null | undefined,
): Assembled {
  const { joined, unmatched, duplicates, settledBefore } = decision[job.role];
  const after = {
    ...before,
    next: decision.sequence + 1,
    pairs: before.pairs + joined.length,
    recovered: before.recovered + (decision.reconciled ? joined.length : 0),
    joined: before.joined + joined.length,
    unmatched: before.unmatched + unmatched.length,
    duplicates: before.duplicates + duplicates.length,
    settledBefore: Math.max(before.settledBefore, settledBefore),
    ended: decision.last,
  };
  if (!decision.block || !gathered) return { after };

  const { index, startTime, endTime } = decision.block;
  const { ids, data } = gathered;
  const indices = decision.leader.joined;
  const name = { name: job.id.name, partition, index, startTime, endTime };
  const content = { ...name, ids, indices, joined: indices.map(() => 1), pairsSoFar: after.pairs };
  return {
    block: { content, data },
    after: { ...after, blocks: index + 1, digest: chainDigest(before.digest, blockIdOf(name), ids) },
  };
}
