// Runs the benchmarks that docs/benchmarks.md describes.

import { once } from 'node:events';
import { Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../src/base/errors.ts';
import { commaList, wholeNumber } from '../src/cli/flags.ts';
import { stopSignal } from '../src/cli/signals.ts';
import { backlog } from './measures/backlog.ts';
import { exporting } from './measures/export.ts';
import { activeUser, largeRecords, longList, partitions } from './measures/extremes.ts';
import { files } from './measures/files.ts';
import { latency } from './measures/latency.ts';
import { help, idle } from './measures/overheads.ts';
import { rounds } from './measures/rounds.ts';
import { shuffled } from './measures/shuffled.ts';
import { floor, memory, packed, scale, single, three } from './measures/throughput.ts';
import type { Verdict } from './measures/verdict.ts';
import { markdownOf, reportOf } from './report.ts';
import { killChildren } from './rig/child.ts';
import { Rig } from './rig/rig.ts';

type Measure = (rig: Rig) => Promise<Verdict[]>;

const USUAL = { packed, floor, single, memory, three, files, scale, latency, idle, help, shuffled };
const EXTREMES = { partitions, large: largeRecords, list: longList, user: activeUser };
const MEASURES = new Map<string, Measure>(
  Object.entries({ ...USUAL, backlog, rounds, export: exporting, ...EXTREMES }),
);
const QUICK = { records: 200_000, watchSeconds: 3 };
const FULL = { records: 2_000_000, watchSeconds: 8 };

const flags = new Command('npm run bench --')
  .option('--full', 'the size of the figures in the docs')
  .option('--json', 'print JSON, not Markdown')
  .option(
    '--only <measures>',
    `some of ${[...MEASURES.keys()].join(', ')} (default: those up to shuffled)`,
    measureNames,
  )
  .option('--records <n>', 'for each party: a multiple of 1000', recordCount)
  .option('--runs <n>', 'how many runs to take the median of', wholeNumber(1), 3)
  .parse()
  .opts();

function measureNames(text: string, earlier?: string[]): string[] {
  const names = commaList(text, earlier);
  if (names.every((name) => MEASURES.has(name))) return names;
  throw new InvalidArgumentError(`The measures are ${[...MEASURES.keys()].join(', ')}.`);
}

function recordCount(text: string): number {
  // The floor and the naive script are checked from one buffer a party.
  const records = wholeNumber(1000, 8_000_000)(text);
  if (records % 1000 === 0) return records;
  throw new InvalidArgumentError('It must be a multiple of 1000.');
}

if (process.platform !== 'linux') {
  console.error('The benchmark reads CPU time and memory from /proc, so it needs Linux.');
  process.exit(1);
}

const preset = flags.full ? FULL : QUICK;
const size = { ...preset, records: flags.records ?? preset.records, runs: flags.runs };
const rig = new Rig(size, (news) => console.error(`${process.uptime().toFixed(0).padStart(4)} s  ${news}`));
const verdicts: Verdict[] = [];

async function measureAll(): Promise<void> {
  for (const name of new Set<string>(flags.only ?? Object.keys(USUAL))) {
    try {
      verdicts.push(...((await MEASURES.get(name)?.(rig)) ?? []));
    } catch (error) {
      if (stop.aborted) return;
      console.error(`The measure ${name} failed, and has no figure. ${messageOf(error)}`);
      process.exitCode = 1;
      await killChildren();
    }
  }
}

const stop = stopSignal('interrupts');
await Promise.race([measureAll(), once(stop, 'abort')]);
await rig.close();
const report = reportOf(size, rig.results, verdicts);
process.stdout.write(`${flags.json ? JSON.stringify(report, null, 2) : markdownOf(report)}\n`, () => process.exit());
