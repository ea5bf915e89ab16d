import type { Settlement, UnmatchedReason } from '../protocol/messages.ts';

/** Why a record is in no pair. */
export type Reason = UnmatchedReason | 'duplicate';

export const REASONS = ['absent', 'window', 'horizon', 'duplicate'] as const satisfies readonly Reason[];

/** The rows that a settlement leaves out of every pair, by reason. */
export function leftOutBy({ unmatched, unmatchedReason, duplicates }: Settlement): [Reason, readonly number[]][] {
  return [
    [unmatchedReason, unmatched],
    ['duplicate', duplicates],
  ];
}
