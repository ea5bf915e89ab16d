import { BlockjoinError, hasCode } from '../base/errors.ts';
import { type PartyName, type Role, roleOf, titleOf } from '../base/roles.ts';
import { namesIn } from '../config/terms.ts';
import { CHECKPOINT_KEY, Checkpoint, emptyCheckpoint } from '../protocol/checkpoint.ts';
import type { JobState } from '../protocol/states.ts';
import { type HomeTopic, type JobName, Topics } from '../protocol/topics.ts';
import type { At, Log } from '../storage/log/log.ts';
import { type Facts, Ledger, stateOf } from './ledger.ts';
import { lastOf } from './reading.ts';

/** Where a party's own topics are. */
export type Home = Pick<JobLog, 'log' | 'at'>;

/** One party's side of a job, as far as its own log tells. It needs no pipeline file. */
export class JobLog {
  readonly role: Role;
  readonly topics: Topics;
  readonly ledger: Ledger;

  constructor(
    readonly log: Log,
    readonly id: JobName,
    readonly partyName: PartyName,
    ledger?: Ledger,
  ) {
    this.role = roleOf(partyName);
    this.topics = new Topics(id, partyName);
    this.ledger = ledger ?? new Ledger(log, this.at('job'));
  }

  /** For messages. */
  get title(): string {
    return `the ${titleOf(this.partyName)}'s job ${this.id.job} of ${this.id.name}`;
  }

  /** The parties that this one deals with. */
  get partners(): readonly PartyName[] {
    return this.role === 'leader' ? ['follower'] : (namesIn(this.created.terms, 'leaders') ?? ['leader']);
  }

  /** A leader knows this from the handshake on. */
  get hasSeveralLeaders(): boolean {
    const { created, met } = this.ledger.facts;
    return created?.leaders !== undefined || met?.severalLeaders === true;
  }

  get state(): JobState {
    return stateOf(this.ledger.facts);
  }

  /** @throws `NOT_FOUND` unless an earlier read of the ledger has found the job. */
  get created(): NonNullable<Facts['created']> {
    const { created } = this.ledger.facts;
    if (created) return created;
    const advice = 'A job starts with its first produce or run; `blockjoin list` shows those there are.';
    throw new BlockjoinError('NOT_FOUND', `There is no sign of ${this.title} at ${this.log.address}. ${advice}`);
  }

  get partitions(): number[] {
    return Array.from({ length: this.created.partitions }, (_, partition) => partition);
  }

  /** @throws `NOT_FOUND` unless the job has this partition. */
  checkPartition(partition: number): number {
    if (this.partitions.includes(partition)) return partition;
    const range = `0 to ${this.created.partitions - 1}`;
    throw new BlockjoinError('NOT_FOUND', `There is no partition ${partition} in ${this.title}, only ${range}.`);
  }

  at(topic: HomeTopic, partition = 0): At {
    return { topic: this.topics.home(topic), partition };
  }

  /** For a follower with several leaders: where the topics about one of them are. */
  homeFor(leader: PartyName): Home {
    return { log: this.log, at: (topic, partition = 0) => ({ topic: this.topics.home(topic, leader), partition }) };
  }

  /** Reads the ledger afresh. */
  async exists(): Promise<boolean> {
    try {
      return (await this.ledger.refresh()).created !== undefined;
    } catch (error) {
      if (hasCode(error, 'NOT_FOUND')) return false;
      throw error;
    }
  }

  /** Reads the ledger afresh. @throws `NOT_FOUND` if the job has not been created. */
  async load(): Promise<NonNullable<Facts['created']>> {
    await this.exists();
    return this.created;
  }

  /** @param patient See {@link lastOf}. */
  async checkpoint(partition: number, patient = false): Promise<Checkpoint> {
    const entry = await lastOf(this.log, this.at('manifests', partition), CHECKPOINT_KEY, patient);
    return entry ? Checkpoint.decode(entry.value) : emptyCheckpoint();
  }

  checkpoints(patient = false): Promise<Checkpoint[]> {
    return Promise.all(this.partitions.map((partition) => this.checkpoint(partition, patient)));
  }
}
