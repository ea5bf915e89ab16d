import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Tracker } from '../../src/index.ts';
import { bothParties, entriesOf, LOGS } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';

async function trackers(keys = {}) {
  const both = await bothParties(keys);
  const open = async (options = {}) => {
    const tracker = await Tracker.open(both.pipeline, { role: 'leader', ...options });
    onTestFinished(() => tracker.close());
    return tracker;
  };
  return { ...both, open };
}

const pointsOf = async (tracker, namespace, name, options?) =>
  (await tracker.readMetric(namespace, name, options))?.points;
const namesOf = async (tracker) => (await tracker.listMetrics()).map((each) => `${each.namespace}/${each.name}`);

describe.each(LOGS)('on $log', ({ keys }) => {
  test('what one tracker saves, another reads, and a cleaned series starts afresh', async () => {
    const { open } = await trackers({ ...keys, partitions: 2 });
    const [writer, reader] = [await open({ component: 'train' }), await open({ component: 'train' })];
    await writer.logMetrics('train', { loss: [[1, 0.9]], auc: [[1, 0.6]] });
    await writer.logMetrics('train', { loss: [[2, 0.7]] });
    await writer.setMetricMeta('train', 'loss', { unit: 'epoch' });
    await writer.saveSummary({ best: 2 });

    expect(await reader.readMetric('train', 'loss')).toEqual({
      partyId: 'leader',
      component: 'train',
      taskId: null,
      taskVersion: 0,
      namespace: 'train',
      name: 'loss',
      meta: { unit: 'epoch' },
      points: [
        [1, 0.9],
        [2, 0.7],
      ],
    });
    expect(await reader.readSummary()).toEqual({ best: 2 });

    await reader.cleanMetrics();
    expect(await writer.listMetrics()).toEqual([]);
    await writer.logMetrics('train', { loss: [[7, 0.1]] });
    expect(await reader.readMetric('train', 'loss')).toMatchObject({ meta: {}, points: [[7, 0.1]] });
  });
});

test('a point replaces one with the same x, and a loss that diverges is kept', async () => {
  const tracker = await (await trackers()).open();
  await tracker.logMetrics('train', { loss: range(0, 4).map((x) => [3 - x, 5]) });
  await tracker.logMetrics('train', { loss: [Number.NaN, -Infinity, 0].map((y, x) => [x, y]) });
  expect((await pointsOf(tracker, 'train', 'loss')).map(([, y]) => y)).toEqual([Number.NaN, -Infinity, 0, 5]);
});

test('an instance or a Map is saved as its fields, and points as they were at the call', async () => {
  const tracker = await (await trackers()).open();
  class Result {
    auc = new Map([['test', Float32Array.of(0.5)]]);
    at = new Date(0);
  }
  await tracker.saveSummary(new Result());
  expect(await tracker.readSummary()).toEqual({ auc: { test: [0.5] }, at: '1970-01-01T00:00:00.000Z' });

  const point = [1, 0.5];
  const logging = tracker.logMetrics('train', { loss: [point] });
  point.fill(9);
  await logging;
  expect(await pointsOf(tracker, 'train', 'loss')).toEqual([[1, 0.5]]);
});

test('a long series comes back whole, or only its end', async () => {
  const tracker = await (await trackers()).open();
  const points = range(0, 25_030).map((x) => [x, x / 2]);
  await tracker.logMetrics('train', { loss: points.slice(0, 25_000) });
  for (const point of points.slice(25_000)) await tracker.logMetrics('train', { loss: [point] });
  expect(await pointsOf(tracker, 'train', 'loss')).toEqual(points);
  expect(await pointsOf(tracker, 'train', 'loss', { last: 50 })).toEqual(points.slice(-50));
});

test('trackers that begin the same series at once lose no point', async () => {
  const { open } = await trackers();
  const rivals = await Promise.all(range(0, 6).map(() => open()));
  await Promise.all(rivals.map((rival, x) => rival.logMetrics('train', { loss: [[x, x]] })));
  expect(await pointsOf(rivals[0], 'train', 'loss')).toHaveLength(6);
});

test('each part of the key keeps series apart, and a list reaches down from its own level', async () => {
  const { open } = await trackers({ leader: { partyId: 9999 } });
  const job = await open();
  const others = [job.for({ partyId: '10000' }), await open({ role: 'follower' }), await open({ job: 'other' })];
  const own = [job, job.for({ component: 'a' }), job.for({ component: 'b', taskId: '1' })];
  for (const [y, tracker] of [...own, ...others].entries()) await tracker.logMetrics('n', { m: [[0, y]] });

  for (const [y, tracker] of [...own, ...others].entries()) expect(await pointsOf(tracker, 'n', 'm')).toEqual([[0, y]]);
  expect((await job.listMetrics()).map(({ partyId, component }) => `${partyId} ${component}`)).toEqual([
    '9999 null',
    '9999 a',
    '9999 b',
  ]);
  expect(await pointsOf(job.for({ component: 'b' }), 'n', 'm')).toEqual([[0, 2]]);
  expect(await job.for({ component: 'b', taskId: '2' }).readMetric('n', 'm')).toBeUndefined();

  await job.cleanMetrics();
  expect((await job.listMetrics()).map(({ component }) => component)).toEqual(['a', 'b']);
});

test("queries give a task's latest version, even if an earlier one writes last", async () => {
  const job = await (await trackers()).open();
  const [first, second] = [1, 2].map((taskVersion) => job.for({ component: 'train', taskId: 'fold', taskVersion }));
  await first.saveCache({ name: 'vocabulary', address: 'v1' });
  await first.saveCache({ name: 'weights', address: 'v1' });
  for (const [tracker, version] of [
    [second, 'v2'],
    [first, 'v1'],
  ]) {
    await tracker.logMetrics('train', { [version]: [[0, 0]] });
    await tracker.saveSummary({ version });
    await tracker.saveOutput({ name: version, address: version });
    await tracker.saveCache({ name: 'weights', address: version, meta: { version } });
  }

  expect(await namesOf(first)).toEqual(['train/v2']);
  expect(await first.readSummary()).toEqual({ version: 'v2' });
  expect(await job.listOutputs()).toMatchObject([{ name: 'v2', taskVersion: 2 }]);
  expect(await second.readCache('weights')).toMatchObject({ address: 'v2', meta: { version: 'v2' } });
  expect((await second.listCaches()).map(({ name }) => name)).toEqual(['vocabulary', 'weights']);
});

test('metrics are copied from another job with their meta, and stay there too', async () => {
  const { open } = await trackers();
  const [monday, tuesday] = [await open({ job: 'monday' }), await open({ job: 'tuesday' })];
  const task = monday.for({ component: 'train', taskId: 'fold', taskVersion: 3 });
  await task.logMetrics('train', { loss: [[1, 0.5]] });
  await task.setMetricMeta('train', 'loss', { unit: 'epoch' });
  await monday.for({ component: 'other' }).logMetrics('other', { loss: [[1, 1]] });

  await tuesday.for({ component: 'train' }).copyMetrics('monday');
  expect(await namesOf(tuesday)).toEqual(['train/loss']);
  expect(await tuesday.for({ component: 'train' }).readMetric('train', 'loss')).toEqual(
    await task.readMetric('train', 'loss'),
  );
  await expect(tuesday.copyMetrics('sunday')).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('the job view gathers fields from every tracker, and saving the same again writes nothing', async () => {
  const { open, jobs } = await trackers();
  const job = await open();
  await job.saveJobView({ owner: 'ads', epochs: 1 });
  await job.for({ component: 'train', taskVersion: 4 }).saveJobView({ epochs: 2 });
  const before = await jobs.leader.log.bounds(jobs.leader.at('tracker'));
  await job.saveJobView({ owner: 'ads' });
  expect(await job.readJobView()).toEqual({ owner: 'ads', epochs: 2 });
  expect(await jobs.leader.log.bounds(jobs.leader.at('tracker'))).toEqual(before);
});

test('a preview is the first 100 rows, loses no digit or byte, and outlasts new counts', async () => {
  const tracker = await (await trackers()).open({ component: 'split' });
  const table = { name: 'train', address: '/data/train', schema: { id: 'int64' }, blocks: 1 };
  const preview = range(0, 150).map((row) => ({ row, id: 2n ** 62n + 1n, raw: Buffer.of(255), x: [Number.NaN] }));
  await tracker.saveTable({ ...table, rows: 150, preview });
  await tracker.saveTable({ ...table, rows: 300 });

  const read = await tracker.readTable('train');
  expect(read).toMatchObject({ ...table, rows: 300 });
  expect(read.preview).toHaveLength(100);
  expect(read.preview[99]).toEqual({ row: 99, id: '4611686018427387905', raw: { base64: '/w==' }, x: ['NaN'] });

  await tracker.saveTable({ ...table, rows: 9, preview: range(0, 9).map(() => ({ text: 'x'.repeat(600_000) })) });
  expect((await tracker.readTable('train')).preview).toHaveLength(3);
});

test("cleaning a task frees its own temporary files and its earlier versions', and no others", async () => {
  const { open } = await trackers();
  const keys = [1, 2, 3].map((taskVersion) => ({ component: '../train', taskId: 'fold', taskVersion }));
  const tasks = await Promise.all([...keys, { component: '../train', taskId: 'other' }].map(open));
  const folders = await Promise.all(tasks.map((task) => task.temporaryFolder()));
  for (const folder of folders) writeFileSync(join(folder, 'spill'), 'x');

  await tasks[1].cleanTask();
  expect(folders.map(existsSync)).toEqual([false, false, true, true]);
  for (const task of tasks) await task.cleanTask();
  expect(folders.some(existsSync)).toBe(false);
});

test('bad input is refused by name, and nothing of it is written', async () => {
  const { open, jobs } = await trackers();
  await expect(open({ taskId: 'fold' })).rejects.toThrow('taskId: needs a component');
  await expect(open({ component: 'train', taskVersion: -1 })).rejects.toThrow('taskVersion: must be a whole number');
  const tracker = await open();
  await expect(tracker.listMetrics()).rejects.toMatchObject({ code: 'NOT_FOUND' });

  await jobs.leader.create();
  await expect(tracker.logMetrics('train', { loss: [0.5] })).rejects.toThrow('series.loss.0: must be a point');
  await expect(tracker.logMetrics('', { loss: [[0, 1]] })).rejects.toThrow('namespace: must be text');
  await expect(tracker.saveOutput({ name: 'model' })).rejects.toThrow('output.address');
  const cyclic = { list: [] };
  cyclic.list.push(cyclic);
  for (const summary of [{ run() {} }, cyclic, [1], null]) {
    await expect(tracker.saveSummary(summary)).rejects.toMatchObject({ code: 'USAGE' });
  }
  await expect(tracker.saveSummary({ text: 'x'.repeat(5 << 20) })).rejects.toMatchObject({ code: 'TOO_LARGE' });
  expect(await entriesOf(jobs.leader.log, jobs.leader.at('tracker').topic)).toEqual([]);
});

test('closing a tracker closes those that came from it, and not its parent', async () => {
  const parent = await (await trackers()).open();
  const [child, sibling] = [parent.for({ component: 'a' }), parent.for({ component: 'b' })];
  const grandchild = child.for({ component: 'c' });
  const closed = { code: 'USAGE', message: expect.stringContaining('tracker is closed') };

  await child.close();
  for (const tracker of [parent, sibling]) await tracker.saveSummary({ epochs: 1 });
  for (const tracker of [child, grandchild]) await expect(tracker.saveSummary({})).rejects.toMatchObject(closed);

  await parent.close();
  for (const tracker of [parent, sibling]) await expect(tracker.readSummary()).rejects.toMatchObject(closed);
  expect(() => parent.for({})).toThrow('tracker is closed');
});
