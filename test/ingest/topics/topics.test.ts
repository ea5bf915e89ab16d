import { Kafka, logLevel } from 'kafkajs';
import { describe, expect, test } from 'vitest';
import { withParty } from '../../../src/api/party.ts';
import { sleep } from '../../../src/base/waiting.ts';
import { definePipeline } from '../../../src/index.ts';
import { brokers } from '../../support/kafka.ts';
import { bothParties, collect, eventually, LOGS } from '../../support/pipelines.ts';
import { CONFLUENT, ownTopic, startRegistry } from '../../support/registry.ts';
import { range, uniqueName } from '../../support/samples.ts';

const json = { messageFormat: 'json' };
const numbered = (from, to) => range(from, to).map((id) => ({ id }));

/** Finishes the job, and gives all that the leader took. */
async function taken(pair) {
  await pair.finish();
  await pair.work();
  return (await collect(pair.leader.unmatched()))
    .map(({ values }) => values)
    .toSorted((a, b) => a.id.localeCompare(b.id));
}

test('a registry that is down pauses ingest, and a schema may evolve', async () => {
  const registry = await startRegistry();
  const pair = await bothParties({ registry: { url: registry.url }, leader: { messageFormat: 'avro' } });
  const { topic, send } = await ownTopic(pair.jobs.leader.log);
  await send([CONFLUENT.before]);
  expect(await pair.leader.produceTopic(topic)).toMatchObject({ added: 1 });

  await send([CONFLUENT.after]);
  const producing = pair.leader.produceTopic(topic);
  for (const status of [503, -1]) {
    Object.assign(registry, { status, asked: 0 });
    await eventually(() => expect(registry.asked).toBeGreaterThan(1));
  }
  registry.status = 0;
  expect(await producing).toMatchObject({
    added: 1,
    rejected: 0,
    warnings: ['Revision 2 of the schema adds "extra" as float32.'],
  });
  expect(await taken(pair)).toMatchObject([
    { id: 'a', n: 1, old: 'x' },
    { id: 'b', n: 2 ** 40, old: null },
  ]);
});

test('until a record has been taken, wrong settings are named and can be corrected, with nothing lost', async () => {
  const registry = { url: (await startRegistry()).url };
  const pair = await bothParties();
  const { topic, send } = await ownTopic(pair.jobs.leader.log, 2);
  await send([null, 'junk']);
  await send([CONFLUENT.insert, CONFLUENT.delete], 1);
  const produce = (leader, options = {}) =>
    withParty(definePipeline({ ...pair.spec, registry, leader }, pair.dir), { role: 'leader' }, (party) =>
      party.produceTopic(topic, options),
    );
  const avro = { messageFormat: 'avro' };
  await expect(produce({}, { follow: true })).rejects.toThrow(
    /partition 1 offset 0: it is framed for a Schema Registry/,
  );
  await expect(produce(avro)).rejects.toThrow(/set unwrap to after/);
  await expect(produce({ ...avro, unwrap: 'after', drop: 'mail' })).rejects.toThrow(/Did you mean "email"/);
  const right = { ...avro, unwrap: 'after', drop: 'email' };
  const counts = { added: 1, rejected: 1, passedOver: 2 };
  expect([await produce(right, { dryRun: true }), await produce(right)]).toMatchObject([counts, counts]);
  await expect(produce({ ...right, ...json })).rejects.toThrow(/messageFormat is "json" now and "avro" in the job/);
});

test('what is written to the raw topic in another form is rejected by name', async () => {
  const pair = await bothParties();
  const job = pair.jobs.leader;
  await job.create();
  await job.log.append(job.at('raw'), [{ key: null, value: CONFLUENT.avro }]);
  await pair.finish();
  await expect(pair.work()).rejects.toMatchObject({ code: 'TOO_MANY_REJECTS' });
  expect(await collect(pair.leader.rejects())).toMatchObject([
    { reason: expect.stringMatching(/framed for a Schema Registry/) },
  ]);
});

describe.each(LOGS)('on $log', ({ keys }) => {
  test('periods that overlap take each message once', async () => {
    const pair = await bothParties({ ...keys, leader: json });
    const { topic, send } = await ownTopic(pair.jobs.leader.log);
    const after: Date[] = [];
    for (const count of [1, 2, 4]) {
      await send(numbered(count, 2 * count));
      await sleep(3);
      after.push(new Date());
      await sleep(3);
    }
    const periods = [
      { since: after[2] },
      { since: after[0], until: after[1] },
      { until: after[1] },
      {},
      { since: after[0] },
    ];
    const added: number[] = [];
    for (const period of periods) added.push((await pair.leader.produceTopic(topic, period)).added);
    expect(added).toEqual([0, 2, 1, 4, 0]);
  });

  test('a table has the last value of each key, as it stood at first', async () => {
    const pair = await bothParties({ ...keys, leader: { ...json, keyColumn: 'id' } });
    const { topic, send } = await ownTopic(pair.jobs.leader.log, 2);
    await send([['moved', { v: 1 }]], 1);
    await sleep(3);
    await send([['a', { v: 1 }], ['gone', { v: 1 }], ['a', { v: 2 }], ['gone', null], ['moved', { v: 2 }], { v: 0 }]);
    expect(await pair.leader.produceTopic(topic, { asTable: true })).toMatchObject({
      added: 2,
      rejected: 1,
      passedOver: 4,
    });
    await send([['a', { v: 3 }]]);
    expect(await pair.leader.produceTopic(topic, { asTable: true })).toMatchObject({ added: 0 });
    expect(await taken(pair)).toMatchObject([
      { id: 'a', v: 2 },
      { id: 'moved', v: 2 },
    ]);
  });
});

describe('a sourceTopic', () => {
  test('ends where it did at finish, and a loss stops the worker and not the job', async () => {
    const sourceTopic = uniqueName();
    const pair = await bothParties({ partitions: 2, leader: { ...json, sourceTopic } });
    const { log } = pair.jobs.leader;
    const { send } = await ownTopic(log, 3, sourceTopic);
    await send(numbered(0, 2));
    await pair.leader.produceTopic(sourceTopic);
    await send(numbered(2, 10));
    await send(numbered(10, 20), 1);
    await log.trim({ topic: sourceTopic, partition: 0 }, 5);
    await pair.follower.produce(numbered(0, 30));
    await pair.finish();
    await send(numbered(20, 30), 2);
    await expect(pair.work('leader')).rejects.toThrow(/Offsets 2 to 4 .* produce --from-topic \S+ --skip-lost/);
    await pair.leader.produceTopic(sourceTopic, { skipLost: true });
    expect(await pair.work()).toMatchObject({ pairs: 17, leader: { read: 17 } });
  });

  test.skipIf(!brokers)(
    'is shared among workers, exactly once through a kill, with the partitions that are added',
    async () => {
      const sourceTopic = uniqueName();
      const pair = await bothParties({
        kafka: { brokers },
        partitions: 2,
        workerTimeout: '6s',
        leader: { ...json, sourceTopic },
      });
      const { send } = await ownTopic(pair.jobs.leader.log, 2, sourceTopic);
      const read = async () => (await pair.leader.summary()).leader?.read;
      await pair.follower.produce(numbered(0, 400));
      const doomed = pair.start('run', '--role', 'leader');
      await eventually(() => expect(doomed.output.stderr).toMatch(/Took the partition/));
      const working = pair.work();
      await Promise.all([send(numbered(0, 100)), send(numbered(100, 200), 1)]);
      await eventually(async () => expect(await read()).toBe(200));
      await Promise.all([send(numbered(200, 250)), send(numbered(250, 300), 1)]);
      doomed.child.kill('SIGKILL');

      const admin = new Kafka({ brokers: brokers ?? [], logLevel: logLevel.NOTHING }).admin();
      await admin.createPartitions({ topicPartitions: [{ topic: sourceTopic, count: 3 }] });
      await admin.disconnect();
      await eventually(() => send(numbered(300, 400), 2));
      await eventually(async () => expect(await read()).toBe(400));
      await pair.finish();
      expect(await working).toMatchObject({ pairs: 400, leader: { read: 400, duplicates: 0 } });
    },
  );
});
