import { EMPTY, ignoreElements, type Observable, tap } from 'rxjs';
import { hasCode } from '../base/errors.ts';
import { type Pipeline, partiesOf } from '../config/pipeline.ts';
import { Job, type JobOptions } from '../job/job.ts';
import { aborted } from '../operators/aborted.ts';
import { describeBlinding, watchBlinding } from '../reports/status/blinding.ts';
import { type Summary, summarize } from '../reports/status/summary.ts';
import { WorkerMemory } from './memory.ts';
import { Worker } from './worker.ts';

const PROGRESS_EVERY_MS = 10_000;

export interface RunOptions extends Omit<JobOptions, 'role'> {
  /** Default: every role that the pipeline has a section for. */
  readonly role?: JobOptions['role'];
  /** Commits what has been decided, leaves the group, and ends the run. */
  readonly signal?: AbortSignal;
}

/**
 * Runs a worker until the job has finished or `signal` aborts. Any number can run at once, anywhere.
 * @throws `JOB_FAILED` if the job fails, and `TOO_MANY_REJECTS` if too much of what other clients wrote was rejected.
 */
export function run(pipeline: Pipeline, options: RunOptions = {}): Promise<Summary> {
  return withSides(pipeline, options, async (sides) => {
    await together([(stop) => runWorkers(sides, stop)], options.signal, logBlinding(sides));
    return summarize(sides);
  });
}

/** Opens the side of the role that is named, or else of every role in the pipeline. */
export async function withSides<T>(
  pipeline: Pipeline,
  options: JobOptions,
  work: (sides: Job[]) => Promise<T>,
): Promise<T> {
  const sides: Job[] = [];
  try {
    for (const role of partiesOf(pipeline, options.role)) sides.push(await Job.open(pipeline, { ...options, role }));
    return await work(sides);
  } finally {
    await Promise.all(sides.map((side) => side.close()));
  }
}

/** A worker for each side. */
export async function runWorkers(sides: readonly Job[], signal?: AbortSignal, metricsAddress?: string): Promise<void> {
  const memory = new WorkerMemory();
  await together(
    sides.map((side) => (stop) => new Worker(side, { signal: stop, memory, metricsAddress }).run()),
    signal,
  );
}

/** Logs how far a private join has got, for as long as it has a backlog. */
export function logBlinding(sides: readonly Job[], logger = sides[0].logger): Observable<never> {
  if (!sides[0].shape.isPrivate) return EMPTY;
  return watchBlinding(sides, PROGRESS_EVERY_MS).pipe(
    tap((progress) => logger.info(progress, `Blinding the ids: ${describeBlinding(progress)}.`)),
    ignoreElements(),
  );
}

/**
 * Runs several things at once. When one fails the others are stopped, and its error is thrown once they all have.
 * A job that has ended stops no one: the other side has to hear of it, and then ends by itself.
 * @param meanwhile Runs for as long as they do, and stops them if it fails.
 */
export async function together(
  runs: readonly ((signal: AbortSignal) => Promise<void>)[],
  signal?: AbortSignal,
  meanwhile: Observable<never> = EMPTY,
): Promise<void> {
  const stop = new AbortController();
  const errors: unknown[] = [];
  const stopping = aborted(signal).subscribe(() => stop.abort());
  const fail = (error: unknown): void => {
    errors.push(error);
    if (!hasCode(error, 'JOB_FAILED', 'TOO_MANY_REJECTS')) stop.abort();
  };
  const watching = meanwhile.subscribe({ error: fail });
  await Promise.all(runs.map((each) => each(stop.signal).catch(fail)));
  stopping.unsubscribe();
  watching.unsubscribe();
  if (errors.length > 0) throw errors[0];
}
