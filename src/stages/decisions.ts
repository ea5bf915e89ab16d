import { byRole, NO_TIME, ROLES, type Role } from '../batch.ts';
import type { Transaction } from '../job/transaction.ts';
import type { Pairs } from '../join/joiner.ts';
import { DECISIONS, settledBy } from '../protocol/journals.ts';
import { type Decision, idsChecksum, NOTHING_SETTLED, type UnmatchedReason } from '../protocol/messages.ts';

/* How the follower puts what it has decided into its journal. */

const VERDICTS_PER_DECISION = 250_000;

type Origin = 'window' | 'reconciliation';

export interface Verdicts {
  readonly unmatched: readonly number[];
  readonly duplicates: readonly number[];
}

function decide(transaction: Transaction, origin: Origin, decision: Partial<Omit<Decision, 'sequence'>>): void {
  const nothing = { last: false, block: null, leader: NOTHING_SETTLED, follower: NOTHING_SETTLED, more: false };
  const whole = { ...nothing, reconciled: origin === 'reconciliation', ...decision };
  transaction.append(DECISIONS, (sequence) => ({ sequence, ...whole }));
  if (whole.reconciled)
    for (const role of ROLES) transaction.checkpoint.join.pending.count[role] -= settledBy(whole[role]);
}

export function decideBlock(transaction: Transaction, origin: Origin, { ids, times, rows }: Pairs): void {
  const index = transaction.checkpoint.heads.decisions.blocks;
  decide(transaction, origin, {
    block: { index, ...timeRange(times), idsChecksum: idsChecksum(ids), ids },
    ...byRole((role) => ({ ...NOTHING_SETTLED, joined: rows[role] })),
    more: origin === 'reconciliation',
  });
}

export function decideVerdicts(
  transaction: Transaction,
  origin: Origin,
  verdicts: Record<Role, Verdicts>,
  unmatchedReason: UnmatchedReason,
): void {
  const most = Math.max(...Object.values(verdicts).flatMap((each) => [each.unmatched.length, each.duplicates.length]));
  for (let from = 0; from < most; from += VERDICTS_PER_DECISION) {
    const part = (rows: readonly number[]): number[] => rows.slice(from, from + VERDICTS_PER_DECISION);
    const settlements = byRole((role) => {
      const { unmatched, duplicates } = verdicts[role];
      return { ...NOTHING_SETTLED, unmatched: part(unmatched), duplicates: part(duplicates), unmatchedReason };
    });
    decide(transaction, origin, settlements);
  }
}

/** Says how far the rows are settled. It also ends a run of blocks that said `more`. */
export function decideProgress(transaction: Transaction, settledBefore: Record<Role, number>, last = false): void {
  decide(transaction, 'window', {
    last,
    ...byRole((role) => ({ ...NOTHING_SETTLED, settledBefore: settledBefore[role] })),
  });
}

/** A block's name cannot hold a negative time, so a date before 1970 counts as 0 there. */
function timeRange(times: BigInt64Array): { startTime: bigint; endTime: bigint } {
  let startTime: bigint | undefined;
  let endTime = 0n;
  for (let at = 0; at < times.length; at++) {
    const time = times[at];
    if (time === NO_TIME) continue;
    if (startTime === undefined || time < startTime) startTime = time;
    if (time > endTime) endTime = time;
  }
  return { startTime: startTime !== undefined && startTime > 0n ? startTime : 0n, endTime };
}
