import { onTestFinished, vi } from 'vitest';
import { byRole } from '../../src/base/roles.ts';
import { definePipeline, openParty, run } from '../../src/index.ts';
import { Job } from '../../src/job/job.ts';
import { readRange } from '../../src/job/reading.ts';
import { workspace } from './cli.ts';
import { brokers } from './kafka.ts';
import { expectAligned } from './outputs.ts';
import { recordOf, uniqueName } from './samples.ts';

/** For `describe.each`: the keys of a pipeline, and the flags of `join`, that choose each log there is. */
export const LOGS = [
  { log: 'the embedded log', keys: {}, flags: [] },
  ...(brokers ? [{ log: 'Kafka', keys: { kafka: { brokers } }, flags: ['--brokers', brokers.join()] }] : []),
];

/** A pipeline of both parties in a folder of its own, as `pipeline.yaml` and through the library. */
export async function bothParties(keys = {}) {
  const space = workspace();
  const spec = { name: uniqueName(), leader: {}, follower: {}, ...keys };
  space.write('pipeline.yaml', spec);
  const pipeline = definePipeline(spec, space.dir);
  const [leader, follower] = [
    await openParty(pipeline, { role: 'leader' }),
    await openParty(pipeline, { role: 'follower' }),
  ];
  const jobs = {
    leader: await Job.open(pipeline, { role: 'leader' }),
    follower: await Job.open(pipeline, { role: 'follower' }),
  };
  const parties = { leader, follower };
  onTestFinished(() =>
    Promise.all([leader, follower, jobs.leader, jobs.follower].map((each) => each.close())).then(() => {}),
  );
  const outputs = byRole((role) => space.path('out/main', role));

  return {
    ...space,
    ...parties,
    spec,
    pipeline,
    /** The same sides, with their logs and topics at hand. */
    jobs,
    outputs,
    add: (role, numbers) => parties[role].produce(numbers.map((number) => recordOf(role, number))),
    finish: () => Promise.all([leader.finish(), follower.finish()]),
    aligned: () => expectAligned(outputs.leader, outputs.follower),
    /** Starts a worker in this process. It is stopped when the test ends. */
    work(role?, other = pipeline) {
      const stop = new AbortController();
      const ended = run(other, { role, signal: stop.signal });
      const settled = ended.catch(() => {});
      onTestFinished(() => (stop.abort(), settled.then(() => {})));
      return Object.assign(ended, { stop: () => (stop.abort(), ended) });
    },
  };
}

/** Everything that a topic holds, partition after partition. */
export async function entriesOf(log, topic) {
  const entries: any[] = [];
  for (let partition = 0; partition < (await log.partitionCount(topic)); partition++) {
    for await (const entry of readRange(log, { topic, partition })) entries.push(entry);
  }
  return entries;
}

/** The bytes of every exchange topic of a job, end to end. */
export async function exchangeBytes(job) {
  const topics = (await job.links[0].log.listTopics()).filter((topic) =>
    topic.startsWith(job.topics.exchangePrefix('leader')),
  );
  const entries = await Promise.all(topics.map((topic) => entriesOf(job.links[0].log, topic)));
  return Buffer.concat(entries.flat().flatMap(({ key, value }) => [key ?? Buffer.of(), value]));
}

export async function collect(items) {
  const all: any[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Waits until `check` stops throwing. */
export function eventually(check) {
  return vi.waitFor(check, { timeout: 60_000, interval: 25 });
}
