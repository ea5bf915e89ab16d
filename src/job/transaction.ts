import type { BufferPool } from '../base/buffers.ts';
import { BlockjoinError } from '../base/errors.ts';
import type { PartyName } from '../base/roles.ts';
import { type Checkpoint, checkpointFor, type Head } from '../protocol/checkpoint.ts';
import { eventMessage, type TrackingEvent } from '../protocol/events.ts';
import type { Journal } from '../protocol/journals.ts';
import { type Counts, countsOf, type Totals, totalsOf } from '../protocol/manifest.ts';
import type { Numbered } from '../protocol/messages.ts';
import type { HomeTopic } from '../protocol/topics.ts';
import type { Message, Write } from '../storage/log/log.ts';
import type { JobLog } from './job-log.ts';

type Section = Exclude<keyof Checkpoint, 'heads'>;

/** What a stage sees of a checkpoint: its own sections, and how far each journal has been written. */
export type Sections<Own extends Section> = Pick<Checkpoint, Own> & {
  readonly heads: Readonly<Record<keyof Checkpoint['heads'], Readonly<Head>>>;
};

/** What a stage can do in a commit. */
export interface Draft<Own extends Section = never>
  extends Omit<Transaction, 'checkpoint' | 'appended' | 'writesTo' | 'about'> {
  /** With every earlier change in it. The stage assigns to it. */
  readonly checkpoint: Sections<Own>;
}

export type Change<Own extends Section = never> = (draft: Draft<Own>) => void;

/** One stage's part of a partition's durable state. */
export interface Slice<Own extends Section = never> {
  /** As last committed. */
  readonly checkpoint: Sections<Own>;
  /** Changes are applied in the order of the calls. One that changes nothing costs nothing. */
  commit(change: Change<Own>): Promise<void>;
}

interface Appended {
  readonly journal: Journal<Numbered>;
  readonly leader: PartyName | undefined;
  readonly message: Numbered;
  /** The message as it is written, in a borrowed buffer. */
  readonly value: Buffer;
}

/** Changes to a partition that are committed together or not at all. */
export class Transaction {
  /** The journals' new messages. */
  readonly appended: Appended[];
  readonly #messages: Map<string, Message[]>;

  /** @param part For one of several leaders: its name, and the transaction that this is a part of. */
  constructor(
    private readonly job: JobLog,
    readonly checkpoint: Checkpoint,
    private readonly buffers: BufferPool,
    private readonly part?: { readonly leader: PartyName; readonly of: Transaction },
  ) {
    this.appended = part?.of.appended ?? [];
    this.#messages = part ? part.of.#messages : new Map<string, Message[]>();
  }

  /** The part that is about one of several leaders. */
  about(leader: PartyName): Transaction {
    return new Transaction(this.job, checkpointFor(this.checkpoint, leader), this.buffers, { leader, of: this });
  }

  /** The partition's accounts, with every change so far. */
  accounts(): Counts & Totals {
    return { ...totalsOf(this.checkpoint), ...countsOf(this.checkpoint) };
  }

  write(topic: HomeTopic, messages: readonly Message[]): void {
    const name = this.job.topics.home(topic, this.part?.leader);
    const all = this.#messages.get(name) ?? [];
    for (const message of messages) all.push(message);
    if (all.length > 0) this.#messages.set(name, all);
  }

  /** Numbers a message, and adds it to a journal. Later stages are handed this very object, so it must not change. */
  append<T extends Numbered>(journal: Journal<T>, make: (sequence: number) => T): void {
    const head = this.checkpoint.heads[journal.topic];
    if (head.ended) throw new BlockjoinError('ILLEGAL_MOVE', `Nothing can follow the end of ${journal.topic}.`);
    const message = make(head.next);
    const { rows, blocks } = journal.covers(message);
    const value = journal.codec.encode(message, this.buffers);
    this.appended.push({ journal, leader: this.part?.leader, message, value });
    this.write(journal.topic, [{ key: null, value }]);
    Object.assign(head, {
      next: head.next + 1,
      rows: head.rows + rows,
      blocks: head.blocks + blocks,
      ended: message.last,
    });
  }

  track(event: TrackingEvent): void {
    this.write('tracking', [eventMessage(this.job.id, this.job.partyName, event)]);
  }

  writesTo(partition: number): Write[] {
    return [...this.#messages].map(([topic, messages]) => ({ at: { topic, partition }, messages }));
  }
}
