import { onTestFinished, vi } from 'vitest';
import { ROLES } from '../../src/batch.ts';
import { definePipeline } from '../../src/config/pipeline.ts';
import { Job } from '../../src/job/job.ts';
import { createKeyFile, DEFAULT_KEY_FILE } from '../../src/privacy/key-file.ts';
import { summarize } from '../../src/reports/summary.ts';
import { openParty } from '../../src/worker/party.ts';
import { run } from '../../src/worker/run.ts';
import { workspace } from '../support/cli.ts';

/** Both sides of a job that has not started, in a folder of its own. */
export async function newJob(keys: any = {}) {
  const space = workspace();
  const spec = { name: 'ads', ...keys, leader: { ...keys.leader }, follower: { ...keys.follower } };
  space.write('pipeline.yaml', spec);
  if (spec.join?.private) createKeyFile(space.path(DEFAULT_KEY_FILE));
  const pipeline = definePipeline(spec, space.dir);
  const [leader, follower] = await Promise.all(ROLES.map((role) => Job.open(pipeline, { role })));
  onTestFinished(async () => void (await Promise.all([leader.close(), follower.close()])));

  /** @param input Records, ids, or the text of a CSV file. */
  async function produce(role, input, { finish = true } = {}) {
    const party = await openParty(pipeline, { role });
    if (typeof input === 'string') await party.produceFiles([space.write(`${role}.csv`, input)]);
    else await party.produce(input.map((each) => (typeof each === 'string' ? { id: each } : each)));
    if (finish) await party.finish();
    await party.close();
  }

  /** Starts a worker of both roles, and returns how to stop it. */
  function work() {
    const stop = new AbortController();
    const running = run(pipeline, { signal: stop.signal });
    const halt = async () => {
      stop.abort();
      await running;
    };
    onTestFinished(halt);
    return halt;
  }

  const until = (condition) =>
    vi.waitUntil(async () => condition(await summarize([leader, follower])), { timeout: 20_000, interval: 20 });
  return { ...space, pipeline, leader, follower, produce, work, until, toEnd: () => run(pipeline) };
}

export async function finishedJob(leaders, followers, keys = {}) {
  const job = await newJob(keys);
  await job.produce('leader', leaders);
  await job.produce('follower', followers);
  await job.toEnd();
  return job;
}

/** Both inputs stay open, and the worker runs on. */
export async function openJob(leaders, followers, pairs, keys = {}) {
  const job = await newJob({ blocks: { interval: '10ms' }, ...keys });
  await job.produce('leader', leaders, { finish: false });
  await job.produce('follower', followers, { finish: false });
  const halt = job.work();
  await job.until((summary) => summary.pairs === pairs);
  return { ...job, halt };
}
