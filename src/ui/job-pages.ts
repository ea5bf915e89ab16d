import type { JobLog } from '../job/job-log.ts';
import { diagnose } from '../reports/explain/causes.ts';
import { explain } from '../reports/explain/explain.ts';
import { HistoryReader } from '../reports/status/history.ts';
import { recentBlocks } from '../reports/status/recent.ts';
import { type RejectPageQuery, RejectPages } from '../reports/status/rejects.ts';
import { lookAt } from '../reports/status/status.ts';
import { ifGone } from '../reports/status/tail.ts';
import type { JobPage } from './api.ts';
import { nowAndThen } from './diagnoses.ts';

/** Of so many jobs, what has been read is remembered. */
const JOBS_REMEMBERED = 8;

interface Readers {
  readonly history: HistoryReader;
  readonly rejects: RejectPages;
  readonly diagnose: typeof diagnose;
}

/** Makes each job's page from one look at it, and reads of its past only what is new. */
export class JobPages {
  /** By the job's instance, since another may take its name. The one asked for last is last. */
  readonly #readers = new Map<string, Readers>();

  constructor(private readonly showsRecords: boolean) {}

  /** @param sides Those of the same job that the dashboard shows. */
  async read(job: JobLog, sides: readonly JobLog[], query: RejectPageQuery): Promise<JobPage> {
    const readers = this.#recall(await job.load());
    const [readAt, look] = [new Date().toISOString(), await lookAt(job)];
    const [history, blocks, rejected, explanation] = await Promise.all([
      readers.history.read(job, look),
      recentBlocks(job).catch(ifGone([])),
      readers.rejects.page(job, query),
      explain(job, sides, { checkpoints: look.checkpoints, diagnose: readers.diagnose }),
    ]);
    const rejects = rejected.rejects.map(({ origin, reason, time }) => ({ origin, reason, time }));
    return { readAt, status: look.status, history, blocks, rejects, rejected, explanation };
  }

  #recall({ instance, partitions }: JobLog['created']): Readers {
    const readers = this.#readers.get(instance) ?? {
      history: new HistoryReader(partitions),
      rejects: new RejectPages(this.showsRecords),
      diagnose: nowAndThen(diagnose),
    };
    this.#readers.delete(instance);
    this.#readers.set(instance, readers);
    for (const old of [...this.#readers.keys()].slice(0, -JOBS_REMEMBERED)) this.#readers.delete(old);
    return readers;
  }
}
