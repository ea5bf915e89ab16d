import type { Decision } from './messages.ts';

/** The rows of a block, as its meta lists them. */
export interface BlockRows {
  /** The leader's row. */
  readonly indices: readonly number[];
  /** 1 for a pair, 0 for a negative. */
  readonly joined: readonly (0 | 1)[];
}

/** In a decision with a block, the leader's unmatched rows are its negatives. They take their places among the pairs. */
export function blockRowsOf({ leader: { joined: pairs, unmatched: negatives } }: Decision): BlockRows {
  if (negatives.length === 0) return { indices: pairs, joined: Array<1>(pairs.length).fill(1) };
  const indices = [...pairs, ...negatives].sort((a, b) => a - b);
  const isNegative = new Set(negatives);
  return { indices, joined: indices.map((row) => (isNegative.has(row) ? 0 : 1)) };
}

/**
 * The same for a block's meta, which all the parties have alike. A leader's rows are not for other leaders to see, so
 * where there are several, the partition's joined rows are numbered in their place.
 */
export function metaRowsOf(decision: Decision, rowsSoFar: number): BlockRows {
  if (!decision.block?.ofSeveral) return blockRowsOf(decision);
  const length = Math.max(decision.leader.joined.length, decision.follower.joined.length);
  return { indices: Array.from({ length }, (_, at) => rowsSoFar - length + at), joined: Array<1>(length).fill(1) };
}

/** The places in the block of its pairs, or of its negatives. */
export function slotsOf({ joined }: { readonly joined: readonly number[] }, wanted: 0 | 1): number[] {
  return joined.flatMap((flag, slot) => (flag === wanted ? [slot] : []));
}
