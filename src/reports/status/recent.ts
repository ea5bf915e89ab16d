import type { JobLog } from '../../job/job-log.ts';
import { jsonCodec } from '../../protocol/codec.ts';
import { blockEvent } from '../../protocol/events.ts';
import type { Entry } from '../../storage/log/log.ts';
import { readBackwards } from '../../tracking/backwards.ts';

const RECENT = 8;
/** An idle stream can have any number of other events after its last block. */
const MAX_LOOKED_AT = 1000;

const BlockEvent = jsonCodec('Event', blockEvent);

export interface RecentBlock {
  readonly blockId: string;
  readonly rows: number;
  readonly time: string;
}

/** The last few blocks of a job, newest first. */
export async function recentBlocks(job: JobLog): Promise<RecentBlock[]> {
  const each = job.partitions.map(async (partition) => {
    const found: Entry[] = [];
    let lookedAt = 0;
    for await (const entry of readBackwards(job.log, job.at('tracking', partition))) {
      if (String(entry.key) === 'block') found.push(entry);
      if (found.length === RECENT || ++lookedAt === MAX_LOOKED_AT) break;
    }
    return found;
  });
  const newest = (await Promise.all(each)).flat().sort((a, b) => b.timestampMs - a.timestampMs);
  return newest.slice(0, RECENT).map(({ value }) => {
    const { blockId, rows, time } = BlockEvent.decode(value);
    return { blockId, rows, time };
  });
}
