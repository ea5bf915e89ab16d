import { sleep } from '../../src/base/waiting.ts';
import { Assignments, deal } from '../../src/storage/log/assignments.ts';
import {
  type At,
  type Bounds,
  DEFAULT_PAGE_BYTES,
  type Entry,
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
} from '../../src/storage/log/log.ts';
import {
  checkWrites,
  fenced,
  keyToCompactBy,
  nameOf,
  notFound,
  sizeOf,
  strictWriter,
  truncated,
} from '../../src/storage/log/rules.ts';
import { Waiters } from '../../src/storage/log/waiters.ts';

interface Partition {
  readonly compacted: boolean;
  entries: Entry[];
  start: number;
  end: number;
  /** After an election: the high watermark that reads see, and until when. */
  lag?: { readonly end: number; readonly untilMs: number };
}

interface Seat extends ShareOptions {
  readonly group: string;
  readonly assignments: Assignments;
}

/** What the clients of one log have in common. */
class Contents {
  readonly topics = new Map<string, Partition[]>();
  readonly creations = new Map<string, number>();
  readonly epochs = new Map<string, number>();
  readonly seats = new Set<Seat>();
  readonly waiters = new Waiters();
}

/**
 * A deterministic log for simulations. It knows time only through the global `setTimeout` and `Date.now`, so it runs
 * under fake timers. Like Kafka, it leaves a gap in the offsets after each transaction. Members never time out: to
 * play a process, take a client from `connect`, and `close` it when the process dies.
 */
export class MemoryLog implements Log {
  readonly #contents: Contents;
  readonly #memberships: Membership[] = [];
  #closings = 0;

  constructor(
    readonly address = 'memory',
    contents = new Contents(),
  ) {
    this.#contents = contents;
  }

  /** Another client of the same log. */
  connect(): MemoryLog {
    return new MemoryLog(this.address, this.#contents);
  }

  async read(at: At, from: number, options: ReadOptions = {}): Promise<Page> {
    const { waitMs = 0, maxBytes = DEFAULT_PAGE_BYTES, signal } = options;
    const closings = this.#closings;
    const isReady = () => this.#closings > closings || this.#find(at)?.end !== from;
    await this.#contents.waiters.wait(isReady, waitMs, signal);

    const { entries: all, start, end: trueEnd, lag } = this.#partition(at);
    if (from < start || from > trueEnd) throw truncated(at, from, { start, end: trueEnd });
    const lagMs = lag ? lag.untilMs - Date.now() : 0;
    const end = lag && lagMs > 0 ? Math.max(from, lag.end) : trueEnd;
    const held = end < trueEnd ? all.filter(({ offset }) => offset < end) : all;
    if (end === from && end < trueEnd) await sleep(Math.min(waitMs, lagMs), signal);
    const entries: Entry[] = [];
    // Whoever still has a view of a page that it released finds rubbish there.
    const release = () => entries.forEach(({ key, value }) => [key, value].forEach((bytes) => bytes?.fill(0xdd)));
    let bytes = 0;
    for (const entry of held.slice(held.findLastIndex(({ offset }) => offset < from) + 1)) {
      if (entries.length > 0 && bytes >= maxBytes) return { entries, next: entry.offset, end, release };
      entries.push({ ...entry, ...copyOf(entry) });
      bytes += sizeOf(entry);
    }
    return { entries, next: end, end, ...(entries.length > 0 && { release }) };
  }

  /** A new leader takes over. For a while its reads end before what has been committed, as KIP-207 describes. */
  elect(at: At, behind: number, forMs: number): void {
    const partition = this.#find(at);
    if (partition) partition.lag = { end: partition.end - behind, untilMs: Date.now() + forMs };
  }

  /** What the topics with certain names hold. */
  bytesIn(names: RegExp): number {
    const partitions = [...this.#contents.topics].flatMap(([name, own]) => (names.test(name) ? own : []));
    return partitions.flatMap(({ entries }) => entries).reduce((sum, entry) => sum + sizeOf(entry), 0);
  }

  async bounds(at: At): Promise<Bounds> {
    const { start, end } = this.#partition(at);
    return { start, end };
  }

  async end(at: At): Promise<number> {
    return (await this.bounds(at)).end;
  }

  async append(at: At, messages: readonly Message[]): Promise<void> {
    this.#add(checkWrites([{ at, messages }]), 0);
  }

  async writer(id: string): Promise<Writer> {
    const { epochs } = this.#contents;
    const epoch = (epochs.get(id) ?? 0) + 1;
    epochs.set(id, epoch);
    return strictWriter(id, {
      commit: async (writes) => {
        if (epochs.get(id) !== epoch) throw fenced(id);
        this.#add(writes, 1);
      },
      close: async () => {},
    });
  }

  async share(group: string, options: ShareOptions): Promise<Membership> {
    const { seats } = this.#contents;
    const seat = { ...options, group, assignments: new Assignments() };
    const rebalance = () => this.#seats(group).forEach((each) => each.assignments.set(this.#dealtTo(each)));
    seats.add(seat);
    rebalance();

    const membership: Membership = {
      assignments: seat.assignments,
      owns: async (partition) => this.#dealtTo(seat).includes(partition),
      notePosition: async () => {},
      leave: async () => {
        seats.delete(seat);
        seat.assignments.end();
        rebalance();
      },
    };
    this.#memberships.push(membership);
    return membership;
  }

  async members(group: string): Promise<Member[]> {
    return this.#seats(group).map((seat) => ({ member: seat.member, partitions: this.#dealtTo(seat) }));
  }

  async createTopics(topics: readonly Topic[]): Promise<void> {
    for (const { name, partitions, compacted = false } of topics) {
      if (this.#contents.topics.has(name)) continue;
      this.#contents.creations.set(name, (this.#contents.creations.get(name) ?? 0) + 1);
      const empty = (): Partition => ({ compacted, entries: [], start: 0, end: 0 });
      this.#contents.topics.set(name, Array.from({ length: partitions }, empty));
    }
  }

  async listTopics(): Promise<string[]> {
    return [...this.#contents.topics.keys()];
  }

  async partitionCount(topic: string): Promise<number> {
    const partitions = this.#contents.topics.get(topic);
    if (!partitions) throw notFound(`topic ${topic}`, this.address);
    return partitions.length;
  }

  async topicIds(names: readonly string[]): Promise<Map<string, string>> {
    const { topics, creations } = this.#contents;
    return new Map(names.filter((name) => topics.has(name)).map((name) => [name, String(creations.get(name))]));
  }

  async trim(at: At, before: number): Promise<void> {
    const partition = this.#partition(at);
    partition.start = Math.max(partition.start, Math.min(before, partition.end));
    partition.entries = partition.entries.filter(({ offset }) => offset >= partition.start);
  }

  async removeTopics(names: readonly string[]): Promise<void> {
    for (const name of names) this.#contents.topics.delete(name);
    this.#contents.waiters.check();
  }

  /** Ends this client's waits and memberships. It stays usable, so that a test can look at what is left. */
  async close(): Promise<void> {
    this.#closings++;
    this.#contents.waiters.check();
    await Promise.all(this.#memberships.splice(0).map((membership) => membership.leave()));
  }

  #add(writes: readonly Write[], gap: number): void {
    // Whatever can fail comes first, so that nothing needs undoing.
    for (const { at, messages } of writes) {
      if (this.#partition(at).compacted) messages.forEach((message) => keyToCompactBy(at, message));
    }
    for (const { at, messages } of writes) {
      const partition = this.#partition(at);
      for (const message of messages) {
        if (partition.compacted) {
          partition.entries = partition.entries.filter(({ key }) => !key?.equals(keyToCompactBy(at, message)));
        }
        partition.entries.push({ ...copyOf(message), offset: partition.end++, timestampMs: Date.now() });
      }
      partition.end += gap;
    }
    this.#contents.waiters.check();
  }

  #find({ topic, partition }: At): Partition | undefined {
    return this.#contents.topics.get(topic)?.[partition];
  }

  #partition(at: At): Partition {
    const partition = this.#find(at);
    if (!partition) throw notFound(nameOf(at), this.address);
    return partition;
  }

  #seats(group: string): Seat[] {
    return [...this.#contents.seats].filter((seat) => seat.group === group);
  }

  #dealtTo(seat: Seat): number[] {
    const seats = this.#seats(seat.group);
    return deal(seat.partitions, seats.indexOf(seat), seats.length);
  }
}

/** As with a real log, neither a writer nor a reader can change what is stored through its own buffers. */
function copyOf({ key, value, contentType, headers }: Message): Message {
  return { key: key && Buffer.from(key), value: value && Buffer.from(value), contentType, ...(headers && { headers }) };
}
