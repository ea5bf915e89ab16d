import { partyIn, titleOf } from '../../base/roles.ts';
import { loadPipeline } from '../../config/file.ts';
import { type Verification, verify as verifyOutput } from '../../reports/verify/verify.ts';
import { counted } from '../../reports/words.ts';
import { withSides } from '../../worker/run.ts';
import type { FormatFlag, JobFlags } from '../flags.ts';
import { openProgress } from '../progress.ts';
import { printSides } from '../sides-report.ts';

export async function verify(flags: JobFlags & FormatFlag): Promise<void> {
  const reports = await withSides(await loadPipeline(flags.file), flags, async (sides) => {
    const progress = await openProgress();
    const done: Verification[] = [];
    try {
      for (const side of sides) {
        done.push(await verifyOutput(side, (rows) => progress?.show(`Reading the ${titleOf(side.partyName)}'s`, rows)));
      }
    } finally {
      progress?.stop();
    }
    return done;
  });

  const [{ digest }] = reports;
  const aligned = digest !== null && reports.every((report) => report.digest === digest);
  const isComparable = reports.every(({ ok, finished }) => ok && finished);
  const lines = aligned
    ? ['The parties have the same blocks, with the same ids in the same order.']
    : isComparable
      ? ["The digests differ: the parties' blocks are not aligned."]
      : [];
  await printSides(reports, flags, verificationLines, { fields: { aligned }, lines });
  if (reports.some(({ ok }) => !ok) || (isComparable && !aligned)) process.exitCode = 1;
}

function verificationLines(report: Verification): string[] {
  const { output, finished, blocks, rows, digest, faults, faultCount, notes } = report;
  const subject = `The ${titleOf(partyIn(report))}'s output ${output}`;
  if (digest === null) {
    const more = faultCount > faults.length ? [`… and ${counted(faultCount - faults.length, 'more fault')}.`] : [];
    return [
      `${subject} has ${counted(faultCount, 'fault')}:`,
      ...faults.map((fault) => `- ${fault}`),
      ...more,
      ...notes,
    ];
  }
  return [
    `${subject} is sound: ${counted(rows, 'row')} in ${counted(blocks, 'block')}.`,
    `Digest: ${digest}`,
    ...(finished ? [] : ['There is no _SUCCESS yet, so the digest is only that of the blocks so far.']),
    ...notes,
  ];
}
