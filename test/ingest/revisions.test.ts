import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ByteWriter } from '../../src/base/bytes.ts';
import { MAX_ADDED_COLUMNS, MAX_PARQUET_VALUES, MAX_REVISIONS } from '../../src/base/limits.ts';
import { definePipeline, openParty } from '../../src/index.ts';
import { admit } from '../../src/records/admit.ts';
import { rowEncoder } from '../../src/records/output/row-encoder.ts';
import { decodeRow } from '../../src/records/rows.ts';
import { ChangeSurvey } from '../../src/records/schema/change-survey.ts';
import { atRevision, revise } from '../../src/records/schema/revisions.ts';
import { decodeExample } from '../support/examples.ts';
import { bothParties, collect, eventually } from '../support/pipelines.ts';
import { example, failure, messages, recordsOf, stretchesOf, take, takeFile } from '../support/records.ts';
import { range } from '../support/samples.ts';

const ADD = { newColumns: 'add' };
const rows = (...all) => recordsOf(all, 0);
const first = take([rows({ id: 'a', n: 1, list: [1], event_time: 1_700_000_000 })]).schema;
const changesFor = (records, schema = first, policy = ADD) => new ChangeSurvey(schema, policy).add(records).columns();
const reasonsFor = (records, schema = first, policy = ADD) =>
  admit(schema, records, policy).rejects.map(({ reason }) => reason);

describe('a schema', () => {
  test('gains columns and widens integers, for those records alone that are otherwise sound', () => {
    const records = rows(
      { id: 'b', x: 1, blank: null },
      { id: 'c', x: 1.5, list: [0.5] },
      { y: 1 },
      { id: 'd', z: 1, n: 'many' },
    );
    expect(changesFor(records)).toEqual([
      { name: 'x', type: 'float32' },
      { name: 'list', type: 'float32[]' },
    ]);
  });

  test.each([
    [{ n: 0.5 }, { newColumns: 'drop' }, 'declare it as float32'],
    [{ n: 0.5 }, { newColumns: 'reject' }, 'declare it as float32'],
    [{ n: 0.5 }, { ...ADD, declared: ['n'] }, 'declare it as float32'],
    [{ event_time: 1_700_000_000.5 }, ADD, 'declare it as float32'],
    [{ n: 2n ** 70n }, ADD, 'in a new job'],
    [{ N: 1 }, ADD, 'differs only in letter case'],
    [{ x: 1 }, { newColumns: 'reject' }, 'set newColumns to add or drop'],
    [Object.fromEntries(range(0, MAX_ADDED_COLUMNS + 1).map((at) => [`key${at}`, 1])), ADD, 'at most 1000 columns'],
  ])('stays as it is for record %#, which is rejected', (record, policy, reason) => {
    expect(reasonsFor(rows({ id: 'b', ...record }), first, policy)).toEqual([expect.stringContaining(reason)]);
  });

  test('of Parquet blocks takes no record whose lists pass the limit', () => {
    const records = messages('json', [`{"id":"b","list":[${'1,'.repeat(MAX_PARQUET_VALUES)}1]}`]);
    expect(reasonsFor(records, { ...first, blockFormat: 'parquet' })).toEqual([
      expect.stringContaining('limit for Parquet blocks is 1000000'),
    ]);
  });

  test('stops changing at its last revision', () => {
    const revisions = range(2, MAX_REVISIONS + 1).map((revision) => ({ revision, added: [], typed: [], widened: [] }));
    expect(reasonsFor(rows({ id: 'b', x: 1 }, { id: 'c' }), { ...first, revisions })).toEqual([
      expect.stringContaining('limit of 1000 revisions'),
    ]);
  });

  test('gives back each of its revisions, and takes no proposal that has lost', () => {
    const untyped = { ...first, columns: [...first.columns, { name: 'u', type: 'string' }], untyped: ['u'] };
    const proposals = [
      { x: 'int64', X: 'string' },
      { u: 'int64', n: 'float32' },
      { x: 'float32', u: 'float32' },
    ];
    const all = [untyped];
    for (const each of proposals)
      all.push(
        revise(
          all.at(-1),
          Object.entries(each).map(([name, type]) => ({ name, type })),
        ),
      );
    const last = all[3];
    expect([1, 2, 3, 4].map((revision) => JSON.stringify(atRevision(last, revision)))).toEqual(
      all.map((each) => JSON.stringify(each)),
    );
    expect(last.revisions[0].added).toEqual([{ name: 'x', type: 'int64' }]);
    expect(
      revise(last, [
        { name: 'x', type: 'string' },
        { name: 'n', type: 'int64' },
      ]),
    ).toBe(last);
  });

  test('has new columns dropped from records of every layout', async () => {
    const [csv] = await stretchesOf('x,id,n\n"p,q",b,2\n');
    for (const records of [
      csv,
      rows({ x: 1, id: 'b', n: 2 }),
      messages('tfexample', [example({ x: 1, id: 'b', n: 2n })]),
    ]) {
      const { batch, dropped } = admit(first, records, { newColumns: 'drop' });
      expect([dropped, decodeRow(batch.layout, batch.payloads.at(0))]).toEqual([
        ['x'],
        { id: 'b', n: records === csv ? '2' : 2 },
      ]);
    }
  });

  test('that has widened writes features of integers as floats', () => {
    const widened = revise(first, changesFor(messages('tfexample', [example({ id: 'b', n: 0.5 })])));
    const payload = example({ example_id: 'c', id: 'c', n: 3n, list: [4n] });
    expect(reasonsFor(messages('tfexample', [payload]), widened)).toEqual([]);
    const out = new ByteWriter();
    rowEncoder(widened).write(out, { format: 'tfexample' }, Buffer.from('c'), 0, 1, payload, 0, payload.length);
    expect(decodeExample(out.view().subarray(12, -4))).toMatchObject({
      n: { kind: 'float_list', values: [3] },
      list: { kind: 'int64_list', values: [4n] },
    });
  });
});

const withLeader = (pair, leader) => openParty(definePipeline({ ...pair.spec, leader }, pair.dir), { role: 'leader' });

test.each(['tfrecord', 'csv', 'parquet'])(
  '%s blocks keep their revision, and are read across them',
  async (blockFormat) => {
    const pair = await bothParties({ blocks: { size: 1 }, leader: { blockFormat, messageFormat: 'json' } });
    const { leader, jobs, outputs } = pair;
    const published = (blocks) => eventually(async () => expect((await leader.summary()).blocks).toBe(blocks));
    await pair.follower.produce(['a', 'b', 'c'].map((id) => ({ id })));
    await leader.produce([{ id: 'a', n: 2 ** 24 + 1 }]);
    const working = pair.work();
    await published(1);
    expect((await leader.produce([{ id: 'b', n: 2, tag: 'new' }])).warnings).toEqual([
      'Revision 2 of the schema adds "tag" as string.',
    ]);
    await published(2);
    await jobs.leader.log.append(jobs.leader.at('raw'), [{ key: null, value: Buffer.from('{"id":"c","n":0.5}') }]);
    await published(3);
    const before = await Promise.all((await collect(leader.blocks())).map((block) => block.bytes()));
    for (const name of ['data_block', '_revisions']) rmSync(`${outputs.leader}/${name}`, { recursive: true });
    await pair.finish();
    await working;

    const blocks = await collect(leader.blocks());
    expect(await Promise.all(blocks.map((block) => block.bytes()))).toEqual(before);
    expect(blocks.map(({ revision }) => revision)).toEqual([1, 2, 3]);
    expect(readdirSync(`${outputs.leader}/_revisions`)).toEqual([
      'partition_0000.00000001.2',
      'partition_0000.00000002.3',
    ]);
    const noTag = blockFormat === 'csv' ? '' : null;
    expect((await collect(leader.rows())).map(({ n, tag }) => [n, tag])).toEqual([
      [2 ** 24 + 1, undefined],
      [2, 'new'],
      [0.5, noTag],
    ]);
    const changes = [
      { revision: 2, added: [{ name: 'tag', type: 'string' }], widened: [] },
      { revision: 3, added: [], widened: [{ name: 'n', type: blockFormat === 'parquet' ? 'float64' : 'float32' }] },
    ];
    expect((await collect(leader.events())).filter(({ type }) => type === 'schema')).toMatchObject(changes);
    expect(JSON.parse(readFileSync(`${outputs.leader}/schema.json`, 'utf8'))).toMatchObject({
      revision: 3,
      revisions: changes,
    });
    expect(existsSync(`${outputs.follower}/_revisions`)).toBe(false);

    for (const ending of ['csv', 'jsonl', 'parquet', 'tfrecord']) {
      await leader.export(pair.path(`all.${ending}`));
      const read = await takeFile(pair.path(`all.${ending}`), { blockFormat: 'csv' });
      expect(read.rows.map(({ n, tag }) => [n, tag])).toEqual([
        [2 ** 24 + (ending === 'tfrecord' ? 0 : 1), ''],
        [2, 'new'],
        [0.5, ''],
      ]);
    }

    const offline = await openParty(definePipeline({ ...pair.spec, logFolder: 'none' }, pair.dir), { role: 'leader' });
    for (const party of [leader, offline]) expect(await party.verify()).toMatchObject({ ok: true, rows: 3 });
    renameSync(`${outputs.leader}/_revisions/partition_0000.00000001.2`, pair.path('mark'));
    expect((await leader.verify()).faults).toEqual(['_revisions/partition_0000.00000001.2: it is missing.']);
    expect((await offline.verify()).ok).toBe(false);
    await offline.close();
  },
);

test("a later file's new column has the type of its last value too", async () => {
  const pair = await bothParties();
  await pair.leader.produce([{ id: 'a' }]);
  const lines = range(0, 1500).map((at) => `${'i'.repeat(1000)}${at},${at}`);
  const produced = await pair.leader.produceFiles(pair.write('late.csv', `id,zip\n${lines.join('\n')}\nz,N1 9GU\n`));
  expect(produced).toMatchObject({ added: 1501, rejected: 0 });
  expect(produced.warnings).toEqual([
    'Revision 2 of the schema adds "zip" as string.',
    expect.stringContaining('N1 9GU'),
  ]);
});

test('a pipeline may declare a new or a wider column for a running job, but no other type', async () => {
  const pair = await bothParties({ leader: { newColumns: 'reject' } });
  await pair.leader.produce([{ id: 'a', n: 1 }]);
  const [wider, other] = [
    await withLeader(pair, { newColumns: 'reject', columns: { n: 'float32', zip: 'string' } }),
    await withLeader(pair, { columns: { n: 'string' } }),
  ];
  expect(await wider.produce([{ id: 'b', n: 0.5, zip: 7 }])).toMatchObject({ added: 1 });
  await expect(other.produce([])).rejects.toMatchObject(
    failure('SETTINGS_DIFFER', '"n" as string now and float32 in the job'),
  );
  await Promise.all([wider.close(), other.close()]);
});
