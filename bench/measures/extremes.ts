import assert from 'node:assert/strict';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { MAX_PARQUET_VALUES } from '../../src/base/limits.ts';
import { ROLES, type Role } from '../../src/base/roles.ts';
import { blockjoin, Child, COMMAND } from '../rig/child.ts';
import { type Cost, costOf } from '../rig/meter.ts';
import type { Rig } from '../rig/rig.ts';
import { hash } from '../rig/workload.ts';
import { judge, type Verdict } from './verdict.ts';

/* Inputs at the edge of the limits, on the embedded log, with both parties in one process. */

const CAP_MB = 500;
const BLOCK_FORMATS = ['tfrecord', 'csv', 'parquet'];
const START = 1_700_000_000;

export async function partitions(rig: Rig): Promise<Verdict[]> {
  const input = fileOf(rig, 20_000, (row) => ({ id: `u${row}`, n: row }));
  const { seconds, peakMb } = await joinCapped(rig, input, 20_000, '--partitions', '512');
  const what = '512 partitions, 20,000 rows a side';
  return [judge(`${what}: time`, seconds, 'at most', 30, 's'), judgeCap(what, peakMb)];
}

export function largeRecords(rig: Rig): Promise<Verdict[]> {
  const text = (row: number) =>
    Array.from({ length: 125_000 }, (_, at) => hash(row, at).toString(16).padStart(8, '0')).join('');
  return inEachFormat(
    rig,
    '400 records of 1 MB',
    400,
    fileOf(rig, 400, (row) => ({ id: `u${row}`, text: text(row) })),
  );
}

/** Of one digit each, which is the most that fit. For Parquet blocks, as many as their limit allows. */
export async function longList(rig: Rig): Promise<Verdict[]> {
  const listOf = (length: number, digits: number) =>
    fileOf(rig, 1, () => ({
      id: 'u',
      list: Array.from({ length }, (_, at) => 10 ** (digits - 1) + (hash(at, 0) % (9 * 10 ** (digits - 1)))),
    }));
  return [
    ...(await inEachFormat(rig, 'A 16 MB list of 8 million numbers', 1, listOf(8_000_000, 1), ['tfrecord', 'csv'])),
    ...(await inEachFormat(rig, 'A 16 MB list of 1 million numbers', 1, listOf(MAX_PARQUET_VALUES, 15), ['parquet'])),
  ];
}

/** Prices rise with time, so each conversion's impression lies behind a random share of all the others. */
export async function activeUser(rig: Rig): Promise<Verdict[]> {
  const costs: Cost[] = [];
  for (const rows of [rig.size.records / 20, rig.size.records / 2]) {
    rig.tell(`One user with ${rows} records a side.`);
    const prices = { leader: (row: number) => row, follower: (row: number) => 1 + (hash(row, 0) % rows) };
    const out = mkdtempSync(join(rig.directory, 'user-'));
    const file = join(out, 'pipeline.yaml');
    const parties = { leader: { share: ['user', 'price'], output: 'leader' }, follower: { output: 'follower' } };
    writeFileSync(
      file,
      stringify({ name: 'user', join: { on: '(user, lt(price))', maxConversionDelay: '30d' }, ...parties }),
    );
    const inputOf = (role: Role) =>
      fileOf(rig, rows, (row) => ({ id: `r${row}`, event_time: START + row, user: 'u', price: prices[role](row) }));
    for (const role of ROLES)
      await blockjoin('produce', '-f', file, '--role', role, '--finish', inputOf(role)).output();
    costs.push(await costOf([capped('run', '-f', file)]));
    await checkOutput(out, rows);
  }
  const what = 'One user with lt(price), at ten times the rows';
  return [
    judge(`${what}: CPU`, costs[1].cpuSeconds / costs[0].cpuSeconds, 'at most', 15),
    judgeCap(what, costs[1].peakMb),
  ];
}

async function inEachFormat(
  rig: Rig,
  what: string,
  pairs: number,
  input: string,
  formats = BLOCK_FORMATS,
): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  for (const format of formats) {
    const { peakMb } = await joinCapped(rig, input, pairs, '--block-format', format);
    verdicts.push(judgeCap(`${what}, in ${format} blocks`, peakMb));
  }
  rmSync(input);
  return verdicts;
}

async function joinCapped(rig: Rig, input: string, pairs: number, ...flags: string[]): Promise<Cost> {
  rig.tell(`Joining ${pairs} records, with ${flags.join(' ')}.`);
  const out = mkdtempSync(join(rig.directory, 'joined-'));
  const cost = await costOf([capped('join', input, input, '--out', out, ...flags)]);
  rig.tell(
    `That took ${cost.seconds.toFixed(1)} s, ${cost.cpuSeconds.toFixed(1)} CPU-seconds and ${cost.peakMb.toFixed(0)} MB.`,
  );
  await checkOutput(out, pairs);
  return cost;
}

/** V8 ends a process whose heap passes the cap. Buffers lie outside that, and count in the figure. */
function capped(...args: string[]): Child {
  return new Child([process.execPath, `--max-old-space-size=${CAP_MB}`, COMMAND, ...args]);
}

function judgeCap(what: string, peakMb: number): Verdict {
  return judge(`${what}: memory`, peakMb, 'under', CAP_MB, 'MB');
}

async function checkOutput(out: string, pairs: number): Promise<void> {
  const digests = new Set<string>();
  for (const role of ROLES) {
    assert.equal(JSON.parse(readFileSync(join(out, role, '_SUCCESS'), 'utf8')).pairs, pairs);
    const verifying = blockjoin('verify', '-f', join(out, 'pipeline.yaml'), '--role', role, '-o', 'json');
    digests.add(JSON.parse(await verifying.output()).digest);
  }
  assert.equal(digests.size, 1, "The parties' digests differ.");
  rmSync(out, { recursive: true });
}

function fileOf(rig: Rig, rows: number, recordOf: (row: number) => object): string {
  const path = join(mkdtempSync(join(rig.directory, 'input-')), 'records.jsonl');
  for (let row = 0; row < rows; row++) appendFileSync(path, `${JSON.stringify(recordOf(row))}\n`);
  return path;
}
