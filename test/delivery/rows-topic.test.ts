import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { definePipeline } from '../../src/config/pipeline.ts';
import { brokers } from '../support/kafka.ts';
import { bothParties, collect, eventually } from '../support/pipelines.ts';
import { range, recordOf } from '../support/samples.ts';

/** What a stock client sees, partition after partition. */
function seenByKcat(topic) {
  const flags = ['-C', '-e', '-q', '-J', '-b', brokers.join(), '-t', topic, '-X', 'isolation.level=read_committed'];
  return execFileSync('kcat', flags, { encoding: 'utf8' })
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.partition - b.partition)
    .map(({ key, payload, headers }) => ({
      key,
      value: JSON.parse(payload),
      ...Object.fromEntries(range(0, headers.length / 2).map((at) => headers.slice(2 * at, 2 * at + 2))),
    }));
}

async function rowsOfBlocks(party) {
  const blocks = await collect(party.blocks());
  const rows = await Promise.all(blocks.map((block) => block.rows()));
  return blocks.flatMap(({ meta, revision }, at) =>
    rows[at].map((value, row) => ({
      key: value.example_id,
      value,
      'block-id': meta.blockId,
      row: String(row),
      revision: String(revision),
      'content-type': 'application/json',
    })),
  );
}

test('the embedded log, which no other client can read, is refused', () => {
  expect(() => definePipeline({ name: 'x', leader: { rowsTopic: true }, follower: {} })).toThrow(
    'leader.rowsTopic needs kafka',
  );
});

describe.skipIf(!brokers)('on Kafka', () => {
  test('a party that asks for them has its own rows once, in block order, though its worker is killed', async () => {
    const pair = await bothParties({
      kafka: { brokers },
      partitions: 2,
      workerTimeout: '2s',
      blocks: { size: 20 },
      leader: { rowsTopic: true },
    });
    for (const role of ['leader', 'follower']) await pair.add(role, range(0, 2000));
    await pair.finish();
    const following = pair.work('follower');
    const doomed = pair.start('run', '-f', 'pipeline.yaml', '--role', 'leader');
    await eventually(async () => expect((await pair.leader.summary()).blocks).toBeGreaterThan(0));
    doomed.child.kill('SIGKILL');
    await Promise.all([pair.work('leader'), following]);

    const { log, topics } = pair.jobs.leader;
    const seen = seenByKcat(topics.home('rows'));
    expect(seen).toHaveLength(2000);
    expect(seen).toEqual(await rowsOfBlocks(pair.leader));
    expect(await log.listTopics()).not.toContain(pair.jobs.follower.topics.home('rows'));

    expect(await pair.run('topics', '-f', 'pipeline.yaml', '--role', 'leader')).toContain(topics.home('rows'));
    await pair.run('delete', '-f', 'pipeline.yaml', '--role', 'leader', '--yes');
    await eventually(async () => expect(await log.listTopics()).not.toContain(topics.home('rows')));
  });

  test('negatives are marked, and a row too large for a message leaves a notice that says where it is', async () => {
    const pair = await bothParties({ kafka: { brokers }, join: { negatives: {} }, leader: { rowsTopic: true } });
    await pair.leader.produce([
      recordOf('leader', 0),
      { ...recordOf('leader', 1), note: 'x'.repeat(1_500_000) },
      recordOf('leader', 2),
    ]);
    await pair.add('follower', [0, 1]);
    await pair.finish();
    await pair.work();

    const [pairRow, large, negative] = seenByKcat(pair.jobs.leader.topics.home('rows'));
    const [{ address }] = await collect(pair.leader.blocks());
    expect([pairRow.value.joined, negative.value.joined]).toEqual([1, 0]);
    expect(large).toMatchObject({
      key: 'ex1',
      row: '1',
      'too-large': expect.stringMatching(/^1500\d+$/),
      value: { blockjoin_too_large: { address } },
    });
    expect((await collect(pair.leader.rows()))[1].note).toHaveLength(1_500_000);
  });

  test('retention trims them', async () => {
    const pair = await bothParties({
      kafka: { brokers },
      retention: '1s',
      blocks: { size: 5 },
      leader: { rowsTopic: true },
    });
    for (const role of ['leader', 'follower']) await pair.add(role, range(0, 20));
    void pair.work();
    const job = pair.jobs.leader;
    await eventually(async () => expect((await job.log.bounds(job.at('rows'))).start).toBeGreaterThan(15));
  });
});
