import type { JobLog } from '../job/job-log.ts';
import { jsonCodec } from '../protocol/codec.ts';
import { eventMessage, type JsonObject, type Kept, NON_FINITE, pointsEvent, type Source } from '../protocol/events.ts';
import type { At } from '../storage/log/log.ts';
import { partitionOf } from '../storage/log/partitioner.ts';
import { readBackwards } from './backwards.ts';
import { Catalog, partsOf } from './catalog.ts';
import { latestOnly } from './versions.ts';

/* Metric series. The catalog lists them, and their points are on `ROLE.metrics`. */

/** `x` is a step, an epoch or a time. */
export type Point = readonly [x: number, y: number];

/** A series, without its points. */
export interface Series {
  readonly source: Source;
  readonly namespace: string;
  readonly name: string;
  readonly meta: JsonObject;
  /** No point lies before this offset. None where only the meta has been set. */
  readonly from?: number;
}

const Points = jsonCodec('Event', pointsEvent);
/** A longer series goes in several messages. */
const MAX_MESSAGE_POINTS = 10_000;
/** How far out of order a point can be logged and still be told from the last. */
const LATE_POINTS = 8;

/** As of the catalog's last refresh. */
export function listSeries(catalog: Catalog): Series[] {
  const found = new Map<string, Series>();
  for (const event of latestOnly([...catalog.all('series'), ...catalog.all('meta')])) {
    const { source, metric } = event;
    const key = streamOf(source, metric.namespace) + metric.name;
    const known = event.type === 'series' ? { from: event.from } : { meta: event.meta };
    found.set(key, { source, ...metric, meta: {}, ...found.get(key), ...known });
  }
  return [...found.values()];
}

/** Adds points to several series of one namespace, as a rule in one message. */
export async function logPoints(
  job: JobLog,
  source: Source,
  namespace: string,
  byName: Readonly<Record<string, readonly Point[]>>,
): Promise<void> {
  const stream = streamOf(source, namespace);
  const at = placeOf(job, stream);
  await beginSeries(job, at, source, namespace, Object.keys(byName));

  const longest = Math.max(0, ...Object.values(byName).map(({ length }) => length));
  for (let first = 0; first < longest; first += MAX_MESSAGE_POINTS) {
    const series = Object.entries(byName).map(([name, points]) => ({
      name,
      points: points.slice(first, first + MAX_MESSAGE_POINTS).map(storable),
    }));
    const event = { type: 'points', source, metricNamespace: namespace, series } as const;
    await job.log.append(at, [eventMessage(job.id, job.partyName, event, stream)]);
  }
}

/** Marks where the series that are new begin. What a cleaned series of the same name had lies before its new mark. */
async function beginSeries(job: JobLog, at: At, source: Source, namespace: string, names: string[]): Promise<void> {
  const catalog = Catalog.of(job);
  const missing = async (from: number): Promise<Kept[]> => {
    await catalog.refresh();
    const marks = names.map((name) => ({ type: 'series', source, metric: { namespace, name }, from }) as const);
    return marks.filter((mark) => !catalog.has(mark));
  };
  if ((await missing(0)).length === 0) return;
  // The offset first and a second look after it: a rival whose mark is not seen has then no point before that offset.
  await catalog.write(await missing((await job.log.bounds(at)).end));
}

/** Groups the series that share their messages: those of one source and namespace. */
export function byStream(all: readonly Series[]): Series[][] {
  const streams = new Map<string, Series[]>();
  for (const series of all) {
    const key = streamOf(series.source, series.namespace);
    streams.set(key, [...(streams.get(key) ?? []), series]);
  }
  return [...streams.values()];
}

/**
 * The points of the series of one stream, each in order of x.
 * @param last Reads back only as far as it takes to find this many of each.
 */
export async function readPoints(job: JobLog, all: readonly Series[], last = Infinity): Promise<Point[][]> {
  if (all.length === 0) return [];
  const stream = streamOf(all[0].source, all[0].namespace);
  const key = Buffer.from(stream);
  const found = all.map(({ name, from = Infinity }) => ({ name, from, points: new Map<number, number>() }));

  for await (const entry of readBackwards(job.log, placeOf(job, stream), Math.min(...found.map(({ from }) => from)))) {
    const wanting = found.filter(({ from, points }) => from <= entry.offset && points.size < last + LATE_POINTS);
    if (wanting.length === 0) break;
    if (!entry.key?.equals(key)) continue;
    const { series } = Points.decode(entry.value);
    for (const { name, points } of wanting) {
      for (const [x, y] of series.find((each) => each.name === name)?.points.toReversed() ?? []) {
        if (!points.has(x)) points.set(x, Number(y));
      }
    }
  }
  return found.map(({ points }) => [...points].sort(([a], [b]) => a - b).slice(Math.max(0, points.size - last)));
}

/** The key of the messages that hold one source's points in one namespace. */
function streamOf(source: Source, namespace: string): string {
  return JSON.stringify([...partsOf(source), namespace]);
}

function placeOf(job: JobLog, stream: string): At {
  const key = Buffer.from(stream);
  return job.at('metrics', partitionOf(key, 0, key.length, job.created.partitions));
}

export function storable([x, y]: Point): [number, number | (typeof NON_FINITE)[number]] {
  return [x, NON_FINITE.find((word) => word === String(y)) ?? y];
}
