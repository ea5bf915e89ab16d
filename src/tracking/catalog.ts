import { sharedRun } from '../base/shared-run.ts';
import type { JobLog } from '../job/job-log.ts';
import { readRange } from '../job/reading.ts';
import { jsonCodec } from '../protocol/codec.ts';
import { eventMessage, KEPT_SHAPES, type Kept, type KeptType, type Source } from '../protocol/events.ts';
import type { Message } from '../storage/log/log.ts';

const catalogs = new WeakMap<JobLog, Catalog>();

/**
 * The topic `ROLE.tracker`, folded: the latest event of each key.
 *
 * Nothing is written to it for each block, so it stays small however long the job, and nothing in a transaction, so a
 * killed worker cannot hold up its readers. Events are decoded when they are asked for: what Kafka has yet to compact
 * costs only its fetch.
 */
export class Catalog {
  /** In the order of saving. */
  readonly #values = new Map<string, Buffer>();
  #offset: number | undefined;

  private constructor(private readonly job: JobLog) {}

  /** One for each handle on a job, so that a worker's stages do not each read the topic from its start. */
  static of(job: JobLog): Catalog {
    const catalog = catalogs.get(job) ?? new Catalog(job);
    catalogs.set(job, catalog);
    return catalog;
  }

  /** Sees all that was saved before this call. */
  readonly refresh = sharedRun(() => this.#read());

  async #read(): Promise<this> {
    const { job } = this;
    for await (const { key, value, offset } of readRange(job.log, job.at('tracker'), { from: this.#offset })) {
      this.#offset = offset + 1;
      this.#values.delete(String(key));
      if (value) this.#values.set(String(key), value);
    }
    return this;
  }

  /** As of the last refresh, oldest first. */
  all<Type extends KeptType>(type: Type): Kept<Type>[] {
    const codec = jsonCodec('Event', KEPT_SHAPES[type]);
    const prefix = `${type}:`;
    return [...this.#values].filter(([key]) => key.startsWith(prefix)).map(([, value]) => codec.decode(value));
  }

  has(event: Kept): boolean {
    return this.#values.has(keyOf(event));
  }

  /** The event that this one would replace. */
  find(event: Kept): Kept | undefined {
    const value = this.#values.get(keyOf(event));
    return value && jsonCodec('Event', KEPT_SHAPES[event.type]).decode(value);
  }

  async write(saved: readonly Kept[], removed: readonly Kept[] = []): Promise<void> {
    const { job } = this;
    const messages: Message[] = [
      ...saved.map((event) => eventMessage(job.id, job.partyName, event, keyOf(event))),
      ...removed.map((event) => ({ key: Buffer.from(keyOf(event)), value: null })),
    ];
    if (messages.length > 0) await job.log.append(job.at('tracker'), messages);
  }
}

function keyOf(event: Kept): string {
  const source = 'source' in event ? partsOf(event.source) : [];
  return `${event.type}:${JSON.stringify([...source, ...namesOf(event)])}`;
}

export function partsOf({ partyId, component, taskId, taskVersion }: Source): (string | number | null)[] {
  return [partyId, component, taskId, taskVersion];
}

/** What tells an event from the others of its type and source. */
function namesOf(event: Kept): (string | number)[] {
  switch (event.type) {
    case 'series':
    case 'meta':
      return [event.metric.namespace, event.metric.name];
    case 'view':
      return [event.field];
    case 'summary':
      return [];
    case 'output':
      return [event.output.name];
    case 'cache':
      return [event.cache.name];
    case 'table':
      return [event.table.name];
    case 'preview':
      return [event.table];
    case 'worker':
      return [event.worker];
    case 'attempt':
      return [event.partition, event.attempt];
  }
}
