import { BlockjoinError } from '../base/errors.ts';
import { byRole, type Role } from '../base/roles.ts';
import { type Checkpoint, pairingsOf } from './checkpoint.ts';

/** Where a partition stands, in Fedlearner's terms. */
export interface Manifest {
  /** The leader's ids: announcing them, for the leader, and receiving them, for the follower. */
  readonly sync: 'UnSynced' | 'Syncing' | 'Synced';
  readonly join: 'UnJoined' | 'Joining' | 'Joined';
  /** The worker that took the partition last. */
  readonly owner: string | null;
}

/** The adaptive window's size for each side. Of several leaders' joins, the widest. */
export function windowOf(checkpoint: Checkpoint): Record<Role, number> {
  const pairings = pairingsOf(checkpoint);
  return byRole((side) => Math.max(...pairings.map(({ join }) => join.window[side])));
}

export function manifestOf(checkpoint: Checkpoint, role: Role): Manifest {
  const { heads, dump, owner } = checkpoint;
  const pairings = pairingsOf(checkpoint);
  const ids = role === 'leader' ? [heads.keys] : pairings.map((each) => each.heads.ids);
  const joining = pairings.some(
    (each) => each.heads.decisions.next > 0 || each.join.position.leader + each.join.position.follower > 0,
  );
  return {
    sync: ids.every(({ ended }) => ended) ? 'Synced' : ids.some(({ next }) => next > 0) ? 'Syncing' : 'UnSynced',
    join: dump.ended ? 'Joined' : joining ? 'Joining' : 'UnJoined',
    owner: owner.worker || null,
  };
}

/** Refuses a checkpoint that no correct run can reach, before it is committed. */
export function checkCheckpoint(checkpoint: Checkpoint, role: Role): void {
  const { sync, join } = manifestOf(checkpoint, role);
  const { pending } = countsOf(checkpoint);
  const refuse = (reason: string): never => {
    throw new BlockjoinError('ILLEGAL_MOVE', `A partition cannot ${reason}.`);
  };
  if (pending < 0) refuse(`settle ${-pending} more records than it has read`);
  if (join !== 'Joined') return;
  if (sync !== 'Synced') refuse(`be Joined while its ids are ${sync}`);
  if (pending > 0) refuse(`be Joined while ${pending} of its records have no verdict`);
}

/** What became of one party's records: `read = joined + unmatched + duplicates + rejected + pending`. */
export interface Counts {
  readonly read: number;
  readonly joined: number;
  readonly unmatched: number;
  readonly duplicates: number;
  readonly rejected: number;
  readonly pending: number;
}

/** The counts of one partition, or of several added up. */
export function countsOf(...checkpoints: readonly Checkpoint[]): Counts {
  const sum = adder(checkpoints);
  const rows = sum(({ heads }) => heads.keys.rows);
  const rejected = sum(({ scan }) => scan.rejected);
  const joined = sum(({ dump }) => dump.joined);
  const unmatched = sum(({ dump }) => dump.unmatched);
  const duplicates = sum(({ dump }) => dump.duplicates);
  return {
    read: rows + rejected,
    joined,
    unmatched,
    duplicates,
    rejected,
    pending: rows - joined - unmatched - duplicates,
  };
}

/** What has been published, which is the same for both parties once they have finished. */
export interface Totals {
  readonly blocks: number;
  readonly pairs: number;
  /** The part of `pairs` that reconciliation found. */
  readonly recovered: number;
  readonly negatives: number;
}

export function totalsOf(...checkpoints: readonly Checkpoint[]): Totals {
  const sum = adder(checkpoints.map(({ dump }) => dump));
  return {
    blocks: sum(({ blocks }) => blocks),
    pairs: sum(({ pairs }) => pairs),
    recovered: sum(({ recovered }) => recovered),
    negatives: sum(({ negatives }) => negatives),
  };
}

/** In a private join, how many of the follower's ids the leader has evaluated, or every leader. */
export function evaluationsOf(...checkpoints: readonly Checkpoint[]): number {
  return adder(checkpoints)((whole) => Math.min(...pairingsOf(whole).map(({ heads }) => heads.evaluated.rows)));
}

/** The share of the records read that are in a pair. */
export function joinRateOf({ joined, read }: Counts): number {
  return read === 0 ? 0 : joined / read;
}

function adder<T>(items: readonly T[]): (pick: (item: T) => number) => number {
  return (pick) => items.reduce((total, item) => total + pick(item), 0);
}
