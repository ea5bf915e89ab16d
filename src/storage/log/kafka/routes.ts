import type { Metadata, TopicMetadata } from 'kafkajs/src/protocol/requests/index.js';
import type { At } from '../log.ts';
import { nameOf } from '../rules.ts';
import { type Endpoint, formatEndpoint } from './connection/endpoint.ts';
import { NONE } from './refusals.ts';
import { Setback } from './setback.ts';

/** For this long a write shows up a broker that lacks it. A lack that outlasts every election is a real loss. */
const WITNESS_MS = 5 * 60_000;

export interface Leader extends Endpoint {
  /** Rises with each election. -1 where the cluster does not say. */
  readonly epoch: number;
}

interface Route {
  readonly id: string | undefined;
  /** By partition. */
  readonly leaders: { readonly epoch: number; readonly broker: Endpoint | undefined }[];
  /** By partition: this client's last write, and who took it. */
  readonly written: Map<number, { readonly offset: number; readonly broker: string; readonly atMs: number }>;
}

/** Who leads each partition. What a broker says of that may be old, so no news replaces that of a later election. */
export class Routes {
  readonly #routes = new Map<string, Route>();

  get topics(): string[] {
    return [...this.#routes.keys()];
  }

  leader({ topic, partition }: At): Leader | undefined {
    const known = this.#routes.get(topic)?.leaders[partition];
    return known?.broker && { ...known.broker, epoch: known.epoch };
  }

  learn({ brokers, topicMetadata }: Metadata): void {
    for (const { topic, topicErrorCode, id, partitionMetadata } of topicMetadata) {
      if (topicErrorCode !== NONE) {
        this.#routes.delete(topic);
        continue;
      }
      const known = this.#routes.get(topic);
      // A topic that was made anew starts its epochs and its offsets again.
      const route: Route = id && known?.id === id ? known : { id, leaders: [], written: new Map() };
      for (const { partitionId, leader, leaderEpoch: epoch = -1 } of partitionMetadata) {
        if (epoch < (route.leaders.at(partitionId)?.epoch ?? -1)) continue;
        route.leaders[partitionId] = { epoch, broker: brokers.find(({ nodeId }) => nodeId === leader) };
      }
      this.#routes.set(topic, route);
    }
  }

  noteWrite(at: At, broker: Endpoint, offset: number): void {
    const write = { offset, broker: formatEndpoint(broker), atMs: performance.now() };
    this.#routes.get(at.topic)?.written.set(at.partition, write);
  }

  /** @throws A setback if, going by the end that it gives, this broker lacks a write that another one took. */
  checkEnd(at: At, broker: Endpoint, end: number): void {
    const write = this.#routes.get(at.topic)?.written.get(at.partition);
    if (!write || end > write.offset || write.broker === formatEndpoint(broker)) return;
    if (performance.now() - write.atMs > WITNESS_MS) return;
    const lack = `lacks offset ${write.offset} of ${nameOf(at)}, which ${write.broker} has acknowledged`;
    throw new Setback('moved', `Kafka at ${formatEndpoint(broker)} ${lack}.`);
  }
}

export interface Opinion {
  readonly broker: Endpoint;
  readonly view: Metadata;
}

/**
 * The best view that some brokers' opinions give. A broker that the others no longer list has been cut off, and is not
 * heard. Among the rest, a topic exists if any has heard of it, and the latest elections count.
 */
export function bestOpinion(opinions: readonly Opinion[]): Opinion {
  const isListed = ({ broker }: Opinion) =>
    opinions.every(({ view }) => view.brokers.some((each) => formatEndpoint(each) === formatEndpoint(broker)));
  const heard = opinions.some(isListed) ? opinions.filter(isListed) : opinions;
  const topics = new Map<string, TopicMetadata>();
  for (const topic of heard.flatMap(({ view }) => view.topicMetadata)) {
    const other = topics.get(topic.topic);
    if (!other || recency(topic) > recency(other)) topics.set(topic.topic, topic);
  }
  return { broker: heard[0].broker, view: { ...heard[0].view, topicMetadata: [...topics.values()] } };
}

function recency({ topicErrorCode, partitionMetadata }: TopicMetadata): number {
  return topicErrorCode === NONE ? partitionMetadata.reduce((sum, { leaderEpoch = 0 }) => sum + leaderEpoch, 0) : -1;
}
