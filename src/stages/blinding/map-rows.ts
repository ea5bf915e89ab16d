import type { Observable } from 'rxjs';
import { ByteColumn, type Keys, pickKeys } from '../../base/batch.ts';
import { asBuffer } from '../../base/bytes.ts';
import { BlockjoinError } from '../../base/errors.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { Slice } from '../../job/transaction.ts';
import type { KeyForm } from '../../join/keys.ts';
import { commitTo } from '../../operators/commit-to.ts';
import { drain } from '../../operators/drain.ts';
import { paced } from '../../operators/paced.ts';
import { step } from '../../operators/step.ts';
import type { Cipher, Operation } from '../../privacy/cipher.ts';
import type { Journal } from '../../protocol/journals.ts';
import { largeBetween } from '../../protocol/large-rows.ts';
import type { KeyBatch } from '../../protocol/messages.ts';

/** A tenth of a second of one core, or a second without the native module: enough to be worth a commit. */
const CHUNK_VALUES = 4096;

export interface CipherPorts {
  readonly slice: Slice;
  readonly source: JournalTail<KeyBatch>;
  readonly cipher: Cipher;
  /** An operation has a value for each key of each row. */
  readonly keys: KeyForm;
  readonly partition: number;
  /** For messages. */
  readonly peer: string;
}

/** What to do with a chunk of rows, and which times go with the result: none, unless it gives them. */
interface Plan {
  readonly operation: Operation;
  readonly times?: BigInt64Array;
  /** Default: the source's. */
  readonly large?: readonly number[];
}

interface Chunk {
  readonly firstRow: number;
  readonly last: boolean;
  readonly large?: readonly number[];
  /** Under way on the cipher's threads. */
  readonly keys: Promise<Keys>;
}

/**
 * Takes a journal of keys through the cipher into another, row for row. It starts from the head of `target`, so a
 * restart never repeats the work that has been committed.
 */
export function mapRows(
  ports: CipherPorts,
  target: Journal<KeyBatch>,
  prepare: () => Promise<(firstRow: number, keys: Keys) => Promise<Plan>>,
): Observable<never> {
  const { slice, source, cipher } = ports;
  const chunkRows = Math.ceil(CHUNK_VALUES / ports.keys.count);

  async function* chunks(signal: AbortSignal): AsyncGenerator<Chunk> {
    const plan = await prepare();
    const done = slice.checkpoint.heads[target.topic];
    if (done.ended) return;
    for await (const { message } of source.followRows(done.rows, signal)) {
      for (let from = 0; from < message.keys.ids.length; from += chunkRows) {
        const length = Math.min(chunkRows, message.keys.ids.length - from);
        const firstRow = message.firstRow + from;
        const places = Array.from({ length }, (_, at) => from + at);
        const planned = await plan(firstRow, pickKeys(message.keys, places));
        const large = planned.large ?? largeBetween(message, firstRow, firstRow + length);
        const keys = perform(ports, firstRow, planned);
        // It may fail while an earlier chunk is still being waited for.
        keys.catch(() => {});
        yield { firstRow, last: false, keys, large };
      }
    }
    const none = { ids: ByteColumn.of([]), times: new BigInt64Array() };
    yield { firstRow: source.head.rows, last: true, keys: Promise.resolve(none) };
  }

  return paced(chunks, 4 * cipher.lanes).pipe(
    step(async (chunk) => ({ ...chunk, keys: await chunk.keys })),
    commitTo(slice, (batch) => (draft) => draft.append(target, (sequence) => ({ sequence, ...batch, span: null }))),
    drain(),
  );
}

async function perform({ cipher, keys, partition, peer }: CipherPorts, firstRow: number, plan: Plan): Promise<Keys> {
  const result = await cipher.perform(plan.operation);
  if ('invalidAt' in result) {
    const row = `row ${firstRow + Math.floor(result.invalidAt / keys.count)} of partition ${partition}`;
    throw new BlockjoinError('BAD_PEER', `The ${peer} sent an invalid group element for ${row}.`);
  }
  const { bytes } = result;
  const ends = keys.count === 1 ? result.ends : result.ends.filter((_, at) => (at + 1) % keys.count === 0);
  return { ids: new ByteColumn(asBuffer(bytes), ends), times: plan.times ?? new BigInt64Array(ends.length) };
}
