/** The requests that we make, each at one version, so that the shape of its reply is known. */
import Decoder from 'kafkajs/src/protocol/decoder.js';
import Encoder from 'kafkajs/src/protocol/encoder.js';
import protocol, { type Codec, type Outcome } from 'kafkajs/src/protocol/requests/index.js';
import { MAX_FETCH_BYTES } from '../../../base/limits.ts';
import type { At } from '../log.ts';
import { nameOf } from '../rules.ts';

const { requests } = protocol;

/** How long a broker may take over a request that involves other brokers. */
export const BROKER_TIMEOUT_MS = 5000;
export const READ_UNCOMMITTED = 0;
const READ_COMMITTED = 1;
const ALL_REPLICAS = -1;

export interface Call<Reply> extends Omit<Codec<Reply>, 'request'> {
  /** A large body is given in parts, which go to the socket as they are. */
  readonly request: Omit<Codec<Reply>['request'], 'encode'> & { encode: () => Promise<Encoder | Buffer[]> };
  /** How long the broker may hold the request on purpose. */
  readonly heldMs?: number;
  readonly clientId?: string;
}

export const apiVersions = requests.ApiVersions.protocol({ version: 2 });
export const metadata = requests.Metadata.protocol({ version: 6 });
export const findCoordinator = requests.GroupCoordinator.protocol({ version: 2 });
export const createTopics = requests.CreateTopics.protocol({ version: 3 });
export const describeConfigs = requests.DescribeConfigs.protocol({ version: 2 });
export const deleteTopics = requests.DeleteTopics.protocol({ version: 1 });
export const deleteRecords = requests.DeleteRecords.protocol({ version: 1 });
export const listOffsets = requests.ListOffsets.protocol({ version: 3 });
export const initProducerId = requests.InitProducerId.protocol({ version: 1 });
export const addPartitionsToTxn = requests.AddPartitionsToTxn.protocol({ version: 1 });
export const endTxn = requests.EndTxn.protocol({ version: 1 });
export const joinGroup = requests.JoinGroup.protocol({ version: 5 });
export const syncGroup = requests.SyncGroup.protocol({ version: 3 });
export const heartbeat = requests.Heartbeat.protocol({ version: 3 });
export const offsetCommit = requests.OffsetCommit.protocol({ version: 5 });
export const leaveGroup = requests.LeaveGroup.protocol({ version: 3 });
export const describeGroups = requests.DescribeGroups.protocol({ version: 2 });

const fetchV11 = requests.Fetch.protocol({ version: 11 });
const produceV7 = requests.Produce.protocol({ version: 7 })({ topicData: [] });

export interface Fetched {
  readonly highWatermark: number;
  readonly aborted: readonly { readonly producerId: bigint; readonly firstOffset: number }[];
  /** Record batches as the broker stores them. The last may be cut short. */
  readonly batches: Buffer;
}

export interface FetchReply extends Outcome {
  readonly clientSideThrottleTime: number;
  /** By `nameOf`. None when the broker is throttling. */
  readonly partitions: ReadonlyMap<string, Fetched & Outcome>;
}

export interface FetchRange {
  readonly at: At;
  readonly from: number;
  readonly maxBytes: number;
  /** Without it a broker that has become a follower answers all the same (KIP-392). */
  readonly leaderEpoch?: number;
}

/** Fetches some partitions, and leaves their batches undecoded: kafkajs checks no CRC and bounds no decompression. */
export function fetch(ranges: readonly FetchRange[], heldMs = 0): Call<FetchReply> {
  const topics = byTopic(ranges, ({ at, from, maxBytes, leaderEpoch = -1 }) => ({
    partition: at.partition,
    currentLeaderEpoch: leaderEpoch,
    fetchOffset: from,
    maxBytes: Math.ceil(Math.min(Math.max(maxBytes, 1), MAX_FETCH_BYTES)),
  }));
  // The reply is no larger than one reader was ready for. A partition that finds no room in it has to ask again.
  const maxBytes = Math.max(...topics.flatMap(({ partitions }) => partitions.map((each) => each.maxBytes)));
  const { request } = fetchV11({ isolationLevel: READ_COMMITTED, maxWaitTime: heldMs, minBytes: 1, maxBytes, topics });
  return { request, response: { decode: decodeFetchReply }, heldMs };
}

async function decodeFetchReply(payload: Buffer): Promise<FetchReply> {
  const reply = new Decoder(payload);
  const readOffset = () => Number(reply.readInt64());
  const readPartition = (topic: string) => {
    const name = nameOf({ topic, partition: reply.readInt32() });
    const errorCode = reply.readInt16();
    const highWatermark = readOffset();
    reply.forward(16); // last stable offset, log start offset
    const aborted = reply.readArray(() => ({ producerId: reply.readInt64(), firstOffset: readOffset() }));
    reply.forward(4); // preferred read replica
    return [name, { errorCode, highWatermark, aborted, batches: reply.readBytes() ?? Buffer.alloc(0) }] as const;
  };
  const readTopic = () => {
    const topic = reply.readString() ?? '';
    return reply.readArray(() => readPartition(topic));
  };

  const clientSideThrottleTime = reply.readInt32();
  const errorCode = reply.readInt16();
  reply.forward(4); // session id
  return { clientSideThrottleTime, errorCode, partitions: new Map(reply.readArray(readTopic).flat()) };
}

/** Sends batches that are already encoded, at most one for each partition. */
export function produce(
  transactionalId: string | null,
  batches: readonly { at: At; bytes: Buffer }[],
): Call<Awaited<ReturnType<typeof produceV7.response.decode>>> {
  const encode = async () => {
    const topics = byTopic(batches, (batch) => batch);
    const head = new Encoder(64).writeString(transactionalId).writeInt16(ALL_REPLICAS).writeInt32(BROKER_TIMEOUT_MS);
    const parts = [head.writeInt32(topics.length).buffer];
    for (const { topic, partitions } of topics) {
      parts.push(new Encoder(32).writeString(topic).writeInt32(partitions.length).buffer);
      for (const { at, bytes } of partitions) {
        parts.push(new Encoder(8).writeInt32(at.partition).writeInt32(bytes.length).buffer, bytes);
      }
    }
    return parts;
  };
  return { request: { ...produceV7.request, encode }, response: produceV7.response };
}

export interface ProducerIdentity {
  readonly producerId: string;
  readonly producerEpoch: number;
}

/** Asks for a transactional id's next epoch, provided that nobody else has taken the id (KIP-360). */
export function renewProducerId(
  transactionalId: string | null,
  transactionTimeout: number,
  { producerId, producerEpoch }: ProducerIdentity,
): Call<Outcome & ProducerIdentity> {
  // The header and the body each end in a list of tags, which is empty.
  const encode = async () => {
    const head = new Encoder(64).writeUVarInt(0).writeUVarIntString(transactionalId).writeInt32(transactionTimeout);
    return head.writeInt64(producerId).writeInt16(producerEpoch).writeUVarInt(0);
  };
  const { request, response } = initProducerId({ transactionalId, transactionTimeout });
  return {
    request: { ...request, apiVersion: 3, encode },
    response: { decode: (payload) => response.decode(payload.subarray(1)) },
  };
}

/** The shape in which requests list partitions. */
export function byTopic<T extends { at: At }, P>(
  items: readonly T[],
  toPartition: (item: T) => P,
): { topic: string; partitions: P[] }[] {
  const topics = groupBy(items, ({ at }) => at.topic);
  return Array.from(topics, ([topic, group]) => ({ topic, partitions: group.map(toPartition) }));
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
