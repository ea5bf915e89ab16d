import type { JobLog } from '../job/job-log.ts';
import { diagnose } from '../reports/explain/causes.ts';
import { explain } from '../reports/explain/explain.ts';
import { Chronicle } from '../reports/status/history.ts';
import { recentBlocks } from '../reports/status/recent.ts';
import { RejectBook, type RejectQuery } from '../reports/status/rejects.ts';
import { lookAt } from '../reports/status/status.ts';
import { ifGone } from '../reports/status/tail.ts';
import type { JobPage } from './api.ts';
import { nowAndThen } from './diagnoses.ts';

/** Of so many jobs, what has been read is remembered. */
const JOBS_REMEMBERED = 8;

interface Memory {
  readonly chronicle: Chronicle;
  readonly book: RejectBook;
  readonly diagnose: typeof diagnose;
}

/** Makes each job's page from one look at it, and reads of its past only what is new. */
export class JobPages {
  /** By the job's instance, since another may take its name. The one asked for last is last. */
  readonly #memories = new Map<string, Memory>();

  constructor(private readonly showsRecords: boolean) {}

  /** @param sides Those of the same job that the dashboard shows. */
  async read(job: JobLog, sides: readonly JobLog[], query: RejectQuery): Promise<JobPage> {
    const memory = this.#recall(await job.load());
    const [readAt, look] = [new Date().toISOString(), await lookAt(job)];
    const [history, blocks, rejected, explanation] = await Promise.all([
      memory.chronicle.history(job, look),
      recentBlocks(job).catch(ifGone([])),
      memory.book.page(job, query),
      explain(job, sides, { checkpoints: look.checkpoints, diagnose: memory.diagnose }),
    ]);
    const rejects = rejected.rejects.map(({ origin, reason, time }) => ({ origin, reason, time }));
    return { readAt, status: look.status, history, blocks, rejects, rejected, explanation };
  }

  #recall({ instance, partitions }: JobLog['created']): Memory {
    const memory = this.#memories.get(instance) ?? {
      chronicle: new Chronicle(partitions),
      book: new RejectBook(this.showsRecords),
      diagnose: nowAndThen(diagnose),
    };
    this.#memories.delete(instance);
    this.#memories.set(instance, memory);
    for (const old of [...this.#memories.keys()].slice(0, -JOBS_REMEMBERED)) this.#memories.delete(old);
    return memory;
  }
}
