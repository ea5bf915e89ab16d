import { SAMPLE_MS } from '../../tracking/progress.ts';

/** A rate is taken over at least this long, since records are committed in lumps. */
const RATE_MS = 3 * SAMPLE_MS;

/** The workers' series, added up over the partitions at evenly spaced times. Every list is as long as `timesMs`. */
export interface History {
  readonly timesMs: number[];
  readonly readPerSecond: number[];
  readonly joinedPerSecond: number[];
  /** Null while nothing has been read. */
  readonly joinRate: (number | null)[];
  /** Null where no worker ran to measure it. The last is the present one. */
  readonly lag: (number | null)[];
  readonly pending: number[];
  /** This and the windows are the follower's alone. */
  readonly backlog: number[] | null;
  /** The mean over the partitions. */
  readonly windows: { readonly leader: number[]; readonly follower: number[] } | null;
}

/** One partition's figures at one time, by name. */
export interface Sample {
  readonly atMs: number;
  readonly values: Readonly<Partial<Record<string, number>>>;
}

/** When a worker is known to have run. */
interface Watch {
  readonly fromMs: number;
  readonly toMs: number;
}

/** @param partitions The samples of each, oldest first. */
export function resample(
  partitions: readonly (readonly Sample[])[],
  timesMs: number[],
  watches: readonly Watch[] = [],
): History {
  const total = (name: string, all = partitions): number[] =>
    all
      .map((samples) => valuesAt(samples, name, timesMs))
      .reduce(
        (sums, values) => sums.map((sum, at) => sum + values[at]),
        timesMs.map(() => 0),
      );
  const perSecond = (totals: number[]): number[] =>
    totals.map((_, at) => {
      const since = Math.max(
        0,
        timesMs.findLastIndex((timeMs) => timeMs <= timesMs[at] - RATE_MS),
      );
      const until = Math.min(Math.max(1, at), totals.length - 1);
      return until === 0 ? 0 : (1000 * (totals[until] - totals[since])) / (timesMs[until] - timesMs[since]);
    });
  // A window is sampled as 0 until the join begins, and does not grow from there.
  const joining = partitions.map((samples) => {
    const begun = samples.filter(({ values }) => values.leaderWindow !== 0);
    return begun.length > 0 ? begun : samples;
  });
  const mean = (name: string): number[] => total(name, joining).map((sum) => sum / partitions.length);

  const [read, joined] = [total('read'), total('joined')];
  const joins = partitions.some((samples) => samples.at(-1)?.values.backlog !== undefined);
  const isWatched = (at: number): boolean =>
    at === timesMs.length - 1 ||
    watches.some(({ fromMs, toMs }) => fromMs - SAMPLE_MS <= timesMs[at] && timesMs[at] <= toMs);
  return {
    timesMs,
    readPerSecond: perSecond(read),
    joinedPerSecond: perSecond(joined),
    joinRate: read.map((count, at) => (count > 0 ? joined[at] / count : null)),
    lag: total('lag').map((lag, at) => (isWatched(at) ? Math.round(lag) : null)),
    pending: total('pending').map(Math.round),
    backlog: joins ? total('backlog').map(Math.round) : null,
    windows: joins ? { leader: mean('leaderWindow'), follower: mean('followerWindow') } : null,
  };
}

/**
 * A partition is only sampled while it moves. So over a long gap its value stood still, and changed in about the last
 * sampling period. Before the first sample that is kept, it is taken to have stood still too.
 */
function valuesAt(samples: readonly Sample[], name: string, timesMs: readonly number[]): number[] {
  const valueOf = ({ values }: Sample): number => values[name] ?? 0;
  let next = 0;
  return timesMs.map((timeMs) => {
    while (next < samples.length && samples[next].atMs <= timeMs) next++;
    const [before, after] = [samples[Math.max(0, next - 1)], samples[Math.min(next, samples.length - 1)]];
    if (before === after) return valueOf(before);
    const movingFromMs = Math.max(before.atMs, after.atMs - 2 * SAMPLE_MS);
    const moved = Math.max(0, (timeMs - movingFromMs) / (after.atMs - movingFromMs));
    return valueOf(before) + (valueOf(after) - valueOf(before)) * moved;
  });
}
