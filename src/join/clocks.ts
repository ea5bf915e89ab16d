/** How the follower's clock reads against the leader's: `followerTime = (leaderTime + offset) * scale`. */
export interface ClockOffset {
  /** 1 when the units agree; 1000 when the leader counts seconds and the follower milliseconds; 0.001 the other way. */
  readonly scale: number;
  /** How far the follower's clock is ahead, in the leader's unit. */
  readonly offset: number;
}

/** One example's event time at the leader and at the follower. */
export type TimePair = readonly [leader: number, follower: number];

/** The value below which this share of `values` lies. There must be at least one. */
export function quantile(values: readonly number[], share: number): number {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))];
}

/** Epoch times in two units differ by a power of 1000, give or take this factor: decades of skew. */
const UNIT_TOLERANCE = 2;
/** 1973 in epoch seconds. Smaller times count from some other origin, so their ratio says nothing of units. */
const LEAST_EPOCH_TIME = 1e8;

/** The ratio of the units in which two roughly simultaneous times are given. */
export function scaleBetween(leaderTime: number, followerTime: number): number {
  if (Math.max(leaderTime, followerTime) < LEAST_EPOCH_TIME) return 1;
  const ratio = followerTime / leaderTime;
  const scale = 1000 ** Math.round(Math.log10(ratio) / 3);
  return ratio < scale * UNIT_TOLERANCE && ratio > scale / UNIT_TOLERANCE ? scale : 1;
}

/** By medians, so that wild dates and slow conversions do not move it. */
export function fitClocks(pairs: readonly TimePair[]): ClockOffset | undefined {
  if (pairs.length === 0) return undefined;
  const median = (of: (pair: TimePair) => number): number => quantile(pairs.map(of), 0.5);
  const scale = scaleBetween(
    median(([leader]) => leader),
    median(([, follower]) => follower),
  );
  return { scale, offset: median(([leader, follower]) => follower / scale - leader) };
}
