import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from 'lmdb';
import {
  type At,
  type Bounds,
  DEFAULT_PAGE_BYTES,
  type Log,
  type Member,
  type Membership,
  type Message,
  type Page,
  type ReadOptions,
  type ShareOptions,
  type Topic,
  type Write,
  type Writer,
} from '../log.ts';
import { checkWrites, closed, fenced, sizeOf, strictWriter } from '../rules.ts';
import { LogDatabase } from './database.ts';
import { Leases } from './leases.ts';
import { TopicTables } from './topics.ts';

/** A log in a folder, which the processes and threads of one machine can share. */
export class EmbeddedLog implements Log {
  readonly #database: LogDatabase;
  readonly #topics: TopicTables;
  readonly #leases: Leases;
  /** How many holders each writer id has had. Only the last may commit. */
  readonly #epochs: Database<number, string>;
  #closed = false;

  constructor(readonly address: string) {
    this.#database = LogDatabase.acquire(address);
    this.#topics = new TopicTables(this.#database, address);
    this.#leases = new Leases(this.#database);
    this.#epochs = this.#database.table('epochs');
  }

  async read(at: At, from: number, options: ReadOptions = {}): Promise<Page> {
    const { waitMs = 0, maxBytes = DEFAULT_PAGE_BYTES, signal } = options;
    this.#checkOpen();
    if (waitMs > 0) await this.#database.wait(() => this.#closed || !this.#topics.endsAt(at, from), waitMs, signal);
    // Reading is synchronous, so a loop of reads would otherwise starve timers and signals.
    await nextTurn();
    if (this.#closed) return { entries: [], next: from, end: from };
    return this.#view(() => this.#topics.read(at, from, maxBytes));
  }

  async bounds(at: At): Promise<Bounds> {
    return this.#view(() => this.#topics.bounds(at));
  }

  async end(at: At): Promise<number> {
    return (await this.bounds(at)).end;
  }

  async append(at: At, messages: readonly Message[]): Promise<void> {
    const writes = checkWrites([{ at, messages }]);
    if (writes.length > 0) await this.#update(() => this.#add(writes));
  }

  async writer(id: string): Promise<Writer> {
    const epoch = await this.#update(() => {
      const next = (this.#epochs.get(id) ?? 0) + 1;
      this.#epochs.putSync(id, next);
      return next;
    });
    return strictWriter(id, {
      commit: (writes) =>
        this.#update(() => {
          if (this.#epochs.get(id) !== epoch) throw fenced(id);
          this.#add(writes);
        }),
      close: async () => {},
    });
  }

  async share(group: string, options: ShareOptions): Promise<Membership> {
    this.#checkOpen();
    return this.#leases.join(group, options);
  }

  async members(group: string): Promise<Member[]> {
    this.#checkOpen();
    return this.#leases.members(group).map(({ member, partitions }) => ({ member, partitions }));
  }

  createTopics(topics: readonly Topic[]): Promise<void> {
    return this.#update(() => topics.forEach((topic) => this.#topics.create(topic)));
  }

  async listTopics(): Promise<string[]> {
    return this.#view(() => this.#topics.names());
  }

  async partitionCount(topic: string): Promise<number> {
    return this.#view(() => this.#topics.describe(topic).partitions);
  }

  async topicIds(names: readonly string[]): Promise<Map<string, string>> {
    return this.#view(() => this.#topics.ids(names));
  }

  trim(at: At, before: number): Promise<void> {
    return this.#update(() => this.#topics.trim(at, before));
  }

  removeTopics(names: readonly string[]): Promise<void> {
    return this.#update(() => names.forEach((name) => this.#topics.remove(name)));
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#database.wake();
    // A `share` that is under way takes its seat in this turn, and must be seen to leave.
    await nextTurn();
    await this.#leases.leaveAll();
    await this.#database.release();
  }

  #add(writes: readonly Write[]): void {
    this.#database.checkRoom(writes.flatMap(({ messages }) => messages).reduce((sum, each) => sum + sizeOf(each), 0));
    const nowMs = Date.now();
    for (const write of writes) this.#topics.add(write, nowMs);
  }

  #view<T>(look: () => T): T {
    this.#checkOpen();
    return this.#database.view(look);
  }

  async #update<T>(change: () => T): Promise<T> {
    this.#checkOpen();
    return this.#database.update(change);
  }

  #checkOpen(): void {
    if (this.#closed) throw closed(this.address);
  }
}
