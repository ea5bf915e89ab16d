/** The refusals that every log makes, in the same words. */
import { BlockjoinError } from '../../base/errors.ts';
import { MAX_MESSAGE_BYTES } from '../../base/limits.ts';
import type { At, Bounds, Message, Write, Writer } from './log.ts';

export function nameOf({ topic, partition }: At): string {
  return `partition ${partition} of topic ${topic}`;
}

export function sizeOf({ key, value }: Message): number {
  return (key?.length ?? 0) + (value?.length ?? 0);
}

/** The most that a message's further headers take, with their lengths. */
export function headersSizeOf({ headers }: Message): number {
  if (!headers) return 0;
  return Object.entries(headers).reduce((sum, [name, value]) => sum + 10 + Buffer.byteLength(name + value), 0);
}

export function notFound(what: string, address: string): BlockjoinError {
  return new BlockjoinError('NOT_FOUND', `There is no ${what} at ${address}.`);
}

export function fenced(id: string): BlockjoinError {
  return new BlockjoinError('FENCED', `Another process has taken over as ${id}.`);
}

export function truncated(at: At, from: number, { start, end }: Bounds): BlockjoinError {
  const reason =
    from < start
      ? `offsets ${from} to ${start - 1} have been deleted. Check the topic's retention.`
      : `it ends at offset ${end}. It has lost records, or been created anew.`;
  return new BlockjoinError('TRUNCATED', `Cannot read ${nameOf(at)} from offset ${from}: ${reason}`);
}

/** Not a `BlockjoinError`: the mistake is the caller's, and no retry mends it. */
export function closed(address: string): Error {
  return new Error(`The log at ${address} has been closed.`);
}

/** Drops the writes that hold nothing, and refuses all if one message is too large. */
export function checkWrites(writes: readonly Write[]): Write[] {
  for (const { at, messages } of writes) {
    const large = messages.find((message) => sizeOf(message) > MAX_MESSAGE_BYTES);
    if (large) {
      const sizes = `${sizeOf(large)} bytes, and the limit is ${MAX_MESSAGE_BYTES}`;
      throw new BlockjoinError('TOO_LARGE', `A message for ${nameOf(at)} has ${sizes}.`);
    }
  }
  return writes.filter(({ messages }) => messages.length > 0);
}

export function keyToCompactBy(at: At, { key }: Message): Buffer {
  if (key === null) throw new Error(`A message for ${nameOf(at)} needs a key, since the topic is compacted.`);
  return key;
}

/** Holds a writer to its contract: one commit at a time, and none after a failure or `close`. */
export function strictWriter(id: string, writer: Writer): Writer {
  let busy = false;
  let spent: { reason: unknown } | undefined;

  return {
    async commit(writes) {
      if (spent) throw spent.reason;
      if (busy) throw new Error(`Writer ${id} was asked to commit while it was committing.`);
      busy = true;
      try {
        const checked = checkWrites(writes);
        if (checked.length > 0) await writer.commit(checked);
      } catch (reason) {
        spent = { reason };
        throw reason;
      } finally {
        busy = false;
      }
    },
    close() {
      spent ??= { reason: new Error(`Writer ${id} has been closed.`) };
      return writer.close();
    },
  };
}
