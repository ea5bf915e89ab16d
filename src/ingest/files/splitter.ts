import type { Layout } from '../../base/batch.ts';
import { BufferPool, recycle } from '../../base/buffers.ts';
import { ByteWriter } from '../../base/bytes.ts';
import { BlockjoinError } from '../../base/errors.ts';
import { MAX_RECORD_BYTES, mebibytes, SPARE_BYTES } from '../../base/limits.ts';
import { type PositionUnit, type Records, RecordsBuilder } from '../../records/records.ts';
import type { Chunks } from './chunks.ts';

export const STRETCH_BYTES = 1 << 20;

/** What {@link Splitter.next} returns when it needs more bytes. */
export const INCOMPLETE = -1;

/** Cuts the bytes of one input into records. */
export interface Splitter {
  readonly layout: Layout;
  readonly unit: PositionUnit;
  /**
   * Takes one record, or something between records, from `start` on, and returns where the next begins.
   * When `isLast`, no bytes follow these, and the answer is never {@link INCOMPLETE}.
   */
  next(bytes: Buffer, start: number, isLast: boolean, out: RecordsBuilder): number;
  /** Called once, after the last byte. */
  finish?(): void;
}

/**
 * Runs a splitter over an input. Apart from pauses, a stretch ends where its own content makes it full, so the
 * same input always gives the same stretches. One without records still gives a stretch, for the sake of its layout.
 * It recycles the chunks, and the caller may recycle the payloads.
 */
export async function* split(chunks: Chunks, splitter: Splitter, name: string): AsyncGenerator<Records> {
  const buffers = new BufferPool(SPARE_BYTES);
  let out = new RecordsBuilder(splitter.layout, name, splitter.unit);
  let hasYielded = false;
  const pending = new ByteWriter();
  let retryAtBytes = 0;

  function take(): Records {
    const records = out.build();
    out = new RecordsBuilder(splitter.layout, name, splitter.unit, out.size + (out.size >> 4), buffers);
    hasYielded = true;
    return records;
  }

  function* splitPending(isLast: boolean): Generator<Records> {
    const bytes = pending.view();
    let at = 0;
    while (at < bytes.length) {
      const next = splitter.next(bytes, at, isLast, out);
      if (next === INCOMPLETE) break;
      at = next;
      if (out.size >= STRETCH_BYTES) yield take();
    }
    bytes.copyWithin(0, at);
    pending.length -= at;
    // Trying a long record again after every chunk would take quadratic time.
    retryAtBytes = 2 * pending.length;
  }

  for await (const chunk of chunks) {
    const isPause = chunk.length === 0;
    pending.write(chunk);
    recycle(chunk);
    if (isPause || pending.length >= retryAtBytes) yield* splitPending(false);
    if (isPause && !out.isEmpty) yield take();
  }
  yield* splitPending(true);
  splitter.finish?.();
  if (!out.isEmpty || !hasYielded) yield take();
}

/** Such a record is not a reject: it cannot be held, and finding its end could take for ever. */
export function recordTooLarge(origin: string): BlockjoinError {
  return new BlockjoinError(
    'TOO_LARGE',
    `${origin}: the record is larger than the limit of ${mebibytes(MAX_RECORD_BYTES)}. Remove it or make it smaller.`,
  );
}
