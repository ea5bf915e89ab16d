import { concatMap, ignoreElements, mergeMap, type Observable, type Observer, tap } from 'rxjs';
import { BlockjoinError, hasCode, messageOf } from '../../base/errors.ts';
import { markRevision } from '../../job/output.ts';
import type { Change, Sections, Slice } from '../../job/transaction.ts';
import { acknowledge } from '../../operators/acknowledge.ts';
import { groupUntil } from '../../operators/group-until.ts';
import { holdUntil } from '../../operators/hold-until.ts';
import { paced } from '../../operators/paced.ts';
import { step } from '../../operators/step.ts';
import { announcementMessage } from '../../protocol/blocks.ts';
import type { TrackingEvent } from '../../protocol/events.ts';
import { joinRateOf } from '../../protocol/manifest.ts';
import { revisionOf } from '../../records/schema/revisions.ts';
import { type BlockName, blockIdOf, dataPath, revisionOfBlock } from '../../storage/blocks/names.ts';
import type { Move } from '../../storage/blocks/store.ts';
import type { Message } from '../../storage/log/log.ts';
import { type Assembled, type AssemblePorts, assemble } from './assemble.ts';
import { type BlockOutput, stageBlock } from './block-files.ts';

/** How far staging may run ahead of publishing: this many rows, within these bounds on the number of decisions. */
const AHEAD = { rows: 65_536, least: 4, most: 128 };

/** Given a block that has just been published, makes what is to be committed with its announcement. */
export type Companion = (block: BlockName, revision: number) => Promise<Change>;

export interface DumpPorts extends AssemblePorts, BlockOutput {
  readonly slice: Slice<'dump'> & { readonly checkpoint$: Observable<Sections<'dump'>> };
  readonly blockSize: number;
  /** Sees to it that `schema.json` has this revision, or a later one. */
  readonly writeSchema: (revision: number) => Promise<void>;
  /** How many blocks this party has staged, and how many the other has. */
  readonly staged: Pick<Observer<number>, 'next'>;
  readonly peerStaged: Observable<number>;
  readonly companion?: Companion;
}

interface Staged extends Omit<Assembled, 'block'> {
  readonly block?: {
    readonly name: BlockName;
    readonly moves: readonly Move[];
    readonly announcement: Message;
    readonly event: TrackingEvent;
  };
  readonly along?: Change;
}

/**
 * Writes this party's half of each block. A block is staged, published once the other party has staged its half too,
 * and only then announced. The checkpoint holds what has been announced, so a new owner stages the rest again.
 * The blocks that are at hand together share a word to the other party, a sync of their folder and a commit.
 */
export function dump(ports: DumpPorts): Observable<never> {
  const { slice, partition, blockSize, staged, peerStaged } = ports;
  const ahead = Math.max(AHEAD.least, Math.min(AHEAD.rows / blockSize, AHEAD.most));
  return paced((signal) => assemble(ports, slice.checkpoint.dump, signal), 2).pipe(
    holdUntil(slice.checkpoint$, ({ dump: published }, { value }) => value.after.next - published.next <= ahead),
    step((assembled) => stage(ports, assembled)),
    acknowledge(),
    groupUntil(({ hasMore }, size) => !hasMore || size >= ahead / 2),
    tap((group) => staged.next(blocksUpTo(group))),
    holdUntil(peerStaged, (blocks, group) => blocks >= blocksUpTo(group)),
    concatMap((group) => publish(ports, group).catch(startOverIfGone)),
    mergeMap((group) => Promise.all(group.map((each) => slice.commit(announce(partition, each))))),
    ignoreElements(),
  );
}

async function stage(ports: DumpPorts, { block, ...rest }: Assembled): Promise<Staged> {
  if (!block) return rest;
  const { content, schema, data } = block;
  const { name, partition, index, startTime, endTime, ids } = content;
  const moves = await stageBlock(ports, schema, content, data);
  const revision = revisionOf(schema);
  await ports.writeSchema(revision);
  if (rest.after.revisions?.at(-1)?.[0] === index) await markRevision(ports.store, partition, [index, revision]);

  const address = ports.store.addressOf(dataPath(content));
  const event = {
    type: 'block',
    partition,
    index,
    blockId: blockIdOf(content),
    rows: ids.length,
    address,
    revision,
  } as const;
  const announcement = announcementMessage(content, address, revision, ports.scratch.buffers);
  return { block: { name: { name, partition, index, startTime, endTime }, moves, announcement, event }, ...rest };
}

function blocksUpTo(group: readonly Staged[]): number {
  return group[group.length - 1].after.blocks;
}

async function publish({ store, companion }: DumpPorts, group: readonly Staged[]): Promise<Staged[]> {
  await store.publish(group.flatMap(({ block }) => block?.moves ?? []));
  const published: Staged[] = [];
  for (const each of group)
    published.push({
      ...each,
      along: each.block && (await companion?.(each.block.name, revisionOfBlock(each.after.revisions))),
    });
  return published;
}

/** Someone has removed the output from under a staged block. As after an outage, the next attempt stages it again. */
function startOverIfGone(cause: unknown): never {
  throw hasCode(cause, 'NOT_FOUND') ? new BlockjoinError('UNREACHABLE', messageOf(cause), { cause }) : cause;
}

function announce(partition: number, { block, after, along }: Staged): Change<'dump'> {
  return (draft) => {
    const { pending } = draft.accounts();
    draft.checkpoint.dump = { ...after };
    const accounts = draft.accounts();
    along?.(draft);
    if (block) {
      draft.write('blocks', [block.announcement]);
      draft.track(block.event);
    }
    if (accounts.pending !== pending || after.ended) {
      draft.track({ type: 'counts', partition, ...accounts, joinRate: joinRateOf(accounts) });
    }
  };
}
