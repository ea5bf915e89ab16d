import type { JobLog } from '../job/job-log.ts';
import { Catalog } from '../tracking/catalog.ts';
import { PROGRESS_COMPONENT, progressNamespace, SAMPLE_MS } from '../tracking/progress.ts';
import { byStream, listSeries, type Point, readPoints } from '../tracking/series.ts';

/** How far back a history reaches: this many samples of all partitions together, but no fewer than the least of each. */
const SAMPLES = { all: 4000, least: 30 };
const MAX_STEPS = 240;
/** A rate is taken over at least this long, since records are committed in lumps. */
const RATE_MS = 3 * SAMPLE_MS;

/** The workers' series, added up over the partitions at evenly spaced times. Every list is as long as `timesMs`. */
export interface History {
  readonly timesMs: number[];
  readonly readPerSecond: number[];
  readonly joinedPerSecond: number[];
  /** Null while nothing has been read. */
  readonly joinRate: (number | null)[];
  readonly lag: number[];
  readonly pending: number[];
  /** This and the windows are the follower's alone. */
  readonly backlog: number[] | null;
  /** The mean over the partitions. */
  readonly windows: { readonly leader: number[]; readonly follower: number[] } | null;
}

/** One partition's series, by name. */
export type Samples = ReadonlyMap<string, readonly Point[]>;

export async function historyOf(job: JobLog): Promise<History> {
  const last = Math.max(SAMPLES.least, Math.floor(SAMPLES.all / job.partitions.length));
  const series = listSeries(await Catalog.of(job).refresh());
  // A program may have a component of the same name.
  const namespaces = new Set(job.partitions.map(progressNamespace));
  const streams = byStream(
    series.filter(({ source, namespace }) => source.component === PROGRESS_COMPONENT && namespaces.has(namespace)),
  );
  const partitions = await Promise.all(
    streams.map(async (stream) => {
      const points = await readPoints(job, stream, last);
      return new Map(stream.map(({ name }, at) => [name, points[at]]));
    }),
  );

  const clocks = partitions.map((samples) => samples.get('read') ?? []).filter(({ length }) => length > 0);
  if (clocks.length === 0) return resample([], []);
  // Before a partition's oldest sample its totals are zero, unless earlier samples were left unread or were trimmed.
  const cutOff = clocks.filter(([[, read]]) => read > 0);
  const fromMs = Math.max(Math.min(...clocks.map(([[atMs]]) => atMs)), ...cutOff.map(([[atMs]]) => atMs));
  const lastMs = Math.max(...clocks.map((points) => points[points.length - 1][0]));
  // The last moments of a running job have not been sampled in every partition, and would look like a stall.
  const settledMs = Date.now() - 1.5 * SAMPLE_MS;
  const toMs = job.ledger.facts.ended || settledMs <= fromMs ? lastMs : settledMs;
  return resample(partitions, stepsBetween(fromMs, toMs));
}

function stepsBetween(fromMs: number, toMs: number): number[] {
  const steps = Math.min(Math.max(2, Math.round((toMs - fromMs) / SAMPLE_MS)), MAX_STEPS, toMs - fromMs);
  return Array.from({ length: steps + 1 }, (_, step) => fromMs + ((toMs - fromMs) * step) / (steps || 1));
}

export function resample(partitions: readonly Samples[], timesMs: number[]): History {
  const total = (name: string): number[] =>
    partitions
      .map((samples) => valuesAt(samples.get(name) ?? [], timesMs))
      .reduce(
        (sums, values) => sums.map((sum, at) => sum + values[at]),
        timesMs.map(() => 0),
      );
  const perSecond = (totals: number[]): number[] =>
    totals.map((value, at) => {
      const since = Math.max(
        0,
        timesMs.findLastIndex((timeMs) => timeMs <= timesMs[at] - RATE_MS),
      );
      return at === 0 ? 0 : (1000 * (value - totals[since])) / (timesMs[at] - timesMs[since]);
    });
  const mean = (name: string): number[] => total(name).map((sum) => sum / partitions.length);

  const [read, joined] = [total('read'), total('joined')];
  const joins = partitions.some((samples) => samples.has('backlog'));
  return {
    timesMs,
    readPerSecond: perSecond(read),
    joinedPerSecond: perSecond(joined),
    joinRate: read.map((count, at) => (count > 0 ? joined[at] / count : null)),
    lag: total('lag').map(Math.round),
    pending: total('pending').map(Math.round),
    backlog: joins ? total('backlog').map(Math.round) : null,
    windows: joins ? { leader: mean('leaderWindow'), follower: mean('followerWindow') } : null,
  };
}

/**
 * A partition is only sampled while it moves. So over a long gap its value stood still, and changed in about the last
 * sampling period.
 */
function valuesAt(points: readonly Point[], timesMs: readonly number[]): number[] {
  let next = 0;
  return timesMs.map((timeMs) => {
    while (next < points.length && points[next][0] <= timeMs) next++;
    if (next === 0) return 0;
    const [beforeMs, before] = points[next - 1];
    if (next === points.length) return before;
    const [afterMs, after] = points[next];
    const movingFromMs = Math.max(beforeMs, afterMs - 2 * SAMPLE_MS);
    return before + (after - before) * Math.max(0, (timeMs - movingFromMs) / (afterMs - movingFromMs));
  });
}
