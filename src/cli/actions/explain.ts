import { loadPipeline } from '../../config/file.ts';
import { type Explanation, explain as explainJob } from '../../reports/explain.ts';
import { explainRecord } from '../../reports/explain-record.ts';
import { grouped } from '../../reports/words.ts';
import { withSides } from '../../worker/run.ts';
import type { FormatFlag, JobFlags } from '../flags.ts';
import { table } from '../print.ts';
import { printSides } from '../sides-report.ts';

interface ExplainFlags extends JobFlags, FormatFlag {
  readonly record?: string;
}

export async function explain(flags: ExplainFlags): Promise<void> {
  const { record } = flags;
  await withSides(await loadPipeline(flags.file), flags, async (sides) => {
    if (record === undefined) return printSides(await Promise.all(sides.map(explainJob)), flags, explanationLines);
    const fates = await Promise.all(sides.map((side) => explainRecord(side, record)));
    return printSides(fates, flags, ({ findings }) => findings);
  });
}

function explanationLines({ role, job, name, state, findings, distances }: Explanation): string[] {
  const rows = distances
    .filter(({ found, missed }) => found + missed > 0)
    .map(({ upToRows, found, missed }) => [upToRows ? `up to ${grouped(upToRows)}` : 'in order', found, missed]);
  return [
    `The ${role}'s job ${job} of ${name} is ${state}.`,
    ...findings.map((finding) => `- ${finding}`),
    ...(rows.length > 1 ? ['', ...table([['records out of order', 'found', 'missed (estimate)'], ...rows])] : []),
  ];
}
