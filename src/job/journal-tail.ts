import { distinctUntilChanged, first, map, type Observable } from 'rxjs';
import { sliceKeys } from '../base/batch.ts';
import type { Budget } from '../base/budget.ts';
import { completion } from '../operators/completion.ts';
import type { Checkpoint, Head } from '../protocol/checkpoint.ts';
import type { Journal } from '../protocol/journals.ts';
import type { KeyBatch, Numbered } from '../protocol/messages.ts';
import type { Home } from './job-log.ts';
import { JournalReader, type Stored } from './journal-reader.ts';
import { KeyReader } from './key-reader.ts';

/** What a partition's journals need of it. */
export interface JournalOwner {
  readonly home: Home;
  readonly index: number;
  readonly checkpoint: Checkpoint;
  readonly checkpoint$: Observable<Checkpoint>;
  /** For messages that have been handed over and not yet read. */
  readonly handover: Budget;
}

/**
 * One journal of a partition that this worker owns, for the stages that read it. A message is handed to those who are
 * following as it commits, so only one who has fallen behind goes back to the log.
 */
export class JournalTail<T extends Numbered> {
  readonly head$: Observable<Head>;
  /** For each follower, the messages that it has been handed, by number. */
  readonly #inboxes = new Set<Map<number, Stored<T>>>();

  constructor(
    private readonly owner: JournalOwner,
    readonly journal: Journal<T>,
  ) {
    this.head$ = owner.checkpoint$.pipe(
      map(({ heads }) => heads[journal.topic]),
      distinctUntilChanged((a, b) => a.next === b.next),
    );
  }

  /** As last committed. */
  get head(): Head {
    return this.owner.checkpoint.heads[this.journal.topic];
  }

  reader(): JournalReader<T> {
    return new JournalReader(this.owner.home, this.journal, this.owner.index);
  }

  /** A reader whose messages are good only until it reads the next. */
  skimmer(): JournalReader<T> {
    return new JournalReader(this.owner.home, this.journal, this.owner.index, true);
  }

  keyReader(this: JournalTail<KeyBatch>): KeyReader {
    return new KeyReader(this.owner.home, this.journal, this.owner.index);
  }

  /** Waits for the message of this number. @returns False if the journal ends before it. */
  async reaches(sequence: number, signal: AbortSignal): Promise<boolean> {
    const isKnown = ({ next, ended }: Head): boolean => next > sequence || ended;
    if (!isKnown(this.head)) await completion(this.head$.pipe(first(isKnown)), signal);
    signal.throwIfAborted();
    return this.head.next > sequence;
  }

  /** Every message from one on, as it commits, up to the last. */
  async *follow(from: number, signal: AbortSignal): AsyncGenerator<Stored<T>> {
    const inbox = new Map<number, Stored<T>>();
    const reader = this.reader();
    this.#inboxes.add(inbox);
    try {
      for (let sequence = from; await this.reaches(sequence, signal); sequence++) {
        const handed = inbox.get(sequence);
        inbox.delete(sequence);
        this.owner.handover.give(handed?.bytes ?? 0);
        yield handed ?? (await reader.get(sequence));
      }
    } finally {
      this.#inboxes.delete(inbox);
      for (const { bytes } of inbox.values()) this.owner.handover.give(bytes);
    }
  }

  /** The same for a journal of keys, from a row on. No batch is empty. */
  async *followRows(this: JournalTail<KeyBatch>, row: number, signal: AbortSignal): AsyncGenerator<Stored<KeyBatch>> {
    const from = row < this.head.rows ? (await this.keyReader().batchWith(row)).message.sequence : this.head.next;
    for await (const stored of this.follow(from, signal)) {
      const message = rowsFrom(row, stored.message);
      if (message.keys.ids.length > 0) yield { ...stored, message };
    }
  }

  /** For the partition, with a message that has just been committed. */
  handOver(stored: Stored<T>): void {
    for (const inbox of this.#inboxes) {
      if (this.owner.handover.take(stored.bytes)) inbox.set(stored.message.sequence, stored);
    }
  }
}

function rowsFrom(row: number, batch: KeyBatch): KeyBatch {
  const { firstRow, keys, attributes } = batch;
  if (row <= firstRow) return batch;
  const from = Math.min(row - firstRow, keys.ids.length);
  return {
    ...batch,
    firstRow: row,
    keys: sliceKeys(keys, from),
    attributes: attributes && {
      ...attributes,
      cells: attributes.cells.slice(from),
      fractionsUs: attributes.fractionsUs.slice(row - firstRow),
    },
  };
}
