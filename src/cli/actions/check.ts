import { partyIn, peerOf, titleOf } from '../../base/roles.ts';
import { loadPipeline } from '../../config/file.ts';
import { type Checkup, check as checkSide } from '../../reports/check/check.ts';
import { withSides } from '../../worker/run.ts';
import { indented } from '../columns.ts';
import type { FormatFlag, JobFlags } from '../flags.ts';
import { table } from '../print.ts';
import { printSides } from '../sides-report.ts';

export async function check(flags: JobFlags & FormatFlag): Promise<void> {
  const checkups = await withSides(await loadPipeline(flags.file), flags, (sides) => Promise.all(sides.map(checkSide)));
  await printSides(checkups, flags, checkupLines);
  if (checkups.some(({ ok }) => !ok)) process.exitCode = 1;
}

function checkupLines(checkup: Checkup): string[] {
  const { role, ok, trials, agreed, partnerLearns } = checkup;
  const handshakes = trials.filter(({ name }) => name.endsWith('handshake'));
  const [own, peer] = [titleOf(partyIn(checkup)), handshakes.length > 1 ? 'Each leader' : `The ${peerOf(role)}`];
  const hasMet = handshakes.every(({ result }) => result === 'ok');
  const settings = ['', `${peer} must have these settings alike:`, ...indented(table(Object.entries(agreed)))];
  return [
    ok ? `The ${own}'s set-up shows no fault.` : `The ${own}'s set-up has faults.`,
    ...indented(
      table(trials.map(({ name, result, detail }) => [result === 'failed' ? 'FAILED' : result, name, detail])),
    ),
    ...(hasMet ? [] : settings),
    '',
    `${peer} will learn:`,
    ...partnerLearns.map((line) => `- ${line}`),
  ];
}
