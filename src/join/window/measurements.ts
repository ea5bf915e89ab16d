import * as z from 'zod';
import { byRole, type Role } from '../../base/roles.ts';
import { quantile } from '../structures/quantile.ts';
import { type ClockOffset, fitClocks } from './clock-offset.ts';
import { mergeSeries, series } from './series.ts';

export type { ClockOffset };

const count = z.number().nonnegative();

export const measurements = z.object({
  /** Matches by distance: entry 0 counts those in order, and entry `n` those up to `2 ** n` rows out of order. */
  found: z.array(count),
  /** The same for matches whose first record had left the window. Far ones are estimated from the id sample. */
  missed: z.array(count),
  times: z.object({ leader: series(z.number()), follower: series(z.number()) }),
  /** The leader's and the follower's time of the same example. */
  timePairs: series(z.tuple([z.number(), z.number()]).readonly()),
});

/** What a joiner has seen of its input, in a few kilobytes however long it runs. */
export type Measurements = z.infer<typeof measurements>;

/** The measurements of several partitions as one. */
export function mergeMeasurements(list: readonly Measurements[]): Measurements {
  return {
    found: addHistograms(list.map(({ found }) => found)),
    missed: addHistograms(list.map(({ missed }) => missed)),
    times: byRole((role) => mergeSeries(list.map(({ times }) => times[role]))),
    timePairs: mergeSeries(list.map(({ timePairs }) => timePairs)),
  };
}

function addHistograms(list: readonly number[][]): number[] {
  const length = Math.max(0, ...list.map((histogram) => histogram.length));
  return Array.from({ length }, (_, bucket) => total(list.map((histogram) => histogram.at(bucket) ?? 0)));
}

function total(counts: readonly number[]): number {
  return counts.reduce((sum, each) => sum + each, 0);
}

/** How the clocks differ on the examples that both parties have; nothing if no such example has both times. */
export function clockOffset({ timePairs }: Measurements): ClockOffset | undefined {
  return fitClocks(timePairs.values);
}

/** A side's event times in its own unit, wild dates left out, to about 3% of the range; nothing if it has none. */
export function timeRange({ times }: Measurements, role: Role): { from: number; to: number } | undefined {
  const values = [...times[role].values];
  if (values.length === 0) return undefined;
  const [low, high] = [quantile(values, 0.1), quantile(values, 0.9)];
  const tame = values.filter((time) => time >= low - (high - low) && time <= high + (high - low));
  return { from: quantile(tame, 0), to: quantile(tame, 1) };
}

/** Matches that were more rows out of order than the bucket before allows, and at most `upToRows`. */
export interface DistanceBucket {
  readonly upToRows: number;
  readonly found: number;
  readonly missed: number;
}

/** How far apart the matches arrive, up to the last bucket that has any. */
export function matchDistances({ found, missed }: Measurements): DistanceBucket[] {
  return Array.from({ length: Math.max(found.length, missed.length) }, (_, bucket) => ({
    upToRows: bucket === 0 ? 0 : 2 ** bucket,
    found: found.at(bucket) ?? 0,
    missed: missed.at(bucket) ?? 0,
  }));
}

/** About how many matches the window missed. It runs low when they lie millions of rows, or a restart, apart. */
export function missedMatches({ missed }: Measurements): number {
  return total(missed);
}

/** A window, as a power of two, that would hold this share of the matches; nothing if none was seen. */
export function windowToHold(measured: Measurements, share = 0.999): number | undefined {
  const buckets = matchDistances(measured);
  let wanted = share * (total(measured.found) + total(measured.missed));
  for (const { upToRows, found, missed } of buckets) {
    wanted -= found + missed;
    if (wanted <= 0) return Math.max(1, upToRows);
  }
  return undefined;
}
