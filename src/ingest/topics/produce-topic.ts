import { createHash } from 'node:crypto';
import { distinct, exhaustMap, filter, mergeMap, type Observable, range, timer } from 'rxjs';
import { BlockjoinError } from '../../base/errors.ts';
import { titleOf } from '../../base/roles.ts';
import type { Job } from '../../job/job.ts';
import { endsOf } from '../../job/reading.ts';
import { aborted } from '../../operators/aborted.ts';
import { despiteOutages } from '../../operators/outlast-outages.ts';
import { type Paced, paced } from '../../operators/paced.ts';
import { UNTOUCHED } from '../../protocol/bookmarks.ts';
import type { Producer, Stretch } from '../producer.ts';
import { MessageDecoder } from './decoder.ts';
import { fixSchemaFrom } from './first-records.ts';
import { ALWAYS, type Period, suffixOf } from './positions.ts';
import type { LastValues } from './table.ts';
import { type TopicPart, TopicReader } from './topic-reader.ts';

const PARTITION_WATCH_MS = 2000;

export interface TopicReading {
  /** Go on with what the topic gets later, until `signal` aborts. */
  readonly follow?: boolean;
  /** Only the messages whose timestamps are from this time on, */
  readonly since?: Date;
  /** and before this one. */
  readonly until?: Date;
  /** Only the last value of each key, as the topic stood when this job first asked. */
  readonly asTable?: boolean;
  /** Where the topic no longer holds the next offset, go on from the first that it does. */
  readonly skipLost?: boolean;
}

/** Copies a topic of the party's own log into the job, exactly once: the offsets read are committed with the records. */
export async function produceTopic(producer: Producer, topic: string, reading: TopicReading = {}): Promise<void> {
  const { job, options } = producer;
  const { follow, since, until, asTable, skipLost } = reading;
  const period = { sinceMs: since?.getTime() ?? ALWAYS.sinceMs, untilMs: until?.getTime() ?? ALWAYS.untilMs };
  const isSource = topic === job.party.sourceTopic;
  const refuse = (fault: string): never => {
    throw new BlockjoinError('USAGE', fault);
  };
  if (!(period.sinceMs < period.untilMs)) refuse('--since must be a time before --until.');
  if (follow && (until ?? asTable)) refuse('A topic that is read until a time, or as a table, cannot be followed.');
  if (isSource && (follow || since || until))
    refuse(`${topic} is the ${titleOf(job.partyName)}'s sourceTopic, all of which its workers take.`);
  if (suffixOf(period) && !options.dryRun) await job.ledger.need('topicPeriods');

  const part = { topic, period, skipLost };
  if (follow) return despiteOutages(() => copyTopic(producer, part), job.logger, options.signal);
  const ends = asTable ? await tableEnds(producer, topic, period) : await endsFor(job, topic);
  const table: LastValues | undefined = asTable ? new (await import('./table.ts')).LastValues() : undefined;
  try {
    await table?.read(job.log, topic, ends, period, options.signal ?? new AbortController().signal);
    for (const share of isSource ? job.partitions : [undefined])
      await copyTopic(producer, { ...part, ends, table }, share);
  } finally {
    await table?.close();
  }
}

/** Where a topic ends now or, for the `sourceTopic`, where it did at `finish`. */
export async function endsFor({ ledger, log }: Job, topic: string): Promise<number[]> {
  const { sourceEnds } = ledger.facts;
  return sourceEnds?.topic === topic ? sourceEnds.ends : endsOf(log, topic);
}

/** They are saved first, so that a produce that is cut short goes on with the same table. */
async function tableEnds({ job, options, sources }: Producer, topic: string, period: Period): Promise<number[]> {
  const key = `table:${topic}${suffixOf(period)}`;
  const saved = sources.get(key)?.ends;
  const ends = saved ?? (await endsOf(job.log, topic));
  if (!saved && !options.dryRun) await sources.save(key, { ...UNTOUCHED, ends });
  return ends;
}

/** @param share Only the topic's partitions that go with this partition of the job, under a writer of their own. */
export async function copyTopic(
  producer: Producer,
  part: TopicPart,
  share?: number,
  signal = producer.options.signal,
): Promise<void> {
  const { job } = producer;
  if (part.topic === job.topics.home('raw'))
    throw new BlockjoinError('USAGE', `${part.topic} is this job's own raw topic.`);
  const stop = new AbortController();
  const stopping = aborted(signal).subscribe(() => stop.abort());
  try {
    const reader = new TopicReader(producer, await MessageDecoder.open(job, stop.signal), part);
    await fixSchemaFrom(producer, reader, stop.signal);
    if (stop.signal.aborted) return;
    const open = (): Observable<Paced<Stretch>> =>
      partitionsOf(producer, part).pipe(
        filter((partition) => share === undefined || partition % job.partitions.length === share),
        mergeMap((partition) => paced((signal) => moving(reader.stretches(partition, signal)), 2)),
      );
    const digest = createHash('sha256').update(part.topic).digest('hex').slice(0, 32);
    await producer.add(share === undefined ? digest : `${digest}-${share}`, open, 'topic', stop.signal);
  } catch (error) {
    if (error !== stop.signal.reason) throw error;
  } finally {
    stopping.unsubscribe();
    stop.abort();
  }
}

async function* moving(stretches: AsyncIterable<Stretch>): AsyncGenerator<Stretch> {
  for await (const stretch of stretches) if (stretch.bookmarks) yield stretch;
}

/** Each partition once, those that are added later too. */
function partitionsOf({ job }: Producer, { topic, ends }: TopicPart): Observable<number> {
  if (ends) return range(ends.length);
  return timer(0, PARTITION_WATCH_MS).pipe(
    exhaustMap(() => job.log.partitionCount(topic)),
    mergeMap((count) => range(count)),
    distinct(),
  );
}
