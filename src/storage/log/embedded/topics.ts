import { createHash, randomUUID } from 'node:crypto';
import type { Database } from 'lmdb';
import { BufferPool, recycle } from '../../../base/buffers.ts';
import { BlockjoinError } from '../../../base/errors.ts';
import { SPARE_BYTES } from '../../../base/limits.ts';
import type { At, Bounds, Entry, Page, Topic, Write } from '../log.ts';
import { keyToCompactBy, nameOf, notFound, sizeOf, truncated } from '../rules.ts';
import type { LogDatabase } from './database.ts';

/** What an entry counts for in a page beyond its bytes, so that empty messages cannot make an endless one. */
const ENTRY_OVERHEAD_BYTES = 16;

/** Release 0.1.0 gave its topics no ids. Any that is made in the place of one of them has another. */
const FIRST_RELEASE_ID = '0.1.0';

type Place = [topic: string, partition: number, offset: number];
type Envelope = [timestampMs: number, key: Buffer | null, contentType: string | null, hasValue: boolean];

/** The tables that hold topics. Call its methods inside {@link LogDatabase.view} or {@link LogDatabase.update}. */
export class TopicTables {
  readonly #address: string;
  readonly #topics: Database<{ partitions: number; compacted: boolean; id?: string }, string>;
  readonly #bounds: Database<[start: number, end: number], [topic: string, partition: number]>;
  readonly #envelopes: Database<Envelope, Place>;
  /** Apart from the envelopes, so that a value goes to disk and back without being copied into a frame. */
  readonly #values: Database<Buffer, Place>;
  /** Where each key of a compacted topic is. Hashed, since LMDB's keys are short. */
  readonly #latest: Database<number, [topic: string, partition: number, keyHash: string]>;
  readonly #buffers = new BufferPool(SPARE_BYTES);

  constructor(database: LogDatabase, address: string) {
    this.#address = address;
    this.#topics = database.table('topics');
    this.#bounds = database.table('bounds');
    this.#envelopes = database.table('envelopes');
    this.#values = database.table('values', { encoding: 'binary' });
    this.#latest = database.table('latest');
  }

  names(): string[] {
    return [...this.#topics.getKeys()];
  }

  describe(name: string): Topic {
    const topic = this.#topics.get(name);
    if (!topic) throw notFound(`topic ${name}`, this.#address);
    return { name, ...topic };
  }

  ids(names: readonly string[]): Map<string, string> {
    const existing = names.filter((name) => this.#topics.doesExist(name));
    return new Map(existing.map((name) => [name, this.#topics.get(name)?.id ?? FIRST_RELEASE_ID]));
  }

  bounds(at: At): Bounds {
    const bounds = this.#bounds.get([at.topic, at.partition]);
    if (!bounds) throw notFound(nameOf(at), this.#address);
    return { start: bounds[0], end: bounds[1] };
  }

  endsAt({ topic, partition }: At, offset: number): boolean {
    return this.#bounds.get([topic, partition])?.[1] === offset;
  }

  read(at: At, from: number, maxBytes: number): Page {
    const { start, end } = this.bounds(at);
    if (from < start || from > end) throw truncated(at, from, { start, end });

    const entries: Entry[] = [];
    const release = (): void => entries.forEach(({ value }) => value && recycle(value));
    let bytes = 0;
    for (const { key: place, value: envelope } of this.#envelopes.getRange(between(at, from, end))) {
      if (entries.length > 0 && bytes >= maxBytes) return { entries, next: place[2], end, release };
      const entry = this.#entry(place, envelope);
      entries.push(entry);
      bytes += sizeOf(entry) + ENTRY_OVERHEAD_BYTES;
    }
    return entries.length > 0 ? { entries, next: end, end, release } : { entries, next: end, end };
  }

  create({ name, partitions, compacted = false }: Topic): void {
    if (this.#topics.doesExist(name)) return;
    this.#topics.putSync(name, { partitions, compacted, id: randomUUID() });
    for (let partition = 0; partition < partitions; partition++) this.#bounds.putSync([name, partition], [0, 0]);
  }

  add({ at, messages }: Write, timestampMs: number): void {
    const { start, end } = this.bounds(at);
    const { compacted } = this.describe(at.topic);

    for (const [index, message] of messages.entries()) {
      const { key, value, contentType = null } = message;
      const place: Place = [at.topic, at.partition, end + index];
      this.#envelopes.putSync(place, [timestampMs, key, contentType, value !== null]);
      if (value !== null) this.#values.putSync(place, value);
      if (compacted) this.#supersede(place, keyToCompactBy(at, message));
    }
    this.#bounds.putSync([at.topic, at.partition], [start, end + messages.length]);
  }

  trim(at: At, before: number): void {
    const { start, end } = this.bounds(at);
    const kept = Math.min(before, end);
    if (kept <= start) return;
    for (const place of Array.from(this.#envelopes.getKeys(between(at, start, kept)))) this.#erase(place);
    this.#bounds.putSync([at.topic, at.partition], [kept, end]);
  }

  remove(topic: string): void {
    const partitions = this.#topics.get(topic)?.partitions ?? 0;
    for (let partition = 0; partition < partitions; partition++) {
      this.trim({ topic, partition }, Infinity);
      this.#bounds.removeSync([topic, partition]);
    }
    const keys = this.#latest.getKeys({ start: [topic, 0], end: [topic, partitions] });
    for (const key of Array.from(keys)) this.#latest.removeSync(key);
    this.#topics.removeSync(topic);
  }

  #entry(place: Place, [timestampMs, key, contentType, hasValue]: Envelope): Entry {
    const [topic, partition, offset] = place;
    const stored = hasValue ? this.#values.getBinaryFast(place) : null;
    if (stored === undefined) {
      const where = `offset ${offset} of ${nameOf({ topic, partition })}`;
      throw new BlockjoinError('CORRUPT', `The log at ${this.#address} has lost the value at ${where}.`);
    }
    const value = stored && borrowedCopy(this.#buffers, stored);
    return { key, value, contentType: contentType ?? undefined, offset, timestampMs };
  }

  #supersede([topic, partition, offset]: Place, key: Buffer): void {
    const keyHash = createHash('sha256').update(key).digest('base64');
    const earlier = this.#latest.get([topic, partition, keyHash]);
    if (earlier !== undefined) this.#erase([topic, partition, earlier]);
    this.#latest.putSync([topic, partition, keyHash], offset);
  }

  #erase(place: Place): void {
    this.#envelopes.removeSync(place);
    this.#values.removeSync(place);
  }
}

/** What LMDB gives is only good until its next read, and may be a longer buffer than its `length` says. */
function borrowedCopy(buffers: BufferPool, stored: Buffer): Buffer {
  const copy = buffers.borrow(stored.length);
  copy.set(stored.subarray(0, copy.length));
  return copy;
}

function between({ topic, partition }: At, from: number, to: number): { start: Place; end: Place } {
  return { start: [topic, partition, from], end: [topic, partition, to] };
}
