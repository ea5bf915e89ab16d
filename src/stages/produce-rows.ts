import { isObservable, type Observable } from 'rxjs';
import type { Records } from '../formats/records.ts';
import { type Row, recordsOf } from '../formats/rows.ts';
import { breathe, sleep } from '../waiting.ts';
import type { Producer } from './produce.ts';

/** A plain object, or an encoded `tf.Example`. */
export type RawRecord = Row | Uint8Array;
export type RecordSource = Iterable<RawRecord> | AsyncIterable<RawRecord> | Observable<RawRecord>;

const BATCH_ROWS = 4096;
/** How long a batch that is not full waits for more. */
const LINGER_MS = 20;

/** Adds a program's records. An iterable is read only as fast as the log takes it; an Observable cannot be slowed. */
export function produceRows(producer: Producer, source: RecordSource): Promise<void> {
  return producer.addStream((signal) => batches(source, signal));
}

async function* batches(source: RecordSource, signal: AbortSignal): AsyncGenerator<Records> {
  const queue: RawRecord[] = [];
  let ending: { error?: unknown } | undefined;
  let wakeReader = (): void => {};
  let wakeWriter = (): void => {};
  const end = (how: { error?: unknown }): void => {
    ending = how;
    wakeReader();
  };
  const push = (record: RawRecord): void => {
    // It is encoded later, and a source may fill the same object or buffer again meanwhile.
    queue.push(copyOf(record));
    wakeReader();
  };
  const pump = async (records: Iterable<RawRecord> | AsyncIterable<RawRecord>): Promise<void> => {
    for await (const record of records) {
      push(record);
      if (queue.length >= BATCH_ROWS) await new Promise<void>((resolve) => (wakeWriter = resolve));
      if (signal.aborted) return;
    }
  };

  const observer = { next: push, error: (error: unknown) => end({ error }), complete: () => end({}) };
  const subscription = isObservable(source)
    ? source.subscribe(observer)
    : void pump(source).then(observer.complete, observer.error);
  signal.addEventListener('abort', () => {
    subscription?.unsubscribe();
    wakeWriter();
    end({});
  });

  for (let taken = 0; !ending || queue.length > 0; ) {
    if (queue.length === 0) await new Promise<void>((resolve) => (wakeReader = resolve));
    await breathe();
    if (!ending && queue.length < BATCH_ROWS) await sleep(LINGER_MS);
    const rows = queue.splice(0, BATCH_ROWS);
    wakeWriter();
    if (rows.length > 0) yield recordsOf(rows, taken);
    taken += rows.length;
  }
  if ('error' in ending) throw ending.error;
}

/** What is no record stays as it is, to be rejected. */
function copyOf(record: RawRecord): RawRecord {
  if (record instanceof Uint8Array) return Buffer.from(record);
  return record instanceof Object && Object.getPrototypeOf(record) === Object.prototype ? { ...record } : record;
}
