import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { agreedTerms } from '../../src/config/terms.ts';
import { createKeyFile } from '../../src/privacy/key-file.ts';
import { Decision, idsChecksum, KeyBatch } from '../../src/protocol/messages.ts';
import { workspace } from '../support/cli.ts';
import { bothParties, collect, entriesOf, eventually, exchangeBytes, LOGS } from '../support/pipelines.ts';
import { range, seeded, shuffled } from '../support/samples.ts';

const address = (number) => `person-${number}@example.com`;
const people = (numbers) => numbers.map((number) => ({ id: address(number), event_time: 1_700_000_123 + 60 * number }));

async function privatePair(keys = {}) {
  const pair = await bothParties({ ...keys, join: { private: true, ...keys.join } });
  createKeyFile(pair.path('leader.key'));
  return pair;
}

describe.each(LOGS)('on $log', ({ keys }) => {
  test('it finds the intersection, and no id, hash of one, exact time or key is on the exchange', async () => {
    const pair = await privatePair({
      ...keys,
      partitions: 2,
      join: { maxMatchingWindow: 32 },
      leader: { timeGranularity: '1h' },
    });
    await pair.leader.produce(people(range(0, 700)));
    await pair.follower.produce(people(shuffled(range(300, 900), seeded(1))));
    await pair.finish();
    expect(await pair.json('run')).toMatchObject({ pairs: 400, evaluations: 600 });
    expect(new Set(pair.aligned().ids)).toEqual(new Set(range(300, 700).map(address)));

    const crossed = await exchangeBytes(pair.jobs.leader);
    expect(crossed.length).toBeGreaterThan(700 * 16 + 2 * 600 * 32);
    const telltales = range(0, 900).flatMap((number) => {
      const digests = ['md5', 'sha1', 'sha256', 'sha512'].map((hash) =>
        createHash(hash).update(address(number)).digest(),
      );
      const time = Buffer.from(BigInt64Array.of(BigInt(people([number])[0].event_time)).buffer);
      return [
        `person-${number}@`,
        time,
        ...digests.flatMap((digest) => [digest.subarray(0, 8), digest.toString('hex', 0, 8)]),
      ];
    });
    expect(telltales.filter((telltale) => crossed.includes(telltale))).toEqual([]);

    const { log, topics } = pair.jobs.leader;
    const checksums = (await entriesOf(log, topics.exchange('metas', 'leader'))).map(
      ({ value }) => Decision.decode(value).block?.idsChecksum,
    );
    for (const { meta } of await collect(pair.follower.blocks())) {
      expect(checksums).not.toContain(idsChecksum(ByteColumn.of(meta.exampleIds)));
      expect([meta.startTime % 3600n, meta.endTime % 3600n, meta.startTime > 0n]).toEqual([0n, 0n, true]);
    }

    const secret = readFileSync(pair.path('leader.key'), 'utf8').trim().split(' ')[1];
    for (const topic of (await log.listTopics()).filter((each) => each.includes(pair.spec.name))) {
      const held = Buffer.concat((await entriesOf(log, topic)).map(({ value }) => value));
      expect([topic, held.includes(secret), held.includes(secret, 0, 'hex')]).toEqual([topic, false, false]);
    }
  });
});

test('without a granularity no time crosses, and join --private makes its own key', async () => {
  const { write, run, lines } = workspace();
  write('a.csv', 'id,event_time\n1,1700000001\n2,1700000002\n');
  await run('join', 'a.csv', 'a.csv', '--out', 'out', '--private');
  expect(await lines('consume', '-f', 'out/pipeline.yaml', '--role', 'follower')).toMatchObject([
    { blockId: 'joined.partition_0000.00000000.0-0', exampleIds: ['1', '2'] },
  ]);
});

test('keygen makes a key that only its owner can read, and never replaces one', async () => {
  const { run, attempt, path } = workspace();
  await run('keygen');
  const key = readFileSync(path('leader.key'), 'utf8');
  expect(statSync(path('leader.key')).mode & 0o777).toBe(0o600);
  expect(await attempt('keygen', 'leader.key')).toMatchObject({ code: 1, stderr: expect.stringMatching(/exists/) });
  expect(readFileSync(path('leader.key'), 'utf8')).toBe(key);
});

test('a restart keeps the cryptography that was committed, and refuses a missing or changed key', async () => {
  const pair = await privatePair();
  await Promise.all([pair.leader.produce(people(range(0, 50))), pair.follower.produce(people(range(0, 50)))]);
  const { child, exited } = pair.start('run');
  await eventually(async () => expect(await pair.leader.summary()).toMatchObject({ evaluations: 50 }));
  child.kill('SIGKILL');
  await exited;

  const key = readFileSync(pair.path('leader.key'));
  rmSync(pair.path('leader.key'));
  await expect(pair.work('leader')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  mkdirSync(pair.path('leader.key'));
  await expect(pair.work('leader')).rejects.toMatchObject({
    code: 'ACCESS_DENIED',
    message: expect.stringMatching(/leader\.key, cannot be read/),
  });
  rmSync(pair.path('leader.key'), { recursive: true });
  createKeyFile(pair.path('leader.key'));
  await expect(pair.work('leader')).rejects.toMatchObject({ code: 'KEY_CHANGED' });

  pair.write('leader.key', key);
  await pair.finish();
  expect(await pair.json('run')).toMatchObject({ pairs: 50, evaluations: 50 });
});

test('the cap holds across partitions: a follower that asks for more fails the job', async () => {
  const pair = await privatePair({ partitions: 4, leader: { maxEvaluations: 99 } });
  await pair.follower.produce(people(range(0, 100)));
  expect(await pair.attempt('run')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/100 ids .*maxEvaluations is 99/),
  });
  expect((await pair.leader.summary()).evaluations).toBeLessThanOrEqual(99);
});

test.each([
  ['the identity', Buffer.alloc(32), /invalid group element for row 0/],
  ['a short element', Buffer.alloc(31, 2), /not 32 bytes/],
])('a follower that sends %s is refused', async (_, element, reason) => {
  const pair = await privatePair();
  const job = pair.jobs.follower;
  await job.create();
  await job.links[0].log.createTopics(job.topics.allExchange(job.shape, 'leader'));
  await job.links[0].say(0, 'hello', { hello: { protocols: [1], settings: agreedTerms(job.settings) } });
  const keys = { ids: ByteColumn.of([element]), times: new BigInt64Array(1) };
  const value = KeyBatch.encode({ sequence: 0, last: false, firstRow: 0, keys, span: null });
  await job.links[0].log.append(job.links[0].at('blinded'), [{ key: null, value }]);
  expect(await pair.attempt('run', '--role', 'leader')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(reason),
  });
});
