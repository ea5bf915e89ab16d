import { partyIn } from '../../base/roles.ts';
import { pickJob } from '../../reports/status/jobs.ts';
import { type MetricQuery, type MetricReport, readMetrics } from '../../reports/status/metrics.ts';
import { PROGRESS_COMPONENT } from '../../tracking/progress.ts';
import { type Point, storable } from '../../tracking/series.ts';
import { columnLines, indented, type PrintedColumn } from '../columns.ts';
import type { FormatFlag } from '../flags.ts';
import { looking, type NamedLookFlags } from '../looking.ts';
import { printReport, say } from '../print.ts';

const COLUMNS: PrintedColumn<MetricReport>[] = [
  { title: 'ROLE', cell: partyIn },
  { title: 'COMPONENT', cell: ({ component }) => component },
  { title: 'TASK', cell: ({ taskId, taskVersion }) => taskId && `${taskId} (version ${taskVersion})` },
  { title: 'SERIES', cell: ({ metricNamespace, metricName }) => `${metricNamespace}/${metricName}` },
  { title: 'LAST', cell: ({ points }) => points.map(valueOf).at(-1) ?? null },
  { title: 'AT', cell: (series) => series.points.map((point) => placeOf(series, point)).at(-1) ?? null },
];

export function metrics(flags: NamedLookFlags & FormatFlag & MetricQuery): Promise<void> {
  return looking(flags, async ({ log, one }) => {
    const isListing = flags.series === undefined;
    const all = await readMetrics(await pickJob(log, one), {
      ...flags,
      last: flags.last ?? (isListing ? 1 : Infinity),
    });
    const report = all.map((series) => ({ ...series, points: series.points.map(storable) }));
    await printReport(report, flags, () => (isListing ? columnLines(all, COLUMNS) : all.flatMap(seriesLines).slice(1)));
    if (all.length === 0) say('Nothing has logged a metric to this job yet.');
  });
}

function seriesLines(series: MetricReport): string[] {
  const { component, taskId, metricNamespace, metricName, meta, points } = series;
  const columns: PrintedColumn<Point>[] = [
    { title: 'AT', cell: (point) => placeOf(series, point) },
    { title: 'VALUE', cell: valueOf },
  ];
  return [
    '',
    `${metricNamespace}/${metricName} (${[partyIn(series), component, taskId].filter(Boolean).join(', ')})`,
    ...indented([...(Object.keys(meta).length > 0 ? [JSON.stringify(meta)] : []), ...columnLines(points, columns)]),
  ];
}

/** The workers' series run against the clock. */
function placeOf({ component }: MetricReport, [x]: Point): string {
  return (component === PROGRESS_COMPONENT && new Date(x).toJSON()) || String(x);
}

function valueOf([, y]: Point): number {
  return Number.isInteger(y) ? y : Number(y.toPrecision(6));
}
