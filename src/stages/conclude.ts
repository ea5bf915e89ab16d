import { concatMap, distinctUntilChanged, ignoreElements, map, type Observable } from 'rxjs';
import { jobDigest } from '../blocks/meta.ts';
import { SUCCESS_FILE } from '../blocks/names.ts';
import type { Job } from '../job/job.ts';
import { type Facts, stateOf } from '../job/ledger.ts';
import { createFile, writeSchemaFile } from '../job/output.ts';
import type { Partition } from '../job/partition.ts';
import { readRange } from '../job/reading.ts';
import { FORMAT_VERSION } from '../protocol/codec.ts';
import { countsOf, totalsOf } from '../protocol/manifest.ts';
import { JOB_STATES, type JobState } from '../protocol/states.ts';

/** Speaks for the job as a whole, from partition 0: announces each state once, and finishes the job. */
export function conclude(partition: Partition): Observable<never> {
  const { job } = partition;
  return job.ledger.facts$.pipe(
    map(stateEarned),
    distinctUntilChanged(),
    concatMap(async (state) => {
      if (state === 'Failed') return;
      if (state === 'Finished') await writeSuccess(job);
      await partition.commit((transaction) => {
        const { announced } = transaction.checkpoint;
        for (const each of JOB_STATES.slice(
          announced ? JOB_STATES.indexOf(announced) + 1 : 0,
          JOB_STATES.indexOf(state) + 1,
        )) {
          transaction.track({ type: 'state', state: each });
          transaction.checkpoint.announced = each;
        }
      });
      if (state === 'Finished') await job.ledger.settle('ended', { state, atMs: Date.now() });
    }),
    ignoreElements(),
  );
}

function stateEarned(facts: Facts): JobState {
  const state = stateOf(facts);
  return state === 'Ready' && facts.done?.length === facts.created?.partitions ? 'Finished' : state;
}

async function writeSuccess(job: Job): Promise<void> {
  if (await job.store.read(SUCCESS_FILE)) return;
  const checkpoints = await job.checkpoints(true);
  const blockIds: string[] = [];
  for (const partition of job.partitions) {
    for await (const { key } of readRange(job.log, job.at('blocks', partition), { patient: true }))
      blockIds.push(String(key));
  }
  const { pairs, recovered, negatives } = totalsOf(...checkpoints);
  const success = {
    version: FORMAT_VERSION,
    ...job.id,
    role: job.role,
    digest: jobDigest(checkpoints.map(({ dump }) => dump.digest)),
    pairs,
    recovered,
    negatives,
    counts: countsOf(...checkpoints),
    blocks: blockIds,
  };
  await writeSchemaFile(job);
  await createFile(job.store, SUCCESS_FILE, `${JSON.stringify(success, null, 2)}\n`);
}
