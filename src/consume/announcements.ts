import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import type { Job } from '../job/job.ts';
import { lossOf } from '../job/lost-topics.ts';
import { seek } from '../job/reading.ts';
import { type BlockName, parseBlockId } from '../storage/blocks/names.ts';
import type { At, Entry } from '../storage/log/log.ts';
import { nameOf } from '../storage/log/rules.ts';
import { type PartitionReader, Walk } from './read-output.ts';

export interface Announced {
  readonly name: BlockName;
  readonly entry: Entry;
}

export interface BlockRange {
  readonly fromIndex: number;
  readonly toIndex: number;
  /** A group's place: the offset after that of the last announcement that it has read. */
  readonly after?: number;
}

/** Reads one partition of the blocks topic. It gives every block of the range in turn, or fails: it never ends short. */
export function announcements(job: Job, partition: number, stretch: BlockRange): PartitionReader<Announced> {
  const { fromIndex, toIndex, after } = stretch;
  const walk = new Walk(job, job.at('blocks', partition));
  /** The index that is due. For a group, the announcement that it read last tells. */
  let due = after === undefined ? Math.ceil(Math.max(fromIndex, 0)) || 0 : undefined;
  if (after !== undefined) walk.offset = after - 1;

  async function* upTo(last: number, entries: AsyncIterable<Entry>): AsyncGenerator<Announced> {
    if (due !== undefined && due > last) return;
    for await (const entry of entries) {
      const name = nameIn(entry);
      if (due === undefined) due = name.index + 1;
      else if (name.index > due) throw missing(walk.at, due, name.index - 1);
      else if (name.index === due) {
        due++;
        yield { name, entry };
      }
      if (due > last) return;
    }
  }

  return async function* (following) {
    try {
      if (fromIndex > 0) walk.offset ??= await seek(job.log, walk.at, (entry) => nameIn(entry).index <= fromIndex);
      yield* upTo(toIndex, walk.entries(following));
      if (following?.aborted || (due ?? 0) > toIndex) return;
      const last = Math.min((await job.checkpoint(partition, job.state === 'Finished')).dump.blocks - 1, toIndex);
      yield* upTo(last, walk.stragglers());
      if ((due ?? 0) <= last) throw missing(walk.at, due ?? 0, last);
    } catch (cause) {
      if (!hasCode(cause, 'NOT_FOUND', 'TRUNCATED')) throw cause;
      const found = (await lossOf(job, 'blocks')) ?? messageOf(cause);
      const advice =
        `So not every block can be handed out. Those that were published are still in ${job.store.addressOf()}: ` +
        'read them from there, or start another job with --job.';
      throw new BlockjoinError('TRUNCATED', `${found} ${advice}`, { cause });
    }
  };
}

function missing(at: At, first: number, last: number): BlockjoinError {
  const blocks = first === last ? `block ${first}` : `blocks ${first} to ${last}`;
  return new BlockjoinError('TRUNCATED', `There is no announcement of ${blocks} left in ${nameOf(at)}.`);
}

function nameIn({ key, offset }: Entry): BlockName {
  const name = parseBlockId(String(key));
  if (name) return name;
  throw new BlockjoinError('CORRUPT', `The message at offset ${offset} of the blocks topic is not a block's.`);
}
