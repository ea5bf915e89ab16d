import { BlockjoinError } from '../base/errors.ts';
import { sleep } from '../base/waiting.ts';
import type { Job } from '../job/job.ts';
import type { JobLog } from '../job/job-log.ts';
import type { Kept } from '../protocol/events.ts';
import { Catalog } from './catalog.ts';
import { readRoster } from './roster.ts';
import { digestIfDue } from './worker-notes.ts';

const PERIOD = { leastMs: 500, mostMs: 60_000 };
/** With or without retention, since every status reads them all. */
const MAX_GONE_WORKERS = 100;

/** Keeps `ROLE.tracker` from growing with the job's age. One worker does it: the owner of partition 0. */
export async function keepTrackerTidy(job: Job, signal: AbortSignal): Promise<void> {
  const { retention } = job.settings;
  while (!signal.aborted) {
    await tidyTracker(job, retention).catch((error: unknown) => {
      if (!(error instanceof BlockjoinError)) throw error;
      job.logger.debug(`The tracker was not tidied. ${error.message}`);
    });
    await sleep(Math.max(PERIOD.leastMs, Math.min((retention ?? Infinity) / 4, PERIOD.mostMs)), signal);
  }
}

export async function tidyTracker(job: JobLog, retentionMs?: number): Promise<void> {
  const oldBeforeMs = Date.now() - (retentionMs ?? Infinity);
  const { roster, workers } = await readRoster(job);
  const gone = roster.filter(({ status }) => status !== 'Running');
  const old = gone.filter(
    ({ heartbeatAt }, at) => at < gone.length - MAX_GONE_WORKERS || Date.parse(heartbeatAt) < oldBeforeMs,
  );
  const names = new Set(old.map(({ worker }) => worker));
  const attempts = retentionMs === undefined ? [] : await attemptsOverBy(job, oldBeforeMs);
  await Catalog.of(job).write([], [...workers.filter(({ worker }) => names.has(worker)), ...attempts]);
  await digestIfDue(job);
}

/** An attempt is over when a later one begins. So each partition keeps its latest, and those kept have no gap. */
async function attemptsOverBy(job: JobLog, timeMs: number): Promise<Kept<'attempt'>[]> {
  const attempts = (await Catalog.of(job).refresh()).all('attempt');
  const current = new Map<number, number>();
  for (const { partition, attempt, startedAt } of attempts) {
    if (Date.parse(startedAt) < timeMs) current.set(partition, Math.max(attempt, current.get(partition) ?? 0));
  }
  return attempts.filter(({ partition, attempt }) => attempt < (current.get(partition) ?? 0));
}
