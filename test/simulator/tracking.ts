import assert from 'node:assert/strict';
import { readTasks } from '../../src/tracking/tasks.ts';
import { Tracker } from '../../src/tracking/tracker.ts';

/** Whatever crashed on the way, what was tracked of a finished job adds up to what the job did. */
export async function checkTracking(job, counts, totals) {
  const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
  const tracker = (component) => Tracker.of(job, { component });

  const turns = (await readTasks(job)).filter(({ spec }) => spec.stage === 'partition');
  assert.equal(sum(turns.map(({ spec }) => spec.blocks?.count ?? 0)), totals.blocks);
  assert.equal(sum(turns.map(({ execution }) => execution.recordsRead)), counts.read);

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
