import { expect, onTestFinished, test, vi } from 'vitest';
import { BlockjoinError } from '../../src/base/errors.ts';
import { concernsOf } from '../../src/reports/status/attention.ts';
import { partnersOf } from '../../src/reports/status/partners.ts';
import { statusOf } from '../../src/reports/status/status.ts';
import { Worker } from '../../src/worker/worker.ts';
import { bothParties } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';

const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();

const HEALTHY = {
  role: 'leader',
  state: 'Processing',
  reason: null,
  pairs: 50,
  counts: { read: 100, rejected: 1, unmatched: 0 },
  workers: { desired: 1, available: 1 },
  instances: [{ name: 'w', status: 'Running', heartbeatAt: ago(1), error: null }],
  partners: [{ role: 'follower', heardAt: ago(3), isSilent: false }],
  finalWaits: [],
  maxRejectShare: 0.01,
  partnersBeat: true,
};
const silent = [{ role: 'follower', heardAt: ago(60), isSilent: true }];

test.each([
  ['a healthy job', {}, []],
  ['one whose records are all pending', { pairs: 0 }, []],
  ['one that has ended, with its workers', { state: 'Finished', workers: { desired: 1, available: 0 } }, []],
  ['a short wait for the end', { finalWaits: [{ for: 'follower', since: ago(0) }] }, []],
  ['a long one', { finalWaits: [{ for: 'follower', since: ago(90) }] }, ['Waiting for the follower to finish']],
  ['a wait for another leader', { isPaused: true }, ['Waiting for another leader']],
  [
    'a follower that has met one leader of two',
    {
      state: 'Init',
      createdAt: ago(9),
      met: ['bank'],
      partners: ['bank', 'shop'].map((party) => ({ role: 'leader', party })),
    },
    ['Waiting for the leader shop'],
  ],
  ['verdicts and no pair', { pairs: 0, counts: { read: 9, rejected: 0, unmatched: 9 } }, ['No pairs so far']],
  ['too many rejects', { counts: { read: 100, rejected: 12 } }, ['12% rejected']],
  [
    'two faults',
    { workers: { desired: 3, available: 1 }, partners: silent },
    ['The follower is silent', 'Only 1 of 3 workers'],
  ],
  ['a partner that nobody listens to', { workers: { available: 0 }, partners: silent }, ['No worker is running']],
  ['a failed job', { state: 'Failed', pairs: 0, partners: silent }, ['The job has failed']],
])('what needs attention in %s', (_, change, summaries) => {
  const job = { ...HEALTHY, ...change };
  expect(concernsOf(job, job).map(({ summary }) => summary)).toEqual(summaries);
});

test('a partner that sends no heartbeats may only be idle', () => {
  const detail = (partnersBeat) => concernsOf({ ...HEALTHY, partners: silent }, { ...HEALTHY, partnersBeat })[0].detail;
  expect([true, false].map((beats) => detail(beats).includes('only idle'))).toEqual([false, true]);
});

test('a partner is silent only if every worker that listens says so, by its own clock', () => {
  const worker = (beat, heard, status = 'Running') => ({
    status,
    startedAt: ago(beat + 1),
    heartbeatAt: ago(beat),
    heard: heard ? { follower: ago(heard) } : {},
  });
  const isSilent = (...roster) => partnersOf({ ...HEALTHY, partners: ['follower'] }, roster)[0].isSilent;
  expect(isSilent(worker(1, 30), worker(1, 2, 'Lost'))).toBe(true);
  expect(isSilent(worker(1, 30), worker(1, 2))).toBe(false);
  expect(isSilent(worker(3600, 3605))).toBe(false);
  expect(isSilent(worker(1, undefined), worker(90, 95, 'Lost'))).toBe(false);
});

test('a worker whose output does not answer says so', async () => {
  const both = await bothParties({ blocks: { size: 5 } });
  await Promise.all([both.add('leader', range(0, 5)), both.add('follower', range(0, 5))]);
  const [job, stop] = [both.jobs.leader, new AbortController()];
  vi.spyOn(job.store, 'stage').mockImplementation(async function (this: unknown, ...args) {
    if (job.state === 'Init') return Object.getPrototypeOf(this).stage.apply(this, args);
    throw new BlockjoinError('UNREACHABLE', 'The bucket does not answer.');
  });
  const working = new Worker(job, { name: 'w', signal: stop.signal }).run();
  onTestFinished(() => (stop.abort(), working));
  void both.work('follower');
  const attention = async () => (await statusOf(job)).attention;
  await expect
    .poll(attention, { interval: 500, timeout: 60_000 })
    .toMatchObject([{ kind: 'retrying', detail: 'w: The bucket does not answer.' }]);
});
