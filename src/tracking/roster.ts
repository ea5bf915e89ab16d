import { hostname } from 'node:os';
import type { Observable } from 'rxjs';
import { messageOf } from '../base/errors.ts';
import { softwareVersion } from '../base/version.ts';
import { sleep } from '../base/waiting.ts';
import type { Job } from '../job/job.ts';
import type { JobLog } from '../job/job-log.ts';
import type { Kept } from '../protocol/events.ts';
import type { Member } from '../storage/log/log.ts';
import { Catalog } from './catalog.ts';
import { readWorkerNotes, type WorkerNotes } from './worker-notes.ts';

/* Who works on a job, and who has. Workers describe themselves in the catalog, but only their group says who is alive. */

const HEARTBEAT_MS = 10_000;

type WorkerEvent = Kept<'worker'>;

/** One worker's own line in the roster. Writing it never fails the work that it describes. */
export class Heartbeat {
  readonly #about: Omit<WorkerEvent, 'heartbeatAt' | 'end'>;
  readonly #stop = new AbortController();
  readonly #beating: Promise<void>;
  #setback: string | undefined;

  /** @param setbacks The errors after which the worker takes a partition again. The next beat has the latest. */
  constructor(
    private readonly job: Job,
    worker: string,
    metricsAddress: string | null,
    setbacks: Observable<string>,
  ) {
    setbacks.subscribe((message) => (this.#setback = message));
    const where = { node: hostname(), pid: process.pid, software: softwareVersion() };
    this.#about = { type: 'worker', worker, ...where, metricsAddress, startedAt: new Date(Date.now()).toISOString() };
    this.#beating = this.#beat(this.#stop.signal);
  }

  /** @param failure What ended the worker, if an error did. */
  async end(failure?: unknown): Promise<void> {
    const { ended } = this.job.ledger.facts;
    const error = failure === undefined ? (ended?.reason ?? null) : messageOf(failure);
    this.#stop.abort();
    await this.#beating;
    await this.#write({ status: error !== null ? 'Failed' : ended ? 'Completed' : 'Stopped', error });
  }

  async #beat(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.#write(null);
      await sleep(HEARTBEAT_MS, signal);
    }
  }

  async #write(end: WorkerEvent['end']): Promise<void> {
    const { links } = this.job;
    const times = links.flatMap(({ met, partner, heardMs }) =>
      met && heardMs ? [[partner, new Date(heardMs).toISOString()] as const] : [],
    );
    const heard = links.some(({ met }) => met) ? Object.fromEntries(times) : undefined;
    const paused = links.some(({ isPaused }) => isPaused) || undefined;
    const setback = this.#setback;
    this.#setback = undefined;
    await Catalog.of(this.job)
      .write([{ ...this.#about, heartbeatAt: new Date(Date.now()).toISOString(), heard, paused, setback, end }])
      .catch((error: unknown) => this.job.logger.debug(`A heartbeat was not written. ${messageOf(error)}`));
  }
}

export interface RosterLine extends Omit<WorkerEvent, 'type' | 'end'> {
  /** `Lost` is a worker that has left its group without a word: killed, or cut off. */
  readonly status: 'Running' | 'Lost' | NonNullable<WorkerEvent['end']>['status'];
  readonly error: string | null;
  /** The partitions that its group has given it. */
  readonly partitions: readonly number[];
  /** How many workers on its node came to an end before it, each followed by the next. */
  readonly restarts: number;
  /** A later worker on its node has taken its place. */
  readonly isReplaced: boolean;
}

/** The roster has every worker that the tracker keeps, oldest first. */
export async function readRoster(job: JobLog): Promise<WorkerNotes & { readonly roster: RosterLine[] }> {
  // A worker writes after it joins and before it leaves. With a look on each side, neither moment makes it seem lost.
  const before = await job.log.members(job.topics.workers);
  const notes = await readWorkerNotes(job);
  const after = await job.log.members(job.topics.workers);
  return { ...notes, roster: rosterOf(notes.workers, [...before, ...after]) };
}

function rosterOf(events: readonly WorkerEvent[], members: readonly Member[]): RosterLine[] {
  const seats = new Map(members.map(({ member, partitions }) => [member, partitions]));
  const lines = new Map<string, RosterLine>();
  let vacancies: RosterLine[] = [];
  for (const { type: _, end, ...about } of events.toSorted((a, b) => a.startedAt.localeCompare(b.startedAt))) {
    const partitions = end ? undefined : seats.get(about.worker);
    const earlier = vacancies.find(({ node, heartbeatAt }) => node === about.node && heartbeatAt <= about.startedAt);
    if (earlier) lines.set(earlier.worker, { ...earlier, isReplaced: true });
    const line: RosterLine = {
      ...about,
      status: end?.status ?? (partitions ? 'Running' : 'Lost'),
      error: end?.error ?? null,
      partitions: partitions ?? [],
      restarts: earlier ? earlier.restarts + 1 : 0,
      isReplaced: false,
    };
    lines.set(line.worker, line);
    vacancies = [...vacancies.filter((each) => each !== earlier), ...(partitions ? [] : [line])];
  }
  return [...lines.values()];
}
