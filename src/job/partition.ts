import { isDeepStrictEqual } from 'node:util';
import { BehaviorSubject, type Observable, Subject } from 'rxjs';
import type { Budget } from '../base/budget.ts';
import { type BufferPool, recycle } from '../base/buffers.ts';
import { BlockjoinError } from '../base/errors.ts';
import type { PartyName } from '../base/roles.ts';
import { sleep } from '../base/waiting.ts';
import { addPairing, CHECKPOINT_KEY, Checkpoint, TAKING_KEY } from '../protocol/checkpoint.ts';
import { checkCheckpoint } from '../protocol/manifest.ts';
import type { Numbered } from '../protocol/messages.ts';
import type { Writer } from '../storage/log/log.ts';
import { nameOf, sizeOf } from '../storage/log/rules.ts';
import { GroupCommit } from './group-commit.ts';
import type { JobLog } from './job-log.ts';
import type { JournalTail } from './journal-tail.ts';
import { START_OVER } from './lost-topics.ts';
import { type Journals, journalsOf, LeaderPairing, type Pairing } from './pairing.ts';
import { Transaction } from './transaction.ts';

/**
 * A commit costs three requests and a marker in each of its topics, whatever it carries. So after a large one, which is
 * a sign of load, the next waits for more to join it. After a small one it does not. The wait also outlasts the
 * broker's writing of the markers, during which it would turn the next commit away.
 */
const REST = { bytesPerMs: 1000, maxMs: 150, forMarkersMs: 15 };

interface PartitionMemory {
  /** For messages on their way from one stage to the next. */
  readonly handover: Budget;
  readonly buffers: BufferPool;
}

type Change = (transaction: Transaction) => void;

/**
 * One partition of a job, while this worker owns it. Its stages share one writer, and each commit carries the
 * whole checkpoint.
 */
export class Partition implements Pairing {
  /** When an earlier owner last committed, or 0 if none has. */
  readonly inheritedMs: number;
  readonly journals: Journals;
  readonly #pairings: ReadonlyMap<PartyName, Pairing>;
  readonly #checkpoint: BehaviorSubject<Checkpoint>;
  readonly #broken = new Subject<never>();
  readonly #commits = new GroupCommit<Change>(
    (changes) =>
      this.#commitAll(changes).catch((error: unknown) => {
        this.#broken.error(error);
        throw error;
      }),
    () => (Date.now() < this.#restsUntilMs ? sleep(Math.min(this.#restsUntilMs - Date.now(), REST.maxMs)) : undefined),
  );
  #restsUntilMs = 0;

  private constructor(
    readonly home: JobLog,
    readonly index: number,
    readonly handover: Budget,
    private readonly buffers: BufferPool,
    private readonly writer: Writer,
    checkpoint: Checkpoint,
  ) {
    this.inheritedMs = checkpoint.committedMs;
    this.#checkpoint = new BehaviorSubject(checkpoint);
    this.journals = journalsOf(this);
    this.#pairings = new Map(home.created.leaders?.map((leader) => [leader, new LeaderPairing(this, leader)]));
  }

  /** Fences the earlier owner, and only then reads the checkpoint. */
  static async take(
    job: JobLog,
    index: number,
    worker: string,
    { handover, buffers }: PartitionMemory,
  ): Promise<Partition> {
    const writer = await job.log.writer(job.topics.own(`partition-${index}`));
    try {
      // A broker that has been deposed answers reads for a while, but takes no write. So this finds the true leader.
      await writer.commit([
        { at: job.at('manifests', index), messages: [{ key: TAKING_KEY, value: Buffer.from(worker) }] },
      ]);
      const partition = new Partition(job, index, handover, buffers, writer, await inheritedCheckpoint(job, index));
      await partition.commit(({ checkpoint }) => {
        for (const leader of job.created.leaders ?? []) addPairing(checkpoint, leader);
        checkpoint.owner = { worker, attempt: checkpoint.owner.attempt + 1, sinceMs: Date.now() };
      });
      return partition;
    } catch (error) {
      await writer.close();
      throw error;
    }
  }

  /** As last committed. */
  get checkpoint(): Checkpoint {
    return this.#checkpoint.value;
  }

  get checkpoint$(): Observable<Checkpoint> {
    return this.#checkpoint;
  }

  /** Changes are applied in the order of the calls. One that changes nothing costs nothing. */
  commit(change: Change): Promise<void> {
    return this.#commits.add(change);
  }

  pairing(leader: PartyName): Pairing {
    return this.#pairings.get(leader) ?? this;
  }

  /** Fails when a commit does. The partition is then of no more use, whichever stage made that commit. */
  get broken$(): Observable<never> {
    return this.#broken;
  }

  /** Lets the changes that have been handed in commit, and refuses later ones. */
  async close(): Promise<void> {
    await this.#commits.settled();
    await this.writer.close();
  }

  async #commitAll(changes: readonly Change[]): Promise<void> {
    const checkpoint = structuredClone(this.checkpoint);
    const transaction = new Transaction(this.home, checkpoint, this.buffers);
    for (const change of changes) change(transaction);
    if (transaction.writesTo(this.index).length === 0 && isDeepStrictEqual(checkpoint, this.checkpoint)) return;

    checkCheckpoint(checkpoint, this.home.role);
    // It only ever rises, whatever the owners' clocks say, so it puts the partition's samples in order.
    checkpoint.committedMs = Math.max(Date.now(), checkpoint.committedMs + 1);
    const value = Checkpoint.encode(checkpoint);
    transaction.write('manifests', [{ key: CHECKPOINT_KEY, value, contentType: 'application/json' }]);
    const writes = transaction.writesTo(this.index);
    const bytes = writes
      .flatMap(({ messages }) => messages)
      .reduce((sum, message) => sum + sizeOf(message), -value.length);
    const [begunMs, restMs] = [Date.now(), Math.min(Math.floor(bytes / REST.bytesPerMs), REST.maxMs)];
    await this.writer.commit(writes);
    this.#restsUntilMs = Math.max(begunMs + restMs, Date.now() + Math.min(restMs, REST.forMarkersMs));
    for (const { journal, leader, message, value } of transaction.appended) {
      recycle(value);
      const tail: JournalTail<Numbered> = (leader ? this.pairing(leader) : this).journals[journal.topic];
      tail.handOver({ message, bytes: value.length, timestampMs: Date.now() });
    }
    this.#checkpoint.next(checkpoint);
  }
}

/** Every owner commits a checkpoint before all else, so a partition that has keys and no checkpoint has lost it. */
async function inheritedCheckpoint(job: JobLog, index: number): Promise<Checkpoint> {
  const hasKeys = (await job.log.end(job.at('keys', index))) > 0;
  const checkpoint = await job.checkpoint(index, true);
  if (checkpoint.owner.attempt > 0 || !hasKeys) return checkpoint;
  const found = `The checkpoint in ${nameOf(job.at('manifests', index))} has been deleted.`;
  throw new BlockjoinError('TRUNCATED', `${found} Without it, ${job.title} cannot go on. ${START_OVER}`);
}
