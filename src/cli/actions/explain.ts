import { partyIn, titleOf } from '../../base/roles.ts';
import { type Explanation, explain as explainJob } from '../../reports/explain/explain.ts';
import { explainRecord } from '../../reports/explain/record.ts';
import { pickJob } from '../../reports/status/jobs.ts';
import { grouped } from '../../reports/words.ts';
import type { FormatFlag } from '../flags.ts';
import { looking, type NamedLookFlags } from '../looking.ts';
import { table } from '../print.ts';
import { printSides } from '../sides-report.ts';

interface ExplainFlags extends NamedLookFlags, FormatFlag {
  readonly record?: string;
}

export async function explain(flags: ExplainFlags): Promise<void> {
  const { record } = flags;
  await looking(flags, async ({ log, one }) => {
    const sides = await pickJob(log, one);
    if (record === undefined) {
      return printSides(await Promise.all(sides.map((side) => explainJob(side, sides))), flags, explanationLines);
    }
    const fates = await Promise.all(sides.map((side) => explainRecord(side, record)));
    return printSides(fates, flags, ({ findings }) => findings);
  });
}

function explanationLines(explanation: Explanation): string[] {
  const { job, name, state, findings, distances, leaders } = explanation;
  const rows = distances
    .filter(({ found, missed }) => found + missed > 0)
    .map(({ upToRows, found, missed }) => [upToRows ? `up to ${grouped(upToRows)}` : 'in order', found, missed]);
  return [
    `The ${titleOf(partyIn(explanation))}'s job ${job} of ${name} is ${state}.`,
    ...findings.map((finding) => `- ${finding}`),
    ...(rows.length > 1 && !leaders
      ? ['', ...table([['records out of order', 'found', 'missed (estimate)'], ...rows])]
      : []),
  ];
}
