import { NO_TIME, pickKeys } from '../../base/batch.ts';
import { MAX_DECISION_VERDICTS } from '../../base/limits.ts';
import { byRole, ROLES, type Role } from '../../base/roles.ts';
import type { Draft } from '../../job/transaction.ts';
import { NO_PARTNER, type Pairs } from '../../join/joiner.ts';
import { DECISIONS, settledBy } from '../../protocol/journals.ts';
import { type Decision, idsChecksum, NOTHING_SETTLED, type UnmatchedReason } from '../../protocol/messages.ts';
import type { Paired } from './paired.ts';

/* How the follower puts what it has decided into its journal. */

type Origin = 'window' | 'reconciliation';

export interface Verdicts {
  readonly unmatched: readonly number[];
  readonly unmatchedReason: UnmatchedReason;
  readonly duplicates: readonly number[];
}

function decide(draft: Draft<'join'>, origin: Origin, decision: Partial<Omit<Decision, 'sequence'>>): void {
  const nothing = { last: false, block: null, leader: NOTHING_SETTLED, follower: NOTHING_SETTLED, more: false };
  const whole = { ...nothing, reconciled: origin === 'reconciliation', ...decision };
  draft.append(DECISIONS, (sequence) => ({ sequence, ...whole }));
  const { join, heads } = draft.checkpoint;
  const [{ pairs = 0, recovered = 0 } = {}, { length }] = [join.found, whole.follower.joined];
  if (length > 0) join.found = { pairs: pairs + length, recovered: recovered + (whole.reconciled ? length : 0) };
  if (whole.reconciled) for (const role of ROLES) join.pending.count[role] -= settledBy(whole[role]);
  if (whole.reconciled) join.pending.decidedBefore = heads.decisions.next;
}

/**
 * @param unmatchedReason That of the block's negatives.
 * @param paired Where rows can repeat.
 */
export function decideBlock(
  draft: Draft<'join'>,
  origin: Origin,
  block: Pairs & { readonly key?: number; readonly large?: Record<Role, number[]> },
  unmatchedReason: UnmatchedReason,
  paired?: Paired,
): void {
  const { ids, times, rows, key } = block;
  const index = draft.checkpoint.heads.decisions.blocks;
  const isPair = (_: number, at: number): boolean => rows.follower[at] !== NO_PARTNER;
  const slots = rows.follower.includes(NO_PARTNER)
    ? rows.leader.flatMap((row, at) => (isPair(row, at) ? [] : [at]))
    : [];
  const negatives = slots.length > 0 ? pickKeys(block, slots) : null;
  const { leader, follower } = byRole((role) => {
    const joined = negatives ? rows[role].filter(isPair) : rows[role];
    return { ...NOTHING_SETTLED, joined, repeats: paired?.add(role, joined) ?? [], large: block.large?.[role] };
  });
  decide(draft, origin, {
    block: { index, ...timeRange(times), idsChecksum: idsChecksum(ids), ids, negatives, ...(key && { key }) },
    leader: negatives ? { ...leader, unmatched: slots.map((at) => rows.leader[at]), unmatchedReason } : leader,
    follower,
    more: origin === 'reconciliation',
  });
}

export function decideVerdicts(draft: Draft<'join'>, origin: Origin, verdicts: Record<Role, Verdicts>): void {
  const most = Math.max(...Object.values(verdicts).flatMap((each) => [each.unmatched.length, each.duplicates.length]));
  for (let from = 0; from < most; from += MAX_DECISION_VERDICTS) {
    const part = (rows: readonly number[]): number[] => rows.slice(from, from + MAX_DECISION_VERDICTS);
    const settlements = byRole((role) => {
      const { unmatched, unmatchedReason, duplicates } = verdicts[role];
      return { ...NOTHING_SETTLED, unmatched: part(unmatched), duplicates: part(duplicates), unmatchedReason };
    });
    decide(draft, origin, settlements);
  }
}

/** Says how far the rows are settled. It also ends a run of blocks that said `more`. */
export function decideProgress(draft: Draft<'join'>, settledBefore: Record<Role, number>, last = false): void {
  decide(draft, 'window', {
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
