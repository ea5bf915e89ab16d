import { MAX_BATCH_BYTES } from '../../../../base/limits.ts';
import type { MessageLimits } from '../../parts/parted-log.ts';
import { BATCH_OVERHEAD_BYTES } from '../batches/encode.ts';
import type { Cluster } from '../cluster.ts';
import type { KafkaSettings } from '../settings.ts';
import { readConfigs, trySetting } from './topic-config.ts';

/** Under Kafka's default `max.message.bytes`, and under the 1 MB of the services that fix it. */
const STOCK_BATCH_BYTES = 1_000_000;
/** What release 0.1.0 gives its topics, and then what managed services commonly allow. */
const WIDE_BATCH_BYTES = [MAX_BATCH_BYTES, 8 << 20];
/** A fetch ends in the middle of a batch, which the next fetches again. So smaller batches waste less. */
const SHARED_BATCH_BYTES = 400_000;
const LIMIT = 'max.message.bytes';

/** What each topic takes. To ask needs a right that a client may lack, so it asks only after a refusal. */
export class TopicLimits implements MessageLimits {
  readonly usual: number;
  readonly #stated: number;
  /** Each topic's `max.message.bytes`. */
  readonly #learned = new Map<string, number>();

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: KafkaSettings,
  ) {
    const asked = Number(settings.topicConfig?.[LIMIT]) || Infinity;
    this.#stated = Math.min(settings.maxMessageBytes ?? STOCK_BATCH_BYTES, asked);
    this.usual = Math.min(this.#stated, STOCK_BATCH_BYTES) - BATCH_OVERHEAD_BYTES;
  }

  of(topic: string): number {
    return this.#known(topic) - BATCH_OVERHEAD_BYTES;
  }

  /** For a batch of several messages. */
  batchBytes(topic: string): number {
    return Math.min(this.#known(topic), SHARED_BATCH_BYTES);
  }

  async noteRefusal(topic: string): Promise<void> {
    this.#learned.set(topic, (await this.#ask(topic)) ?? STOCK_BATCH_BYTES);
  }

  async widen(topics: readonly string[]): Promise<void> {
    if (this.settings.topicConfig?.[LIMIT]) return;
    for (const topic of topics) {
      const present = (await this.#ask(topic)) ?? Infinity;
      for (const bytes of WIDE_BATCH_BYTES) {
        if (bytes <= present || (await trySetting(this.cluster, topic, LIMIT, String(bytes)))) break;
      }
    }
  }

  #known(topic: string): number {
    return Math.min(this.#learned.get(topic) ?? Infinity, this.#stated);
  }

  async #ask(topic: string): Promise<number | undefined> {
    return Number((await readConfigs(this.cluster, [topic])).get(topic)?.[LIMIT]) || undefined;
  }
}
