import { first } from 'rxjs';
import { sleep } from '../base/waiting.ts';
import { ALWAYS, Position } from '../ingest/topics/positions.ts';
import { Bookmarks } from '../job/bookmarks.ts';
import type { Job } from '../job/job.ts';
import type { Partition } from '../job/partition.ts';
import { completion } from '../operators/completion.ts';
import { InputMark } from '../protocol/bookmarks.ts';

const POLL_MS = 1000;

/** Makes a function that waits until a partition has rows for all of the party's input so far, and says how many. */
export function takeIn(job: Job, partition: Partition): (signal: AbortSignal) => Promise<number> {
  const { log, ledger, party } = job;
  const sources = new Bookmarks(log, job.at('sources'), InputMark);

  /** Any partition of the topic can hold records for this one of the job. */
  async function awaitSource(topic: string, signal: AbortSignal): Promise<void> {
    const places = Array.from({ length: await log.partitionCount(topic) }, (_, index) => ({ topic, partition: index }));
    const marks = await Promise.all(places.map(async (at) => ({ at, ...(await log.bounds(at)) })));
    while (!signal.aborted && !ledger.facts.finishing) {
      await sources.refresh();
      if (marks.every(({ at, start, end }) => (new Position(sources, at, ALWAYS).offset ?? start) >= end)) return;
      await sleep(POLL_MS, signal);
    }
  }

  return async (signal) => {
    if (party.sourceTopic !== undefined && !ledger.facts.finishing) await awaitSource(party.sourceTopic, signal);
    const end = await log.end(job.at('raw', partition.index));
    await completion(
      partition.checkpoint$.pipe(first(({ scan, heads }) => heads.keys.ended || scan.offset >= end)),
      signal,
    );
    return partition.checkpoint.heads.keys.rows;
  };
}
