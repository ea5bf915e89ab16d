import type { Metadata } from 'kafkajs/src/protocol/requests/index.js';
import { hasCode, messageOf } from '../../../../base/errors.ts';
import type { Topic } from '../../log.ts';
import type { Cluster } from '../cluster.ts';
import { askOffsets } from '../offsets.ts';
import {
  check,
  INVALID_CONFIG,
  POLICY_VIOLATION,
  TOPIC_ALREADY_EXISTS,
  UNKNOWN_TOPIC_OR_PARTITION,
} from '../refusals.ts';
import * as requests from '../requests.ts';
import { Setback } from '../setback.ts';
import type { KafkaSettings } from '../settings.ts';
import { bestConfig, neededConfig, replicasFor } from './topic-plan.ts';

/** Looks before it creates, so that a client without the Create right can use topics that were made for it. */
export async function createTopics(cluster: Cluster, topics: readonly Topic[], settings: KafkaSettings): Promise<void> {
  if (topics.length === 0) return;
  const { address } = cluster;
  const wanted = new Map(topics.map((topic) => [topic.name, topic]));
  const requested = new Set<string>();

  await cluster.persist(async () => {
    const view = await cluster.describe([...wanted.keys()]);
    const missing = new Set<string>();
    for (const { topic, topicErrorCode } of view.topicMetadata) {
      if (topicErrorCode === UNKNOWN_TOPIC_OR_PARTITION) missing.add(topic);
      else check(topicErrorCode, { address, right: 'Describe', topic });
    }

    const toRequest = [...wanted.values()].filter(({ name }) => missing.has(name) && !requested.has(name));
    await requestTopics(cluster, view, toRequest, settings);
    for (const { name } of toRequest) requested.add(name);
    if (missing.size > 0)
      throw new Setback('moved', `Kafka at ${address} is still creating ${[...missing].join(', ')}.`);

    // A topic is in one broker's metadata a moment before its leaders serve it, or the others have heard of it.
    const places = view.topicMetadata.flatMap(({ topic, partitionMetadata }) =>
      partitionMetadata.map(({ partitionId }) => ({ topic, partition: partitionId })),
    );
    await askOffsets(cluster, places).catch((cause: unknown) => {
      throw hasCode(cause, 'NOT_FOUND') ? new Setback('moved', messageOf(cause), { cause }) : cause;
    });
  });
}

/** One attempt. A topic whose settings the cluster refuses is asked for again with only what it needs. */
export async function requestTopics(
  cluster: Cluster,
  view: Metadata,
  topics: readonly Topic[],
  settings: KafkaSettings,
  validateOnly = false,
): Promise<void> {
  const replicationFactor = replicasFor(settings, view.brokers.length);
  let left = topics;
  for (const configOf of [bestConfig, neededConfig]) {
    if (left.length === 0) return;
    const asked = left.map((topic) => ({
      topic: topic.name,
      numPartitions: topic.partitions,
      replicationFactor,
      configEntries: Object.entries(configOf(topic, settings, replicationFactor)).map(([name, value]) => ({
        name,
        value,
      })),
    }));
    const call = requests.createTopics({ topics: asked, validateOnly, timeout: requests.BROKER_TIMEOUT_MS });
    const refused = new Set<string>();
    for (const { topic, errorCode, errorMessage: detail } of (await cluster.sendToController(view, call)).topicErrors) {
      if (configOf === bestConfig && [POLICY_VIOLATION, INVALID_CONFIG].includes(errorCode)) refused.add(topic);
      else if (errorCode !== TOPIC_ALREADY_EXISTS)
        check(errorCode, { address: cluster.address, right: 'Create', topic, detail });
    }
    left = left.filter(({ name }) => refused.has(name));
  }
}

/** Some services that speak Kafka's protocol have no topic ids. They can still say which topics exist. */
export function topicIds(cluster: Cluster, names: readonly string[]): Promise<Map<string, string>> {
  return cluster.persist(async () => {
    const ids = new Map<string, string>();
    for (const { topic, topicErrorCode, id = '' } of names.length > 0
      ? (await cluster.describe(names)).topicMetadata
      : []) {
      if (topicErrorCode === UNKNOWN_TOPIC_OR_PARTITION) continue;
      check(topicErrorCode, { address: cluster.address, right: 'Describe', topic });
      ids.set(topic, id);
    }
    return ids;
  });
}

export async function listTopics(cluster: Cluster): Promise<string[]> {
  const { topicMetadata } = await cluster.persist(() => cluster.describe('all'));
  return topicMetadata.filter(({ isInternal }) => !isInternal).map(({ topic }) => topic);
}

/** Resolves once the cluster says that they are gone. */
export async function removeTopics(cluster: Cluster, names: readonly string[]): Promise<void> {
  const { address } = cluster;
  let topics = [...new Set(names)];
  if (topics.length === 0) return;

  await cluster.persist(async () => {
    const view = await cluster.describe(topics);
    const left = view.topicMetadata.filter(({ topicErrorCode }) => topicErrorCode !== UNKNOWN_TOPIC_OR_PARTITION);
    if (left.length === 0) return;

    topics = left.map(({ topic }) => topic);
    const call = requests.deleteTopics({ topics, timeout: requests.BROKER_TIMEOUT_MS });
    for (const { topic, errorCode } of (await cluster.sendToController(view, call)).topicErrors) {
      if (errorCode !== UNKNOWN_TOPIC_OR_PARTITION) check(errorCode, { address, right: 'Delete', topic });
    }
    throw new Setback('moved', `Kafka at ${address} is still removing ${topics.join(', ')}.`);
  });
}
