import { createReadStream } from 'node:fs';
import { pickBytes } from '../base/batch.ts';
import { recycle } from '../base/buffers.ts';
import { BlockjoinError, hasCode } from '../base/errors.ts';
import { recordRulesOf, type Settings } from '../config/pipeline.ts';
import type { PartySettings } from '../config/spec.ts';
import { paced } from '../operators/paced.ts';
import { type InputMark, UNTOUCHED } from '../protocol/bookmarks.ts';
import type { Records } from '../records/records.ts';
import { NUMBERED_COLUMN } from '../records/schema/key-columns.ts';
import { EDITION, editionOf, type Schema } from '../records/schema/schema.ts';
import { typeWarnings } from '../records/schema/stated-types.ts';
import { Survey } from '../records/schema/survey.ts';
import type { Reading } from './files/format.ts';
import { asTaken, folderWarnings, type InputFile, recordsOf, STANDARD_INPUT } from './files/inputs.ts';
import { readStream } from './files/read.ts';
import { absolute } from './files/volume.ts';
import { type Producer, STRETCHES_IN_FLIGHT, type Stretch } from './producer.ts';
import { Shaper } from './shaper.ts';

function readingOf({ encoding, sheet, id = [], rename = {} }: PartySettings, schema?: Schema): Reading {
  const numbersColumns = [...id, ...Object.keys(rename)].some((name) => NUMBERED_COLUMN.test(name));
  return { edition: editionOf(schema), encoding, sheets: sheet && [...new Set(sheet)], numbersColumns };
}

/** Reads all the files once, so that the schema fits the last row as well as the first. */
export async function surveyFiles(
  settings: Settings,
  party: PartySettings,
  files: readonly InputFile[],
  signal?: AbortSignal,
): Promise<Survey> {
  const shaper = await Shaper.open(party, settings.directory);
  const isOfStream = files.every(({ digest }) => digest === undefined);
  const survey = new Survey(recordRulesOf(settings, party), isOfStream);
  for (const file of await asTaken(files, EDITION)) {
    if (file.digest === undefined) continue;
    for await (const records of recordsOf(file, readingOf(party))) {
      if (signal?.aborted) return survey;
      const shaped = await shaper.shape(records);
      try {
        survey.add(shaped.records);
      } catch (error) {
        // A slip in `rename` is the likelier cause of a missing id.
        if (hasCode(error, 'UNKNOWN_COLUMN')) shaper.checkNames(file.path);
        throw error;
      }
      recycle(records.payloads.bytes);
    }
  }
  shaper.checkNames(files.length === 1 ? files[0].path : undefined);
  survey.schema();
  return survey;
}

/**
 * Adds each file's records exactly once: content that the job has is passed over, and a file that was cut short
 * carries on where its last commit ended.
 * @param survey Of these files, if the caller has made one.
 */
export async function produceFiles(producer: Producer, found: readonly InputFile[], survey?: Survey): Promise<void> {
  const { job, options } = producer;
  const edition = editionOf(producer.schema);
  const files = await asTaken(found, edition);
  producer.count({ warnings: await folderWarnings(found, files, edition) });
  for (const file of files) refuseIfChanged(producer, file);
  if (producer.schema) for (const file of files) await checkColumns(producer, file);
  else producer.survey = survey ?? (await surveyFiles(job.settings, job.party, found, options.signal));

  const isEmptyByDigest = new Map<string, boolean>();
  const empty: string[] = [];
  for (const file of files) {
    const { path, digest } = file;
    if (options.signal?.aborted) return;
    const before = recordsMet(producer);
    if (digest === undefined) await producePipe(producer, path);
    else await produceOnce(producer, file, digest, isEmptyByDigest.has(digest));
    const isEmpty = isEmptyByDigest.get(digest ?? path) ?? recordsMet(producer) === before;
    isEmptyByDigest.set(digest ?? path, isEmpty);
    if (isEmpty && !options.signal?.aborted) empty.push(nameOf(path));
  }
  if (empty.length > 0) producer.count({ warnings: [emptyWarning(empty)] });
}

const nameOf = (path: string): string => (path === STANDARD_INPUT ? 'standard input' : path);

function recordsMet({ produced }: Producer): number {
  return produced.added + produced.rejected + produced.skipped + produced.passedOver;
}

function emptyWarning([first, ...others]: readonly string[]): string {
  const more = others.length > 0 ? `, and so are ${others.length} more of the files` : '';
  return `${first} is empty${more}: there are no records to add. If there should be, export or copy it again.`;
}

function producePipe(producer: Producer, path: string): Promise<void> {
  const open = () => (path === STANDARD_INPUT ? process.stdin : createReadStream(path));
  return producer.addStream(() => readStream(open(), nameOf(path), readingOf(producer.job.party, producer.schema)));
}

/** @param isRepeat Whether an earlier file of this call had the same content. */
async function produceOnce(producer: Producer, file: InputFile, digest: string, isRepeat: boolean): Promise<void> {
  if (isRepeat && !producer.options.dryRun) await producer.sources.refresh(true);
  const known = producer.sources.get(contentKey(digest));
  if (known?.complete) return passOver(producer, file, known);
  if (isRepeat) return;
  await producer.add(
    digest.slice(0, 32),
    () => paced(() => unread(producer, file, digest), STRETCHES_IN_FLIGHT),
    'file',
  );
}

const contentKey = (digest: string): string => `content:${digest}`;
const pathKey = (path: string): string => `path:${absolute(path)}`;

function refuseIfChanged({ job, sources }: Producer, { path, digest }: InputFile): void {
  const known = sources.get(pathKey(path))?.digest;
  if (known === undefined || digest === undefined || known === digest) return;
  const advice = 'Its earlier records cannot be taken back: put new records in a new file, or start another job.';
  throw new BlockjoinError('INPUT_CHANGED', `${path} has changed since it was produced to ${job.title}. ${advice}`);
}

/** A file without the id column is a mistake to point out, not a heap of rejects. */
async function checkColumns(producer: Producer, file: InputFile): Promise<void> {
  if (file.digest === undefined || producer.sources.get(contentKey(file.digest))) return;
  const survey = new Survey({ ...producer.job.recordRules, id: producer.schema?.id.columns });
  for await (const first of recordsOf(file, readingOf(producer.job.party, producer.schema))) {
    const { records } = await producer.shaper.shape(first);
    producer.count({ warnings: producer.schema && typeWarnings(producer.schema, file.path, records.statedTypes) });
    try {
      survey.add(records);
    } catch (error) {
      // What else one file leaves open, the schema has settled.
      if (!hasCode(error, 'BAD_INPUT')) throw error;
    }
    return;
  }
}

async function passOver(producer: Producer, { path, digest }: InputFile, known: InputMark): Promise<void> {
  producer.count(takenEarlier(known));
  if (producer.options.dryRun || producer.sources.get(pathKey(path))) return;
  await producer.sources.save(pathKey(path), { ...UNTOUCHED, digest });
}

function takenEarlier({ records, unreadable, rejected }: InputMark): { skipped: number; rejected: number } {
  return { skipped: Math.max(0, records + unreadable - rejected), rejected };
}

async function* unread(producer: Producer, file: InputFile, digest: string): AsyncGenerator<Stretch> {
  const { path } = file;
  const { sources } = producer;
  const taken = sources.get(contentKey(digest)) ?? UNTOUCHED;
  producer.count(takenEarlier(taken));
  if (taken.complete) return;

  let { rejected } = taken;
  const bookmarksAt = (position: Pick<InputMark, 'records' | 'unreadable' | 'complete'>) => (more: number) => [
    sources.message(pathKey(path), { ...UNTOUCHED, digest }),
    sources.message(contentKey(digest), { ...UNTOUCHED, ...position, rejected: (rejected += more) }),
  ];
  const read = () => recordsOf(file, readingOf(producer.job.party, producer.schema));
  async function* again(): AsyncGenerator<Records> {
    for await (const each of read()) yield (await producer.shaper.shape(each)).records;
  }
  let [records, unreadable] = [0, 0];
  for await (const whole of read()) {
    const rest = without(whole, taken.records - records, taken.unreadable - unreadable);
    records += whole.payloads.length;
    unreadable += whole.rejects.length;
    if (rest.payloads.length + rest.rejects.length === 0) continue;
    const position = { records: Math.max(records, taken.records), unreadable: Math.max(unreadable, taken.unreadable) };
    const release = () => recycle(whole.payloads.bytes);
    const { records: shaped, passedOver } = await producer.shaper.shape(rest);
    yield {
      records: [shaped],
      passedOver,
      bookmarks: bookmarksAt({ ...position, complete: false }),
      whole: again,
      release,
    };
  }
  yield { records: [], bookmarks: bookmarksAt({ records, unreadable, complete: true }) };
}

/** A stretch without its first payloads and its first rejects. */
function without(records: Records, payloadCount: number, rejectCount: number): Records {
  const rejects = records.rejects.slice(Math.max(0, rejectCount));
  if (payloadCount <= 0) return { ...records, origin: (at) => records.origin(at), rejects };
  const length = Math.max(0, records.payloads.length - payloadCount);
  const payloads = pickBytes(
    records.payloads,
    Array.from({ length }, (_, at) => payloadCount + at),
  );
  return { ...records, payloads, origin: (at) => records.origin(payloadCount + at), rejects };
}
