import { partyIn, titleOf } from '../../base/roles.ts';
import { ageOf } from '../../reports/status/age.ts';
import { findSides, throwIfHidden } from '../../reports/status/jobs.ts';
import { joinRateText } from '../../reports/status/phrases.ts';
import { type JobLine, listJobs, type UnreadableJob } from '../../reports/status/status.ts';
import { columnLines, type PrintedColumn } from '../columns.ts';
import type { FormatFlag } from '../flags.ts';
import { looking, type NamedLookFlags } from '../looking.ts';
import { printReport, say } from '../print.ts';

function ifRead(cell: PrintedColumn<Exclude<JobLine, UnreadableJob>>['cell']): PrintedColumn<JobLine>['cell'] {
  return (line) => (line.state === 'Unknown' ? null : cell(line));
}

const COLUMNS: PrintedColumn<JobLine>[] = [
  { title: 'NAME', cell: ({ name }) => name },
  { title: 'NAMESPACE', cell: ({ namespace }) => namespace },
  { title: 'JOB', cell: ({ job }) => job },
  { title: 'ROLE', cell: partyIn },
  { title: 'STATE', cell: ({ state }) => state },
  { title: 'DESIRED', cell: ifRead(({ workers }) => workers.desired) },
  { title: 'AVAILABLE', cell: ifRead(({ workers }) => workers.available) },
  { title: 'READ', cell: ifRead(({ counts }) => counts.read) },
  { title: 'JOIN RATE', cell: ifRead(joinRateText) },
  { title: 'BLOCKS', cell: ifRead(({ blocks }) => blocks) },
  { title: 'AGE', cell: ifRead(({ createdAt }) => ageOf(createdAt)) },
  { title: 'PENDING', cell: ifRead(({ counts }) => counts.pending), wide: true },
  { title: 'LAG', cell: ifRead(({ lag }) => lag), wide: true },
  { title: 'VERSION', cell: ifRead(({ version }) => version), wide: true },
  { title: 'OUTPUT', cell: ifRead(({ output }) => output), wide: true },
  { title: 'ATTENTION', cell: ifRead(({ attention }) => attention.map(({ summary }) => summary).join('; ') || null) },
];

export function list(flags: NamedLookFlags & FormatFlag): Promise<void> {
  return looking(flags, async ({ log, many, one }) => {
    const lines = await listJobs(await findSides(log, many));
    if (lines.length === 0) await throwIfHidden(log, one);
    await printReport(lines, flags, () => columnLines(lines, COLUMNS, flags.output === 'wide'));
    if (lines.length === 0) {
      const namespace = many.namespace === undefined ? '' : ` in the namespace ${many.namespace}`;
      say(`This client sees no such job${namespace} at ${log.address}. A job starts with its first produce or run.`);
    }
    for (const { name, job, state, reason, ...label } of lines) {
      if (state === 'Unknown') say(`The ${titleOf(partyIn(label))}'s job ${job} of ${name} cannot be read. ${reason}`);
    }
  });
}
