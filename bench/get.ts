// Times `blockjoin get` on a job whose topics hold the history of 100,000 blocks, none of it compacted.
// The history is that of a small real job, repeated. Usage: tsx bench/get.ts HOST:PORT

import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { removeJob } from '../src/api/remove.ts';
import { definePipeline, openParty, run } from '../src/index.ts';
import type { JobLog } from '../src/job/job-log.ts';
import { readRange } from '../src/job/reading.ts';
import type { HomeTopic } from '../src/protocol/topics.ts';
import { tidyTracker } from '../src/tracking/tidy.ts';
import { withSides } from '../src/worker/run.ts';

const BLOCKS = 100_000;
const PARTITIONS = 4;
/** A week of four workers'. */
const HEARTBEATS = 241_920;
const COMMAND = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));

const brokers = process.argv[2];
const name = `bench-${randomUUID().slice(0, 8)}`;
const directory = mkdtempSync(join(tmpdir(), 'blockjoin-bench-'));
const pipeline = definePipeline(
  { name, partitions: PARTITIONS, kafka: { brokers }, leader: {}, follower: {} },
  directory,
);

async function repeatLast(job: JobLog, topic: HomeTopic, partition: number, keyStart: string, times: number) {
  const at = job.at(topic, partition);
  const entries = [];
  for await (const entry of readRange(job.log, at)) if (String(entry.key).startsWith(keyStart)) entries.push(entry);
  await job.log.append(at, Array(times).fill(entries.at(-1)));
}

const TELL_CPU = 'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.cpuUsage())))';

function time(when: string): void {
  const runs = Array.from({ length: 5 }, () => {
    const startedMs = performance.now();
    const get = ['--import', TELL_CPU, COMMAND, 'get', name, '--brokers', brokers, '--role', 'follower'];
    const { status, stderr } = spawnSync(process.execPath, get, { encoding: 'utf8' });
    if (status !== 0) throw new Error(stderr);
    const { user, system } = JSON.parse(stderr);
    return { wall: (performance.now() - startedMs) / 1000, cpu: (user + system) / 1e6 };
  });
  const median = (key: 'wall' | 'cpu') => runs.toSorted((a, b) => a[key] - b[key])[2][key].toFixed(2);
  console.log(`${when}: ${median('wall')} s, of which ${median('cpu')} s on the CPU (medians of five)`);
}

for (const role of pipeline.roles) {
  const party = await openParty(pipeline, { role });
  await party.produce(Array.from({ length: 100 }, (_, id) => ({ id })));
  await party.finish();
  await party.close();
}
await run(pipeline);
time(`${PARTITIONS} blocks`);

await withSides(pipeline, {}, async (sides) => {
  const [, job] = sides;
  await job.load();
  const perBlock = [
    ['blocks', name],
    ['tracking', 'block'],
    ['tracking', 'counts'],
    ['manifests', 'checkpoint'],
  ] as const;
  for (const partition of job.partitions) {
    for (const [topic, key] of perBlock) await repeatLast(job, topic, partition, key, BLOCKS / PARTITIONS);
  }
  await repeatLast(job, 'tracker', 0, 'worker', HEARTBEATS);
  // As a running job does every minute.
  await tidyTracker(job);
  time(`${BLOCKS} blocks`);
  for (const side of sides) await removeJob(side, { files: true });
});
rmSync(directory, { recursive: true });
