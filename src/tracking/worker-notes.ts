import type { JobLog } from '../job/job-log.ts';
import { lastOf, readRange } from '../job/reading.ts';
import { jsonCodec } from '../protocol/codec.ts';
import { digestEvent, eventMessage, type JsonObject, KEPT_SHAPES, type Kept } from '../protocol/events.ts';
import { PROGRESS_COMPONENT } from './progress.ts';

/*
 * The part of the catalog that a status needs: the workers' heartbeats and their view of the job.
 *
 * Kafka compacts only closed segments, so `ROLE.tracker` can hold a week of heartbeats. A digest now and then repeats
 * the latest of each, and a reader goes back no further than that.
 */

const DIGEST_EVERY_OFFSETS = 200;
const DIGEST_KEY = 'digest';
/** The catalog's keys of a heartbeat, and of a field of the view under any party id and the workers' component. */
const NOTE_KEY = new RegExp(String.raw`^worker:|^view:\["([^"\\]|\\.)*","${PROGRESS_COMPONENT}",`);

const Digest = jsonCodec('Event', digestEvent);
const Worker = jsonCodec('Event', KEPT_SHAPES.worker);
const View = jsonCodec('Event', KEPT_SHAPES.view);

export interface WorkerNotes {
  readonly workers: Kept<'worker'>[];
  /** What the worker that started last has said of the job. */
  readonly view: JsonObject;
}

export async function readWorkerNotes(job: JobLog): Promise<WorkerNotes> {
  const { notes } = await fold(job);
  const of = (type: string): Buffer[] =>
    notes.flatMap(([key, text]) => (key.startsWith(type) ? Buffer.from(text) : []));
  const fields = of('view').map((value) => View.decode(value));
  return {
    workers: of('worker').map((value) => Worker.decode(value)),
    view: Object.fromEntries(fields.map(({ field, value }) => [field, value])),
  };
}

/** Whoever writes one, and however late, it is true of the offset that it names. */
export async function digestIfDue(job: JobLog): Promise<void> {
  const { notes, before, digestedBefore } = await fold(job);
  if (before - digestedBefore < DIGEST_EVERY_OFFSETS) return;
  await job.log.append(job.at('tracker'), [eventMessage(job.id, job.partyName, { type: DIGEST_KEY, before, notes })]);
}

/** The latest note of each key, oldest first. */
async function fold(job: JobLog): Promise<{ notes: [string, string][]; before: number; digestedBefore: number }> {
  const at = job.at('tracker');
  const last = await lastOf(job.log, at, Buffer.from(DIGEST_KEY));
  const digest = last && Digest.decode(last.value);
  const notes = new Map(digest?.notes);
  let before = digest?.before ?? 0;
  // With an end fixed beforehand, a heartbeat that is replaced just then would be missed.
  for await (const { key, value, offset } of readRange(job.log, at, { from: digest?.before, to: Infinity })) {
    before = offset + 1;
    notes.delete(String(key));
    if (value && NOTE_KEY.test(String(key))) notes.set(String(key), String(value));
  }
  return { notes: [...notes], before, digestedBefore: digest?.before ?? 0 };
}
