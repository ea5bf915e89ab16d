/** `npx tsx bench/compression.ts`: each `compression`, on the messages of a real job. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAX_BATCH_BYTES } from '../src/base/limits.ts';
import { ROLES } from '../src/base/roles.ts';
import { loadPipeline } from '../src/config/file.ts';
import { withJob } from '../src/job/job.ts';
import { COMPRESSORS, DECOMPRESSORS } from '../src/storage/log/kafka/batches/compression.ts';
import { COMPRESSIONS } from '../src/storage/log/kafka/settings.ts';
import { blockjoin } from './rig/child.ts';
import { pagesOf } from './rig/trial-job.ts';
import { Workload } from './rig/workload.ts';

const RUNS = 5;
const workload = new Workload(100_000);

/** The least of several runs, in CPU-seconds. */
async function timed<T>(work: () => Promise<T>): Promise<[T, number]> {
  const runs: [T, number][] = [];
  while (runs.length < RUNS) {
    const before = process.cpuUsage();
    const result = await work();
    const { user, system } = process.cpuUsage(before);
    runs.push([result, (user + system) / 1e6]);
  }
  return runs.sort((a, b) => a[1] - b[1])[0];
}
const bytesOf = (values: readonly Uint8Array[]): number => values.reduce((sum, { length }) => sum + length, 0);

const folder = mkdtempSync(join(tmpdir(), 'blockjoin-bench-'));
try {
  const files = ROLES.map((role) => workload.writeTfRecords(join(folder, `${role}.tfrecord`), role));
  await blockjoin('join', ...files, '--out', join(folder, 'out')).output();
  console.log(
    '| Topic | Codec | Size | Compressing, MB a CPU-second | Decompressing |\n| --- | --- | --- | --- | --- |',
  );
  await withJob(await loadPipeline(join(folder, 'out/pipeline.yaml')), { role: 'leader' }, async (job) => {
    for (const [topic, at] of Object.entries({ 'exchange.ids': job.links[0].at('ids'), raw: job.at('raw') })) {
      const values: Buffer[] = [];
      for await (const entries of pagesOf(job.log, [at]))
        values.push(...entries.map(({ value }) => Buffer.from(value ?? [])));
      const speed = (seconds: number) => Math.round(bytesOf(values) / 1e6 / seconds);
      for (const [number, codec] of COMPRESSIONS.entries()) {
        if (codec === 'none') continue;
        const [packed, packing] = await timed(() => Promise.all(values.map((value) => COMPRESSORS[codec](value))));
        const unpack = async (bytes: Uint8Array) => DECOMPRESSORS[number]?.(Buffer.from(bytes), MAX_BATCH_BYTES);
        const [, unpacking] = await timed(() => Promise.all(packed.map(unpack)));
        const share = Math.round((100 * bytesOf(packed)) / bytesOf(values));
        console.log(`| \`${topic}\` | \`${codec}\` | ${share}% | ${speed(packing)} | ${speed(unpacking)} |`);
      }
    }
  });
} finally {
  rmSync(folder, { recursive: true });
}
