import { map, type Observable } from 'rxjs';
import type { Budget } from '../base/budget.ts';
import type { PartyName } from '../base/roles.ts';
import { type Checkpoint, checkpointFor } from '../protocol/checkpoint.ts';
import { BLINDED, DECISIONS, EVALUATED, IDS, type Journal, KEYS, LEFTOVERS, TOKENS } from '../protocol/journals.ts';
import type { Decision, KeyBatch, Leftovers, Numbered } from '../protocol/messages.ts';
import type { Home, JobLog } from './job-log.ts';
import { type JournalOwner, JournalTail } from './journal-tail.ts';
import type { Transaction } from './transaction.ts';

export interface Journals extends Record<'keys' | 'ids' | 'tokens' | 'blinded' | 'evaluated', JournalTail<KeyBatch>> {
  readonly decisions: JournalTail<Decision>;
  readonly leftovers: JournalTail<Leftovers>;
}

/** A partition, as the stages that deal with one partner see it. Between two parties that is the partition itself. */
export interface Pairing extends JournalOwner {
  readonly journals: Journals;
  commit(change: (transaction: Transaction) => void): Promise<void>;
}

/** For one of several leaders: journals and a part of the checkpoint of its own, and the follower's one `keys`. */
export class LeaderPairing implements Pairing {
  readonly home: Home;
  readonly index: number;
  readonly handover: Budget;
  readonly checkpoint$: Observable<Checkpoint>;
  readonly journals: Journals;

  constructor(
    private readonly partition: Pairing & { readonly home: JobLog },
    private readonly leader: PartyName,
  ) {
    this.home = partition.home.homeFor(leader);
    this.index = partition.index;
    this.handover = partition.handover;
    this.checkpoint$ = partition.checkpoint$.pipe(map((checkpoint) => checkpointFor(checkpoint, leader)));
    this.journals = { ...journalsOf(this), keys: partition.journals.keys };
  }

  get checkpoint(): Checkpoint {
    return checkpointFor(this.partition.checkpoint, this.leader);
  }

  commit(change: (transaction: Transaction) => void): Promise<void> {
    return this.partition.commit((transaction) => change(transaction.about(this.leader)));
  }
}

export function journalsOf(owner: JournalOwner): Journals {
  const tail = <T extends Numbered>(journal: Journal<T>): JournalTail<T> => new JournalTail(owner, journal);
  return {
    keys: tail(KEYS),
    ids: tail(IDS),
    tokens: tail(TOKENS),
    blinded: tail(BLINDED),
    evaluated: tail(EVALUATED),
    decisions: tail(DECISIONS),
    leftovers: tail(LEFTOVERS),
  };
}
