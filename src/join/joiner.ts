import type { ByteColumn, Keys } from '../base/batch.ts';
import type { Role } from '../base/roles.ts';

/** Records with their rows. A row is a record's position among its party's records in one partition, from 0. */
export interface KeyedRows extends Keys {
  readonly rows: readonly number[];
}

/** Consecutive rows, as they are handed to a joiner. */
export interface Fed extends Keys {
  /** In a job with an expression: each row's cells, and how to read the times, and whether more is on its way. */
  readonly attributes?: {
    readonly cells: ByteColumn;
    readonly timeFormat: string;
    readonly fractionsUs?: readonly number[];
    readonly more?: boolean;
  } | null;
  /** When they reached the follower's log. */
  readonly arrivedMs?: number;
}

/** The follower's row in a negative, which goes into a block as a pair does. It is above every real row. */
export const NO_PARTNER = Number.MAX_SAFE_INTEGER;

/** Matches, in the order found. Ids and times are the leader's. */
export interface Pairs extends Keys {
  readonly rows: Record<Role, readonly number[]>;
}

/** Both inputs ended without a partner, or the row left the window, or it passed the horizon. */
export const UNMATCHED_REASONS = ['absent', 'window', 'horizon'] as const;
export type UnmatchedReason = (typeof UNMATCHED_REASONS)[number];

/** What a joiner has decided. In the end every row is a leftover, a duplicate, or in one or more pairs. */
export interface Outcome {
  readonly pairs: Pairs;
  /** What the joiner has given up on. */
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

/** What the caller knows of the present. A joiner has no clock of its own. */
export interface Moment {
  readonly nowMs: number;
  /** Whatever reached either party's log before this is known of. It stands still in an outage. */
  readonly completeMs: number;
  /** The same, where the other party has confirmed that it is not just down or behind. 0 if it never has. */
  readonly confirmedMs?: number;
  /** The sides that are known to have more rows than have been fed. */
  readonly behind: Record<Role, boolean>;
}

/**
 * Joins one partition, as a state machine that its caller steps: `advance`, `feed` a side that it names, `advance`
 * again, and `take` what has been decided whenever it suits.
 */
export interface Joiner<Snapshot = unknown> {
  /** Both sides have ended and every row is decided. The last outcome may still have to be taken. */
  readonly done: boolean;
  /** Rows that the snapshot names have yet to be fed again. Nothing is decided meanwhile. */
  readonly restoring: boolean;
  /** When to `advance` again even without input: 0 if it only stopped so that its outcome can be taken. */
  readonly wakeAtMs: number;

  /** The row that the next `feed` of this side must start at. */
  nextRow(role: Role): number;
  /** Hands over consecutive rows, any number of them. They are copied. */
  feed(role: Role, batch: Fed): void;
  /** This side has no rows beyond those fed. A snapshot does not record it, so say it again after a restore. */
  end(role: Role): void;
  /** Works until it needs input. Returns the sides whose input would let it go on: none when it is done. */
  advance(supply: Record<Role, Supply>, moment: Moment): Role[];
  /** What has been decided since the last call. Memory is only freed here. */
  take(): Outcome;

  /** How many rows have been read. Each is held or in an outcome; rows that are only fed are neither. */
  position(role: Role): number;
  /** The first row that a restore would feed again. No later outcome names a row below it. */
  reloadFrom(role: Role): number;
  /** How many unmatched rows are held. */
  held(role: Role): number;
  /** How many unmatched rows a side may hold at present, where that is limited. */
  window?(role: Role): number;
  /** The lowest row that is held or unread, for a joiner that has no clock to give up on it by. */
  oldest?(role: Role): number;

  /** The hashes of the held rows' ids, on both sides. */
  heldHashes?(): number[];
  /**
   * Makes some of the held rows leftovers now. Only a joiner that has this has its leftovers
   * reconciled: those of any other are unmatched for good.
   */
  release?(isWanted: (hash: number, role: Role, row: number) => boolean): void;
  /** Why a row that it gives up on for good is unmatched. */
  unmatchedReason(hasOtherSideEnded: boolean): UnmatchedReason;
  /** Plain JSON without ids. Call it right after `take`, and persist it together with that outcome. */
  snapshot(): Snapshot;
}
