import type { Metadata, TopicMetadata } from 'kafkajs/src/protocol/requests/index.js';
import { BufferPool } from '../../../base/buffers.ts';
import { BlockjoinError } from '../../../base/errors.ts';
import { SPARE_BYTES } from '../../../base/limits.ts';
import type { At } from '../log.ts';
import { closed, nameOf, notFound } from '../rules.ts';
import { Waiters } from '../waiters.ts';
import { type Endpoint, formatEndpoint, parseEndpoint, prepareSecurity } from './connection/endpoint.ts';
import { Pool } from './connection/pool.ts';
import type { Wanted } from './metadata.ts';
import { check, type Subject, UNKNOWN_TOPIC_OR_PARTITION } from './refusals.ts';
import { type Call, findCoordinator, groupBy } from './requests.ts';
import { type Leader, Routes } from './routes.ts';
import { Setback, type SetbackKind } from './setback.ts';
import type { KafkaSettings } from './settings.ts';
import { Survey } from './survey.ts';

/** An election follows a crash only once the dead broker's session has run out: by default 9 s, or 18 s with ZooKeeper. */
const ELECTION_MS = 30_000;
/** A cluster that answers "not yet" is alive, and earns more patience than one that does not answer. */
const PATIENCE_MS: Record<SetbackKind, number> = {
  down: 3000,
  fault: 10_000,
  lost: ELECTION_MS,
  moved: ELECTION_MS,
  busy: ELECTION_MS,
  throttled: Infinity,
};
/** A deposed leader that does not know it gives no error, so routes are also checked by their age. */
const ROUTES_MAX_AGE_MS = 5000;
/** Closing a transaction takes a broker a millisecond or two, and every commit waits for the last. */
const FIRST_PAUSE_MS = 1;
const MAX_PAUSE_MS = 500;

const GROUP = 0;
const TRANSACTION = 1;

/** Finds the broker that a request must go to, and tries again when it has moved. */
export class Cluster {
  readonly address: string;
  readonly routes = new Routes();
  readonly buffers = new BufferPool(SPARE_BYTES);
  readonly #pool: Pool;
  readonly #seeds: readonly Endpoint[];
  readonly #survey: Survey;
  readonly #pauses = new Waiters();
  /** The topics whose routes no setback has put in doubt. Promises, so that many readers ask once. */
  readonly #routed = new Map<string, Promise<TopicMetadata>>();
  readonly #coordinators = new Map<string, Endpoint>();
  #checkedMs = performance.now();
  #closed = false;

  constructor(settings: KafkaSettings, warn: (message: string) => void = () => {}) {
    if (settings.brokers.length === 0) throw new BlockjoinError('BAD_PIPELINE', 'The list of brokers is empty.');
    this.#seeds = settings.brokers.map(parseEndpoint);
    this.address = settings.brokers.join();
    this.#pool = new Pool(prepareSecurity(settings), this.buffers, warn);
    this.#survey = new Survey(this.#pool, this.#seeds);
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  /** Repeats `attempt` while it meets setbacks, within reason. The signal ends the repeating, not an attempt. */
  async persist<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    let startMs = performance.now();
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof Setback)) throw error;
        const { kind, message } = error;
        if (kind === 'throttled') startMs = performance.now();
        else if (kind !== 'busy') this.#doubtRoutes();
        if (signal?.aborted) throw error;
        if (performance.now() - startMs > PATIENCE_MS[kind]) {
          throw kind === 'fault' ? new BlockjoinError('BROKER_REFUSED', message) : error;
        }
      }
      await this.pause(pauseMs, signal);
    }
  }

  /** Ends early when the signal fires or the cluster is closed. */
  pause(pauseMs: number, signal?: AbortSignal): Promise<void> {
    return this.#pauses.wait(() => this.#closed, pauseMs, signal);
  }

  sendToAny<Reply>(call: Call<Reply>): Promise<Reply> {
    return this.#survey.sendToAny(call);
  }

  /** Sends each leader one request, about its share of `items`. Nothing is still under way when this settles. */
  async sendToLeaders<T extends { at: At }, Reply>(
    items: readonly T[],
    toCall: (share: T[]) => Call<Reply>,
  ): Promise<{ leader: Endpoint; reply: Reply }[]> {
    const routed = await Promise.all(items.map(async (item) => ({ item, leader: await this.leader(item.at) })));
    const replies = Array.from(groupBy(routed, ({ leader }) => formatEndpoint(leader)).values(), async (share) => {
      const [{ leader }] = share;
      return { leader, reply: await this.send(leader, toCall(share.map(({ item }) => item))) };
    });
    await Promise.allSettled(replies);
    return Promise.all(replies);
  }

  /** Sends to the coordinator of the subject's group or, if it has none, of its transactional id. */
  async sendToCoordinator<Reply>(subject: Subject, call: Call<Reply>): Promise<Reply> {
    const [coordinatorType, groupId] = subject.group
      ? [GROUP, subject.group]
      : [TRANSACTION, subject.transactionalId ?? ''];
    const key = `${coordinatorType}:${groupId}`;
    this.#checkRoutesIfOld();
    let coordinator = this.#coordinators.get(key);
    if (!coordinator) {
      const reply = await this.sendToAny(findCoordinator({ groupId, coordinatorType }));
      check(reply.errorCode, subject);
      this.#coordinators.set(key, (coordinator = reply.coordinator));
    }
    return this.send(coordinator, call);
  }

  /** Sends to the broker that `view` names as the one to create and delete topics. */
  sendToController<Reply>(view: Metadata, call: Call<Reply>): Promise<Reply> {
    const controller = view.brokers.find(({ nodeId }) => nodeId === view.controllerId);
    return controller ? this.send(controller, call) : this.sendToAny(call);
  }

  /** Asks afresh. */
  async describe(topics: Wanted): Promise<Metadata> {
    const view = await this.#survey.describe(topics);
    if (topics !== 'all') this.routes.learn(view);
    const live = new Set(view.brokers.map(formatEndpoint));
    for (const [key, broker] of this.#coordinators)
      if (!live.has(formatEndpoint(broker))) this.#coordinators.delete(key);
    return view;
  }

  async describeTopic(topic: string): Promise<TopicMetadata> {
    const [described] = (await this.describe([topic])).topicMetadata;
    if (described.topicErrorCode === UNKNOWN_TOPIC_OR_PARTITION) throw notFound(`topic ${topic}`, this.address);
    check(described.topicErrorCode, { address: this.address, right: 'Describe', topic });
    return described;
  }

  async leader(at: At): Promise<Leader> {
    this.#checkRoutesIfOld();
    const isRouted = await this.#routed.get(at.topic)?.catch(() => false);
    const known = isRouted && this.routes.leader(at);
    if (known) return known;

    const finding = this.describeTopic(at.topic);
    this.#routed.set(at.topic, finding);
    const { partitionMetadata } = await finding;
    if (!partitionMetadata.some(({ partitionId }) => partitionId === at.partition))
      throw notFound(nameOf(at), this.address);
    const leader = this.routes.leader(at);
    if (!leader) throw new Setback('moved', `Kafka at ${this.address} has no leader for ${nameOf(at)}.`);
    return leader;
  }

  /** Sends to a broker that the cluster named, at an address that the user may never have seen. */
  async send<Reply>(broker: Endpoint, call: Call<Reply>): Promise<Reply> {
    try {
      return await this.#pool.send({ host: broker.host, port: broker.port }, call);
    } catch (error) {
      if (!(error instanceof Setback)) throw error;
      const isSeed = this.#seeds.some((seed) => formatEndpoint(seed) === formatEndpoint(broker));
      const origin = isSeed ? '' : ` The cluster at ${this.address} gave that address, from its advertised.listeners.`;
      throw new Setback(this.#survey.brokers.length > 1 ? 'lost' : 'down', error.message + origin, {
        cause: error.cause,
      });
    }
  }

  close(): void {
    this.#closed = true;
    this.#pool.close(closed(this.address));
    this.#pauses.releaseAll();
  }

  #doubtRoutes(): void {
    this.#routed.clear();
    this.#coordinators.clear();
    this.#survey.distrust();
  }

  #checkRoutesIfOld(): void {
    if (performance.now() - this.#checkedMs < ROUTES_MAX_AGE_MS || this.#survey.brokers.length < 2) return;
    this.#checkedMs = performance.now();
    // Whatever makes this fail, the next request meets too.
    this.describe(this.routes.topics).catch(() => {});
  }
}
