import type {
  At,
  Bounds,
  Log,
  Member,
  Membership,
  Message,
  Page,
  ReadOptions,
  ShareOptions,
  Topic,
  Writer,
  WriterOptions,
} from '../log.ts';
import { Appender } from './appender.ts';
import { Cluster } from './cluster.ts';
import { describeMembers, GroupMember } from './group.ts';
import { bounds, endOf, firstSince, trim } from './offsets.ts';
import type { Outlet } from './producer.ts';
import { Reader } from './reader.ts';
import type { KafkaSettings } from './settings.ts';
import { TopicLimits } from './topics/topic-limits.ts';
import { createTopics, listTopics, removeTopics, topicIds } from './topics/topics.ts';
import { openWriter } from './transactions.ts';

/**
 * A Kafka cluster, for a `PartedLog` to stand on, which checks writes and keeps them in turn. `docs/logs.md` says why it
 * is built below the public API of kafkajs.
 */
export class KafkaLog implements Log {
  readonly address: string;
  readonly limits: TopicLimits;
  readonly #outlet: Outlet;
  readonly #cluster: Cluster;
  readonly #reader: Reader;
  readonly #appender: Appender;
  readonly #memberships: Membership[] = [];
  readonly #settings: KafkaSettings;

  constructor(settings: KafkaSettings, warn: (message: string) => void) {
    this.#cluster = new Cluster(settings, warn);
    this.limits = new TopicLimits(this.#cluster, settings);
    this.#outlet = { cluster: this.#cluster, limits: this.limits, compression: settings.compression ?? 'none' };
    this.#reader = new Reader(this.#cluster);
    this.#appender = new Appender(this.#outlet);
    this.#settings = settings;
    this.address = this.#cluster.address;
  }

  read(at: At, from: number, options?: ReadOptions): Promise<Page> {
    return this.#reader.read(at, from, options);
  }

  bounds(at: At): Promise<Bounds> {
    return bounds(this.#cluster, at);
  }

  firstSince(at: At, timestampMs: number): Promise<number> {
    return firstSince(this.#cluster, at, timestampMs);
  }

  end(at: At): Promise<number> {
    return endOf(this.#cluster, at);
  }

  append(at: At, messages: readonly Message[]): Promise<void> {
    return this.#appender.append({ at, messages });
  }

  writer(id: string, options?: WriterOptions): Promise<Writer> {
    return openWriter(this.#outlet, id, options);
  }

  async share(group: string, options: ShareOptions): Promise<Membership> {
    const member = new GroupMember(this.#cluster, group, options);
    await member.start();
    this.#memberships.push(member);
    return member;
  }

  members(group: string): Promise<Member[]> {
    return describeMembers(this.#cluster, group);
  }

  createTopics(topics: readonly Topic[]): Promise<void> {
    return createTopics(this.#cluster, topics, this.#settings);
  }

  listTopics(): Promise<string[]> {
    return listTopics(this.#cluster);
  }

  async partitionCount(topic: string): Promise<number> {
    const { partitionMetadata } = await this.#cluster.persist(() => this.#cluster.describeTopic(topic));
    return partitionMetadata.length;
  }

  topicIds(names: readonly string[]): Promise<Map<string, string>> {
    return topicIds(this.#cluster, names);
  }

  trim(at: At, before: number): Promise<void> {
    return trim(this.#cluster, at, before);
  }

  removeTopics(names: readonly string[]): Promise<void> {
    return removeTopics(this.#cluster, names);
  }

  async close(): Promise<void> {
    await Promise.all(this.#memberships.splice(0).map((membership) => membership.leave()));
    this.#cluster.close();
  }
}
