import assert from 'node:assert/strict';
import { sleep } from '../../src/base/waiting.ts';
import { Catalog } from '../../src/tracking/catalog.ts';
import { readTasks } from '../../src/tracking/tasks.ts';
import { Tracker } from '../../src/tracking/tracker.ts';

/** Whatever crashed on the way, what was tracked of a finished job adds up to what the job did. */
export async function checkTracking(job, counts, totals) {
  // A report does not wait out an election, which here hides a topic's end for up to a second.
  await sleep(1000);
  const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
  const tracker = (component) => Tracker.of(job, { component });

  const turns = (await readTasks(job)).filter(({ spec }) => spec.stage === 'partition');
  // Retention removes a partition's oldest attempts. The first that is kept says what they did.
  const attempts = job.settings.retention
    ? Catalog.of(job)
        .all('attempt')
        .sort((a, b) => a.attempt - b.attempt)
    : [];
  const pruned = (key) =>
    sum(job.partitions.map((index) => attempts.find(({ partition }) => partition === index)?.from[key] ?? 0));
  assert.equal(pruned('blocks') + sum(turns.map(({ spec }) => spec.blocks?.count ?? 0)), totals.blocks);
  assert.equal(pruned('read') + sum(turns.map(({ execution }) => execution.recordsRead)), counts.read);

  const summary = await tracker('join').readSummary();
  assert.deepEqual(summary, { ...summary, ...counts, pairs: totals.pairs });
  const table = await tracker('dump').readTable('blocks');
  assert.equal(table.blocks, totals.blocks);
  assert.equal(table.preview.length, Math.min(100, table.rows));

  // Retention trims old points, and a partition that finished early has no others.
  if (job.settings.retention) return;
  const series = job.partitions.map((index) => tracker('worker').readMetric(`partition-${index}`, 'joined'));
  assert.equal(sum((await Promise.all(series)).map(({ points }) => points.at(-1)[1])), counts.joined);
}
