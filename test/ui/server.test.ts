import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { causeOf, RejectPages } from '../../src/reports/status/rejects.ts';
import { Tail } from '../../src/reports/status/tail.ts';
import { nowAndThen } from '../../src/ui/diagnoses.ts';
import { JobPages } from '../../src/ui/job-pages.ts';
import { bothParties } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';
import { startDashboard } from './start.ts';

/** Unlike `fetch`, this sends the path and the Host header as they are given. */
function ask(url, options) {
  return new Promise((resolve, reject) => {
    const answered = async (reply) => resolve({ status: reply.statusCode, body: await text(reply) });
    request(url, options, answered).on('error', reject).end();
  });
}

test('the server is read-only, on loopback, and shows only what it was asked to', async () => {
  const both = await bothParties();
  await Promise.all([both.add('leader', range(0, 3)), both.add('follower', range(0, 3))]);
  const { url, stop } = await startDashboard(both, '--role', 'leader', '--allow-host', 'Jobs.example');
  const statusOf = async (options) => (await ask(url, options)).status;
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);

  const policy = (await fetch(url)).headers.get('content-security-policy');
  expect(policy).toContain("default-src 'none'; script-src 'self'");
  expect(policy).not.toMatch(/unsafe|\*|https?:/);

  for (const method of ['POST', 'PUT', 'DELETE']) expect(await statusOf({ method, path: '/api/jobs' })).toBe(405);
  for (const path of ['/../package.json', '/ui/page/../dashboard.js', '/ui/dashboard.js', '/api/jobs/%']) {
    expect(await statusOf({ path }), path).toBe(404);
  }
  const job = `/api/jobs/blockjoin/${both.spec.name}/main`;
  expect([await statusOf({ path: `${job}/leader` }), await statusOf({ path: `${job}/follower` })]).toEqual([200, 404]);

  for (const host of ['localhost:1', '[::1]:8265', 'jobs.example']) {
    expect(await statusOf({ path: '/api/jobs', headers: { host } }), host).toBe(200);
  }
  for (const host of ['rebound.example', '127.0.0.1.rebound.example:80', 'localhost.example']) {
    expect(await ask(url, { path: '/api/jobs', headers: { host } })).toEqual({
      status: 403,
      body: expect.stringContaining('--allow-host'),
    });
  }
  // With a proxy's name, others can reach it.
  await both.leader.produce([{ example_id: '', note: 'secret' }]).catch(() => {});
  const { body } = await ask(url, { path: `${job}/leader` });
  expect(JSON.parse(body).rejects).toEqual([
    { origin: expect.any(String), reason: expect.any(String), time: expect.any(String) },
  ]);
  expect([body.includes('secret'), await statusOf({ path: `${job}/leader/rejects/0/0` })]).toEqual([false, 403]);
  expect(await statusOf({ path: `${job}/leader/explanation` })).toBe(200);
  expect((await stop()).code).toBe(0);
});

test.each([
  ['"price" is int64 and cannot hold "a \\"b\\""; see "x"', '"price" is int64 and cannot hold …; see …'],
  ['its time "noon" does not fit the timeFormat "iso"', 'its time … does not fit the timeFormat "iso"'],
  ['it is not a JSON object: unexpected "}" at byte 17', 'it is not a JSON object: unexpected … at byte …'],
  ['it is not a JSON object: there is a bad escape in "x"', 'it is not a JSON object: there is a bad escape in …'],
  ['its id in "mail" has 3 values, not one', 'its id in "mail" has … values, not one'],
  ['it is larger than 16 MiB (its first 9 of 99 bytes are kept here)', 'it is larger than 16 MiB'],
  ['the transform threw: no user 812', 'the transform threw: no user …'],
])('the cause of %s keeps the column and loses the value', (reason, cause) => {
  expect(causeOf(reason)).toBe(cause);
});

test('a tail reads each entry once, reaches back only so far, and forgets what retention has', async () => {
  const {
    jobs: { leader: job },
  } = await bothParties();
  await job.create();
  const at = job.at('rejects');
  const add = (numbers) =>
    job.log.append(
      at,
      numbers.map((each) => ({ key: null, value: Buffer.from(`${each}`) })),
    );
  const read: number[] = [];
  const tail = new Tail('rejects', 3, ({ value }) => ({ count: read.push(Number(value)) }));
  const offsets = async () => {
    const { items, cut } = await tail.refresh(job);
    return [items[0].map(({ offset }) => offset), cut];
  };
  await add(range(0, 100));
  expect(await offsets()).toEqual([[97, 98, 99], [0]]);
  await add([100]);
  await job.log.trim(at, 99);
  expect([await offsets(), read]).toEqual([
    [[99, 100], []],
    [97, 98, 99, 100],
  ]);
  await job.log.removeTopics([at.topic]);
  expect(await offsets()).toEqual([[], []]);
});

test('a reject that has been replayed is listed once, or not at all', async () => {
  const both = await bothParties({ leader: { newColumns: 'reject', maxRejectShare: 1 } });
  await both.leader.produce([{ id: 'a' }]);
  await both.leader.produce([{ id: 'b', added: 1 }, { id: '' }]);
  const [job, pages] = [both.jobs.leader, new RejectPages(true)];
  const records = async () => (await job.load(), await pages.page(job, {})).rejects.map(({ record }) => record.text);
  expect(await records()).toHaveLength(2);
  both.write('pipeline.yaml', { ...both.spec, leader: { newColumns: 'add', maxRejectShare: 1 } });
  await both.run('replay', '--role', 'leader');
  expect(await records()).toEqual(['{"id":""}']);
});

test("a page's findings have the counts of its tiles, though the job moves while it is made", async () => {
  const both = await bothParties();
  await Promise.all([both.add('leader', range(0, 8)), both.add('follower', range(0, 10))]);
  await both.finish();
  await both.work();
  const job = both.jobs.follower;
  await job.load();
  const [last] = await job.checkpoints();
  vi.spyOn(job, 'checkpoints').mockResolvedValueOnce([{ ...last, dump: { ...last.dump, joined: 4 } }]);
  const { status, explanation, history } = await new JobPages(true).read(job, [], {});
  expect([status.joinRate, history.joinRate.at(-1)]).toEqual([0.4, 0.4]);
  expect(explanation.findings[0]).toContain('joined (40%)');
});

test('pages share a diagnosis until the state changes, and none waits for a slow one', async () => {
  const make = vi
    .fn()
    .mockResolvedValueOnce({ findings: ['first'] })
    .mockReturnValue(new Promise(() => {}));
  const diagnose = nowAndThen(make);
  for (const state of ['Processing', 'Processing', 'Finished', 'Finished']) {
    expect(await diagnose({ state, at: (topic) => ({ topic }) }, {})).toEqual({ findings: ['first'] });
  }
  expect(make.mock.calls.map(([{ state }]) => state)).toEqual(['Processing', 'Finished']);
});
