import type { Logger } from 'pino';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import { MAX_STATUS_BYTES } from '../base/limits.ts';
import { peerOf, type Role } from '../base/roles.ts';
import { Status } from '../protocol/messages.ts';
import type { ExchangeTopic, Topics } from '../protocol/topics.ts';
import type { At, Entry, Log } from '../storage/log/log.ts';
import type { Ledger } from './ledger.ts';
import { followPages, readRange } from './reading.ts';

/** One party's end of the exchange, where the parties tell each other how they stand. */
export class ExchangeLink {
  readonly peer: Role;
  /** When the other party last said anything, as far as this process has listened. */
  heardMs: number | undefined;

  constructor(
    readonly log: Log,
    readonly role: Role,
    readonly ledger: Ledger,
    private readonly topics: Topics,
    private readonly logger: Logger,
  ) {
    this.peer = peerOf(role);
  }

  at(topic: ExchangeTopic, partition = 0): At {
    return { topic: this.topics.exchange(topic), partition };
  }

  /** @param key Compaction keeps the latest status of each. */
  say(partition: number, key: string, said: Partial<Pick<Status, 'hello' | 'progress' | 'failure'>>): Promise<void> {
    const { created, met } = this.ledger.facts;
    const from = { instance: created?.instance ?? '', peerInstance: met?.peerInstance ?? '' };
    const value = Status.encode({ ...from, hello: null, progress: null, failure: '', ...said });
    return this.log.append(this.at(`${this.role}-status`, partition), [{ key: Buffer.from(key), value }]);
  }

  /** What the other party has said so far on one partition. */
  async *heard(partition: number): AsyncGenerator<Status> {
    for await (const entry of readRange(this.log, this.at(`${this.peer}-status`, partition))) yield* this.#read(entry);
  }

  /** What the other party has said and goes on to say, with `'caught up'` each time there is no more for now. */
  async *listen(partition: number, signal: AbortSignal): AsyncGenerator<Status | 'caught up'> {
    const at = this.at(`${this.peer}-status`, partition);
    const { start } = await this.log.bounds(at);
    let isLive = false;
    try {
      for await (const { entries, next, end } of followPages(this.log, at, start, signal)) {
        const last = entries.at(-1);
        // The exchange's clock may be off, so it dates only what was said before the listening began.
        if (last)
          this.heardMs = Math.max(this.heardMs ?? 0, Math.min(Date.now(), isLive ? Infinity : last.timestampMs));
        isLive ||= next >= end;
        yield* entries.flatMap((entry) => this.#read(entry));
        if (next >= end) yield 'caught up';
      }
    } catch (cause) {
      // Nothing on the exchange is the only copy. Starting over, as after an outage, says it all again.
      throw hasCode(cause, 'TRUNCATED') ? new BlockjoinError('UNREACHABLE', messageOf(cause), { cause }) : cause;
    }
  }

  #read({ value, offset }: Entry): Status[] {
    try {
      if (value && value.length > MAX_STATUS_BYTES) throw new Error(`It has ${value.length} bytes.`);
      return [Status.decode(value)];
    } catch (error) {
      if (hasCode(error, 'UNSUPPORTED_VERSION')) throw error;
      this.logger.warn({ offset }, `Passing over a status of the ${this.peer}. ${messageOf(error)}`);
      return [];
    }
  }
}
