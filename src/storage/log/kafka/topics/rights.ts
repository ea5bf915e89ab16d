import { hasCode } from '../../../../base/errors.ts';
import type { Topic } from '../../log.ts';
import { nameOf } from '../../rules.ts';
import { encodeBatch } from '../batches/encode.ts';
import { Cluster } from '../cluster.ts';
import { TOPIC_AUTHORIZATION_FAILED } from '../refusals.ts';
import * as requests from '../requests.ts';
import type { KafkaSettings } from '../settings.ts';
import { requestTopics } from './topics.ts';

/** No topic has this partition. */
const NOWHERE = 2 ** 31 - 1;
const NOBODY = { producerId: -1n, producerEpoch: -1, baseSequence: -1, transactional: false };

const GROUP_AUTHORIZATION_FAILED = 30;
const TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53;

/**
 * Finds out what a client may do on a cluster, without doing it.
 *
 * A broker checks the right before it looks at anything else in a request. So each question here is the real request,
 * made so that it cannot succeed: it names a partition or a member that does not exist. Any answer but a denial is a
 * yes. That changes nothing, fences no one, and works before the topics exist.
 */
export class Rights {
  readonly #cluster: Cluster;

  constructor(private readonly settings: KafkaSettings) {
    this.#cluster = new Cluster(settings);
  }

  async mayRead(topic: string): Promise<boolean> {
    const nowhere = { at: { topic, partition: NOWHERE }, from: 0, maxBytes: 1 };
    const { errorCode, partitions } = await this.#ask(requests.fetch([nowhere]));
    const partition = partitions.get(nameOf(nowhere.at));
    return (partition?.errorCode ?? errorCode) !== TOPIC_AUTHORIZATION_FAILED;
  }

  async mayWrite(topic: string): Promise<boolean> {
    const bytes = encodeBatch([{ key: null, value: null }], NOBODY);
    const { topics } = await this.#ask(requests.produce(null, [{ at: { topic, partition: NOWHERE }, bytes }]));
    return topics[0].partitions[0].errorCode !== TOPIC_AUTHORIZATION_FAILED;
  }

  async mayDelete(topic: string): Promise<boolean> {
    const topics = [{ topic, partitions: [{ partition: NOWHERE, offset: 0 }] }];
    const reply = await this.#ask(requests.deleteRecords({ topics, timeout: requests.BROKER_TIMEOUT_MS }));
    return reply.topics[0].partitions[0].errorCode !== TOPIC_AUTHORIZATION_FAILED;
  }

  /** @throws `BAD_PIPELINE` if the cluster would refuse the topic for its settings. */
  async mayCreate(topic: Topic): Promise<boolean> {
    const cluster = this.#cluster;
    try {
      await cluster.persist(async () =>
        requestTopics(cluster, await cluster.describe([]), [topic], this.settings, true),
      );
      return true;
    } catch (error) {
      if (hasCode(error, 'ACCESS_DENIED')) return false;
      throw error;
    }
  }

  async mayJoin(groupId: string): Promise<boolean> {
    const { errorCode } = await this.#ask(requests.heartbeat({ groupId, memberId: 'nobody', groupGenerationId: 0 }));
    return errorCode !== GROUP_AUTHORIZATION_FAILED;
  }

  /** @param topic Any. A request to enlist has to name one, and a denial of that is not this question's answer. */
  async mayTransact(transactionalId: string, topic: string): Promise<boolean> {
    const topics = [{ topic, partitions: [NOWHERE] }];
    const reply = await this.#ask(
      requests.addPartitionsToTxn({ transactionalId, producerId: '-1', producerEpoch: -1, topics }),
    );
    return reply.errors[0].partitionErrors[0].errorCode !== TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
  }

  close(): void {
    this.#cluster.close();
  }

  #ask<Reply>(call: requests.Call<Reply>): Promise<Reply> {
    return this.#cluster.persist(() => this.#cluster.sendToAny(call));
  }
}
