import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import {
  distinctUntilChanged,
  EMPTY,
  exhaustMap,
  filter,
  from,
  map,
  merge,
  type Observable,
  ReplaySubject,
  Subject,
  share,
  switchMap,
  takeUntil,
  tap,
  timer,
} from 'rxjs';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import { sleep } from '../base/waiting.ts';
import type { Job } from '../job/job.ts';
import { checkHomeTopics } from '../job/lost-topics.ts';
import { failJob, tellFailure, throwIfFailed } from '../job/moves.ts';
import { claimOutput } from '../job/output.ts';
import { Partition } from '../job/partition.ts';
import { jobKeyOf } from '../job/secrets.ts';
import { completion } from '../operators/completion.ts';
import { isOutage, outlastOutages } from '../operators/outlast-outages.ts';
import { task } from '../operators/task.ts';
import { describeCryptography } from '../privacy/native-oprf.ts';
import { isOver } from '../protocol/states.ts';
import { STAGING_FOLDER, stagingFolder } from '../storage/blocks/names.ts';
import type { Membership } from '../storage/log/log.ts';
import { Attempt } from '../tracking/attempt.ts';
import { Heartbeat } from '../tracking/roster.ts';
import { saveJobView } from './describe.ts';
import { type ExchangeTopicIds, meetPeer, repeatFarewell, TOPIC_WATCH_MS } from './meeting.ts';
import { WorkerMemory } from './memory.ts';
import { runStages, stagesOf } from './partition-stages.ts';
import { Ports } from './ports.ts';
import { sealOutput } from './seal.ts';

/** As often as Kafka's own consumers commit. */
const POSITION_EVERY_MS = 5000;

export interface WorkerOptions {
  /** Commits what has been decided, leaves the group, and ends the run. */
  readonly signal?: AbortSignal;
  /** Default: the host, the process and a random suffix. */
  readonly name?: string;
  /** Give the workers of one thread the same, so that they share one allowance. */
  readonly memory?: WorkerMemory;
  /** Where its process serves Prometheus metrics, as `host:port`, for `get` to show. */
  readonly metricsAddress?: string;
}

type Duty = (signal: AbortSignal) => Promise<void>;

/** One of a party's workers. It runs the stages of whichever partitions its group gives it. */
export class Worker {
  readonly name: string;
  readonly #memory: WorkerMemory;
  readonly #signal: AbortSignal | undefined;
  readonly #metricsAddress: string | null;
  /** For each of the job's links. */
  readonly #agreed: ReplaySubject<ExchangeTopicIds>[];
  readonly #setbacks = new Subject<string>();
  /** The partitions that are open or closing. Unsubscribing cannot wait for them, so `run` does. */
  readonly #holding = new Set<Promise<unknown>>();

  constructor(
    private readonly job: Job,
    options: WorkerOptions = {},
  ) {
    this.name = options.name ?? `${hostname()}-${process.pid}-${randomBytes(2).toString('hex')}`;
    this.#memory = options.memory ?? new WorkerMemory();
    this.#signal = options.signal;
    this.#agreed = job.links.map(() => new ReplaySubject(1));
    this.#metricsAddress = options.metricsAddress ?? null;
  }

  /**
   * Works until the job has finished or the signal aborts.
   * @throws `JOB_FAILED` if the job has, and `TOO_MANY_REJECTS` if it has finished without its `_SUCCESS`. After any
   * other error the job stands, and a new worker carries on.
   */
  async run(): Promise<void> {
    const { job } = this;
    await job.create().catch((error: unknown) => {
      if (!hasCode(error, 'TRUNCATED')) throw error;
      return this.#failIfFatal(error);
    });
    let shortfall: string | undefined;
    if (job.state === 'Finished') {
      // Whoever runs a finished job is told that its output is whole, so that has to be true now.
      shortfall = await sealOutput(job, this.#memory.scratch, this.#signal ?? new AbortController().signal);
      await Promise.all(job.links.map((link) => repeatFarewell(job, link)));
    } else if (job.state !== 'Failed') {
      if (job.shape.isPrivate && job.role === 'leader') await jobKeyOf(job);
      await claimOutput(job);
      await this.#serve().catch((error: unknown) => this.#failIfFatal(error));
      shortfall = job.ledger.facts.ended?.reason;
    }
    await tellFailure(job).catch((error: unknown) => {
      job.logger.warn(`The ${job.peer} could not be told that the job has failed. ${messageOf(error)}`);
    });
    throwIfFailed(job);
    if (job.state === 'Finished') await job.store.remove(STAGING_FOLDER);
    if (shortfall) throw new BlockjoinError('TOO_MANY_REJECTS', shortfall);
  }

  /** Ends the job for an error that no worker could get past, and throws any other. */
  async #failIfFatal(failure: unknown): Promise<void> {
    const { job } = this;
    if (!job.ledger.facts.created) throw failure;
    if (isOver(job.state)) return;
    let error = failure;
    // A stage meets a lost topic as some offset or partition that is not there. This says what has happened.
    if (hasCode(failure, 'NOT_FOUND', 'TRUNCATED', 'CORRUPT')) {
      await checkHomeTopics(job).catch((loss: unknown) => (error = isOutage(loss) ? failure : loss));
    }
    if (!hasCode(error, 'TRUNCATED', 'BAD_PEER', 'SETTINGS_DIFFER', 'JOB_FAILED')) throw error;
    // Without its ledger, a job has nowhere to say that it has failed.
    await checkHomeTopics(job, ['job']).catch((loss: unknown) => Promise.reject(isOutage(loss) ? loss : error));
    await failJob(job, messageOf(error));
  }

  async #serve(): Promise<void> {
    const { job } = this;
    const { partitions, workerTimeout } = job.settings;
    const membership = await job.log.share(job.topics.workers, {
      member: this.name,
      partitions,
      timeoutMs: workerTimeout,
      topic: job.topics.home('raw'),
    });
    const started = ['Worker started.', ...(job.shape.isPrivate ? [describeCryptography()] : [])];
    job.logger.info({ worker: this.name }, started.join(' '));
    const heartbeat = new Heartbeat(job, this.name, this.#metricsAddress, this.#setbacks);
    const assignments = from(membership.assignments).pipe(share());
    const work = merge(
      task((signal) => job.ledger.watch(signal)).pipe(outlastOutages(job.logger)),
      task(() => saveJobView(job)).pipe(outlastOutages(job.logger)),
      this.#logStates(),
      task((signal) => watchHomeTopics(job, signal)).pipe(outlastOutages(job.logger)),
      ...job.links.map((link, at) => meetPeer(job, link).pipe(tap((ids) => this.#agreed[at].next(ids)))),
      ...job.partitions.map((index) =>
        assignments.pipe(
          map((assigned) => assigned.includes(index)),
          distinctUntilChanged(),
          switchMap((isOurs) =>
            isOurs
              ? merge(...this.#duties(index, membership).map((duty) => this.#own(index, membership, duty)))
              : EMPTY,
          ),
        ),
      ),
    );
    let failure: unknown;
    try {
      await completion(
        work.pipe(takeUntil(job.ledger.facts$.pipe(filter(({ ended }) => ended !== undefined)))),
        this.#signal,
      );
    } catch (error) {
      failure = error;
      throw error;
    } finally {
      await Promise.allSettled(this.#holding);
      await heartbeat.end(failure);
      await membership.leave();
    }
  }

  #logStates(): Observable<unknown> {
    const { job } = this;
    return job.ledger.facts$.pipe(
      map(() => job.state),
      distinctUntilChanged(),
      tap((state) =>
        job.logger.info(
          { state },
          state === 'Init'
            ? `Waiting for the ${job.links.map(({ titles }) => titles.peer).join(' and the ')}.`
            : `The job is ${state}.`,
        ),
      ),
    );
  }

  /** What the owner of a partition does. Each has a writer of its own. */
  #duties(index: number, membership: Membership): Duty[] {
    const { job } = this;
    const topic = job.party.sourceTopic;
    const hold: Duty = (signal) => this.#hold(index, membership, signal);
    if (topic === undefined) return [hold];
    return [
      hold,
      async (signal) => (await import('../ingest/topics/source-topic.ts')).ingestShare(job, topic, index, signal),
    ];
  }

  #own(index: number, membership: Membership, duty: Duty): Observable<never> {
    let isRetry = false;
    return task(async (signal) => {
      // Taking the partition back without asking would fence its new owner, who would then do the same.
      if (isRetry && !(await membership.owns(index))) throw lost(index);
      isRetry = true;
      if (signal.aborted) return;
      const holding = duty(signal);
      this.#holding.add(holding);
      await holding.finally(() => this.#holding.delete(holding));
    }).pipe(
      outlastOutages(
        this.job.logger.child({ partition: index }),
        (error) => isOutage(error) || hasCode(error, 'FENCED'),
      ),
    );
  }

  async #hold(index: number, membership: Membership, signal: AbortSignal): Promise<void> {
    const { job } = this;
    const partition = await Partition.take(job, index, this.name, this.#memory);
    const ports = new Ports(job, partition, this.#memory, job.logger.child({ partition: index }));
    const { attempt, logger } = ports;
    logger.info({ attempt }, 'Took the partition.');
    const stages = stagesOf(ports, this.#agreed);
    const record = new Attempt(partition, stages, logger);
    const notePosition = () => membership.notePosition(job.at('raw', index), partition.checkpoint.scan.offset);
    const positions = timer(0, POSITION_EVERY_MS).pipe(exhaustMap(notePosition));
    let failure: unknown;
    try {
      await record.begin();
      await completion(merge(runStages(ports, stages, record), positions), signal);
      await notePosition();
    } catch (error) {
      // A later owner clears this one's staged files and trims what it was reading. That is no fault of the job.
      const isSuperseded = !isOutage(error) && (await job.checkpoint(index)).owner.attempt !== attempt;
      failure = isSuperseded ? lost(index) : error;
      if (isOutage(failure)) this.#setbacks.next(messageOf(failure));
      throw failure;
    } finally {
      ports.close();
      await partition.close();
      await record.end(failure);
      await job.store.remove(stagingFolder(index, attempt)).catch(() => {});
    }
  }
}

/** A topic can be deleted and made again between two requests, and then none of them fails. */
async function watchHomeTopics(job: Job, signal: AbortSignal): Promise<void> {
  const known = new Set(await checkHomeTopics(job));
  for (await sleep(TOPIC_WATCH_MS, signal); !signal.aborted; await sleep(TOPIC_WATCH_MS, signal)) {
    for (const warning of await checkHomeTopics(job)) {
      if (!known.has(warning)) job.logger.warn(warning);
      known.add(warning);
    }
  }
}

function lost(partition: number): BlockjoinError {
  return new BlockjoinError('FENCED', `Partition ${partition} has gone to another worker.`);
}
