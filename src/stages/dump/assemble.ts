import { highestOf, lowestOf } from '../../base/rows.ts';
import type { JournalReader } from '../../job/journal-reader.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { KeyReader } from '../../job/key-reader.ts';
import { blockRowsOf, metaRowsOf, slotsOf } from '../../protocol/block-rows.ts';
import { addToTally, type ValueCounts } from '../../protocol/breakdowns.ts';
import type { Dumped, Tally } from '../../protocol/checkpoint.ts';
import type { Decision, Settlement } from '../../protocol/messages.ts';
import { Breakdown } from '../../records/breakdown.ts';
import { mapBlock } from '../../records/output/block-payloads.ts';
import { revisionOf } from '../../records/schema/revisions.ts';
import type { Schema } from '../../records/schema/schema.ts';
import { type BlockContent, chainDigest } from '../../storage/blocks/meta.ts';
import { blockIdOf, revisionOfBlock } from '../../storage/blocks/names.ts';
import { BlockBuilder, type BuilderPorts } from './block-builder.ts';

export interface AssemblePorts extends BuilderPorts {
  /** The pipeline's name. */
  readonly name: string;
  readonly decisions: JournalTail<Decision>;
  /** Waits until the party's columns are known: a block of negatives can be planned before the follower's first record. */
  readonly schema: (revision: number, signal: AbortSignal) => Promise<Schema>;
  /** This party's rows, and the revision of the schema that the latest were held to. */
  readonly keys: KeyReader;
  readonly scannedRevision: () => number;
  readonly statsBy: readonly string[];
  /** For `statsBy`, the tally of the records read. */
  readonly readBy: () => Tally | undefined;
}

/** A decision, carried out in memory. */
export interface Assembled {
  readonly block?: { readonly content: BlockContent; readonly schema: Schema; readonly data: Buffer };
  /** What will have been published once this is. */
  readonly after: Dumped;
  /** The next decision is at hand. */
  readonly hasMore: boolean;
}

/** Carries out the decisions that follow those published, in order, and ends after the last. */
export async function* assemble(
  ports: AssemblePorts,
  published: Dumped,
  signal: AbortSignal,
): AsyncGenerator<Assembled> {
  const { role, name, partition, decisions, cache, statsBy } = ports;
  const builder = new BlockBuilder(ports);
  // A reconciliation can plan more rows than fit in memory, so its decisions are read twice and never kept.
  const planning = decisions.reader();
  let dumped = published;
  try {
    for await (const { message: decision } of decisions.follow(published.next, signal)) {
      dumped = countIn(dumped, decision, decision[role]);
      const hasMore = dumped.next < decisions.head.next;
      if (!decision.block) {
        if (!hasMore) cache?.shrink();
        yield { after: dumped, hasMore };
        continue;
      }
      const earlier = revisionOfBlock(dumped.revisions);
      const schema = await ports.schema(await revisionFor(ports, decision, earlier), signal);
      const revision = revisionOf(schema);
      const upcoming = within(revision, ports, after(decision, decisions, planning, signal));
      const { ids, data } = await builder.build(decision, schema, upcoming, signal);
      if (revision > earlier)
        dumped = { ...dumped, revisions: [...(dumped.revisions ?? []), [decision.block.index, revision]] };
      const { joined } = decision[role];
      if (!decision.reconciled && joined.length > 0) cache?.passBlock(lowestOf(joined), highestOf(joined));
      if (!hasMore) cache?.shrink();

      const { index, startTime, endTime } = decision.block;
      const rowsSoFar = dumped.pairs + dumped.negatives;
      const content = {
        name,
        partition,
        index,
        startTime,
        endTime,
        ...metaRowsOf(decision, rowsSoFar),
        ids,
        rowsSoFar,
      };
      dumped = { ...dumped, blocks: index + 1, digest: chainDigest(dumped.digest, blockIdOf(content), ids) };
      if (statsBy.length > 0) {
        const values = joinedValues(schema, statsBy, decision[role], content, data);
        dumped = { ...dumped, joinedBy: addToTally(dumped.joinedBy, values, ports.readBy() ?? []) };
      }
      yield { block: { content, schema, data }, after: dumped, hasMore };
    }
  } finally {
    builder.close();
  }
}

/**
 * The lowest revision that has held each of a block's rows, and is no lower than that of the block before. It follows
 * from the journals alone, so a block that is built again has the same, whatever the schema has become since.
 */
async function revisionFor(ports: AssemblePorts, decision: Decision, earlier: number): Promise<number> {
  if (!decision.block || ports.scannedRevision() <= earlier) return earlier;
  const rows = ports.role === 'leader' ? blockRowsOf(decision).indices : decision.follower.joined;
  if (rows.length === 0) return earlier;
  const { span } = (await ports.keys.batchWith(highestOf(rows))).message;
  return Math.max(earlier, span?.revision ?? 1);
}

/** Decisions, up to the first whose block needs a later revision. */
async function* within(
  revision: number,
  ports: AssemblePorts,
  decisions: AsyncIterable<Decision>,
): AsyncGenerator<Decision> {
  for await (const decision of decisions) {
    if ((await revisionFor(ports, decision, revision)) > revision) return;
    yield decision;
  }
}

/** The decisions after one: those at hand, and those that a reconciliation has promised. */
async function* after(
  first: Decision,
  decisions: JournalTail<Decision>,
  reader: JournalReader<Decision>,
  signal: AbortSignal,
): AsyncGenerator<Decision> {
  for (let last = first; last.more || last.sequence + 1 < decisions.head.next; ) {
    if (!(await decisions.reaches(last.sequence + 1, signal))) return;
    last = (await reader.get(last.sequence + 1)).message;
    yield last;
  }
}

function countIn(before: Dumped, decision: Decision, own: Settlement): Dumped {
  const { joined, repeats, unmatched, duplicates, settledBefore } = own;
  const key = decision.block?.key ?? 0;
  const earlier = before.laterPairs ?? [];
  const withKey = (_: unknown, at: number): number => (earlier.at(at) ?? 0) + (at === key - 1 ? joined.length : 0);
  return {
    ...before,
    ...(key > 0 && { laterPairs: Array.from({ length: Math.max(key, earlier.length) }, withKey) }),
    next: decision.sequence + 1,
    pairs: before.pairs + joined.length,
    recovered: before.recovered + (decision.reconciled ? joined.length : 0),
    negatives: before.negatives + (decision.block ? decision.leader.unmatched.length : 0),
    joined: before.joined + joined.length - repeats.length,
    unmatched: before.unmatched + unmatched.length,
    duplicates: before.duplicates + duplicates.length,
    settledBefore: Math.max(before.settledBefore, settledBefore),
    ended: decision.last,
  };
}

/** For `statsBy`: the values of the records that this block is the first to join. */
function joinedValues(
  schema: Schema,
  statsBy: readonly string[],
  own: Settlement,
  rows: BlockContent,
  data: Buffer,
): ValueCounts {
  const breakdown = new Breakdown(schema, statsBy);
  const repeats = new Set(own.repeats);
  const records = mapBlock(data, schema, 'A new block', (layout, payload) => ({ layout, payload }));
  slotsOf(rows, 1).forEach((slot, pair) => {
    if (!repeats.has(pair)) breakdown.add(records[slot].layout, records[slot].payload);
  });
  return breakdown.counts;
}
