import { expect, onTestFinished, test } from 'vitest';
import { definePipeline, openParty } from '../../src/index.ts';
import { rejectMessage } from '../../src/protocol/rejects.ts';
import { bothParties, collect, eventually } from '../support/pipelines.ts';
import { example, failure } from '../support/records.ts';

async function mended(pair, leader) {
  const party = await openParty(definePipeline({ ...pair.spec, leader }, pair.dir), { role: 'leader' });
  onTestFinished(() => party.close());
  return party;
}

test('rejects of every origin join once their cause is mended, and each record is counted once', async () => {
  const pair = await bothParties({
    partitions: 2,
    leader: { newColumns: 'reject', messageFormat: 'json', maxRejectShare: 0.3 },
  });
  const { leader, jobs } = pair;
  await leader.produce([{ id: 'a', n: 1 }]);
  await leader.produce([example({ id: 'b', tag: 'x' })]);
  await leader.produceFiles(pair.write('late.csv', 'tag;id;n\ny;c;0,5\ntorn\nz;d;many\n'));
  // Its id belongs on one of the two.
  for (const partition of [0, 1])
    await jobs.leader.log.append(jobs.leader.at('raw', partition), [
      { key: null, value: Buffer.from(`{"id":"e","tag":"${partition}"}`) },
    ]);
  await pair.follower.produce(['a', 'b', 'c', 'd', 'e'].map((id) => ({ id })));
  const working = pair.work();
  await eventually(async () => expect((await leader.summary()).leader).toMatchObject({ read: 7, rejected: 6 }));

  expect(await leader.replay()).toMatchObject({ added: 0, rejected: 6 });
  const adding = await mended(pair, { messageFormat: 'json' });
  expect(await adding.replay({ dryRun: true })).toMatchObject({ added: 4, rejected: 2 });
  expect(await adding.replay()).toMatchObject({ added: 4, rejected: 2 });
  expect(await adding.replay()).toMatchObject({ added: 0, rejected: 2 });
  const gone = [];
  const left = await collect(adding.rejects({ onGone: (each) => gone.push(each) }));
  expect([gone, left.map(({ origin }) => origin.replace(/.*\//, '')).sort((a, b) => a.localeCompare(b))]).toEqual([
    [],
    ['late.csv line 3', 'late.csv line 4'],
  ]);

  await pair.finish();
  expect((await working).leader).toMatchObject({ read: 7, joined: 4, duplicates: 1, rejected: 2, pending: 0 });
  expect(await collect(leader.rows())).toContainEqual({ example_id: 'c', id: 'c', n: 0.5, tag: 'y' });
  await expect(adding.replay()).rejects.toMatchObject(failure('ILLEGAL_MOVE', 'ended by finish'));
});

test('a record on which the transform threw goes through the mended one', async () => {
  const pair = await bothParties();
  const transform = (name, body) =>
    pair.write(name, `import { map } from '${import.meta.resolve('rxjs')}'; export default map((r) => (${body}));`);
  const broken = await mended(pair, { transform: transform('broken.mjs', '{ id: r.id, size: r.items.length }') });
  expect(await broken.produce([{ id: 'a', items: [1] }, { id: 'b' }])).toMatchObject({ added: 1, rejected: 1 });
  const sound = await mended(pair, { transform: transform('sound.mjs', '{ id: r.id, size: r.items?.length ?? 0 }') });
  expect(await sound.replay()).toMatchObject({ added: 1, rejected: 0 });
});

test("of release 0.1.0's rejects, which do not say how to read them, only whole JSON and tf.Examples are taken", async () => {
  const { leader, jobs } = await bothParties();
  await leader.produce([{ id: 'a' }]);
  const isNew = 'the schema has no column "x"; declare it under "columns" in a new job';
  const rejects = [
    [Buffer.from('{"id":"b","x":1}'), isNew],
    [example({ id: 'c', x: 1n }), isNew],
    [Buffer.from('d,1'), isNew],
    [example({ id: 'e' }), 'its checksum is wrong'],
  ];
  await jobs.leader.log.append(
    jobs.leader.at('rejects'),
    rejects.map(([record, reason]) => rejectMessage({ record, reason, origin: 'old' })),
  );
  expect(await leader.replay()).toMatchObject({
    added: 2,
    rejects: [{ reason: isNew }, { reason: 'its checksum is wrong' }],
  });
});
