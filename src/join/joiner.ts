import type { Keys, Role } from '../batch.ts';

/** Records with their rows. A row is a record's position among its party's records in one partition, from 0. */
export interface KeyedRows extends Keys {
  readonly rows: readonly number[];
}

/** Matches, in the order found. Ids and times are the leader's. */
export interface Pairs extends Keys {
  readonly rows: Record<Role, readonly number[]>;
}

/** What a joiner has decided. Every row appears in exactly one outcome, once. */
export interface Outcome {
  readonly pairs: Pairs;
  /** What left the window unmatched. */
  readonly leftovers: Record<Role, KeyedRows>;
  readonly duplicates: Record<Role, readonly number[]>;
}

/**
 * What the caller knows of a side once the joiner has used up what it was fed.
 * - `flowing`: more may be at hand, so ask for it.
 * - `silent`: nothing is at hand. The other side matches what it can and fills its window, but gives up on nothing.
 * - `ignored`: nothing is at hand, and the other side is to be read on regardless.
 */
export type Supply = 'flowing' | 'silent' | 'ignored';
