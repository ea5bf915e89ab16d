// How often `explain` is right, on generated jobs. Prints the table of docs/explain.md, and each mistake on stderr.
//   npx tsx bench/explain.ts [SEEDS] [RECORDS] [FAULT]     such as: 100-104 40-2000 phone

import { FAULTS, trial } from '../test/reports/planted.ts';
import { range } from '../test/support/samples.ts';

const [seeds = '100-104', records = '40-2000', only = ''] = process.argv.slice(2);
const [[first, last], sizes] = [seeds, records].map((span) => span.split('-').map(Number));
const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);

function cellsOf(trials) {
  const count = (view, verdict) => trials.filter(({ verdicts }) => verdicts[view] === verdict).length;
  const close = trials.filter(({ verdicts, estimate }) => verdicts.both === 'right' && Math.abs(estimate - 1) <= 0.25);
  const verdicts = ['right', 'unknown', 'wrong'].map((verdict) => count('both', verdict));
  const alone = ['follower', 'leader'].map((view) => `${count(view, 'right')} / ${count(view, 'wrong')}`);
  return [trials.filter(({ verdicts }) => verdicts.both).length, ...verdicts, close.length, ...alone];
}

const heads = ['Fault', 'Jobs', 'Right', 'Not known', 'Wrong', 'Gain within 25%', 'Follower alone', 'Leader alone'];
for (const cells of [heads, heads.map(() => '---')]) printRow(cells);
const all: any[] = [];
for (const name of Object.keys(FAULTS).filter((each) => new RegExp(only, 'i').test(each))) {
  const trials: any[] = [];
  for (const seed of range(first, last + 1)) {
    const result = await trial(name, seed, [sizes[0], sizes[1]]);
    const isMistaken = result.blamed.length > 0 || Object.values(result.verdicts).includes('wrong');
    if (isMistaken) console.error(name, seed, JSON.stringify(result));
    trials.push(result);
  }
  printRow([name, ...cellsOf(trials)]);
  all.push(...trials);
}
printRow(['All', ...cellsOf(all)]);
console.log(`\n${all.filter(({ blamed }) => blamed.length > 0).length} of ${all.length} healthy jobs were blamed.`);
