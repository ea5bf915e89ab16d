import { createHook } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import kafkajs from 'kafkajs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { runKafkaTool } from '../../scripts/kafka/java.ts';
import { CODEC, FIELD } from '../../src/storage/log/kafka/batches/batch-layout.ts';
import { Cluster } from '../../src/storage/log/kafka/cluster.ts';
import { check } from '../../src/storage/log/kafka/refusals.ts';
import { fetch, joinGroup } from '../../src/storage/log/kafka/requests.ts';
import { COMPRESSIONS } from '../../src/storage/log/kafka/settings.ts';
import { openLog } from '../../src/storage/log/open.ts';
import { brokers, canStartBroker } from '../support/kafka.ts';
import { keepsTheContract } from './contract.ts';
import {
  closeAfterTest,
  eventually,
  follow,
  message,
  messages,
  newTopic,
  readAll,
  readTexts,
  uniqueName,
  withCode,
} from './fixtures.ts';
import { outlivesProcesses } from './processes.ts';

/** The least that a broker takes by default. */
const SHORTEST_SESSION_MS = 6000;

const open = async (settings = {}) => closeAfterTest(await openLog({ brokers, ...settings }));

/** The public API of kafkajs plays the clients that are not ours. */
async function stock(kind: 'admin' | 'producer' | 'consumer', options = {}) {
  const kafka = new kafkajs.Kafka({
    brokers,
    logLevel: kafkajs.logLevel.NOTHING,
    retry: { initialRetryTime: 20, retries: 10 },
  });
  const client = kafka[kind](options);
  await client.connect();
  onTestFinished(() => client.disconnect());
  return client;
}

/** A topic that someone else created, with settings of their own. */
async function foreignTopic(log, settings = {}) {
  const name = uniqueName();
  const configEntries = Object.entries(settings).map(([setting, value]) => ({ name: setting, value }));
  await (await stock('admin')).createTopics({
    topics: [{ topic: name, numPartitions: 1, configEntries }],
    waitForLeaders: false,
  });
  return newTopic(log, { name });
}

async function begin(at, transactionalId = uniqueName()) {
  const transaction = await (await stock('producer', { transactionalId })).transaction();
  const send = (value: string, key = null) =>
    transaction.send({ topic: at.topic, messages: [{ key, value, partition: 0 }] });
  return { send, commit: () => transaction.commit(), abort: () => transaction.abort() };
}

describe.skipIf(!brokers)('on Kafka', () => {
  keepsTheContract(() => openLog({ brokers }));
  describe('processes', () => outlivesProcesses({ brokers }, SHORTEST_SESSION_MS));

  describe('transactions of others', () => {
    test('aborted records stay hidden when transactions overlap and keys look like markers, from any offset', async () => {
      const log = await open();
      const at = await newTopic(log);
      const likeAbortMarker = Buffer.alloc(4);
      const [first, second, good] = [await begin(at), await begin(at), await begin(at)];
      await first.send('aborted', likeAbortMarker);
      await second.send('aborted');
      await good.send('kept 2', likeAbortMarker);
      await first.send('aborted');
      await log.append(at, messages('kept 4'));
      await second.send('aborted');
      await second.abort();
      await first.send('aborted');
      await first.abort();
      await good.commit();

      const all = await readAll(log, at);
      expect(all.map(({ value }) => String(value))).toEqual(['kept 2', 'kept 4']);
      for (let from = 0; from < (await log.bounds(at)).end; from++) {
        const expected = all.filter(({ offset }) => offset >= from);
        expect(await readAll(log, at, from)).toEqual(expected);
        expect((await log.read(at, from, { maxBytes: 1 })).entries).toEqual(
          expected.filter(({ offset }) => offset === from),
        );
      }
    });

    test('a producer that aborts and then commits is read from its commit on', async () => {
      const log = await open();
      const at = await newTopic(log);
      const producer = await stock('producer', { transactionalId: uniqueName() });
      for (const value of ['abort', 'commit', 'abort', 'commit']) {
        const transaction = await producer.transaction();
        await transaction.send({ topic: at.topic, messages: [{ value }] });
        await transaction[value]();
      }

      expect(await readTexts(log, at)).toEqual(['commit', 'commit']);
    });

    test('an open transaction holds reads back but counts in the end, until its id is taken over', async () => {
      const log = await open();
      const at = await newTopic(log);
      const id = uniqueName();
      await log.read(at, 0, { waitMs: 1 });
      await (await begin(at, id)).send('abandoned');
      await log.append(at, messages('behind it'));

      expect(await log.read(at, 0)).toEqual({ entries: [], next: 0, end: 2 });
      expect(await log.read(at, 0, { waitMs: 1 })).toEqual({ entries: [], next: 0, end: 2 });
      await log.writer(id);
      expect(await log.read(at, 0)).toMatchObject({ entries: [{ offset: 1 }], next: 3, end: 3 });
    });
  });

  describe('other clients', () => {
    test.skipIf(!canStartBroker)("kafka-consumer-groups shows a member's position, its lag and its name", async () => {
      const log = await open();
      const [at, group] = [await newTopic(log), uniqueName()];
      await log.append(at, messages('a', 'b', 'c', 'd', 'e'));
      const membership = await log.share(group, { member: 'ann', partitions: 1, timeoutMs: 30_000, topic: at.topic });
      const seen = follow(membership);
      await eventually(() => expect(seen.partitions).toEqual([0]));
      await membership.notePosition(at, 2);

      const tool = 'org.apache.kafka.tools.consumer.group.ConsumerGroupCommand';
      const table = await runKafkaTool(tool, ['--bootstrap-server', brokers.join(), '--describe', '--group', group]);
      expect(table).toMatch(new RegExp(`${at.topic} +0 +2 +5 +3 +ann-.* ann`));
    });

    test('a member joins a group that speaks the protocol of release 0.1.0', async () => {
      const [groupId, cluster] = [uniqueName(), new Cluster({ brokers })];
      onTestFinished(() => cluster.close());
      const timeouts = { sessionTimeout: SHORTEST_SESSION_MS, rebalanceTimeout: 1000 };
      const groupProtocols = [{ name: 'deal' }];
      const join = (memberId) =>
        cluster.sendToCoordinator(
          { group: groupId },
          joinGroup({ groupId, memberId, ...timeouts, protocolType: 'blockjoin', groupProtocols }),
        );
      await cluster.persist(async () => check((await join((await join('')).memberId)).errorCode, { group: groupId }));

      const log = await open();
      const seen = follow(await log.share(groupId, { member: 'new', partitions: 2, timeoutMs: SHORTEST_SESSION_MS }));
      await eventually(() => expect(seen.partitions).toEqual([0, 1]));
      expect(await log.members(groupId)).toEqual([{ member: 'new', partitions: [0, 1] }]);
    });

    test('a stock consumer reads what we commit', async () => {
      const log = await open();
      const at = await newTopic(log);
      const sent = { ...message('value', 'key'), contentType: 'text/plain' };
      await (await log.writer(uniqueName())).commit([{ at, messages: [sent] }]);

      const received = [];
      const consumer = await stock('consumer', { groupId: uniqueName(), maxWaitTimeInMs: 50 });
      await consumer.subscribe({ topic: at.topic, fromBeginning: true });
      await consumer.run({ eachMessage: async (each) => void received.push(each.message) });
      const headers = { 'content-type': Buffer.from('text/plain') };
      await eventually(() => expect(received).toMatchObject([{ key: sent.key, value: sent.value, headers }]));
    });

    test("a stock producer's records come with their own times, and other headers are passed over", async () => {
      const log = await open();
      const at = await foreignTopic(log);
      const nowMs = Date.now();
      const sent = [
        { value: 'a', timestamp: String(nowMs), headers: { trace: 'x', 'content-type': 'one', 'content-typo': 'y' } },
        { value: 'b', timestamp: '999', headers: { 'content-type': 'two' } },
        { value: 'c', timestamp: String(nowMs - 5) },
      ];
      await (await stock('producer')).send({ topic: at.topic, messages: sent });

      expect((await readAll(log, at)).map(({ timestampMs, contentType }) => [timestampMs, contentType])).toEqual([
        [nowMs, 'one'],
        [999, 'two'],
        [nowMs - 5, undefined],
      ]);
    });

    test.each(['gzip', 'snappy', 'lz4', 'zstd'])(
      'a topic that the broker compresses with %s can be read',
      async (codec) => {
        const log = await open();
        const at = await foreignTopic(log, { 'compression.type': codec });
        const rows = Array.from({ length: 20_000 }, (_, row) => `{"id":${row},"padding":"${'ab'.repeat(row % 200)}"}`);
        const texts = [...rows, randomBytes(150_000).toString('base64')];
        await log.append(
          at,
          texts.map((text) => message(text)),
        );

        expect((await readTexts(log, at)).join()).toBe(texts.join());
      },
    );
  });

  describe('topics and their limits', () => {
    test('our topics never expire, and keep the time of arrival', async () => {
      const log = await open();
      const topics = [await newTopic(log), await newTopic(log, { compacted: true })];
      const resources = topics.map(({ topic }) => ({ type: kafkajs.ConfigResourceTypes.TOPIC, name: topic }));
      const described = (await (await stock('admin')).describeConfigs({ resources })).resources;
      const settingsOf = ({ topic }) => {
        const { configEntries } = described.find(({ resourceName }) => resourceName === topic);
        return Object.fromEntries(configEntries.map(({ configName, configValue }) => [configName, configValue]));
      };

      const common = { 'retention.ms': '-1', 'retention.bytes': '-1', 'message.timestamp.type': 'LogAppendTime' };
      expect(topics.map(settingsOf)).toMatchObject([
        { ...common, 'cleanup.policy': 'delete' },
        { ...common, 'cleanup.policy': 'compact' },
      ]);
      expect(await log.listTopics()).not.toContain('__transaction_state');
    });

    test('more replicas than brokers is refused with the reason', async () => {
      const log = await open({ replicationFactor: 99 });
      await expect(newTopic(log)).rejects.toMatchObject(withCode('BAD_PIPELINE', /replication factor of 99/));
    });

    test('a commit of many megabytes fits a topic with the default limit', async () => {
      const log = await open();
      const at = await foreignTopic(log);
      const sent = Array.from({ length: 40 }, (_, index) => ({ key: null, value: Buffer.alloc(300_000, index) }));
      await (await log.writer(uniqueName())).commit([{ at, messages: sent }]);

      expect((await readAll(log, at)).map(({ value }) => value[0])).toEqual([...sent.keys()]);
    });

    test("a message over a topic's own limit goes in parts, in a commit or outside one, and the next follows it", async () => {
      const log = await open();
      const [appended, committed] = await Promise.all(
        [1, 2].map(() => foreignTopic(log, { 'max.message.bytes': '1000' })),
      );
      const sent = ['before', 'x'.repeat(2000), 'after'];
      await Promise.all(sent.map((text) => log.append(appended, messages(text))));
      const writer = await log.writer(uniqueName());
      await writer.commit([{ at: committed, messages: messages(sent[0]) }]);
      await writer.commit([{ at: committed, messages: messages(...sent.slice(1)) }]);

      expect([await readTexts(log, appended), await readTexts(log, committed)]).toEqual([sent, sent]);
    });

    test('no message is over 1 MB, or over maxMessageBytes, even on a topic that would take it', async () => {
      const at = await foreignTopic(await open(), { 'max.message.bytes': '5000000' });
      const large = [{ key: null, value: randomBytes(2_500_000) }];
      const ends = [];
      for (const maxMessageBytes of [undefined, 100_000, 3_000_000]) {
        const log = await open({ maxMessageBytes });
        await log.append(at, large);
        ends.push(await log.end(at));
      }

      expect(ends).toEqual([3, 3 + 26, 3 + 26 + 1]);
      const read = await readAll(await open(), at);
      expect(read.map(({ value }) => value.equals(large[0].value))).toEqual([true, true, true]);
    });

    test('a message that may not go in parts is refused with the reason, until its topic is widened', async () => {
      const log = await open();
      const at = await newTopic(log);
      log.parts.mayUse = async () => false;
      const large = [{ key: null, value: randomBytes(2_500_000) }];
      await expect(log.append(at, large)).rejects.toMatchObject(withCode('TOO_LARGE', 'cannot take it in parts'));

      await log.parts.widen([at.topic]);
      await eventually(() => log.append(at, large));
      expect(await log.end(at)).toBe(1);
    });

    test.each(['gzip', 'snappy', 'lz4', 'zstd'])(
      'the broker takes batches that we compress with %s',
      async (compression) => {
        const log = await open({ compression });
        const at = await newTopic(log);
        const texts = Array.from({ length: 3000 }, (_, row) => `${row}${'ab'.repeat(150)}`);
        await (await log.writer(uniqueName())).commit([{ at, messages: messages(...texts) }]);

        expect(await readTexts(log, at)).toEqual(texts);
        const cluster = new Cluster({ brokers });
        onTestFinished(() => cluster.close());
        const { partitions } = await cluster.send(
          await cluster.leader(at),
          fetch([{ at, from: 0, maxBytes: 1 << 20 }]),
        );
        const [partition] = partitions.values();
        expect(COMPRESSIONS[partition.batches.readInt16BE(FIELD.attributes) & CODEC]).toBe(compression);
        expect(partition.batches.length).toBeLessThan(200_000);
      },
    );
  });

  describe('at rest', () => {
    async function countCreated(type: string, work: () => Promise<unknown>): Promise<number> {
      let count = 0;
      const hook = createHook({ init: (_, created) => void (count += Number(created === type)) }).enable();
      await work().finally(() => hook.disable());
      return count;
    }

    test('a waiting client sets no timers to speak of', async () => {
      const log = await open();
      const at = await newTopic(log);
      expect(await countCreated('Timeout', () => log.read(at, 0, { waitMs: 300 }))).toBeLessThan(20);
    });

    test('waits on many partitions share a few connections, and each ends with its own message', async () => {
      const log = await open();
      const name = uniqueName();
      await log.createTopics([{ name, partitions: 24 }]);
      const places = Array.from({ length: 24 }, (_, partition) => ({ topic: name, partition }));
      const waitAndWake = async () => {
        const waits = [];
        for (const at of places) {
          await log.read(at, 0);
          waits.push(log.read(at, 0, { waitMs: 100_000 }));
        }
        for (const at of places.toReversed()) {
          await log.append(at, messages(`to ${at.partition}`));
          expect((await waits[at.partition]).entries.map(({ value }) => String(value))).toEqual([`to ${at.partition}`]);
        }
      };
      expect(await countCreated('TCPWRAP', waitAndWake)).toBeLessThan(12);
    });

    test('waits that are given up do not each take a connection', async () => {
      const log = await open();
      const at = await newTopic(log);
      const giveUpOften = async () => {
        for (let count = 0; count < 30; count++) await log.read(at, 0, { waitMs: 1 });
      };
      expect(await countCreated('TCPWRAP', giveUpOften)).toBeLessThan(5);
    });
  });
});
