import { isDeepStrictEqual } from 'node:util';
import {
  concatMap,
  distinctUntilChanged,
  exhaustMap,
  filter,
  ignoreElements,
  map,
  merge,
  type Observable,
  share,
  switchMap,
  tap,
  throttleTime,
} from 'rxjs';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import { sleep } from '../base/waiting.ts';
import { agreedTerms } from '../config/terms.ts';
import type { Job } from '../job/job.ts';
import { outlastOutages } from '../operators/outlast-outages.ts';
import { withSignal } from '../operators/with-signal.ts';
import { handshake, sayHello } from '../stages/exchange/handshake.ts';

/* A worker's dealings with the other party about the job as a whole. */

/** How soon a worker notices that a topic has been deleted, if no request of its stages shows it first. */
export const TOPIC_WATCH_MS = 3000;

/** With every second look at the topics. */
const HEARTBEAT_MS = 1.5 * TOPIC_WATCH_MS;

/** By the topic's name. */
export type ExchangeTopicIds = ReadonlyMap<string, string>;

/** The exchange's topics are missing for a moment when someone has removed them, until {@link meetPeer} makes them again. */
export function isExchangeOutage(error: unknown): boolean {
  return hasCode(error, 'UNREACHABLE', 'NOT_FOUND');
}

/**
 * Emits once data may cross. Nothing on the exchange is the only copy, so a topic that is deleted there is made again,
 * the handshake is repeated, and this emits again for the stages to start over.
 */
export function meetPeer(job: Job): Observable<ExchangeTopicIds> {
  const { link, logger, settings } = job;
  // An exchange that has never answered is more likely a wrong address than an outage.
  let hasAnswered = job.ledger.facts.met !== undefined;
  const mayPass = (error: unknown): boolean => hasAnswered && isExchangeOutage(error);

  const shakeHands = (ids: ExchangeTopicIds): Observable<ExchangeTopicIds> =>
    handshake({ link, terms: agreedTerms(settings) }).pipe(
      tap((step) => {
        hasAnswered = true;
        if (step === 'hello is missing') logger.warn(missingHello(job));
      }),
      filter((step) => step === 'agreed'),
      concatMap(() => checkPartitions(job, ids)),
      concatMap(() => widenForPeer(job, ids)),
      map(() => ids),
      // The topics were there a moment ago, so a missing one is no sign of a wrong address.
      outlastOutages(logger, (error) => mayPass(error) || hasCode(error, 'NOT_FOUND')),
    );
  const looks = withSignal((signal) => watchTopics(job, signal)).pipe(outlastOutages(logger, mayPass), share());
  return looks.pipe(
    distinctUntilChanged((a, b) => isDeepStrictEqual(a, b)),
    switchMap((ids) => merge(shakeHands(ids), beat(job, looks))),
  );
}

/**
 * Lets the other party tell a quiet stream from a dead worker. A beat follows a look that found the same topics, so
 * that it is not the first message of one made anew, which {@link repeatFarewell} would take for all being said.
 */
function beat({ link, logger }: Job, looks: Observable<unknown>): Observable<never> {
  const say = (): Promise<void> =>
    link
      .say(0, 'heartbeat', {})
      .catch((error: unknown) => logger.debug(`A heartbeat was not sent. ${messageOf(error)}`));
  return looks.pipe(throttleTime(HEARTBEAT_MS), exhaustMap(say), ignoreElements());
}

async function* watchTopics(job: Job, signal: AbortSignal): AsyncGenerator<ExchangeTopicIds> {
  const topics = job.topics.allExchange(job.shape);
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    let ids = await job.exchange.topicIds(topics.map(({ name }) => name));
    const missing = topics.filter(({ name }) => !ids.has(name));
    if (missing.length > 0 && job.ledger.facts.met) {
      job.logger.warn(`Making ${missing.map(({ name }) => name).join(', ')} again, which someone has deleted.`);
    }
    if (missing.length > 0 || isFirst) {
      await job.exchange.createTopics(topics);
      ids = await job.exchange.topicIds(topics.map(({ name }) => name));
    }
    yield ids;
    await sleep(TOPIC_WATCH_MS, signal);
  }
}

/** The parties agree on the count by now, so a topic with another was made by someone else, such as the broker itself. */
async function checkPartitions(job: Job, ids: ExchangeTopicIds): Promise<void> {
  for (const topic of ids.keys()) {
    const found = await job.exchange.partitionCount(topic);
    if (found === job.settings.partitions) continue;
    const fault = `The topic ${topic} has ${found} partitions, and the job has ${job.settings.partitions}.`;
    throw new BlockjoinError('NOT_FOUND', `${fault} Delete it, and the workers make it again.`);
  }
}

/** A peer that knows no parts sends and takes large messages whole. */
async function widenForPeer({ ledger, exchange }: Job, ids: ExchangeTopicIds): Promise<void> {
  if (!ledger.facts.met?.features?.includes('parts')) await exchange.parts?.widen([...ids.keys()]);
}

function missingHello({ link, peer }: Job): string {
  const lost = `The topic ${link.at(`${peer}-status`).topic} has lost what the ${peer} said.`;
  return `${lost} Waiting for a worker of the ${peer} to say it again, which it does even if its side has finished.`;
}

/** For a side that has finished: tells the peer so again, if the exchange has lost that before the peer heard it. */
export async function repeatFarewell(job: Job): Promise<void> {
  const { link, settings } = job;
  try {
    if ((await link.log.end(link.at(`${job.role}-status`))) > 0) return;
    for (const [partition, { dump }] of (await job.checkpoints(true)).entries()) {
      await link.say(partition, 'progress', {
        progress: { wanted: {}, resends: {}, staged: dump.blocks, ready: true },
      });
    }
    await sayHello({ link, terms: agreedTerms(settings) });
  } catch (error) {
    job.logger.debug(`The exchange was not asked whether the ${job.peer} still waits. ${messageOf(error)}`);
  }
}
