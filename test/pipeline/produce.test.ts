import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readRejects } from '../../src/consume/rejects.ts';
import { Producer } from '../../src/ingest/producer.ts';
import { produceTopic } from '../../src/ingest/topics/produce-topic.ts';
import { partitionOf } from '../../src/storage/log/partitioner.ts';
import { start } from '../support/cli.ts';
import { brokers } from '../support/kafka.ts';
import { bothParties, collect, entriesOf, eventually, LOGS } from '../support/pipelines.ts';
import { csvOf, idOf, range, recordOf, uniqueName } from '../support/samples.ts';

const message = (value, contentType?) => ({ key: null, value: value && Buffer.from(value), contentType });
const jsonOf = (role, number) => JSON.stringify(recordOf(role, number));

describe.each(LOGS)('on $log', ({ keys }) => {
  test('the same content is added once, under any name, and a path whose content has changed is refused', async () => {
    const pair = await bothParties(keys);
    const [first, copy] = ['a.csv', 'b.csv'].map((name) => pair.write(name, csvOf('leader', range(0, 10))));
    expect(await pair.leader.produceFiles([first, copy])).toMatchObject({ added: 10, skipped: 10 });
    expect(await pair.leader.produceFiles([first])).toMatchObject({ added: 0, skipped: 10 });

    pair.write('b.csv', csvOf('leader', range(0, 11)));
    await expect(pair.leader.produceFiles([copy])).rejects.toMatchObject({ code: 'INPUT_CHANGED' });
    await pair.finish();
    expect((await pair.work()).leader).toMatchObject({ read: 10, duplicates: 0 });
  });

  test('a produce that is killed halfway through a file adds each row once', async () => {
    const pair = await bothParties({ ...keys, partitions: 2 });
    const rows = range(0, 40_000).map((number) =>
      number % 1000 === 7 ? ',no id' : `${idOf(number)},${'x'.repeat(1000)}`,
    );
    const file = pair.write('big.csv', `example_id,note\n${rows.join('\n')}\n`);
    await pair.jobs.leader.create();
    const { log } = pair.jobs.leader;

    const { child, exited } = pair.start('produce', '--role', 'leader', file);
    while ((await log.read(pair.jobs.leader.at('sources'), 0, { waitMs: 1000 })).entries.length === 0);
    child.kill('SIGKILL');
    await exited;

    const again = await pair.leader.produceFiles([file]);
    expect(again.skipped).toBeGreaterThan(0);
    expect([again.added + again.skipped, again.rejected]).toEqual([39_960, 40]);
    await pair.finish();
    expect((await pair.work()).leader).toMatchObject({ read: 40_000, duplicates: 0, rejected: 40 });
  });

  test('a topic of your own comes in exactly once, however it is partitioned', async () => {
    const pair = await bothParties({ ...keys, partitions: 2, leader: { messageFormat: 'json' } });
    const { log } = pair.jobs.leader;
    const topic = uniqueName();
    await log.createTopics([{ name: topic, partitions: 3 }]);
    const send = (partition, numbers) =>
      log.append(
        { topic, partition },
        numbers.map((number) => message(jsonOf('leader', number), 'application/json')),
      );
    await log.append({ topic, partition: 1 }, [message('not JSON')]);
    await send(0, range(0, 10));
    await pair.add('follower', range(0, 30));
    const working = pair.work();

    const following = pair.start('produce', '--role', 'leader', '--from-topic', topic);
    await send(2, range(10, 20));
    await eventually(async () => expect((await pair.leader.summary()).leader).toMatchObject({ read: 21 }));
    following.child.kill('SIGKILL');
    await send(1, range(20, 30));
    expect(await pair.json('produce', '--role', 'leader', '--from-topic', topic, '--finish')).toMatchObject({
      rejected: 0,
    });
    await pair.follower.finish();
    expect(await working).toMatchObject({ pairs: 30, leader: { read: 31, rejected: 1, duplicates: 0 } });
  });

  test('offsets that a topic lost before they were read are named, and --skip-lost goes on past them', async () => {
    const pair = await bothParties(keys);
    const { log } = pair.jobs.leader;
    const at = { topic: uniqueName(), partition: 0 };
    await log.createTopics([{ name: at.topic, partitions: 1 }]);
    const write = (numbers) =>
      log.append(
        at,
        numbers.map((number) => message(jsonOf('leader', number), 'application/json')),
      );
    const copy = async (skipLost) => {
      const producer = await Producer.open(pair.jobs.leader, {});
      await produceTopic(producer, at.topic, { skipLost });
      return producer.produced.added;
    };
    await write(range(0, 3));
    await copy(false);
    await write(range(3, 10));
    await log.trim(at, 6);

    const naming = expect.stringMatching(/^Offsets 3 to 5 of partition 0 .* add --skip-lost/);
    await expect(copy(false)).rejects.toMatchObject({ code: 'TRUNCATED', message: naming });
    expect([await copy(true), await copy(false)]).toEqual([4, 0]);
  });

  test('nothing that is written straight to a raw topic stops a partition', async () => {
    const pair = await bothParties({
      ...keys,
      partitions: 2,
      leader: { messageFormat: 'json', maxRejectShare: 1, newColumns: 'reject' },
    });
    const job = pair.jobs.leader;
    await job.create();
    const homeOf = (number) => partitionOf(Buffer.from(idOf(number)), 0, idOf(number).length, 2);
    const [good, misfit] = range(0, 20).filter((number) => homeOf(number) === 0);
    const misplaced = range(0, 20).find((number) => homeOf(number) === 1);
    const working = pair.work();

    await job.log.append(job.at('raw'), [message('{"no":"id"}'), message(null)]);
    await eventually(async () => expect((await pair.leader.summary()).leader).toMatchObject({ rejected: 2 }));
    await job.log.append(job.at('raw'), [message('[1]'), message(jsonOf('leader', good))]);
    await eventually(async () => expect((await pair.leader.summary()).leader).toMatchObject({ read: 4 }));
    await job.log.append(job.at('raw'), [
      message(jsonOf('leader', misplaced)),
      message(JSON.stringify({ ...recordOf('leader', misfit), surprise: 1 })),
      message(Buffer.of(0xff, 0), 'application/vnd.blockjoin.batch+protobuf'),
    ]);
    await pair.add('follower', range(0, 20));
    await pair.finish();

    expect(await working).toMatchObject({ pairs: 1, leader: { read: 7, rejected: 6 } });
    const rejects = await collect(readRejects(job));
    expect(rejects.find(({ record }) => record === jsonOf('leader', misplaced))).toMatchObject({
      origin: expect.stringMatching(/leader\.raw partition 0 offset 4/),
      reason: expect.stringMatching(/belongs on partition 1.*murmur2_random.*--from-topic/),
    });
    expect(rejects.at(-1)).toMatchObject({ record: '/wA=', encoding: 'base64' });
  });

  test('among many single messages, a reject keeps its key and its neighbours their values', async () => {
    const pair = await bothParties({ ...keys, partitions: 1, leader: { messageFormat: 'json', maxRejectShare: 1 } });
    const job = pair.jobs.leader;
    await job.create();
    const padding = ' '.repeat(200);
    const messages = range(0, 300).map((number) => ({
      key: number === 200 ? null : Buffer.from(idOf(number)),
      value: Buffer.from(number % 100 === 0 && number > 0 ? `[${number}]` : jsonOf('leader', number) + padding),
    }));
    await job.log.append(job.at('raw'), messages);
    await pair.add('follower', range(0, 300));
    await pair.finish();
    await pair.work();

    const rejects = await collect(readRejects(job));
    expect(rejects.map(({ key, record }) => [key, record])).toEqual([
      ['ex100', '[100]'],
      [undefined, '[200]'],
    ]);
    const joined = range(0, 300).filter((number) => number !== 100 && number !== 200);
    expect(pair.aligned().leader).toEqual(joined.map((number) => recordOf('leader', number)));
  });
});

const hasKcat = !spawnSync('kcat', ['-V']).error || process.env.CI === 'true';

test.skipIf(!brokers || !hasKcat)('records that kcat writes, one to a message, join', async () => {
  const pair = await bothParties({ kafka: { brokers }, partitions: 4, follower: { messageFormat: 'json' } });
  await pair.add('leader', range(0, 200));
  await pair.jobs.follower.create();
  const flags = ['-P', '-b', brokers.join(), '-t', pair.jobs.follower.topics.home('raw'), '-K', '|'];
  const input = range(100, 300)
    .map((number) => `${idOf(number)}|${jsonOf('follower', number)}\n`)
    .join('');
  execFileSync('kcat', [...flags, '-X', 'topic.partitioner=murmur2_random'], { input });
  await pair.finish();
  expect(await pair.work()).toMatchObject({ pairs: 100, follower: { read: 200, rejected: 0 } });
  expect(pair.aligned().follower).toContainEqual(recordOf('follower', 150));
});

test('a dry run reports what would be added and rejected, and changes nothing', async () => {
  const pair = await bothParties();
  pair.write('a.csv', `${csvOf('leader', range(0, 20))},1,no id\n`);
  expect(await pair.json('produce', '--role', 'leader', '--dry-run', '--finish', 'a.csv')).toMatchObject({
    added: 20,
    rejected: 1,
    rejects: [{ origin: 'a.csv line 22' }],
    schema: { id: { columns: ['example_id'] } },
  });
  expect(await pair.jobs.leader.log.listTopics()).toEqual([]);
});

test('past the share of rejects, produce fails and does not finish, and every record is kept', async () => {
  const pair = await bothParties();
  const input = `${jsonOf('leader', 1)}\n{"torn\n`;
  const { code, stderr } = await start(['produce', '--role', 'leader', '--finish', '-'], { cwd: pair.dir, input })
    .exited;
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringMatching(/1 of the leader's 2 records were rejected/),
  });
  expect(await pair.lines('consume', '--role', 'leader', '--rejects')).toMatchObject([
    { record: '{"torn', origin: 'standard input line 2' },
  ]);
  expect(await pair.add('leader', [2])).toMatchObject({ added: 1 });
});

test('the schema fits all the files given, and a later value that does not fit it is rejected', async () => {
  const pair = await bothParties();
  const files = [pair.write('1.csv', 'id,x\na,1\n'), pair.write('2.csv', 'x,id\n2.5,b\n')];
  await pair.leader.produceFiles(files);
  expect(await pair.leader.produceFiles([pair.write('3.csv', 'id,x\nc,many\nd,4\n')])).toMatchObject({
    added: 1,
    rejected: 1,
  });
  await expect(pair.leader.produceFiles([pair.write('4.csv', 'key,x\ne,5\n')])).rejects.toMatchObject({
    code: 'UNKNOWN_COLUMN',
  });
  await pair.follower.produce(['a', 'b', 'c', 'd'].map((id) => ({ id })));
  await pair.finish();
  await pair.work();
  expect(pair.aligned().leader.map(({ x }) => x)).toEqual([1, 2.5, 4]);
});

test('a watched folder gives its files as they are completed, and a bad one holds up no other', async () => {
  const pair = await bothParties();
  mkdirSync(pair.path('drop'));
  pair.write('drop/1.csv', csvOf('leader', range(0, 5)));
  const { child, output, exited } = pair.start('produce', '--role', 'leader', '--watch', 'drop');
  await eventually(() => expect(output.stderr).toMatch(/Added 5 records/));
  pair.write('drop/2.csv', 'other,columns\n1,2\n');
  pair.write('drop/3.csv', csvOf('leader', range(5, 8)));
  await eventually(() => expect(output.stderr).toMatch(/Added 3 records/));
  child.kill('SIGTERM');
  expect(await exited).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Added 8 records/),
    stderr: expect.stringMatching(/2\.csv/),
  });
  expect(await entriesOf(pair.jobs.leader.log, pair.jobs.leader.topics.home('raw'))).toHaveLength(2);
});

// Root reads any file.
test.skipIf(process.getuid?.() === 0)('a watched file that may not be read holds up no other', async () => {
  const pair = await bothParties();
  mkdirSync(pair.path('drop'));
  pair.write('drop/1.csv', csvOf('leader', range(0, 5)));
  chmodSync(pair.path('drop/1.csv'), 0);
  pair.write('drop/2.csv', csvOf('leader', range(5, 8)));
  const { child, output, exited } = pair.start('produce', '--role', 'leader', '--watch', 'drop');
  await eventually(() => expect(output.stderr).toMatch(/Added 3 records/));
  child.kill('SIGTERM');
  expect(await exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/may not read .*1\.csv/) });
});

test('a setting that made the first produce fail can be corrected', async () => {
  const pair = await bothParties();
  pair.write('a.csv', 'key,event_time\na,01/02/2024\n');
  const produce = (leader) => {
    pair.write('pipeline.yaml', { ...pair.spec, leader });
    return pair.attempt('produce', '--role', 'leader', 'a.csv');
  };
  expect((await produce({})).stderr).toMatch(/key, event_time/);
  expect((await produce({ id: 'key' })).stderr).toMatch(/timeFormat/);
  expect(await produce({ id: 'key', timeFormat: 'day-first' })).toMatchObject({ code: 0 });
  expect((await produce({ id: 'key', timeFormat: 'month-first' })).stderr).toMatch(
    /leader.timeFormat is "month-first" now/,
  );
});
