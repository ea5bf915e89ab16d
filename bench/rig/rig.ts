import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Broker } from '../../scripts/kafka/broker.ts';
import type { Role } from '../../src/base/roles.ts';
import type { PipelineSpec } from '../../src/config/spec.ts';
import type { Log } from '../../src/storage/log/log.ts';
import { openLog } from '../../src/storage/log/open.ts';
import { killChildren } from './child.ts';
import { type Cost, medianCost } from './meter.ts';
import { TrialJob } from './trial-job.ts';
import { Workload } from './workload.ts';

export const PARTITIONS = 4;

export interface Size {
  /** For each party. */
  readonly records: number;
  readonly runs: number;
  /** How long to watch a live stream, or an idle worker. */
  readonly watchSeconds: number;
}

/** A contender's runs on one input, and their medians. */
export interface Result extends Cost {
  readonly contender: string;
  /** Of all the parties. */
  readonly records: number;
  readonly runs: readonly Cost[];
}

export interface Kafka {
  readonly broker: Broker;
  readonly log: Log;
}

/** What the measures share. Each thing is made when it is first asked for, so `--only` runs no more than it needs. */
export class Rig {
  readonly directory = mkdtempSync(join(tmpdir(), 'blockjoin-bench-'));
  readonly workload: Workload;
  readonly results: Result[] = [];
  readonly #made = new Map<string, unknown>();
  #kafka: Kafka | undefined;

  constructor(
    readonly size: Size,
    readonly tell: (news: string) => void,
  ) {
    this.workload = new Workload(size.records);
  }

  once<T>(name: string, make: () => T): T {
    if (!this.#made.has(name)) this.#made.set(name, make());
    return this.#made.get(name) as T;
  }

  async kafka(): Promise<Kafka> {
    if (this.#kafka) return this.#kafka;
    this.tell('Starting Kafka.');
    const properties = { 'log.segment.delete.delay.ms': 0 };
    const broker = await Broker.create({ directory: join(this.directory, 'kafka'), properties });
    await broker.start();
    return (this.#kafka = { broker, log: await openLog({ brokers: broker.brokers }) });
  }

  async newJob(spec: Partial<PipelineSpec> = {}): Promise<TrialJob> {
    const { broker, log } = await this.kafka();
    return new TrialJob(log, this.directory, { partitions: PARTITIONS, kafka: { brokers: broker.brokers }, ...spec });
  }

  tfRecords(workload: Workload, role: Role): string {
    const path = join(this.directory, `${role}-${workload.records}.tfrecord`);
    return this.once(path, () => workload.writeTfRecords(path, role));
  }

  async repeat<T>(what: string, run: () => Promise<T>, runs = this.size.runs): Promise<T[]> {
    const outcomes: T[] = [];
    while (outcomes.length < runs) {
      this.tell(`${what}: run ${outcomes.length + 1} of ${runs}.`);
      outcomes.push(await run());
    }
    return outcomes;
  }

  record(contender: string, workload: Workload, runs: readonly Cost[], parties = 2): Result {
    const result = { contender, records: parties * workload.records, ...medianCost(runs), runs };
    this.results.push(result);
    return result;
  }

  async close(): Promise<void> {
    await killChildren();
    await this.#kafka?.log.close();
    await this.#kafka?.broker.stop('SIGKILL');
    rmSync(this.directory, { recursive: true, force: true });
  }
}
