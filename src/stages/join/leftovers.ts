import { pickBytes, pickKeys, sliceKeys } from '../../base/batch.ts';
import { byRole, ROLES, type Role } from '../../base/roles.ts';
import { indicesBelow, pickRows } from '../../base/rows.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { Draft, Slice } from '../../job/transaction.ts';
import type { KeyedRows } from '../../join/joiner.ts';
import type { NegativeSample } from '../../join/negatives.ts';
import { BitSet } from '../../join/structures/bit-set.ts';
import { blockRowsOf, slotsOf } from '../../protocol/block-rows.ts';
import { LEFTOVERS } from '../../protocol/journals.ts';
import type { Decision, Leftovers } from '../../protocol/messages.ts';

/* The journal of leftovers. Nothing in it is ever rewritten: a leftover is pending until a decision names its row. */

const ROWS_PER_MESSAGE = 16_384;

/** @param sample For the leader's rows, in a job with negatives. */
export function keepLeftovers(
  draft: Draft<'join'>,
  side: Role,
  leftovers: KeyedRows & { readonly sinceMs?: number },
  sample?: NegativeSample,
): void {
  const { heads, join } = draft.checkpoint;
  const { count, lowestRow } = join.pending;
  join.pending.decidedBefore ??= heads.decisions.next;
  for (let from = 0; from < leftovers.rows.length; from += ROWS_PER_MESSAGE) {
    const rows = leftovers.rows.slice(from, from + ROWS_PER_MESSAGE);
    const left = { rows, keys: sliceKeys(leftovers, from, from + rows.length) };
    draft.append(LEFTOVERS, (sequence) => ({
      sequence,
      last: false,
      side,
      left,
      sinceMs: leftovers.sinceMs ?? 0,
      nextDecision: heads.decisions.next,
      sampled: sample ? rows.filter((row) => sample.has(row)) : [],
    }));
    lowestRow[side] = Math.min(count[side] > 0 ? lowestRow[side] : Infinity, ...rows);
    count[side] += rows.length;
  }
}

/** What the join has committed so far. */
export interface JoinJournals {
  readonly slice: Slice<'join'>;
  readonly decisions: JournalTail<Decision>;
  readonly leftovers: JournalTail<Leftovers>;
}

export interface Pending extends KeyedRows {
  readonly side: Role;
  /** When the wait of each began. */
  readonly sinceMs: (at: number) => number;
  /** Rows that become negatives if they end unmatched. */
  readonly sampled: readonly number[];
}

/** The values of one key that are in a pair, with the leader's rows. */
export interface Joined extends KeyedRows {
  readonly key: number;
}

/** The leftovers that have no verdict yet, oldest first. Like those below, each is good until the next. */
export async function* pendingLeftovers({ slice, decisions, leftovers }: JoinJournals): AsyncGenerator<Pending> {
  const { heads, join } = slice.checkpoint;
  let settled: Record<Role, BitSet> | undefined;
  for await (const stored of leftovers.skimmer().range(join.pending.from, heads.leftovers.next)) {
    const { side, left, sinceMs, nextDecision, sampled } = stored.message;
    if (!settled) {
      settled = byRole(() => new BitSet());
      for await (const { message } of decisions
        .skimmer()
        .range(nextDecision, join.pending.decidedBefore ?? heads.decisions.next)) {
        noteSettled(settled, message);
      }
    }
    const { [side]: gone } = settled;
    const open = gone.isEmpty ? undefined : indicesBelow(left.rows.length).filter((at) => !gone.has(left.rows[at]));
    const rest = open
      ? { ...pickKeys(left.keys, open), rows: pickRows(left.rows, open) }
      : { ...left.keys, rows: left.rows };
    yield { ...rest, side, sinceMs: () => sinceMs || stored.timestampMs, sampled };
  }
}

/** The ids that have been joined within the horizon, as far as retention has left them. */
export async function* joinedIds({ slice, decisions }: JoinJournals): AsyncGenerator<Joined> {
  const from = slice.checkpoint.join.history?.joinedFrom;
  for await (const { message } of decisions.skimmer().retained(decisions.head.next, from)) {
    const joined = joinedIn(message);
    if (joined) yield joined;
  }
}

export function joinedIn(decision: Decision): Joined | undefined {
  const { block, leader } = decision;
  if (!block?.ids) return undefined;
  const ids = block.negatives ? pickBytes(block.ids, slotsOf(blockRowsOf(decision), 1)) : block.ids;
  return { ids, times: new BigInt64Array(ids.length), rows: leader.joined, key: block.key ?? 0 };
}

/** Adds the leftovers that a decision settles. */
export function noteSettled(settled: Record<Role, BitSet>, decision: Decision): void {
  if (!decision.reconciled) return;
  for (const role of ROLES) {
    const { joined, unmatched, duplicates } = decision[role];
    for (const rows of [joined, unmatched, duplicates]) for (const row of rows) settled[role].add(row);
  }
}
