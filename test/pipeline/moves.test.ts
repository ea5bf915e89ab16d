import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { removeJob } from '../../src/api/remove.ts';
import { readRejects } from '../../src/consume/rejects.ts';
import { definePipeline } from '../../src/index.ts';
import { emptyCheckpoint } from '../../src/protocol/checkpoint.ts';
import { checkCheckpoint } from '../../src/protocol/manifest.ts';
import { workspace } from '../support/cli.ts';
import { bothParties, collect, entriesOf, eventually, LOGS } from '../support/pipelines.ts';
import { range, recordOf } from '../support/samples.ts';

const json = (record) => ({ key: null, value: Buffer.from(JSON.stringify(record)), contentType: 'application/json' });
const failure = (pattern) => ({ code: 'JOB_FAILED', message: expect.stringMatching(pattern) });

describe.each(LOGS)('on $log', ({ keys }) => {
  test('data after finish is refused by produce, and rejected when it is written straight to the topic', async () => {
    const pair = await bothParties(keys);
    await Promise.all([pair.add('leader', [1]), pair.add('follower', [1, 2])]);
    await pair.finish();
    await expect(pair.add('leader', [2])).rejects.toMatchObject({
      code: 'ILLEGAL_MOVE',
      message: expect.stringMatching(/ended by finish/),
    });
    await pair.jobs.leader.log.append(pair.jobs.leader.at('raw'), [json(recordOf('leader', 2))]);

    expect(await pair.work()).toMatchObject({ pairs: 1, leader: { read: 2, joined: 1, rejected: 1 } });
    expect(await collect(readRejects(pair.jobs.leader))).toMatchObject([
      { reason: expect.stringMatching(/after finish/) },
    ]);
  });

  test('when finish races with a producer, what was confirmed joins and the rest is counted as rejected', async () => {
    const pair = await bothParties(keys);
    let confirmed = 0;
    function* endless() {
      for (let number = 0; ; number++) yield recordOf('leader', number);
    }
    const producing = pair.leader
      .produce(endless(), { onProgress: ({ added }) => (confirmed = added) })
      .catch((error) => error);
    await eventually(() => expect(confirmed).toBeGreaterThan(0));
    await pair.finish();
    expect(await producing).toMatchObject({ code: 'ILLEGAL_MOVE' });

    const { leader } = await pair.work();
    expect(leader?.unmatched).toBeGreaterThanOrEqual(confirmed);
    expect(await collect(readRejects(pair.jobs.leader))).toHaveLength(leader?.rejected);
  });

  test('abort fails both parties, with the reason', async () => {
    const pair = await bothParties(keys);
    const endings = Promise.allSettled([pair.work('leader'), pair.work('follower')]);
    await eventually(async () => expect(await pair.follower.summary()).toMatchObject({ state: 'Processing' }));
    await pair.leader.abort('wrong day');

    expect((await endings).map(({ reason }) => reason)).toMatchObject([
      failure(/wrong day/),
      failure(/leader.*wrong day/),
    ]);
    await expect(pair.add('follower', [1])).rejects.toMatchObject(failure(/wrong day/));
    await expect(collect(pair.follower.blocks({ follow: true }))).rejects.toMatchObject(failure(/wrong day/));
  });

  test('records that retention took from under the join fail the job, which names the partition and offsets', async () => {
    const pair = await bothParties(keys);
    await pair.add('leader', [1]);
    await pair.add('leader', [2]);
    const { log } = pair.jobs.leader;
    const raw = pair.jobs.leader.at('raw');
    const [, second] = await eventually(async () => {
      const entries = await entriesOf(log, raw.topic);
      expect(entries).toHaveLength(2);
      return entries;
    });
    await log.trim(raw, second.offset);

    const lost = failure(new RegExp(`partition 0 of topic .*leader.raw.*offsets 0 to ${second.offset - 1}`));
    await expect(pair.work()).rejects.toMatchObject(lost);
    expect(await pair.follower.summary()).toMatchObject({ state: 'Failed' });
  });

  test('retention trims what is settled, and keeps what still awaits a partner', async () => {
    const pair = await bothParties({ ...keys, retention: '1s', join: { maxMatchingWindow: 4 }, blocks: { size: 5 } });
    const { log } = pair.jobs.leader;
    const working = pair.work();
    for (const numbers of [range(0, 100), [9999, ...range(100, 200)]]) {
      await Promise.all([pair.add('leader', numbers), pair.add('follower', numbers.slice(-100))]);
      await eventually(async () => expect((await pair.leader.summary()).pairs).toBe(numbers.at(-1) + 1));
    }

    await eventually(async () => expect((await log.bounds(pair.jobs.leader.at('raw'))).start).toBeGreaterThan(0));
    await pair.add('follower', [9999]);
    await pair.finish();
    expect(await working).toMatchObject({ pairs: 201 });
    expect(pair.aligned().leader.at(-1)).toEqual(recordOf('leader', 9999));
  });

  test('parties that disagree both fail, naming the field', async () => {
    const pair = await bothParties({ ...keys, partitions: 2 });
    const other = definePipeline({ ...pair.spec, partitions: 3, blocks: { size: 7 } }, pair.dir);
    const endings = await Promise.allSettled([pair.work('leader'), pair.work('follower', other)]);
    for (const { reason } of endings) expect(reason).toMatchObject(failure(/partitions is .* blocks.size is/));
  });

  test("a side that is made anew against the other's old state fails on both sides", async () => {
    const pair = await bothParties(keys);
    const first = pair.work();
    await eventually(async () => {
      for (const party of [pair.leader, pair.follower])
        expect(await party.summary()).toMatchObject({ state: 'Processing' });
      const hellos = await entriesOf(
        pair.jobs.leader.log,
        pair.jobs.leader.topics.exchange('follower-status', 'leader'),
      );
      expect(hellos.some(({ key }) => String(key).startsWith('progress'))).toBe(true);
    });
    await expect(removeJob(pair.jobs.leader, { files: false })).rejects.toMatchObject({ code: 'ILLEGAL_MOVE' });
    await first.stop();
    await removeJob(pair.jobs.leader, { files: false });

    const endings = await Promise.allSettled([pair.work('leader'), pair.work('follower')]);
    for (const { reason } of endings) expect(reason).toMatchObject(failure(/leader's side .* created anew/));
  });
});

test('a restart with a setting that cannot change is refused, and the job goes on with the old one', async () => {
  const pair = await bothParties();
  await Promise.all([pair.add('leader', [1]), pair.add('follower', [1])]);
  await pair.finish();
  const changed = definePipeline({ ...pair.spec, leader: { id: 'note' }, blocks: { interval: '1s' } }, pair.dir);
  await expect(pair.work('leader', changed)).rejects.toMatchObject({
    code: 'SETTINGS_DIFFER',
    message: expect.stringMatching(/leader\.id is/),
  });
  expect(
    await pair.work(undefined, definePipeline({ ...pair.spec, blocks: { interval: '1s' } }, pair.dir)),
  ).toMatchObject({ pairs: 1 });
  await expect(pair.leader.abort('too late')).rejects.toMatchObject({ code: 'ILLEGAL_MOVE' });
});

test("an output is one job's: another job is refused there, and so is a worker that has another", async () => {
  const pair = await bothParties({ leader: { output: 'fixed' }, logFolder: workspace().path('log') });
  const working = pair.work();
  await eventually(async () => expect(await pair.leader.summary()).toMatchObject({ state: 'Processing' }));
  await working.stop();

  expect(await pair.attempt('run', '--role', 'leader', '--job', 'next')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/belongs to another run/),
  });
  const elsewhere = definePipeline(pair.spec, pair.path('another-machine'));
  await expect(pair.work('leader', elsewhere)).rejects.toMatchObject({
    message: expect.stringMatching(/is not the output/),
  });
});

test('delete asks first, keeps the blocks unless told, and touches nothing else', async () => {
  const pair = await bothParties();
  await Promise.all([pair.add('leader', [1, 2]), pair.add('follower', [1])]);
  await pair.follower.produce([{ ...recordOf('follower', 2), later: 1 }]);
  await pair.finish();
  await pair.work();
  expect(readdirSync(pair.outputs.follower)).toContain('_revisions');
  mkdirSync(`${pair.outputs.follower}/mine`);

  expect(await pair.attempt('delete', '--role', 'leader')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Nothing was deleted/),
  });
  await pair.run('delete', '--role', 'leader', '--yes');
  await pair.run('delete', '--role', 'follower', '--yes', '--files');
  expect(await pair.jobs.leader.log.listTopics()).toEqual([]);
  expect(existsSync(`${pair.outputs.leader}/data_block`)).toBe(true);
  expect(readdirSync(pair.outputs.follower)).toEqual(['mine']);
});

test('a partition cannot be joined before its ids are synced, or with records unsettled', () => {
  const checkpoint = emptyCheckpoint();
  checkpoint.dump.ended = true;
  expect(() => checkCheckpoint(checkpoint, 'follower')).toThrow('cannot be Joined while its ids are UnSynced');
  Object.assign(checkpoint.heads.keys, { next: 1, rows: 2, ended: true });
  expect(() => checkCheckpoint(checkpoint, 'leader')).toThrow('2 of its records have no verdict');
});
