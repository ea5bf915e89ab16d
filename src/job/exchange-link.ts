import type { Logger } from 'pino';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import { MAX_STATUS_BYTES } from '../base/limits.ts';
import { type PartyName, peerOf, type Role, titleOf } from '../base/roles.ts';
import { Status } from '../protocol/messages.ts';
import type { ExchangeTopic, JobShape } from '../protocol/topics.ts';
import type { At, Entry, Log, Topic } from '../storage/log/log.ts';
import type { JobLog } from './job-log.ts';
import type { Ledger, Meeting } from './ledger.ts';
import { followPages, readRange } from './reading.ts';

export const HEARTBEAT_KEY = 'heartbeat';
/** More than two heartbeats. */
export const SILENT_MS = 15_000;

/** One party's end of the exchange between the follower and one leader, where they tell each other how they stand. */
export class ExchangeLink {
  readonly role: Role;
  readonly peer: Role;
  readonly ledger: Ledger;
  /** When the other party last said anything, as far as this process has listened. */
  heardMs: number | undefined;
  /** The follower has said that the job waits for another leader. */
  isPaused = false;

  constructor(
    readonly log: Log,
    private readonly home: JobLog,
    readonly leader: PartyName,
    private readonly logger: Logger,
  ) {
    [this.role, this.peer, this.ledger] = [home.role, peerOf(home.role), home.ledger];
  }

  get partner(): PartyName {
    return this.role === 'follower' ? this.leader : 'follower';
  }

  /** The two parties, for messages. */
  get titles(): { readonly own: string; readonly peer: string } {
    return { own: titleOf(this.home.partyName), peer: titleOf(this.partner) };
  }

  /** The handshake, once there has been one. */
  get met(): Meeting | undefined {
    const { created, met } = this.ledger.facts;
    return created?.leaders ? this.ledger.meetingWith(this.leader) : met;
  }

  async meet(meeting: Meeting): Promise<void> {
    await (this.ledger.facts.created?.leaders
      ? this.ledger.meet(this.leader, meeting)
      : this.ledger.settle('met', meeting));
  }

  at(topic: ExchangeTopic, partition = 0): At {
    return { topic: this.home.topics.exchange(topic, this.leader), partition };
  }

  /** All of its topics, or those that one side writes. */
  topics(shape: JobShape, writtenBy?: Role): Topic[] {
    return this.home.topics.allExchange(shape, this.leader, writtenBy);
  }

  /** @param key Compaction keeps the latest status of each. */
  say(
    partition: number,
    key: string,
    said: Partial<Pick<Status, 'hello' | 'progress' | 'failure' | 'paused'>>,
  ): Promise<void> {
    const from = { instance: this.ledger.facts.created?.instance ?? '', peerInstance: this.met?.peerInstance ?? '' };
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
        for (const entry of entries) {
          const statuses = this.#read(entry);
          if (String(entry.key) === HEARTBEAT_KEY) this.isPaused = statuses.some(({ paused }) => paused);
          yield* statuses;
        }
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
      this.logger.warn({ offset }, `Passing over a status of the ${this.titles.peer}. ${messageOf(error)}`);
      return [];
    }
  }
}
