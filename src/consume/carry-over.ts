import { NO_TIME, pickBytes } from '../base/batch.ts';
import { BlockjoinError, hasCode } from '../base/errors.ts';
import { type Producer, STRETCHES_IN_FLIGHT, type Stretch } from '../ingest/producer.ts';
import type { Job } from '../job/job.ts';
import { paced } from '../operators/paced.ts';
import { UNTOUCHED } from '../protocol/bookmarks.ts';
import type { Checkpoint } from '../protocol/checkpoint.ts';
import { countsOf } from '../protocol/manifest.ts';
import { revise } from '../records/schema/revisions.ts';
import { EDITION } from '../records/schema/schema.ts';
import { epochNsOf, timeKindOf } from '../records/time/units.ts';
import { leftOut } from './unmatched.ts';

export interface CarryOptions {
  /** Only the records whose event time is not before this. */
  readonly since?: Date;
}

/**
 * Adds the records that another job of the same party has left unmatched, as they were produced, exactly once. Done
 * again, it adds those that have had their verdict since.
 */
export async function carryOver(producer: Producer, earlier: Job, { since }: CarryOptions = {}): Promise<void> {
  const { job } = producer;
  if (earlier.id.job === job.id.job)
    throw new BlockjoinError('USAGE', `--from-job names ${job.title} itself. Choose the new job with --job.`);
  const { instance } = await earlier.load();
  const checkpoints = await earlier.checkpoints(true);
  const { pending } = countsOf(...checkpoints);
  if (earlier.state !== 'Finished' && earlier.state !== 'Ready') {
    const left = `The job ${earlier.id.job} is ${earlier.state}, and ${pending} of the records that it has read have no verdict.`;
    producer.count({ warnings: [`${left} They are not carried over until they have one, and this is done again.`] });
  }
  if (!producer.schema) await adoptSchema(producer, earlier);
  async function* stretches(): AsyncGenerator<Stretch> {
    for (const [partition, checkpoint] of checkpoints.entries())
      yield* unmatchedIn(producer, earlier, partition, checkpoint, since);
  }
  await producer.add(`job-${instance}`, () => paced(stretches, STRETCHES_IN_FLIGHT), 'topic');
}

/** The unmatched are too few, and too odd, to find types from. Under other settings they have to do. */
async function adoptSchema(producer: Producer, earlier: Job): Promise<void> {
  const { schema } = earlier.ledger.facts;
  try {
    earlier.checkTerms();
  } catch (error) {
    if (hasCode(error, 'SETTINGS_DIFFER')) return;
    throw error;
  }
  const adopted = schema && revise({ ...schema, edition: EDITION }, producer.job.declaredColumns);
  if (adopted) await producer.fixSchema({ schema: () => adopted, warnings: () => [] });
}

async function* unmatchedIn(
  producer: Producer,
  earlier: Job,
  partition: number,
  checkpoint: Checkpoint,
  since: Date | undefined,
): AsyncGenerator<Stretch> {
  const { sources } = producer;
  const key = `job:${earlier.created.instance}:${partition}`;
  const format = timeKindOf(earlier.ledger.facts.schema?.time?.format);
  const isDue = (time: bigint): boolean =>
    !since || time === NO_TIME || epochNsOf(time, format) >= BigInt(since.getTime()) * 1_000_000n;
  let { offset, pass, records } = sources.get(key) ?? UNTOUCHED;
  const bookmark = () => {
    const message = sources.message(key, { ...UNTOUCHED, offset, pass, records });
    return () => [message];
  };
  producer.count({ skipped: records });
  // Rows come in order only within one pass over some decisions, so one that was cut short is ended first.
  while (pass ?? offset < checkpoint.dump.next) {
    const { to, row: first } = pass ?? { to: checkpoint.dump.next, row: 0 };
    const upTo = { ...checkpoint, dump: { ...checkpoint.dump, next: to } };
    for await (const { verdicts, rows } of leftOut(earlier, partition, upTo, offset)) {
      const fresh = verdicts.flatMap(({ row, reason }) =>
        row >= first && reason !== 'duplicate' ? [row - rows.firstRow] : [],
      );
      if (fresh.length === 0) continue;
      const due = fresh.filter((at) => isDue(rows.times[at]));
      const source = `the job ${earlier.id.job}`;
      const origin = (at: number) => `${source} partition ${partition} record ${rows.firstRow + due[at]}`;
      pass = { to, row: rows.firstRow + fresh[fresh.length - 1] + 1 };
      records += due.length;
      yield {
        records: [{ layout: rows.layout, payloads: pickBytes(rows.payloads, due), origin, source, rejects: [] }],
        passedOver: fresh.length - due.length,
        bookmarks: bookmark(),
      };
    }
    [offset, pass] = [to, undefined];
    yield { records: [], bookmarks: bookmark() };
  }
}
