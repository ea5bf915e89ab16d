import type { Checkpoint, Tally } from './checkpoint.ts';

/** A partition tells this many values of a column apart. It counts all later ones together. */
const MOST_VALUES = 100;
export const MOST_BREAKDOWNS = 8;

/** For each column, how many records have each value. */
export type ValueCounts = ReadonlyMap<string, ReadonlyMap<string, number>>;

/**
 * @param read For a tally of joined records, that of the records read. A record is read before it is joined, so its
 * value has a place there by then, or never gets one.
 */
export function addToTally(tally: Tally | undefined, counted: ValueCounts, read?: Tally): Tally {
  return [...counted].flatMap(([column, counts]) => {
    const sums = countsIn(tally, column);
    const places = read && countsIn(read, column);
    for (const [seen, count] of counts) {
      const hasPlace = places ? places.has(seen) : sums.has(seen) || sums.size < MOST_VALUES;
      const value = hasPlace ? seen : null;
      sums.set(value, (sums.get(value) ?? 0) + count);
    }
    return Array.from(sums, ([value, count]) => ({ column, value, count }));
  });
}

/** The records that have one value in a column. The value is empty where it is missing, and null for all others. */
export interface ValueStats {
  readonly value: string | null;
  readonly read: number;
  readonly joined: number;
  readonly joinRate: number;
}

/** By column, the commonest value first. None unless the party has `statsBy` and has read a record. */
export function statsOf(...checkpoints: readonly Checkpoint[]): Record<string, ValueStats[]> | undefined {
  const allRead = checkpoints.flatMap(({ scan }) => scan.readBy ?? []);
  const allJoined = checkpoints.flatMap(({ dump }) => dump.joinedBy ?? []);
  const columns = Array.from(new Set(allRead.map(({ column }) => column)), (column): [string, ValueStats[]] => {
    const joinedBy = countsIn(allJoined, column);
    const stats = Array.from(countsIn(allRead, column), ([value, read]) => {
      const joined = joinedBy.get(value) ?? 0;
      return { value, read, joined, joinRate: joined / read };
    });
    return [column, stats.sort((a, b) => Number(a.value === null) - Number(b.value === null) || b.read - a.read)];
  });
  return columns.length > 0 ? Object.fromEntries(columns) : undefined;
}

function countsIn(tally: Tally | undefined, wanted: string): Map<string | null, number> {
  const sums = new Map<string | null, number>();
  for (const { column, value, count } of tally ?? []) {
    if (column === wanted) sums.set(value, (sums.get(value) ?? 0) + count);
  }
  return sums;
}
