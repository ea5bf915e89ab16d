import type { Logger } from 'pino';
import { defer, filter, map, type Observable } from 'rxjs';
import { BlockjoinError, hasCode, messageOf } from '../../base/errors.ts';
import { MAX_EXCHANGE_BYTES } from '../../base/limits.ts';
import { followPages } from '../../job/reading.ts';
import type { Change, Slice } from '../../job/transaction.ts';
import { acknowledge } from '../../operators/acknowledge.ts';
import { commitTo } from '../../operators/commit-to.ts';
import { paced } from '../../operators/paced.ts';
import type { Channel, Limits } from '../../protocol/channels.ts';
import type { Numbered } from '../../protocol/messages.ts';
import type { At, Entry, Log } from '../../storage/log/log.ts';
import { nameOf } from '../../storage/log/rules.ts';

const PAGES_IN_FLIGHT = 2;

interface ReceivePorts<T extends Numbered> {
  readonly channel: Channel<T>;
  readonly slice: Slice<'inboxes'>;
  readonly limits: Limits;
  readonly log: Log;
  readonly at: At;
  /** Which topic of that name it is. */
  readonly topicId: string;
  readonly logger: Logger;
}

interface Arrivals<T> {
  /** Each entry's message, unless it could not be read. */
  readonly entries: readonly { readonly offset: number; readonly message: T | undefined }[];
  /** The exchange has lost messages, and reading goes on from this offset. */
  readonly lostBefore?: number;
  readonly caughtUpMs?: number;
}

/**
 * Copies what the other party sends into a journal at home: checked, in sequence, and each message once. The rest of
 * the partition reads only that copy, so it neither trusts the exchange nor stops when the exchange does.
 * @returns Each time at which all that had reached the exchange has been taken in.
 */
export function receive<T extends Numbered>(ports: ReceivePorts<T>): Observable<number> {
  return defer(() =>
    paced((signal) => arrivals(ports, signal), PAGES_IN_FLIGHT).pipe(
      commitTo(ports.slice, acceptor(ports)),
      acknowledge(),
      map(({ caughtUpMs }) => caughtUpMs),
      filter((caughtUpMs) => caughtUpMs !== undefined),
    ),
  );
}

async function* arrivals<T extends Numbered>(ports: ReceivePorts<T>, signal: AbortSignal): AsyncGenerator<Arrivals<T>> {
  const { channel, slice, log, at, topicId, logger } = ports;
  const read = ({ offset, value }: Entry): T | undefined => {
    try {
      if (value && value.length > MAX_EXCHANGE_BYTES) throw new Error(`It has ${value.length} bytes.`);
      return channel.crossing(channel.inbox.codec.decode(value));
    } catch (error) {
      // What a later release wrote is no junk: to pass it over would be to ask for it again for ever.
      if (hasCode(error, 'UNSUPPORTED_VERSION')) throw error;
      logger.warn({ topic: at.topic, offset }, `Passing over a message of the ${channel.sender}. ${messageOf(error)}`);
      return undefined;
    }
  };

  // An offset means nothing in another topic of the same name. Release 0.1.0 did not note which it had read.
  const saved = slice.checkpoint.inboxes[channel.topic];
  let isLost = saved.topicId === undefined ? saved.offset > 0 : saved.topicId !== topicId;
  for (let from = saved.offset; !signal.aborted; isLost = true) {
    if (isLost) {
      from = (await log.bounds(at)).start;
      yield { entries: [], lostBefore: from };
    }
    try {
      for await (const { entries, next, end } of followPages(log, at, from, signal)) {
        const caughtUpMs = next >= end ? Date.now() : undefined;
        yield { entries: entries.map((entry) => ({ offset: entry.offset, message: read(entry) })), caughtUpMs };
      }
    } catch (error) {
      if (!hasCode(error, 'TRUNCATED')) throw error;
      logger.warn(`${messageOf(error)} Asking the ${channel.sender} to send again.`);
    }
  }
}

function acceptor<T extends Numbered>(ports: ReceivePorts<T>): (arrived: Arrivals<T>) => Change<'inboxes'> {
  const { channel, limits, at, topicId } = ports;
  /** A gap is open, and the sender has been asked to go back. The offset stays before it, so a restart asks again. */
  let isAwaitingResend = false;

  return ({ entries, lostBefore }) =>
    (draft) => {
      const { inboxes, heads } = draft.checkpoint;
      const [inbox, head] = [inboxes[channel.topic], heads[channel.inbox.topic]];
      if (lostBefore !== undefined) Object.assign(inbox, { offset: lostBefore, resends: inbox.resends + 1 });
      inbox.topicId = topicId;

      for (const { offset, message } of entries) {
        if (message && !head.ended && message.sequence > head.next && !isAwaitingResend) {
          inbox.resends++;
          isAwaitingResend = true;
        } else if (message && !head.ended && message.sequence === head.next) {
          const fault = channel.findFault(message, draft.checkpoint, limits);
          if (fault) {
            const which = `The ${channel.sender}'s message at offset ${offset} of ${nameOf(at)}`;
            throw new BlockjoinError('BAD_PEER', `${which} is refused: ${fault}.`);
          }
          draft.append(channel.inbox, () => message);
          isAwaitingResend = false;
        }
        if (!isAwaitingResend) inbox.offset = offset + 1;
      }
    };
}
