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
 * - `silent`: nothing is at hand. The other side matches what it can and fills its window, but gives up on nothing
 *   that the silent side has not yet passed.
 * - `ignored`: nothing is at hand, and the other side is to be read on regardless.
 */
export type Supply = 'flowing' | 'silent' | 'ignored';

/**
 * Joins one partition, as a state machine that its caller steps: `advance`, `feed` a side that it names, `advance`
 * again, and `take` what has been decided whenever it suits.
 */
export interface Joiner<Snapshot = unknown> {
  /** Both sides have ended and every row is decided. The last outcome may still have to be taken. */
  readonly done: boolean;
  /** Rows that the snapshot names have yet to be fed again. Nothing is decided meanwhile. */
  readonly restoring: boolean;

  /** The row that the next `feed` of this side must start at. */
  nextRow(role: Role): number;
  /** Hands over consecutive rows, any number of them. They are copied. */
  feed(role: Role, keys: Keys): void;
  /** This side has no rows beyond those fed. A snapshot does not record it, so say it again after a restore. */
  end(role: Role): void;
  /** Works until it needs input. Returns the sides whose input would let it go on: none when it is done. */
  advance(supply: Record<Role, Supply>): Role[];
  /** What has been decided since the last call. Memory is only freed here. */
  take(): Outcome;
  /** Makes a held row with this id, on either side, a leftover now. Not to be called while `restoring`. */
  release(bytes: Uint8Array, start: number, end: number): void;

  /** How many rows have been read. Each is held or in an outcome; rows that are only fed are neither. */
  position(role: Role): number;
  /** How many unmatched rows are held. */
  held(role: Role): number;
  /** How many unmatched rows the side would hold at present, between the minimum and the maximum window. */
  window(role: Role): number;
  /** Plain JSON without ids. Call it right after `take`, and persist it together with that outcome. */
  snapshot(): Snapshot;
}
