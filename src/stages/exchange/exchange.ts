import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import {
  type BehaviorSubject,
  combineLatest,
  concat,
  distinctUntilChanged,
  exhaustMap,
  first,
  ignoreElements,
  map,
  merge,
  NEVER,
  type Observable,
  type Observer,
  startWith,
  takeWhile,
} from 'rxjs';
import type { BufferPool } from '../../base/buffers.ts';
import type { ExchangeLink } from '../../job/exchange-link.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { Sections, Slice } from '../../job/transaction.ts';
import { acknowledge } from '../../operators/acknowledge.ts';
import { deferMinor } from '../../operators/defer-minor.ts';
import { latestMap } from '../../operators/latest-map.ts';
import { paced } from '../../operators/paced.ts';
import { task } from '../../operators/task.ts';
import type { Channel, Limits } from '../../protocol/channels.ts';
import type { Checkpoint } from '../../protocol/checkpoint.ts';
import type { Numbered, Progress } from '../../protocol/messages.ts';
import { receive } from './receive.ts';
import { answerRoll, callRoll, type RollCallPorts } from './roll-call.ts';
import { send } from './send.ts';

/** Nothing waits for news of what has been received but retention, and a sender that starts again. */
const WANTED_EVERY_MS = 1000;

export interface ExchangePorts {
  readonly slice: Slice<'inboxes'> & { readonly checkpoint$: Observable<Sections<'inboxes'>> };
  readonly journals: Record<keyof Checkpoint['heads'], JournalTail<Numbered>>;
  readonly link: ExchangeLink;
  readonly partition: number;
  /** Which turn at the partition this is. */
  readonly attempt: number;
  readonly channels: readonly Channel<Numbered>[];
  readonly limits: Limits;
  /** Called once both parties are ready, and each has been told. */
  readonly done: () => Promise<void>;
  /** How far this party's `dump` has got, and that of any other leader. */
  readonly dumped: Observable<Pick<Progress, 'staged' | 'ready'>>;
  /** The most that the other party has reported. This stage keeps it current. */
  readonly peer: BehaviorSubject<Progress>;
  /** Gets each time at which all that had reached the exchange has been taken in. */
  readonly caughtUp: Pick<Observer<number>, 'next'>;
  readonly rollCall: RollCallPorts;
  readonly buffers: BufferPool;
  readonly logger: Logger;
}

/**
 * All the stages of a partition that touch the exchange. They start once the peer's progress so far is known.
 * @param topicIds Those of the exchange's topics, by name.
 */
export function exchange(ports: ExchangePorts, topicIds: ReadonlyMap<string, string>): Observable<never> {
  const { slice, journals, link, partition, channels, limits, peer, caughtUp, buffers, logger } = ports;
  const carry = (channel: Channel<Numbered>): Observable<never> => {
    const at = link.at(channel.topic, partition);
    const line = { log: link.log, at, channel };
    if (channel.sender === link.role) return send({ ...line, outbox: journals[channel.outbox.topic], peer, buffers });
    return receive({ ...line, slice, limits, topicId: topicIds.get(at.topic) ?? '', logger }).pipe(
      map((atMs) => caughtUp.next(atMs)),
      ignoreElements(),
    );
  };
  return paced((signal) => hearPeer(ports, signal), 1).pipe(
    acknowledge(),
    exhaustMap(() => merge(...channels.map(carry), tellPeer(ports), NEVER)),
  );
}

/** Keeps the view of the peer current, and yields each time it has heard all there is. */
async function* hearPeer(
  { link, partition, channels, peer }: ExchangePorts,
  signal: AbortSignal,
): AsyncGenerator<void> {
  for await (const status of link.listen(partition, signal)) {
    const [{ met }, { created }] = [link, link.ledger.facts];
    if (status === 'caught up') yield;
    else if (status.progress && status.instance === met?.peerInstance && status.peerInstance === created?.instance) {
      peer.next(furthest(channels, peer.value, status.progress));
    }
  }
}

/** A worker that has lost its partition may still report, and a new one starts behind. Neither moves anything back. */
function furthest(channels: ExchangePorts['channels'], a: Progress, b: Progress): Progress {
  const highest = (key: 'wanted' | 'resends'): Record<string, number> =>
    Object.fromEntries(channels.map(({ topic }) => [topic, Math.max(a[key][topic] ?? 0, b[key][topic] ?? 0)]));
  return {
    wanted: highest('wanted'),
    resends: highest('resends'),
    staged: Math.max(a.staged, b.staged),
    ready: a.ready || b.ready,
    calledMs: Math.max(a.calledMs ?? 0, b.calledMs ?? 0),
    rowsAtCall: Math.max(a.rowsAtCall ?? 0, b.rowsAtCall ?? 0),
  };
}

/** Reports this party's progress whenever it changes, until both parties are ready and the peer has been told. */
function tellPeer(ports: ExchangePorts): Observable<never> {
  const { slice, link, partition, attempt, channels, dumped, peer, rollCall } = ports;
  const calls = (link.role === 'follower' ? callRoll : answerRoll)(rollCall, peer);
  const inbound = channels.filter(({ sender }) => sender !== link.role);
  const telling = combineLatest([slice.checkpoint$, dumped, calls.pipe(startWith({}))]).pipe(
    map(([{ heads, inboxes }, { staged, ready }, call]) => ({
      ...call,
      wanted: Object.fromEntries(inbound.map(({ topic, inbox }) => [topic, heads[inbox.topic].next])),
      resends: Object.fromEntries(inbound.map(({ topic }) => [topic, inboxes[topic].resends])),
      staged,
      ready,
    })),
    distinctUntilChanged((a, b) => isDeepStrictEqual(a, b)),
    takeWhile(({ ready }) => !ready, true),
    deferMinor(WANTED_EVERY_MS, (a, b) => isDeepStrictEqual({ ...a, wanted: {} }, { ...b, wanted: {} })),
    // Compaction must not keep a stale owner's report in place of a later one. Nor may a delayed one replace the last.
    latestMap((progress) => link.say(partition, `${progress.ready ? 'ready' : 'progress'}-${attempt}`, { progress })),
  );
  return concat(telling, peer.pipe(first(({ ready }) => ready)), task(ports.done)).pipe(ignoreElements());
}
