import { existsSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ROLES } from '../../src/base/roles.ts';
import { claimOutput, holderOfOutput } from '../../src/job/output.ts';
import { EmbeddedLog } from '../../src/storage/log/embedded/embedded-log.ts';
import { KafkaLog } from '../../src/storage/log/kafka/kafka-log.ts';
import { Worker } from '../../src/worker/worker.ts';
import { blockFiles } from '../support/outputs.ts';
import { bothParties, eventually, LOGS } from '../support/pipelines.ts';
import { canStartS3, startS3 } from '../support/s3.ts';
import { idOf, range } from '../support/samples.ts';

const SMALL = { blocks: { size: 5, interval: '200ms' } };
const named = (...names) => names.map((name) => ({ example_id: name, likes: `what ${name} likes` }));
const pairsAre = (pair, pairs) =>
  eventually(async () => {
    for (const role of ROLES) expect(await pair[role].summary()).toMatchObject({ pairs });
  });

/** Half of 60 examples have been joined, and the workers are still running. */
async function halfway(keys) {
  const pair = await bothParties({ ...SMALL, ...keys });
  for (const role of ROLES) await pair.add(role, range(0, 30));
  const working = ROLES.map((role) => pair.work(role));
  await pairsAre(pair, 30);
  const stop = () => Promise.all(working.map((each) => each.stop()));
  const addRest = async () => {
    for (const role of ROLES) await pair.add(role, range(30, 60));
    await pair.finish();
  };
  return { ...pair, working, stop, addRest };
}

async function remake(log, topic) {
  const partitions = await log.partitionCount(topic);
  await log.removeTopics([topic]);
  await eventually(async () => {
    await log.createTopics([{ name: topic, partitions }]);
    expect(await log.end({ topic, partition: 0 })).toBe(0);
  });
}

describe.each(LOGS)('on $log', ({ keys }) => {
  async function scannedAndStopped() {
    const pair = await bothParties({ ...keys, leader: { messageFormat: 'json' } });
    const job = pair.jobs.leader;
    const write = (...names) =>
      job.log.append(
        job.at('raw'),
        named(...names).map((each) => ({ key: null, value: Buffer.from(JSON.stringify(each)) })),
      );
    await job.create();
    await write('ann', 'bob', 'cat');
    const working = pair.work('leader');
    await eventually(async () => expect((await pair.leader.summary()).leader).toMatchObject({ read: 3 }));
    await working.stop();
    await pair.follower.produce(named('ann', 'bob', 'cat'));
    return { pair, job, write, raw: job.topics.home('raw') };
  }

  test('a raw topic that has been deleted is not made again', async () => {
    const { pair, job, raw } = await scannedAndStopped();
    await job.log.removeTopics([raw]);
    await expect(pair.leader.produce(named('xen', 'yan', 'zoe'))).rejects.toThrow(`${raw} has been deleted.`);
    expect(await job.log.listTopics()).not.toContain(raw);
  });

  test('one that someone else has made again fails the job, and no block is written', async () => {
    const { pair, job, write, raw } = await scannedAndStopped();
    await remake(job.log, raw);
    await write('xen', 'yan', 'zoe');
    await expect(pair.work()).rejects.toThrow(`${raw} has been deleted, and made again.`);
    expect(ROLES.flatMap((role) => blockFiles(pair.outputs[role]))).toEqual([]);
  });

  test("where the log cannot tell, the records' own ids keep one's features from another's row", async () => {
    for (const { prototype } of [KafkaLog, EmbeddedLog]) {
      const topicIds = Object.getOwnPropertyDescriptor(prototype, 'topicIds')?.value;
      vi.spyOn(prototype, 'topicIds').mockImplementation(async function (names) {
        return new Map([...(await topicIds.call(this, names)).keys()].map((name) => [name, 'always the same']));
      });
    }
    onTestFinished(() => void vi.restoreAllMocks());
    const { pair, job, write, raw } = await scannedAndStopped();
    await remake(job.log, raw);
    await write('xen', 'yan', 'zoe');
    await pair.finish();
    await expect(pair.work()).rejects.toThrow('no longer hold the records that were joined');
    expect(ROLES.flatMap((role) => blockFiles(pair.outputs[role]))).toEqual([]);
  });

  test('every exchange topic can be deleted under a running job, and under a stopped one', async () => {
    const pair = await halfway(keys);
    const {
      links: [link],
      shape,
    } = pair.jobs.leader;
    const removeAll = () => link.log.removeTopics(link.topics(shape).map(({ name }) => name));
    await removeAll();
    for (const role of ROLES) await pair.add(role, range(60, 65));
    await pairsAre(pair, 35);
    await pair.stop();
    await removeAll();
    await pair.addRest();
    expect(await pair.work()).toMatchObject({ state: 'Finished', pairs: 65 });
    expect(new Set(pair.aligned().ids)).toEqual(new Set(range(0, 65).map(idOf)));
  });

  test("a deleted topic of the job's state ends a running worker with its name, and tells the partner", async () => {
    const pair = await halfway(keys);
    const topic = pair.jobs.leader.topics.home('manifests');
    await pair.jobs.leader.log.removeTopics([topic]);
    for (const working of pair.working)
      await expect(working).rejects.toThrow(new RegExp(`${topic} has been deleted.*--job`));
  });
});

test.each(['job', 'raw', 'blocks', 'manifests', 'keys', 'decisions', 'ids', 'leftovers'])(
  'a stopped job whose %s topic is deleted says so, and what to do',
  async (name) => {
    const pair = await halfway({});
    await pair.stop();
    const { log, topics } = pair.jobs.follower;
    await log.removeTopics([topics.home(name)]);
    await expect(pair.work('follower')).rejects.toThrow(new RegExp(`${topics.home(name)} has been deleted.*--job`));
    expect(await log.listTopics()).not.toContain(topics.home(name));
  },
);

test('produce refuses a job that has lost its record of what was produced', async () => {
  const pair = await bothParties();
  await pair.add('leader', range(0, 3));
  const { log, topics } = pair.jobs.leader;
  await remake(log, topics.home('sources'));
  await expect(pair.add('leader', range(0, 3))).rejects.toThrow(
    `${topics.home('sources')} has been deleted, and made again.`,
  );
});

test.each(['tracking', 'tracker', 'metrics', 'rejects'])(
  'a job goes on without what its %s topic held, once the topic is there again',
  async (name) => {
    const pair = await halfway({});
    await pair.stop();
    const { log, topics, shape } = pair.jobs.leader;
    await log.removeTopics([topics.home(name)]);
    await expect(pair.work('leader')).rejects.toThrow(
      new RegExp(`${topics.home(name)} has been deleted.*Create it again`),
    );
    await log.createTopics(topics.allHome(shape));
    await pair.addRest();
    expect(await pair.work()).toMatchObject({ state: 'Finished', pairs: 60 });
  },
);

test('an output that is removed just as it is claimed is claimed again', async () => {
  const job = (await bothParties()).jobs.leader;
  await job.create();
  const publish = job.store.publish.bind(job.store);
  vi.spyOn(job.store, 'publish').mockImplementationOnce((moves) => publish(moves).then(() => job.store.remove('')));
  await claimOutput(job);
  expect(await holderOfOutput(job)).toBe('this job');
});

test('an exchange topic that is deleted just before the first hello is made again', async () => {
  const pair = await bothParties();
  const job = pair.jobs.leader;
  const append = job.links[0].log.append.bind(job.links[0].log);
  let isDeleted = false;
  vi.spyOn(job.links[0].log, 'append').mockImplementation(async (at, messages) => {
    if (!isDeleted && at.topic.endsWith('-status'))
      await job.links[0].log.removeTopics([at.topic]).then(() => (isDeleted = true));
    return append(at, messages);
  });
  for (const role of ROLES) await pair.add(role, [0]);
  await pair.finish();
  const [, summary] = await Promise.all([new Worker(job).run(), pair.work('follower')]);
  expect([isDeleted, summary.pairs]).toEqual([true, 1]);
});

describe('an output that is removed after 6 of 12 blocks', () => {
  test('is written again from the raw topic, byte for byte', async () => {
    const pair = await halfway({});
    const files = blockFiles(pair.outputs.leader);
    const contents = () => files.map((file) => readFileSync(`${pair.outputs.leader}/data_block/${file}`, 'hex'));
    const before = contents();
    rmSync(pair.outputs.leader, { recursive: true });
    await pair.addRest();
    await Promise.all(pair.working);
    expect(pair.aligned().ids).toHaveLength(60);
    expect(contents()).toEqual(before);
    expect(await pair.attempt('verify', '-f', 'pipeline.yaml')).toMatchObject({ code: 0 });
  });

  test('has its blocks named, and no _SUCCESS, if the records are gone too', async () => {
    const pair = await halfway({});
    await pair.stop();
    const job = pair.jobs.leader;
    const [first] = blockFiles(pair.outputs.leader);
    rmSync(pair.outputs.leader, { recursive: true });
    await job.log.trim(job.at('raw'), await job.log.end(job.at('raw')));
    await pair.addRest();
    await expect(pair.work()).rejects.toThrow(/[^/]*(?=\.data$)/.exec(first)?.[0]);
    expect(existsSync(`${pair.outputs.leader}/_SUCCESS`)).toBe(false);
  });

  test.skipIf(!canStartS3)('is written again on S3 too', async () => {
    const s3 = await startS3();
    onTestFinished(() => s3.close());
    const pair = await halfway({ s3: s3.settings, leader: { output: `s3://${s3.bucket}/leader` } });
    const { store } = pair.jobs.leader;
    for (const path of await store.list('')) await store.remove(path);
    await pair.addRest();
    await Promise.all(pair.working);
    const ids: unknown[] = [];
    for await (const block of pair.leader.blocks()) ids.push(...(await block.rows()).map((row) => row.example_id));
    expect(ids).toEqual(range(0, 60).map(idOf));
    expect(await store.read('_SUCCESS')).toBeDefined();
  });
});

test('two workers that claim a removed output at once both go on', async () => {
  const { jobs, outputs } = await bothParties();
  await jobs.leader.create();
  await claimOutput(jobs.leader);
  rmSync(outputs.leader, { recursive: true });
  const { store } = jobs.leader;
  const read = store.read.bind(store);
  vi.spyOn(store, 'read').mockImplementationOnce(async (path) => {
    const before = await read(path);
    await claimOutput(jobs.leader);
    return before;
  });
  await claimOutput(jobs.leader);
  expect(await holderOfOutput(jobs.leader)).toBe('this job');
});
