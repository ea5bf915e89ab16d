import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type PartyName, ROLES, type Role } from '../../src/base/roles.ts';
import { loadPipeline } from '../../src/config/file.ts';
import type { PipelineSpec } from '../../src/config/spec.ts';
import { type HomeTopic, Topics } from '../../src/protocol/topics.ts';
import { type Summary, summarize } from '../../src/reports/status/summary.ts';
import type { At, Entry, Log } from '../../src/storage/log/log.ts';
import { withSides } from '../../src/worker/run.ts';
import { blockjoin, type Child, until } from './child.ts';

/** A new pipeline of both parties on one cluster, driven through the built command. */
export class TrialJob {
  readonly name = `trial-${randomUUID().slice(0, 8)}`;
  readonly file: string;
  /** Holds `leader` and `follower`. */
  readonly out: string;
  readonly partitions: number;

  constructor(
    readonly log: Log,
    directory: string,
    spec: Partial<PipelineSpec> & { partitions: number },
  ) {
    this.out = join(directory, this.name);
    this.file = join(this.out, 'pipeline.yaml');
    this.partitions = spec.partitions;
    mkdirSync(this.out);
    const parties = { ...(!spec.leaders && { leader: { output: 'leader' } }), follower: { output: 'follower' } };
    writeFileSync(this.file, stringify({ name: this.name, ...parties, ...spec }));
  }

  start(role: PartyName, command: string, ...args: string[]): Child {
    return blockjoin(command, '-f', this.file, '--role', role, ...args);
  }

  /** One for each party. Resolves once they have met and taken their partitions. */
  async startWorkers(): Promise<Child[]> {
    const workers = ROLES.map((role) => this.start(role, 'run'));
    const isReady = ({ stderr }: Child) => stderr.includes('Took the partition') && stderr.includes('is Processing');
    await until('the workers have met', () => workers.every(isReady) || workers.some(({ hasExited }) => hasExited));
    for (const worker of workers) if (worker.hasExited) throw await worker.failure();
    return workers;
  }

  async summary(): Promise<Summary> {
    return withSides(await loadPipeline(this.file), {}, summarize);
  }

  topics(role: Role): Topics {
    return new Topics({ namespace: 'blockjoin', name: this.name, job: 'main' }, role);
  }

  places(role: Role, topic: HomeTopic): At[] {
    return placesOf(this.topics(role).home(topic), this.partitions);
  }

  async remove(): Promise<void> {
    await removeTopicsOf(this.log, this.name);
    rmSync(this.out, { recursive: true });
  }
}

export function placesOf(topic: string, partitions: number): At[] {
  return Array.from({ length: partitions }, (_, partition) => ({ topic, partition }));
}

export async function removeTopicsOf(log: Log, name: string): Promise<void> {
  await log.removeTopics((await log.listTopics()).filter((topic) => topic.includes(name)));
}

/** Everything that has been committed, a page at a time. */
export async function* pagesOf(log: Log, places: readonly At[]): AsyncGenerator<readonly Entry[]> {
  for (const at of places) {
    const { start, end } = await log.bounds(at);
    for (let from = start; from < end; ) {
      const { entries, next } = await log.read(at, from, { waitMs: 500 });
      yield entries;
      from = next;
    }
  }
}
