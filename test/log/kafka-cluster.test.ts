import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Broker } from '../../scripts/kafka/broker.ts';
import { freePort, LOOPBACK } from '../../scripts/kafka/ports.ts';
import { inspect } from '../../src/storage/log/kafka/topics/topic-config.ts';
import { openLog } from '../../src/storage/log/open.ts';
import { canStartBroker, QUICK_START } from '../support/kafka.ts';
import { range } from '../support/samples.ts';
import { awaitTexts, closeAfterTest, messages, newTopic, readTexts, uniqueName } from './fixtures.ts';

/** Passes connections on, until it is cut. */
async function startLink(port, target) {
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    const far = connect(target, LOOPBACK);
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) {
      sockets.add(socket.on('error', () => {}).on('close', () => [near, far].forEach((each) => each.destroy())));
    }
  });
  await once(server.listen(port, LOOPBACK), 'listening');
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}

/** A topic of which each broker leads a partition, and a way to write to them all. */
async function onEveryBroker(log) {
  const { topic } = await newTopic(log, { partitions: 3 });
  const places = range(0, 3).map((partition) => ({ topic, partition }));
  const writer = await log.writer(uniqueName());
  return { places, commit: (text) => writer.commit(places.map((at) => ({ at, messages: messages(text) }))) };
}

describe.skipIf(!canStartBroker)('on three brokers', { timeout: 240_000 }, () => {
  let cluster: Broker[];
  let brokers: string[];
  /** Parts the third broker from the controller. Clients still reach it. */
  let cutOff;
  beforeAll(async () => {
    const port = await freePort();
    const linked = { 'controller.quorum.voters': `1@${LOOPBACK}:${port}` };
    const optionsOf = (index) => ({ jvmOptions: QUICK_START, properties: index === 2 ? linked : {} });
    cluster = await Broker.createCluster(3, optionsOf, 1);
    brokers = cluster.flatMap((broker) => broker.brokers);
    cutOff = await startLink(port, cluster[0].cluster.controllerPorts[0]);
    await Promise.all(cluster.map((broker) => broker.start()));
  });
  afterAll(() => {
    cutOff?.();
    return Promise.all(cluster.map((broker) => broker.close()));
  });

  const open = async (settings = {}) => closeAfterTest(await openLog({ brokers, ...settings }));

  test('a topic gets three replicas, two of which must have each write', async () => {
    const { topic } = await newTopic(await open());
    await expect
      .poll(async () => (await inspect({ brokers }, [topic])).topics.get(topic))
      .toMatchObject({ replicas: 3, config: { 'min.insync.replicas': '2' } });
  });

  test('a writer outwaits the election after a crash, and loses nothing', async () => {
    const log = await open();
    const { places, commit } = await onEveryBroker(log);
    await commit('before');
    await cluster[1].stop('SIGKILL');
    await commit('after');

    for (const at of places) expect(await readTexts(log, at)).toEqual(['before', 'after']);
    await cluster[1].start();
  });

  test('a reader and a writer leave a broker that is cut off but still answers, even if they know no other', async () => {
    const [reader, writer] = [await open({ brokers: cluster[2].brokers }), await open({ brokers: cluster[2].brokers })];
    const { places, commit } = await onEveryBroker(writer);
    await commit('before');
    for (const at of places) expect(await readTexts(reader, at)).toEqual(['before']);

    cutOff();
    await expect.poll(async () => (await inspect({ brokers }, [])).brokers, { timeout: 60_000 }).toBe(2);
    await commit('after');
    for (const at of places) expect(await awaitTexts(reader, at, 2)).toEqual(['after']);
  });
});
