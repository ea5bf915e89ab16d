import { BlockjoinError, hasCode } from '../base/errors.ts';
import type { Journal } from '../protocol/journals.ts';
import { Numbered } from '../protocol/messages.ts';
import type { At, Entry, Log, Page } from '../storage/log/log.ts';
import { nameOf } from '../storage/log/rules.ts';
import type { Home } from './job-log.ts';
import { isAtEnd, SETTLING_WAIT_MS, SKIMMED_PAGE_BYTES, seek } from './reading.ts';

/** Up to this many messages ahead, reading on is quicker than bisecting. */
const NEAR_MESSAGES = 32;

export interface Stored<T> {
  readonly message: T;
  readonly timestampMs: number;
  /** Its size in the log. */
  readonly bytes: number;
}

export interface Located<T> extends Stored<T> {
  readonly offset: number;
}

/** Reads one partition of a journal by sequence number. Reading in order costs no seek. */
export class JournalReader<T extends Numbered> {
  readonly at: At;
  readonly #log: Log;
  /** Entries that have been fetched, the next one last. */
  #ahead: Entry[] = [];
  #offset = 0;
  /** The sequence number that the reader stands at, once it knows. */
  #next: number | undefined;
  #page: Page | undefined;

  /** @param isSkimming A message is good only until the next is read, and its memory is then used again. */
  constructor(
    home: Home,
    private readonly journal: Journal<T>,
    partition: number,
    private readonly isSkimming = false,
  ) {
    this.#log = home.log;
    this.at = home.at(journal.topic, partition);
  }

  /** A message that a checkpoint says is there. */
  async get(sequence: number): Promise<Located<T>> {
    await this.#moveNear(sequence);
    for (;;) {
      const stored = await this.next();
      if (stored.message.sequence === sequence) return stored;
      if (stored.message.sequence > sequence) throw this.deleted(`message ${sequence}`, stored.offset);
    }
  }

  async *range(from: number, to: number): AsyncGenerator<Located<T>> {
    for (let sequence = from; sequence < to; sequence++) yield await this.get(sequence);
  }

  /** The messages of a range that retention has left. */
  async *retained(to: number, from = 0): AsyncGenerator<Located<T>> {
    if (from >= to) return;
    await this.#moveNear(from);
    while ((this.#next ?? 0) < to) {
      const stored = await this.next();
      if (stored.message.sequence >= from) yield stored;
    }
  }

  moveTo(offset: number): void {
    [this.#ahead, this.#offset, this.#next] = [[], offset, undefined];
  }

  /** The message after the last one read, which a checkpoint says is there. */
  async next(): Promise<Located<T>> {
    let entry = this.#ahead.pop();
    while (!entry) {
      this.#page?.release?.();
      this.#page = undefined;
      const page = await this.#read();
      if (this.isSkimming) this.#page = page;
      if (await isAtEnd(this.#log, this.at, page)) throw this.deleted('what the checkpoint names', page.next);
      this.#offset = page.next;
      this.#ahead = page.entries.toReversed();
      entry = this.#ahead.pop();
    }
    const { value, offset, timestampMs } = entry;
    const message = this.journal.codec.decode(value);
    this.#next = message.sequence + 1;
    return { message, offset, timestampMs, bytes: value?.length ?? 0 };
  }

  deleted(what: string, before: number): BlockjoinError {
    const reason = `offsets below ${before} have been deleted. Check the topic's retention.`;
    return new BlockjoinError('TRUNCATED', `Cannot read ${what} from ${nameOf(this.at)}: ${reason}`);
  }

  async #moveNear(sequence: number): Promise<void> {
    const ahead = sequence - (this.#next ?? Infinity);
    if (ahead >= 0 && ahead <= NEAR_MESSAGES) return;
    const isEarly = ({ value }: Entry): boolean => Numbered.decode(value).sequence <= sequence;
    this.moveTo(sequence === 0 ? (await this.#log.bounds(this.at)).start : await seek(this.#log, this.at, isEarly));
  }

  /** Retention can take the gap that the reader stands in. If it took a message too, the numbers will show it. */
  async #read(): Promise<Page> {
    try {
      const maxBytes = this.isSkimming ? SKIMMED_PAGE_BYTES : undefined;
      return await this.#log.read(this.at, this.#offset, { waitMs: SETTLING_WAIT_MS, maxBytes });
    } catch (error) {
      const start = hasCode(error, 'TRUNCATED') ? (await this.#log.bounds(this.at)).start : 0;
      if (start <= this.#offset) throw error;
      this.#offset = start;
      return this.#read();
    }
  }
}
