import { ROLES, roleOf } from '../../src/base/roles.ts';
import { loadPipeline } from '../../src/config/file.ts';
import { withJob } from '../../src/job/job.ts';
import { checkBlocks } from '../rig/checks.ts';
import { appendRecords } from '../rig/messages.ts';
import { type Cost, costOf } from '../rig/meter.ts';
import type { Result, Rig } from '../rig/rig.ts';
import { pagesOf, type TrialJob } from '../rig/trial-job.ts';
import { Workload } from '../rig/workload.ts';
import { runFloor } from './floor.ts';

/* blockjoin on Kafka: one worker for each party, with default settings, on input that is all there. */

const WARM_UP = { records: 1_000_000, jobs: 3 };

/** Each run has the floor beside it, on the very same topics. */
export function packedInput(
  rig: Rig,
  workload = rig.workload,
  label = '',
): Promise<Record<'join' | 'floor', Result> & { rawMb: number }> {
  return rig.once(`packed${label}`, async () => {
    const files = ROLES.map((role) => rig.tfRecords(workload, role));
    let rawMb = 0;
    await warmUpBroker(rig);
    const runs = await rig.repeat(`Packed input${label}`, async () => {
      const job = await rig.newJob();
      const { broker } = await rig.kafka();
      const producers = ROLES.map((role, at) => job.start(role, 'produce', files[at], '--finish'));
      const produce = await costOf(producers, broker.pid);
      rawMb ||= await rawMbOf(job);
      const floor = await runFloor(rig, job, workload);
      return { produce, floor, join: await runWorkers(rig, job, workload) };
    });
    const record = (contender: string, key: keyof (typeof runs)[number]) =>
      rig.record(
        contender + label,
        workload,
        runs.map((run) => run[key]),
      );
    record('`blockjoin produce`', 'produce');
    return {
      join: record('blockjoin, packed input', 'join'),
      floor: record('The floor, packed input', 'floor'),
      rawMb,
    };
  });
}

export function singleInput(rig: Rig): Promise<Result> {
  return rig.once('single', async () => {
    const { workload } = rig;
    await warmUpBroker(rig);
    const runs = await rig.repeat('One record a message', async () => {
      const job = await rig.newJob();
      const pipeline = await loadPipeline(job.file);
      await Promise.all(
        ROLES.map(async (role) => {
          await withJob(pipeline, { role }, (side) => side.create());
          await appendRecords(job.log, job.places(role, 'raw'), workload, role);
          await job.start(role, 'finish').output();
        }),
      );
      return runWorkers(rig, job, workload);
    });
    return rig.record('blockjoin, one record a message', workload, runs);
  });
}

/** Two leaders with the same records, so that the pairs are those of two parties. */
export function threeParties(rig: Rig): Promise<Result> {
  return rig.once('three parties', async () => {
    const { workload } = rig;
    const parties = ['leader', 'leader2', 'follower'];
    await warmUpBroker(rig);
    const runs = await rig.repeat('Three parties', async () => {
      const job = await rig.newJob({ leaders: { leader: { output: 'leader' }, leader2: { output: 'leader2' } } });
      await costOf(
        parties.map((party) => job.start(party, 'produce', rig.tfRecords(workload, roleOf(party)), '--finish')),
      );
      return runWorkers(rig, job, workload, parties.slice(0, -1));
    });
    return rig.record('blockjoin, three parties', workload, runs, parties.length);
  });
}

/** A new broker spends most of its CPU on compiling itself. Kafka Streams comes later, and so finds it warm too. */
function warmUpBroker(rig: Rig): Promise<void> {
  return rig.once('warm broker', async () => {
    const workload = new Workload(Math.min(rig.size.records, WARM_UP.records));
    const runJob = async () => {
      const job = await rig.newJob();
      await costOf(ROLES.map((role) => job.start(role, 'produce', rig.tfRecords(workload, role), '--finish')));
      await runWorkers(rig, job, workload);
    };
    await rig.repeat('Warming up the broker', runJob, WARM_UP.jobs);
  });
}

async function rawMbOf(job: TrialJob): Promise<number> {
  let bytes = 0;
  for await (const entries of pagesOf(
    job.log,
    ROLES.flatMap((role) => job.places(role, 'raw')),
  )) {
    for (const { value } of entries) bytes += value?.length ?? 0;
  }
  return bytes / 1e6;
}

async function runWorkers(rig: Rig, job: TrialJob, workload: Workload, leaders = ['leader']): Promise<Cost> {
  const { broker } = await rig.kafka();
  const workers = [...leaders, 'follower'].map((role) => job.start(role, 'run'));
  const cost = await costOf(workers, broker.pid);
  for (const leader of leaders) checkBlocks(workload, job.out, leader);
  await job.remove();
  return cost;
}
