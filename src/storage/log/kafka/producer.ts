import { recycle } from '../../../base/buffers.ts';
import { hasCode } from '../../../base/errors.ts';
import type { At, Message, Write } from '../log.ts';
import { nameOf } from '../rules.ts';
import { compressBatch, encodeBatch, splitIntoBatches } from './batches/encode.ts';
import type { Cluster } from './cluster.ts';
import { check, type Subject } from './refusals.ts';
import { groupBy, initProducerId, type ProducerIdentity, produce, renewProducerId } from './requests.ts';
import type { Compression } from './settings.ts';
import type { TopicLimits } from './topics/topic-limits.ts';

/** An open transaction holds up its partitions' readers. This is for how long, if its writer dies unreplaced. */
export const TRANSACTION_TIMEOUT_MS = 30_000;
/** With one largest message on top, still under the default `socket.request.max.bytes`. */
const TARGET_REQUEST_BYTES = 8 << 20;
const SEQUENCES = 2 ** 31;

/** Where and how a client's producers write. */
export interface Outlet {
  readonly cluster: Cluster;
  readonly limits: TopicLimits;
  readonly compression: Compression;
}

interface KafkaBatch {
  readonly at: At;
  readonly bytes: Buffer;
}

/**
 * An idempotent producer: the broker knows a repeated batch by its sequence number, so sending again is safe. After a
 * failed send the numbers are in doubt, and the producer must not be used again.
 */
export class Producer {
  readonly #sequences = new Map<string, number>();

  /**
   * With a transactional id, this fences the id's earlier holders and waits until their transaction is settled.
   * @param after Succeed this producer, and only if it is still the id's holder.
   */
  static async start(outlet: Outlet, subject: Subject, after?: ProducerIdentity): Promise<Producer> {
    const { cluster } = outlet;
    const { transactionalId = null } = subject;
    const call = after
      ? renewProducerId(transactionalId, TRANSACTION_TIMEOUT_MS, after)
      : initProducerId({ transactionalId, transactionTimeout: TRANSACTION_TIMEOUT_MS });
    return cluster.persist(async () => {
      const reply = await (transactionalId ? cluster.sendToCoordinator(subject, call) : cluster.sendToAny(call));
      check(reply.errorCode, subject);
      return new Producer(outlet, transactionalId, reply.producerId, reply.producerEpoch);
    });
  }

  private constructor(
    private readonly outlet: Outlet,
    readonly transactionalId: string | null,
    readonly producerId: string,
    readonly producerEpoch: number,
  ) {}

  /** One call at a time for any partition. A request takes one batch per partition, so larger writes go in rounds. */
  async send(writes: readonly Write[]): Promise<void> {
    const { cluster, limits, compression } = this.outlet;
    let queues = Array.from(groupBy(writes, ({ at }) => nameOf(at)).values(), (group) => ({
      at: group[0].at,
      batches: splitIntoBatches(
        group.flatMap(({ messages }) => messages),
        limits.batchBytes(group[0].at.topic),
      ).reverse(),
    }));

    while (queues.length > 0) {
      const round: KafkaBatch[] = [];
      let bytes = 0;
      for (const { at, batches } of queues) {
        const messages = bytes < TARGET_REQUEST_BYTES ? batches.pop() : undefined;
        if (!messages) break;
        const batch = { at, bytes: await compressBatch(this.#number(at, messages), compression) };
        round.push(batch);
        bytes += batch.bytes.length;
      }
      await cluster.persist(() => this.#deliver(round));
      for (const batch of round) recycle(batch.bytes);
      queues = queues.filter(({ batches }) => batches.length > 0);
    }
  }

  #number(at: At, messages: readonly Message[]): Buffer {
    const { producerId, producerEpoch, transactionalId } = this;
    const baseSequence = this.#sequences.get(nameOf(at)) ?? 0;
    this.#sequences.set(nameOf(at), (baseSequence + messages.length) % SEQUENCES);
    const stamp = {
      producerId: BigInt(producerId),
      producerEpoch,
      baseSequence,
      transactional: transactionalId !== null,
    };
    return encodeBatch(messages, stamp, this.outlet.cluster.buffers);
  }

  async #deliver(round: readonly KafkaBatch[]): Promise<void> {
    const { transactionalId } = this;
    const { cluster, limits } = this.outlet;
    for (const { leader, reply } of await cluster.sendToLeaders(round, (share) => produce(transactionalId, share))) {
      for (const { topicName: topic, partitions } of reply.topics) {
        for (const { partition, errorCode, baseOffset } of partitions) {
          try {
            check(errorCode, { address: cluster.address, right: 'Write', topic, transactionalId });
          } catch (error) {
            if (hasCode(error, 'TOO_LARGE')) await limits.noteRefusal(topic);
            throw error;
          }
          cluster.routes.noteWrite({ topic, partition }, leader, Number(baseOffset));
        }
      }
    }
  }
}
