import {
  type BehaviorSubject,
  catchError,
  defer,
  distinctUntilChanged,
  first,
  map,
  type Observable,
  switchMap,
  throwError,
  timeout,
} from 'rxjs';
import { type BufferPool, recycle } from '../../base/buffers.ts';
import { hasCode } from '../../base/errors.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import { drain } from '../../operators/drain.ts';
import { paced } from '../../operators/paced.ts';
import { step } from '../../operators/step.ts';
import type { Channel } from '../../protocol/channels.ts';
import type { Numbered, Progress } from '../../protocol/messages.ts';
import type { At, Log, Message } from '../../storage/log/log.ts';

const APPEND_BYTES = 1 << 20;
/** How far behind an earlier owner's this owner's news of the other party can be. */
const STATUS_DELAY_MS = 3000;

interface SendPorts<T extends Numbered> {
  readonly channel: Channel<T>;
  readonly outbox: JournalTail<T>;
  readonly log: Log;
  readonly at: At;
  readonly peer: BehaviorSubject<Progress>;
  readonly buffers: BufferPool;
}

/**
 * Forwards a journal to the exchange. It keeps no state: it starts from the number that the other party wants, and
 * goes back there whenever it is asked to.
 */
export function send<T extends Numbered>({ channel, outbox, log, at, peer, buffers }: SendPorts<T>): Observable<never> {
  const wanted = (): number => peer.value.wanted[channel.topic] ?? 0;

  const sending: Observable<never> = defer(() => {
    let next = wanted();
    async function* unsent(signal: AbortSignal): AsyncGenerator<Message[]> {
      let [messages, bytes]: [Message[], number] = [[], 0];
      for await (const stored of outbox.follow(next, signal)) {
        if (next++ >= wanted()) {
          messages.push({ key: null, value: channel.outbox.codec.encode(channel.crossing(stored.message), buffers) });
          bytes += stored.bytes;
        }
        if (messages.length === 0 || (bytes < APPEND_BYTES && next < outbox.head.next)) continue;
        yield messages;
        [messages, bytes] = [[], 0];
      }
    }
    // An earlier copy may have arrived meanwhile, and retention then lets the message go. Where the exchange has lost
    // the other party's word, only its next can tell.
    const resumeIfArrived = (error: unknown): Observable<never> =>
      peer.pipe(
        first((said) => channel.topic in said.wanted),
        switchMap(() =>
          peer.pipe(
            first(() => wanted() > next),
            timeout({ first: STATUS_DELAY_MS, with: () => throwError(() => error) }),
          ),
        ),
        switchMap(() => sending),
      );
    return paced(unsent, 1).pipe(
      step(async (messages) => {
        await log.append(at, messages);
        for (const { value } of messages) if (value) recycle(value);
      }),
      drain(),
      catchError((error: unknown) => (hasCode(error, 'TRUNCATED') ? resumeIfArrived(error) : throwError(() => error))),
    );
  });

  return peer.pipe(
    map(({ resends }) => resends[channel.topic] ?? 0),
    distinctUntilChanged(),
    switchMap(() => sending),
  );
}
