import { isDeepStrictEqual } from 'node:util';
import { ByteColumn, type Layout } from '../base/batch.ts';
import { PACKED_BYTES } from '../base/limits.ts';
import { endsOf, readRange } from '../job/reading.ts';
import { replayKeyOf } from '../job/replayed.ts';
import { paced } from '../operators/paced.ts';
import { UNTOUCHED } from '../protocol/bookmarks.ts';
import { replayedMessage } from '../protocol/raw.ts';
import { Rejected } from '../protocol/rejects.ts';
import { OPEN_BRACE } from '../records/ascii.ts';
import type { Records, Reject } from '../records/records.ts';
import { type Producer, STRETCHES_IN_FLIGHT, type Stretch } from './producer.ts';
import { MessageDecoder } from './topics/decoder.ts';

/** The reasons that release 0.1.0 gives for a record that is whole. It does not note how to read one. */
const WAS_WHOLE = /^the schema has no column |^"(?:[^"\\]|\\.)*" is \S+ and cannot hold |^its .* belongs on partition /;

/**
 * Offers a party's rejects to its job again. One commit takes some back, adds those that now fit, and puts the others
 * at the end of the rejects topic. So each is added once or is still a reject, wherever this is cut short.
 */
export async function replay(producer: Producer): Promise<void> {
  const { job, options } = producer;
  async function* stretches(signal: AbortSignal): AsyncGenerator<Stretch> {
    const decoder = await MessageDecoder.open(job, signal);
    // Taken first, so that what is rejected again is not met again.
    const ends = await endsOf(job.log, job.topics.home('rejects'));
    for (const [partition, end] of ends.entries()) yield* rejectsIn(producer, decoder, partition, end);
  }
  if (!options.dryRun && !job.ledger.facts.finishing) await job.ledger.need('replay');
  await producer.add('replay', () => paced(stretches, STRETCHES_IN_FLIGHT), 'topic');
}

async function* rejectsIn(
  producer: Producer,
  decoder: MessageDecoder,
  partition: number,
  to: number,
): AsyncGenerator<Stretch> {
  const { job, sources } = producer;
  const [at, key] = [job.at('rejects', partition), await replayKeyOf(job, partition)];
  const from = Math.max(sources.get(key)?.offset ?? 0, (await job.log.bounds(at)).start);
  const held: Reject[] = [];
  let bytes = 0;
  const stretchBefore = async (offset: number): Promise<Stretch> => {
    const rejects = held.splice(0);
    bytes = 0;
    return {
      ...(await resumed(producer, decoder, rejects)),
      along: { at: job.at('raw', partition), messages: [replayedMessage(rejects.length)] },
      bookmarks: () => [sources.message(key, { ...UNTOUCHED, offset })],
    };
  };
  for await (const { value, offset } of readRange(job.log, at, { from, to, patient: true })) {
    held.push(rejectIn(Rejected.decode(value)));
    if ((bytes += value?.length ?? 0) >= PACKED_BYTES) yield stretchBefore(offset + 1);
  }
  if (held.length > 0) yield stretchBefore(to);
}

function rejectIn({ record: text, encoding, key, keyEncoding, origin, reason, replay: noted }: Rejected): Reject {
  const record = Buffer.from(text, encoding);
  const reject = { record, origin, reason, key: key === undefined ? null : Buffer.from(key, keyEncoding) };
  // No tf.Example starts with a brace, so such a message was read under the wrong `messageFormat`, if not as JSON.
  const layout: Layout = { format: record[0] === OPEN_BRACE ? 'json' : 'tfexample' };
  const isGuessed = noted
    ? noted.at === 'schema' && noted.layout.format === 'tfexample'
    : WAS_WHOLE.test(reason) && (layout.format === 'json' || encoding === 'base64');
  // An empty record has been withheld, for the sake of a column that the pipeline leaves out.
  return record.length === 0 ? reject : { ...reject, replay: isGuessed ? { at: 'schema', layout } : noted };
}

/** Takes each reject up where it had stopped. Neighbours that stopped alike go together. */
async function resumed(
  { shaper, job }: Producer,
  decoder: MessageDecoder,
  rejects: readonly Reject[],
): Promise<Stretch> {
  const records: Records[] = [];
  let passedOver = 0;
  for (const run of runsOf(rejects)) {
    const [{ replay: stopped, record, key = null, origin }] = run;
    let read: readonly Records[];
    if (stopped?.at === 'message') {
      const decoded = await decoder.decode(
        [{ key, value: record, offset: 0, timestampMs: stopped.timestampMs }],
        job.at('rejects'),
      );
      passedOver += decoded.passedOver;
      read = decoded.records.map((each) => ({
        ...each,
        origin: () => origin,
        rejects: each.rejects.map((again) => ({ ...again, origin })),
      }));
    } else read = [recordsOf(run, stopped?.layout)];
    for (const each of read) {
      const shaped =
        stopped && stopped.at !== 'schema' ? await shaper.shape(each, false) : { records: each, passedOver: 0 };
      records.push(shaped.records);
      passedOver += shaped.passedOver;
    }
  }
  return { records, passedOver };
}

function runsOf(rejects: readonly Reject[]): Reject[][] {
  const runs: Reject[][] = [];
  for (const reject of rejects) {
    const last = runs.at(-1);
    if (last && reject.replay?.at !== 'message' && isDeepStrictEqual(last[0].replay, reject.replay)) last.push(reject);
    else runs.push([reject]);
  }
  return runs;
}

/** @param layout Without it they cannot be read, and stay as they are. */
function recordsOf(run: Reject[], layout: Layout | undefined): Records {
  return {
    layout: layout ?? { format: 'json' },
    payloads: ByteColumn.of(layout ? run.map(({ record }) => record) : []),
    origin: (at) => run[at].origin,
    key: (at) => run[at].key,
    rejects: layout ? [] : run,
    source: 'the rejects',
  };
}
