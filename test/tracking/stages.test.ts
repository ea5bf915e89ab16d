import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { Tracker } from '../../src/index.ts';
import { JobLog } from '../../src/job/job-log.ts';
import { lastOf } from '../../src/job/reading.ts';
import { CHECKPOINT_KEY } from '../../src/protocol/checkpoint.ts';
import { eventMessage } from '../../src/protocol/events.ts';
import { resample } from '../../src/reports/status/resample.ts';
import { statusOf } from '../../src/reports/status/status.ts';
import { RejectAlarm } from '../../src/stages/scan/reject-alarm.ts';
import { Catalog } from '../../src/tracking/catalog.ts';
import { readRoster } from '../../src/tracking/roster.ts';
import { readTasks } from '../../src/tracking/tasks.ts';
import { tidyTracker } from '../../src/tracking/tidy.ts';
import { saveWorkersView } from '../../src/tracking/view.ts';
import { anyEventOf, EVENTS } from '../support/events.ts';
import { MemoryLog } from '../support/memory-log.ts';
import { bothParties, entriesOf, eventually, exchangeBytes } from '../support/pipelines.ts';
import { range, recordOf } from '../support/samples.ts';

const SCHEMA_FILE = new URL('../../docs/events.schema.json', import.meta.url);

async function finishedJob(keys = {}, records = 300) {
  const both = await bothParties({ partitions: 2, blocks: { size: 40 }, ...keys });
  await both.add('leader', range(0, records));
  await both.add('follower', range(50, records + 99));
  await both.follower.produce([{ ...recordOf('follower', records + 99), late: 1 }]);
  await both.finish();
  await both.work();
  const tracker = await Tracker.open(both.pipeline, { role: 'follower' });
  onTestFinished(() => tracker.close());
  return { ...both, tracker };
}

test('the stages tell the tracker what the job did, no program falsifies that, and the preview stays at home', async () => {
  const { tracker, follower, outputs, aligned, jobs } = await finishedJob({
    follower: { desiredWorkers: 3, partyId: 'shop' },
  });
  const { blocks, follower: counts } = await follower.summary();
  const stage = (component) => tracker.for({ component });

  expect(await tracker.readJobView()).toMatchObject({ partyId: 'shop', desiredWorkers: 3, output: outputs.follower });
  const own = { partyId: 'mine', desiredWorkers: 64, output: 'model.pt' };
  for (const each of [tracker, stage('worker'), tracker.for({ partyId: 'other' })]) await each.saveJobView(own);
  expect(await tracker.readJobView()).toMatchObject({ ...own, partitions: 2 });
  expect(await statusOf(jobs.follower)).toMatchObject({
    partyId: 'shop',
    workers: { desired: 3 },
    output: outputs.follower,
  });

  expect(await stage('scan').readSummary()).toEqual({ read: 350, accepted: 350, rejected: 0 });
  expect(await stage('join').readSummary()).toMatchObject({ ...counts, pairs: 250, joinRate: 250 / 350 });
  expect(await stage('dump').readSummary()).toMatchObject({ blocks, rows: 250 });
  expect(await tracker.listOutputs()).toMatchObject([{ name: 'blocks', address: outputs.follower }]);

  const table = await stage('dump').readTable('blocks');
  expect(table).toMatchObject({ rows: 250, blocks, preview: aligned().follower.slice(0, 100) });
  expect(table.schema.columns).toContainEqual({ name: 'note', type: 'string' });

  const joined = [0, 1].map((partition) => stage('worker').readMetric(`partition-${partition}`, 'joined', { last: 1 }));
  expect((await Promise.all(joined)).reduce((sum, { points }) => sum + points[0][1], 0)).toBe(250);

  const textOf = async (topic) =>
    (await entriesOf(jobs.follower.log, jobs.follower.at(topic).topic)).map(({ value }) => value).join();
  expect(await textOf('tracker')).toContain('follower-secret');
  expect([await textOf('tracking'), await textOf('metrics'), await exchangeBytes(jobs.follower)].join()).not.toContain(
    'secret',
  );
});

test('the tracking events are as documented, every event fits its shape, and every shape is written', async () => {
  const current = z.toJSONSchema(anyEventOf('tracking'), { io: 'input' });
  if (process.env.UPDATE_SCHEMA) writeFileSync(SCHEMA_FILE, JSON.stringify(current, null, 2));
  expect(JSON.parse(readFileSync(SCHEMA_FILE, 'utf8')), 'Run again with UPDATE_SCHEMA=1.').toEqual(current);

  const { tracker, jobs } = await finishedJob();
  await tracker.saveCache({ name: 'vocabulary', address: '/cache' });
  const alarm = new RejectAlarm(0, 0.1, jobs.follower.logger).observe(1, 1, 0);
  await jobs.follower.log.append(jobs.follower.at('tracking'), [eventMessage(jobs.follower.id, 'follower', alarm)]);
  await tracker.setMetricMeta('train', 'loss', { unit: 'epoch' });
  for (const [topic, shapes] of Object.entries(EVENTS)) {
    const entries = await entriesOf(jobs.follower.log, jobs.follower.at(topic).topic);
    const events = entries.map(({ value }) => JSON.parse(value));
    for (const event of events) expect(anyEventOf(topic).parse(event)).toEqual(event);
    expect(new Set(events.map(({ type }) => type))).toEqual(new Set(shapes.map(({ shape }) => shape.type.value)));
  }
});

test('a status reads no more of a job with many blocks than of one with few', async () => {
  const entriesRead = async (records) => {
    const job = (await finishedJob({ partitions: 1, blocks: { size: 1 } }, records)).jobs.leader;
    const read = vi.spyOn(job.log, 'read');
    expect((await statusOf(job)).blocks).toBe(records - 50);
    return read.mock.settledResults.flatMap(({ value }) => value.entries).length;
  };
  // With 28 more blocks. How the last commits were grouped can add an entry or two.
  expect(await entriesRead(80)).toBeLessThan((await entriesRead(52)) + 7);
});

test('with retention, the attempts and workers of long ago are removed, and the latest stay', async () => {
  const both = await bothParties({ retention: '1s', partitions: 2 });
  const attempts = async () =>
    (await readTasks(both.jobs.leader)).filter(({ spec }) => spec.stage === 'scan').map(({ id }) => id);
  for (const turn of [1, 2, 3]) {
    const worker = both.work('leader');
    await eventually(async () =>
      expect(await attempts()).toEqual(expect.arrayContaining([`leader.scan.0.${turn}`, `leader.scan.1.${turn}`])),
    );
    if (turn < 3) await worker.stop();
  }
  await eventually(async () => expect(await attempts()).toEqual(['leader.scan.0.3', 'leader.scan.1.3']));
  expect((await readRoster(both.jobs.leader)).roster).toMatchObject([{ status: 'Running' }]);
});

test('a status reads the same of many hours of heartbeats that Kafka has not compacted as of one', async () => {
  const log = new MemoryLog();
  const job = new JobLog(log, { namespace: 'n', name: 'ads', job: 'main' }, 'leader');
  await log.createTopics([{ name: job.at('tracker').topic, partitions: 1 }]);
  const beat = (worker, second) => {
    const time = new Date(second * 1000).toISOString();
    return {
      type: 'worker',
      worker,
      node: worker,
      pid: 1,
      software: '',
      metricsAddress: null,
      startedAt: time,
      heartbeatAt: time,
      end: null,
    };
  };
  await saveWorkersView(job, 'a "shop"', { desiredWorkers: 2, output: 'old' });
  await saveWorkersView(job, 'renamed', { output: 'new' });
  await Catalog.of(job).write(range(0, 105).map((second) => beat(`gone-${second}`, second)));
  const entriesRead = async (beats) => {
    await Catalog.of(job).write(range(0, beats).map((second) => beat('last', 200 + second)));
    await tidyTracker(job);
    await Catalog.of(job).write([beat('last', 99_999)]);
    const read = vi.spyOn(log, 'read');
    const { roster, view } = await readRoster(job);
    expect(view).toEqual({ desiredWorkers: 2, output: 'new' });
    expect(roster.map(({ worker }) => worker)).toEqual([...range(6, 105).map((each) => `gone-${each}`), 'last']);
    expect(roster.at(-1).heartbeatAt).toBe(beat('last', 99_999).heartbeatAt);
    const { length } = read.mock.settledResults.flatMap(({ value }) => value.entries);
    read.mockRestore();
    return length;
  };
  expect(await entriesRead(360)).toBe(await entriesRead(6000));
});

test('a checkpoint that is replaced during every step of a report is still found', async () => {
  const job = (await finishedJob({ partitions: 1 }, 60)).jobs.leader;
  await job.load();
  const [at, read] = [job.at('manifests'), job.log.read.bind(job.log)];
  const last = await lastOf(job.log, at, CHECKPOINT_KEY);
  vi.spyOn(job.log, 'read').mockImplementation(async (...args) => (await job.log.append(at, [last]), read(...args)));
  expect((await job.checkpoint(0)).dump.pairs).toBe(10);
});

test("a stage's error is that task's, and its fellows only stop", async () => {
  const both = await bothParties();
  const { add, finish, jobs, outputs } = both;
  const [leader, follower] = [both.work('leader'), both.work('follower')];
  await eventually(async () => expect((await statusOf(jobs.leader)).state).toBe('Processing'));
  writeFileSync(`${outputs.leader}/data_block`, 'in the way');
  await Promise.all([add('leader', range(0, 10)), add('follower', range(0, 10))]);
  await finish();
  const { message } = await leader.catch((error) => error);

  const outcomes = async () =>
    Object.fromEntries(
      (await readTasks(jobs.leader)).map(({ id, state, execution }) => [id, [state, execution.error]]),
    );
  expect(await outcomes()).toMatchObject({
    'leader.scan.0.1': ['Finished', null],
    'leader.exchange.0.1': ['Stopped', null],
    'leader.dump.0.1': ['Failed', message],
  });
  expect((await statusOf(jobs.leader)).instances).toMatchObject([{ status: 'Failed', error: message }]);

  rmSync(`${outputs.leader}/data_block`);
  await Promise.all([both.work('leader'), follower]);
  expect(await outcomes()).toMatchObject({
    'leader.dump.0.1': ['Failed', message],
    'leader.dump.0.2': ['Finished', null],
  });
  const retry = (await readTasks(jobs.leader)).find(({ id }) => id === 'leader.dump.0.2');
  expect(retry.execution).toMatchObject({ handedOn: 1, dependencies: ['leader.scan.0.1', 'leader.exchange.0.2'] });
});

test('a history adds up the partitions, and does not spread a burst over the idle time before it', () => {
  const samples = (...read) => read.map(([second, count]) => ({ atMs: second * 1000, values: { read: count } }));
  const partitions = [samples([0, 0], [2, 100], [40, 500]), samples([10, 0], [20, 200])];
  const history = resample(partitions, [0, 10_000, 20_000, 30_000, 40_000, 50_000]);
  expect(history.readPerSecond).toEqual([10, 10, 20, 0, 40, 0]);
  expect(history.windows).toBeNull();
});

test('a history does not show a window growing from nothing', () => {
  const samples = [0, 4096].map((leaderWindow, at) => ({ atMs: 2000 * at, values: { backlog: 0, leaderWindow } }));
  expect(resample([samples], [0, 1000, 2000]).windows?.leader).toEqual([4096, 4096, 4096]);
});
