import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import kafkajs from 'kafkajs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { BlockjoinError, Tracker } from '../../src/index.ts';
import { findSides, pickJob, pickSide } from '../../src/reports/status/jobs.ts';
import { recentBlocks } from '../../src/reports/status/recent.ts';
import { listJobs, statusOf } from '../../src/reports/status/status.ts';
import { readTasks } from '../../src/tracking/tasks.ts';
import { jsonLines } from '../support/cli.ts';
import { brokers } from '../support/kafka.ts';
import { MemoryLog } from '../support/memory-log.ts';
import { bothParties, eventually, LOGS } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';

describe.each(LOGS)('on $log', ({ keys, flags }) => {
  test('get, list and tasks agree that a killed worker has gone, and its work is counted once', async () => {
    const both = await bothParties({ ...keys, workerTimeout: '6s', blocks: { size: 10, interval: '100ms' } });
    const { add, json, jobs, spec } = both;
    const where = [...flags, '--role', 'follower'];
    const leader = both.work('leader');
    const doomed = both.start('run', '--role', 'follower');
    await Promise.all([add('leader', range(0, 50)), add('follower', range(0, 50))]);
    await eventually(async () => expect((await statusOf(jobs.follower)).pairs).toBe(50));
    const alive = await statusOf(jobs.follower);
    expect(alive.instances).toMatchObject([
      { status: 'Running', ready: true, node: hostname(), pid: doomed.child.pid },
    ]);
    expect(new Set((await readTasks(jobs.follower)).map(({ state }) => state))).toEqual(new Set(['Running']));

    doomed.child.kill('SIGKILL');
    await add('follower', range(50, 80));
    await eventually(async () => expect((await statusOf(jobs.follower)).workers.available).toBe(0));
    const [status, [line], tasks] = await Promise.all([
      json('get', spec.name, ...where),
      json('list', spec.name, ...where),
      json('tasks', '--name', spec.name, ...where),
    ]);
    expect(status).toMatchObject({
      state: 'Processing',
      attention: [{ kind: 'no-worker', detail: expect.stringContaining(`${alive.instances[0].name}, was lost`) }],
      workers: { desired: 1, available: 0 },
      instances: [{ status: 'Lost', ready: false }],
      partitions: [{ owner: alive.instances[0].name, ownerRunning: false }],
    });
    expect(status.lag).toBeGreaterThan(0);
    expect(line).toMatchObject({ workers: status.workers, counts: status.counts, attention: status.attention });
    expect(new Set(tasks.map(({ state }) => state))).toEqual(new Set(['Lost']));

    await add('leader', range(50, 80));
    await both.finish();
    await Promise.all([both.work('follower'), leader]);
    const finished = await statusOf(jobs.follower);
    expect(finished).toMatchObject({ pairs: 80, lag: 0, instances: [{ status: 'Completed', restarts: 1 }] });
    const dumps = (await readTasks(jobs.follower)).filter(({ spec }) => spec.stage === 'dump');
    expect(dumps).toMatchObject([
      { state: 'Lost', spec: { blocks: { first: 0, count: alive.blocks } }, execution: { recordsRead: 50 } },
      { state: 'Finished', spec: { blocks: { first: alive.blocks, last: finished.blocks - 1 } } },
    ]);
  });
});

test('the commands describe a job after its workers have gone, in every format', async () => {
  const both = await bothParties({ blocks: { size: 10 } });
  const { run, json, attempt, spec } = both;
  await Promise.all([both.add('leader', range(0, 40)), both.add('follower', range(10, 50))]);
  await both.finish();
  await both.work();
  const tracker = await Tracker.open(both.pipeline, { role: 'leader', component: 'train\u001b[2J' });
  await tracker.logMetrics('train', { loss: [0.75, 0.5, Number.NaN].map((y, x) => [x, y]) });
  await tracker.close();

  const [wide, yaml, task, series, points, unknownTask, unknownSeries, ambiguous] = await Promise.all([
    run('get', '--role', 'leader', '-o', 'wide'),
    run('get', '--role', 'leader', '-o', 'yaml'),
    run('tasks', 'leader.dump.0.1'),
    run('metrics'),
    json('metrics', 'train/loss', '--last', 2),
    attempt('tasks', 'leader.dump.0.9'),
    attempt('metrics', 'accuracy'),
    attempt('get'),
  ]);
  expect(wide).toMatch(new RegExp(`^Name: +${spec.name}\nNamespace: +blockjoin\nJob: +main\nRole: +leader\n`));
  expect(wide).toMatch(/Records: +40 read, 30 joined, 10 unmatched.*\nJoin rate: +75%/);
  expect(wide).toMatch(/NAME +STATUS +AGE +READY +RESTARTS +NODE +PID.*\n.* Completed /);
  expect(wide).toMatch(/0 +Synced +Joined +\S+ \(gone\)/);
  expect(parse(yaml)).toEqual(await statusOf(both.jobs.leader));

  expect(task).toMatch(/Parent: +leader\.partition\.0\.1\n/);
  for await (const { meta } of both.leader.blocks()) expect(task).toContain(meta.blockId);
  expect(series).toMatch(/follower +worker +- +partition-0\/joined +30 /);
  expect(series).toContain('train\\u001b[2J');
  expect(points).toMatchObject([{ metricNamespace: 'train', metricName: 'loss' }]);
  expect(points.map((each) => each.points.flat())).toEqual([[1, 0.5, 2, 'NaN']]);

  expect(unknownTask).toMatchObject({ code: 1, stderr: expect.stringContaining('no task "leader.dump.0.9"') });
  expect(unknownSeries).toMatchObject({ code: 1, stderr: expect.stringContaining('no series "accuracy"') });
  expect(ambiguous).toMatchObject({ code: 1, stderr: expect.stringContaining('`--role follower`, `--role leader`') });
});

test('a worker serves its own partitions to Prometheus, and logs no feature', async () => {
  const both = await bothParties({ partitions: 2, blocks: { interval: '100ms' } });
  await Promise.all([both.add('leader', range(0, 40)), both.add('follower', range(0, 40))]);
  void both.work('leader');
  void both.work('follower');
  const { output } = both.start('run', '--role', 'follower', '--metrics-port', 0, '--log-level', 'debug');

  const { address, held } = await eventually(async () => {
    const { instances, partitions, pairs } = await statusOf(both.jobs.follower);
    const serving = instances.find(({ metricsAddress }) => metricsAddress);
    expect([pairs, serving.held.length, instances.length]).toEqual([40, 1, 2]);
    return { address: serving.metricsAddress, held: partitions[serving.held[0]] };
  });
  expect(address).toMatch(/^127\.0\.0\.1:\d+$/);
  const text = await (await fetch(`http://${address}/metrics`)).text();
  const labels = `pipeline_namespace="blockjoin",pipeline="${both.spec.name}",pipeline_job="main",role="follower"`;
  expect(text.match(/^blockjoin_pairs_total.*/gm)).toEqual([
    `blockjoin_pairs_total{${labels},partition="${held.partition}"} ${held.pairs}`,
  ]);
  expect(text).toContain(`blockjoin_workers_available{${labels}} 2`);
  expect(text).toContain(`blockjoin_attention{${labels},kind="partner-silent"} 0`);
  expect(Number(/^blockjoin_partner_silence_seconds.*partner="leader"} (.*)/m.exec(text)[1])).toBeLessThan(15);
  const alerted = readFileSync(new URL('../../deploy/prometheus/alerts.yaml', import.meta.url), 'utf8');
  for (const name of alerted.match(/(?<!:)blockjoin_\w+/g)) expect(text).toContain(`\n${name}{${labels}`);
  expect(text).toContain('process_cpu_seconds_total');
  expect((await fetch(`http://${address}/healthz`)).status).toBe(200);

  const taken = await both.attempt('run', '--metrics-port', address.split(':')[1]);
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringContaining('it is in use') });
  expect(jsonLines(output.stderr)).toContainEqual(
    expect.objectContaining({ pipeline: both.spec.name, role: 'follower', partition: held.partition }),
  );
  expect(output.stderr).not.toContain('secret');
});

test.skipIf(!brokers)("a killed worker's open transaction holds up no report", async () => {
  const both = await bothParties({ kafka: { brokers } });
  await Promise.all([both.add('leader', range(0, 5)), both.add('follower', range(0, 5))]);
  await both.finish();
  await both.work();
  const job = both.jobs.leader;
  await leaveTransactionOpen(job, ['manifests', 'tracking']);

  expect(await statusOf(job)).toMatchObject({ state: 'Finished', pairs: 5 });
  expect(await recentBlocks(job)).toMatchObject([{ rows: 5 }]);
  const { end } = await job.log.bounds(job.at('manifests'));
  expect((await job.log.read(job.at('manifests'), end - 1)).next, 'The transaction is still open.').toBeLessThan(end);
});

async function leaveTransactionOpen(job, topics) {
  const producer = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).producer({
    transactionalId: job.topics.own('killed'),
    createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
  });
  await producer.connect();
  const transaction = await producer.transaction();
  onTestFinished(() => transaction.abort().finally(() => producer.disconnect()));
  for (const topic of topics) {
    await transaction.send({ topic: job.topics.home(topic), messages: [{ key: 'checkpoint', value: 'unfinished' }] });
  }
}

describe('finding a job', () => {
  async function logWith(...sides) {
    const log = new MemoryLog();
    await log.createTopics(
      [...sides.map((side) => `${side}.job`), 'orders.job'].map((name) => ({ name, partitions: 1 })),
    );
    return log;
  }
  const denied = (topic) => new BlockjoinError('ACCESS_DENIED', `Kafka denies access to topic ${topic}.`);

  test('several matches are listed, each with the flags that pick it', async () => {
    const log = await logWith('eu.ads.day2.leader', 'eu.ads.day10.leader', 'us.ads.day2.leader', 'us.pay.day2.leader');
    await expect(pickSide(log, { name: 'ads', namespace: 'eu' })).rejects.toThrow('`--job day2`, `--job day10`.');
    await expect(pickJob(log, { name: 'ads', job: 'day2' })).rejects.toThrow('`--namespace eu`, `--namespace us`.');
    await expect(pickSide(log, { namespace: 'us' })).rejects.toThrow('`ads`, `pay`.');
  });

  test('the job main goes without saying', async () => {
    const log = await logWith('eu.ads.main.leader', 'eu.ads.day2.leader');
    expect((await pickSide(log, { name: 'ads' })).id.job).toBe('main');
    expect((await pickSide(log, { name: 'ads', job: 'day2' })).id.job).toBe('day2');
  });

  test('not found points to list, and missing rights are not taken for it', async () => {
    const log = await logWith('blockjoin.ads.main.leader');
    await expect(pickSide(log, { name: 'pay' })).rejects.toThrow(/no job of a pipeline "pay".*`blockjoin list`/);

    const allowed = log.connect();
    log.partitionCount = (topic) =>
      topic.includes('.follower.') ? Promise.reject(denied(topic)) : allowed.partitionCount(topic);
    await expect(pickSide(log, { name: 'pay' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await expect(pickSide(log, { name: 'pay', parties: ['follower'] })).rejects.toMatchObject({
      code: 'ACCESS_DENIED',
    });
  });

  test('a job that cannot be read is listed as that, and one that is still being made is not listed', async () => {
    const log = await logWith('eu.ads.main.leader', 'eu.pay.main.leader');
    const [broken] = await findSides(log, {});
    await log.append(broken.at('job'), [{ key: null, value: Buffer.from('{"version":99}') }]);
    expect(await listJobs(await findSides(log, {}))).toMatchObject([
      { name: 'ads', state: 'Unknown', reason: expect.stringContaining('Upgrade blockjoin') },
    ]);
  });
});
