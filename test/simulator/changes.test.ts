import assert from 'node:assert/strict';
import { byRole, ROLES } from '../../src/base/roles.ts';
import { sleep } from '../../src/base/waiting.ts';
import { definePipeline } from '../../src/config/pipeline.ts';
import { readEvents } from '../../src/consume/events.ts';
import { Producer } from '../../src/ingest/producer.ts';
import { replay } from '../../src/ingest/replay.ts';
import { produceTopic } from '../../src/ingest/topics/produce-topic.ts';
import { Job } from '../../src/job/job.ts';
import { verify } from '../../src/reports/verify/verify.ts';
import { partitionOf } from '../../src/storage/log/partitioner.ts';
import { collect } from '../support/pipelines.ts';
import { picker, range, recordOf, shuffled } from '../support/samples.ts';
import { testSeeds } from './seeds.ts';

const INPUT = { topic: 'input', partition: 0 };
const messageOf = (record) => ({ key: null, value: Buffer.from(JSON.stringify(record)) });

/**
 * Columns come, get their first value and widen, through `produce` and straight through `raw`. A party that rejects them
 * replays its rejects, now and then with the cause mended, and at the end for certain.
 */
function changesScenario(random) {
  const pick = picker(random);
  const count = 10 + Math.floor(random() * 60);
  const policies = byRole(() => pick('add', 'add', 'drop', 'reject', 'reject'));
  const records = byRole((role) => {
    const [added, typed, widened] = range(0, 3).map(() => 1 + random() * count);
    return shuffled(range(0, count), random, pick(0, 10, Infinity)).map((number, at) => ({
      ...recordOf(role, number),
      n: at > widened && policies[role] !== 'drop' && random() < 0.5 ? number + 0.5 : number,
      late: at > typed ? number : null,
      ...(at > added && { [pick('x', 'y')]: number }),
    }));
  });
  const formats = byRole(() => pick('tfrecord', 'csv', 'parquet'));
  const spec = {
    partitions: pick(1, 2, 3),
    blocks: { size: pick(3, 10), interval: '300ms' },
    join: { maxMatchingWindow: pick(2, 32), reconcileEvery: pick('2s', '1h') },
    ...byRole((role) => ({
      messageFormat: 'json',
      blockFormat: formats[role],
      newColumns: policies[role],
      rowsTopic: pick(true, false),
    })),
  };
  const mended = definePipeline({
    name: 'simulated',
    kafka: { brokers: ['simulated:1'] },
    ...spec,
    ...byRole((role) => ({ ...spec[role], newColumns: 'add' })),
  });

  return {
    spec,
    async produce(role, { job: outside, supervise }) {
      const { log } = outside;
      const replayWith = (pipeline) =>
        supervise(async (job, signal) =>
          replay(
            await Producer.open(
              pipeline
                ? new Job(pipeline, { role }, { ...job, exchange: new Map([['leader', job.links[0].log]]) })
                : job,
              {
                signal,
              },
            ),
          ),
        );
      for (let from = 0; from < count; ) {
        const some = records[role].slice(from, (from += from === 0 ? 1 : pick(1, 5, 15)));
        if (from === 1 || random() < 0.5) {
          await log.append(INPUT, some.map(messageOf));
          await supervise(async (job, signal) => produceTopic(await Producer.open(job, { signal }), INPUT.topic));
        } else {
          for (const record of some) {
            const id = Buffer.from(record.example_id);
            await log.append(outside.at('raw', partitionOf(id, 0, id.length, spec.partitions)), [messageOf(record)]);
          }
        }
        if (policies[role] === 'reject' && random() < 0.3) await replayWith(pick(mended, undefined));
        await sleep(random() ** 2 * 2500);
      }
      if (policies[role] !== 'reject') return;
      await outside.load();
      // A worker rejects what was written to raw only when it gets there.
      for (const partition of outside.partitions) {
        const end = await log.end(outside.at('raw', partition));
        while ((await outside.checkpoint(partition)).scan.offset < end) await sleep(500);
      }
      await replayWith(mended);
    },
    async check({ rows, counts, jobs }) {
      for (const role of ROLES) {
        assert.deepEqual(counts[role], {
          read: count,
          joined: count,
          unmatched: 0,
          duplicates: 0,
          rejected: 0,
          pending: 0,
        });
        const byId = new Map(rows[role].map((row) => [row.example_id, row]));
        for (const { example_id: id, n, late, x = null, y = null } of records[role]) {
          const row = byId.get(id);
          // In Parquet blocks, a column that has had no value by the first block is text.
          const found = [
            row.n,
            row.late === '' || row.late === null ? null : Number(row.late),
            row.x ?? null,
            row.y ?? null,
          ];
          assert.deepEqual(found, policies[role] === 'drop' ? [n, late, null, null] : [n, late, x, y], `${role} ${id}`);
        }
        const { revisions = [] } = JSON.parse(jobs[role].store.files.get('schema.json'));
        const events = (await collect(readEvents(jobs[role]))).filter(({ type }) => type === 'schema');
        assert.deepEqual(
          events.map(({ revision, added, typed, widened }) => ({ revision, added, typed, widened })),
          revisions,
        );
        assert.deepEqual((await verify(jobs[role])).faults, []);
      }
    },
  };
}

testSeeds('a schema changes and rejects are replayed, with every record once', changesScenario, 10);
