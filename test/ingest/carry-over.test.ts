import { take } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { carryOver } from '../../src/consume/carry-over.ts';
import { definePipeline, openParty, run } from '../../src/index.ts';
import { Producer } from '../../src/ingest/producer.ts';
import { Job } from '../../src/job/job.ts';
import { bothParties, collect } from '../support/pipelines.ts';
import { failure } from '../support/records.ts';

const DAY = 86_400;
const visit = (id, day, more = {}) => ({
  id,
  event_time: 1_700_000_000 + day * DAY,
  page: `=${id}`,
  ssn: 'x',
  ...more,
});
const stored = (id, day, more = {}) => ({
  example_id: id,
  id,
  event_time: 1_700_000_000 + day * DAY,
  url: `==${id}`,
  ...more,
});

test("a job's unmatched records go into another, from the job or from any export of them", async () => {
  const pair = await bothParties({ partitions: 2 });
  pair.write(
    'marks.mjs',
    `import { map } from '${import.meta.resolve('rxjs')}';
    export default map((record) => ({ ...record, page: '=' + record.page }));`,
  );
  const leader = { transform: 'marks.mjs', rename: { page: 'url' }, drop: ['ssn'] };
  const pipeline = definePipeline({ ...pair.spec, leader }, pair.dir);
  const open = async (job, role = 'leader') => {
    const party = await openParty(pipeline, { job, role });
    onTestFinished(() => party.close());
    return party;
  };
  /** The leader's rows, once a follower with these ids has joined them. */
  const joined = async (job, ids) => {
    const [own, other] = [await open(job), await open(job, 'follower')];
    await other.produce(ids.map((id) => ({ id })));
    await Promise.all([own.finish(), other.finish()]);
    const summary = await run(pipeline, { job });
    expect(summary.leader.rejected).toBe(0);
    return (await collect(own.rows())).sort((a, b) => (a.id < b.id ? -1 : 1));
  };

  const monday = await open('monday');
  await monday.produce([visit('met', 1), visit('+44', 1), visit("'-x", 1), visit('old', 0)]);
  await monday.produce([visit('+44', 2)]);
  await joined('monday', ['met']);

  const tuesday = await open('tuesday');
  const since = new Date((1_700_000_000 + DAY) * 1000);
  expect(await tuesday.produceFromJob('monday', { dryRun: true })).toMatchObject({ added: 3, warnings: [] });
  expect(await tuesday.produceFromJob('monday', { since })).toMatchObject({ added: 2, passedOver: 1, warnings: [] });
  expect(await tuesday.produceFromJob('monday')).toMatchObject({ added: 0, skipped: 2 });
  await expect(tuesday.produceFromJob('tuesday')).rejects.toMatchObject(failure('USAGE', 'itself'));
  await expect(tuesday.produceFromJob('sunday')).rejects.toMatchObject(failure('NOT_FOUND', 'job sunday'));
  expect(await joined('tuesday', ['met', '+44', "'-x", 'old'])).toEqual([stored("'-x", 1), stored('+44', 1)]);

  const wednesday = await open('wednesday');
  for (const ending of ['csv', 'jsonl', 'parquet', 'tfrecord']) {
    const file = pair.path(`left.${ending}`);
    await monday.exportUnmatched(file);
    const fresh = await open(ending);
    expect(await fresh.produceFiles(file)).toMatchObject({
      added: 4,
      warnings: [expect.stringContaining('transform')],
    });
    expect(await fresh.produce([visit('new', 2)])).toMatchObject({ added: 1, warnings: [] });
    await wednesday.produceFiles(file);
  }
  expect(await joined('wednesday', ["'-x", '+44'])).toEqual([stored("'-x", 1), stored('+44', 1)]);
});

test('a carry that was cut short goes on, with each record once', async () => {
  const pair = await bothParties();
  // Each of these is a batch of its own in the raw topic.
  for (const id of 'abcdef') await pair.leader.produce([{ id }]);
  await pair.finish();
  await pair.work();
  const job = await Job.open(pair.pipeline, { role: 'leader', job: 'next' });
  onTestFinished(() => job.close());
  const cut = await Producer.open(job);
  const add = cut.add.bind(cut);
  vi.spyOn(cut, 'add').mockImplementation((input, open, kind) => add(input, () => open().pipe(take(2)), kind));
  await carryOver(cut, pair.jobs.leader);
  const again = await Producer.open(job);
  await carryOver(again, pair.jobs.leader);
  expect([cut.produced, again.produced]).toMatchObject([{ added: 2 }, { added: 4, skipped: 2 }]);
});
