import { BlockjoinError, quote } from '../../base/errors.ts';
import { labelOf, type PartyLabel } from '../../base/roles.ts';
import type { JobLog } from '../../job/job-log.ts';
import type { JsonObject, Source } from '../../protocol/events.ts';
import { Catalog } from '../../tracking/catalog.ts';
import { byStream, listSeries, type Point, readPoints, type Series } from '../../tracking/series.ts';

export interface MetricQuery {
  /** `NAMESPACE/NAME`, or only a namespace, or only a name. */
  readonly series?: string;
  readonly component?: string;
  /** How many of each series' points to give, from its end. */
  readonly last?: number;
}

export interface MetricReport extends Source, PartyLabel {
  /** Not `namespace` and `name`, which in other reports are the pipeline's. */
  readonly metricNamespace: string;
  readonly metricName: string;
  readonly meta: JsonObject;
  readonly points: Point[];
}

/** @throws `NOT_FOUND` if the query asks for something and nothing fits. */
export async function readMetrics(sides: readonly JobLog[], query: MetricQuery): Promise<MetricReport[]> {
  const reports = (await Promise.all(sides.map((side) => readSide(side, query)))).flat();
  const { series, component } = query;
  if (reports.length > 0 || (series ?? component) === undefined) return reports;
  const { name, job } = sides[0].id;
  const wanted = `series${series === undefined ? '' : ` ${quote(series)}`}${component === undefined ? '' : ` of a component ${quote(component)}`}`;
  const advice = '`blockjoin metrics` lists those there are.';
  throw new BlockjoinError('NOT_FOUND', `There is no ${wanted} in the job ${job} of ${name}. ${advice}`);
}

async function readSide(job: JobLog, query: MetricQuery): Promise<MetricReport[]> {
  await job.load();
  const wanted = listSeries(await Catalog.of(job).refresh()).filter((series) => fits(series, query));
  const reports = byStream(wanted).map(async (stream) => {
    const points = await readPoints(job, stream, query.last);
    return stream.map(({ source, namespace, name, meta }, at) => ({
      ...labelOf(job.partyName),
      ...source,
      metricNamespace: namespace,
      metricName: name,
      meta,
      points: points[at],
    }));
  });
  const order = ({ component, metricNamespace }: MetricReport): string => `${component ?? ''}/${metricNamespace}`;
  return (await Promise.all(reports)).flat().sort((a, b) => order(a).localeCompare(order(b), 'en', { numeric: true }));
}

function fits({ source, namespace, name }: Series, { series, component }: MetricQuery): boolean {
  const isNamed = series === undefined || [`${namespace}/${name}`, namespace, name].includes(series);
  return isNamed && (component === undefined || component === source.component);
}
