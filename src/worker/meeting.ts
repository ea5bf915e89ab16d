import { isDeepStrictEqual } from 'node:util';
import {
  concatMap,
  distinctUntilChanged,
  exhaustMap,
  filter,
  ignoreElements,
  map,
  merge,
  mergeWith,
  type Observable,
  share,
  skipWhile,
  switchMap,
  tap,
  throttleTime,
} from 'rxjs';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import { sleep } from '../base/waiting.ts';
import { agreedTerms } from '../config/terms.ts';
import { type ExchangeLink, HEARTBEAT_KEY, SILENT_MS } from '../job/exchange-link.ts';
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
export function meetPeer(job: Job, link: ExchangeLink): Observable<ExchangeTopicIds> {
  const { logger, settings } = job;
  // An exchange that has never answered is more likely a wrong address than an outage.
  let hasAnswered = link.met !== undefined;
  const mayPass = (error: unknown): boolean => hasAnswered && isExchangeOutage(error);

  const shakeHands = (ids: ExchangeTopicIds): Observable<ExchangeTopicIds> =>
    handshake({ link, terms: agreedTerms(settings) }).pipe(
      tap((step) => {
        hasAnswered = true;
        if (step === 'hello is missing') logger.warn(missingHello(link));
      }),
      filter((step) => step === 'agreed'),
      concatMap(() => checkPartitions(job, link, ids)),
      concatMap(() => widenForPeer(link, ids)),
      map(() => ids),
      // The topics were there a moment ago, so a missing one is no sign of a wrong address.
      outlastOutages(logger, (error) => mayPass(error) || hasCode(error, 'NOT_FOUND')),
    );
  const looks = withSignal((signal) => watchTopics(job, link, signal)).pipe(outlastOutages(logger, mayPass), share());
  return looks.pipe(
    distinctUntilChanged((a, b) => isDeepStrictEqual(a, b)),
    switchMap((ids) => merge(shakeHands(ids), beat(job, link, looks))),
    mergeWith(logPauses(job, link, looks)),
  );
}

function logPauses({ logger }: Job, link: ExchangeLink, looks: Observable<unknown>): Observable<never> {
  return looks.pipe(
    map(() => link.isPaused),
    skipWhile((isPaused) => !isPaused),
    distinctUntilChanged(),
    tap((isPaused) => (isPaused ? logger.warn('The job waits for another leader.') : logger.info('The job goes on.'))),
    ignoreElements(),
  );
}

/**
 * Lets the other party tell a quiet stream from a dead worker. A beat follows a look that found the same topics, so
 * that it is not the first message of one made anew, which {@link repeatFarewell} would take for all being said.
 */
function beat({ links, logger }: Job, link: ExchangeLink, looks: Observable<unknown>): Observable<never> {
  const sinceMs = Date.now();
  // A leader is told that the job waits, and not for whom.
  const isAway = (other: ExchangeLink): boolean =>
    other !== link && Date.now() - Math.max(other.heardMs ?? 0, sinceMs) > SILENT_MS;
  const say = (): Promise<void> =>
    link
      .say(0, HEARTBEAT_KEY, { paused: links.some(isAway) })
      .catch((error: unknown) => logger.debug(`A heartbeat was not sent. ${messageOf(error)}`));
  return looks.pipe(throttleTime(HEARTBEAT_MS), exhaustMap(say), ignoreElements());
}

async function* watchTopics(job: Job, link: ExchangeLink, signal: AbortSignal): AsyncGenerator<ExchangeTopicIds> {
  const topics = link.topics(job.shape);
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    let ids = await link.log.topicIds(topics.map(({ name }) => name));
    const missing = topics.filter(({ name }) => !ids.has(name));
    if (missing.length > 0 && link.met) {
      job.logger.warn(`Making ${missing.map(({ name }) => name).join(', ')} again, which someone has deleted.`);
    }
    if (missing.length > 0 || isFirst) {
      await link.log.createTopics(topics);
      ids = await link.log.topicIds(topics.map(({ name }) => name));
    }
    yield ids;
    await sleep(TOPIC_WATCH_MS, signal);
  }
}

/** The parties agree on the count by now, so a topic with another was made by someone else, such as the broker itself. */
async function checkPartitions(job: Job, link: ExchangeLink, ids: ExchangeTopicIds): Promise<void> {
  for (const topic of ids.keys()) {
    const found = await link.log.partitionCount(topic);
    if (found === job.settings.partitions) continue;
    const fault = `The topic ${topic} has ${found} partitions, and the job has ${job.settings.partitions}.`;
    throw new BlockjoinError('NOT_FOUND', `${fault} Delete it, and the workers make it again.`);
  }
}

/** A peer that knows no parts sends and takes large messages whole. */
async function widenForPeer({ met, log }: ExchangeLink, ids: ExchangeTopicIds): Promise<void> {
  if (!met?.features?.includes('parts')) await log.parts?.widen([...ids.keys()]);
}

function missingHello(link: ExchangeLink): string {
  const { peer } = link.titles;
  const lost = `The topic ${link.at(`${link.peer}-status`).topic} has lost what the ${peer} said.`;
  return `${lost} Waiting for a worker of the ${peer} to say it again, which it does even if its side has finished.`;
}

/** For a side that has finished: tells the peer so again, if the exchange has lost that before the peer heard it. */
export async function repeatFarewell(job: Job, link: ExchangeLink): Promise<void> {
  const { settings } = job;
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
