import Decoder from 'kafkajs/src/protocol/decoder.js';
import Encoder from 'kafkajs/src/protocol/encoder.js';
import { hasCode } from '../../../../base/errors.ts';
import { Cluster } from '../cluster.ts';
import { check, NONE, TOPIC_AUTHORIZATION_FAILED } from '../refusals.ts';
import { type Call, describeConfigs } from '../requests.ts';
import type { KafkaSettings } from '../settings.ts';
import type { TopicConfig } from './topic-plan.ts';

const TOPIC = 2;
const SET = 0;

export interface Inspection {
  readonly brokers: number;
  /** Those that exist. One has no `config` if this client may not read it. */
  readonly topics: ReadonlyMap<string, { readonly replicas: number; readonly config: TopicConfig | undefined }>;
}

/** How a cluster really keeps some topics. */
export async function inspect(settings: KafkaSettings, names: readonly string[]): Promise<Inspection> {
  const cluster = new Cluster(settings);
  try {
    const { brokers, topicMetadata } = await cluster.persist(() => cluster.describe(names));
    const found = topicMetadata.filter(({ topic, topicErrorCode }) => topicErrorCode === NONE && names.includes(topic));
    const configs = await readConfigs(
      cluster,
      found.map(({ topic }) => topic),
    );
    const topics = found.map(({ topic, partitionMetadata }) => {
      const fewest = Math.min(...partitionMetadata.map(({ replicas }) => replicas.length));
      return [topic, { replicas: fewest, config: configs.get(topic) }] as const;
    });
    return { brokers: brokers.length, topics: new Map(topics) };
  } finally {
    cluster.close();
  }
}

/** The settings in force on existing topics. Those that this client may not ask about are left out. */
export async function readConfigs(cluster: Cluster, topics: readonly string[]): Promise<Map<string, TopicConfig>> {
  if (topics.length === 0) return new Map();
  const resources = topics.map((name) => ({ type: TOPIC, name, configNames: [] }));
  try {
    return await cluster.persist(async () => {
      const configs = new Map<string, TopicConfig>();
      const reply = await cluster.sendToAny(describeConfigs({ resources, includeSynonyms: false }));
      for (const { resourceName: topic, errorCode, configEntries } of reply.resources) {
        if (errorCode === TOPIC_AUTHORIZATION_FAILED) continue;
        // This tells a topic that is missing from one that the broker has yet to hear of.
        if (errorCode) await cluster.describeTopic(topic);
        check(errorCode, { address: cluster.address, right: 'DescribeConfigs', topic });
        configs.set(topic, Object.fromEntries(configEntries.map((each) => [each.configName, each.configValue ?? ''])));
      }
      return configs;
    });
  } catch (error) {
    // Not every service that speaks Kafka's protocol answers this.
    if (hasCode(error, 'UNSUPPORTED_VERSION', 'BROKER_REFUSED')) return new Map();
    throw error;
  }
}

/** Changes one setting of a topic and no other. @returns False if the cluster will not have it, for whatever reason. */
export async function trySetting(cluster: Cluster, topic: string, name: string, value: string): Promise<boolean> {
  const encode = async () => {
    const resource = new Encoder(128).writeInt32(1).writeInt8(TOPIC).writeString(topic);
    const validateOnly = 0;
    return resource.writeInt32(1).writeString(name).writeInt8(SET).writeString(value).writeInt8(validateOnly);
  };
  const decode = async (payload: Buffer) => {
    const reply = new Decoder(payload);
    reply.forward(8); // throttle time, number of resources
    return reply.readInt16();
  };
  const request = { apiKey: 44, apiName: 'IncrementalAlterConfigs', apiVersion: 0, encode };
  const call: Call<number> = { request, response: { decode } };
  try {
    return (await cluster.persist(() => cluster.sendToAny(call))) === NONE;
  } catch (error) {
    if (hasCode(error, 'UNSUPPORTED_VERSION')) return false;
    throw error;
  }
}
