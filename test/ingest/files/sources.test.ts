import { readFileSync, rmSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { findInputs, recordsOf } from '../../../src/ingest/files/inputs.ts';
import { zipOf } from '../../support/archives.ts';
import { jsonLines, workspace } from '../../support/cli.ts';
import { bothParties } from '../../support/pipelines.ts';
import { recipe } from '../../support/recipes.ts';
import { collect, failure, take } from '../../support/records.ts';
import { canStartS3, startS3 } from '../../support/s3.ts';

const made = (name) => readFileSync(new URL(`../formats/fixtures/tools/${name}`, import.meta.url));
const rowsIn = (path) => jsonLines(readFileSync(path, 'utf8'));

describe.runIf(canStartS3)('inputs on S3', () => {
  let s3;
  beforeAll(async () => void (s3 = await startS3()), 90_000);
  afterAll(() => s3?.close());
  const put = async (files) => {
    for (const [Key, Body] of Object.entries<any>(files))
      await s3.client.send(new PutObjectCommand({ Bucket: s3.bucket, Key, Body }));
  };
  const find = (key, settings = s3.settings) => findInputs([`s3://${s3.bucket}/${key}`], settings);
  const read = async (files) =>
    take((await Promise.all(files.map((file) => collect(recordsOf(file, { edition: 2 }))))).flat());

  it('are named by key, prefix or glob', async () => {
    await put({
      'a/day=1/part-10.csv': 'id\nb\n',
      'a/day=1/part-2.csv.gz': gzipSync('id\na\n'),
      'a/day=2/[x] é.zip': zipOf({ c: 'id\nc\n' }),
      'a/_temporary/0.csv': 'id\nno\n',
      'a/_SUCCESS': '',
      'ab/other.csv': 'id\nno\n',
    });
    const rowsAt = async (key) => (await read(await find(key))).rows.map(({ id, day = '' }: any) => id + day).join();
    for (const key of ['a', 'a/', 'a/*', 'a/**']) expect(await rowsAt(key)).toBe('a1,b1,c2');
    expect(await rowsAt('a/*/*.csv')).toBe('b1');
    expect(await rowsAt('a/day=2/[x] é.zip')).toBe('c');
    await expect(find('a/*.json')).rejects.toMatchObject(failure('NOT_FOUND', 'a/*.json'));
    await expect(find('a', { ...s3.settings, secretAccessKey: 'wrong' })).rejects.toMatchObject(
      failure('ACCESS_DENIED', 'The input'),
    );
  });

  it('are added once, under any name, and refused when they have changed', async () => {
    const { leader, write } = await bothParties({ s3: s3.settings });
    const url = `s3://${s3.bucket}/b`;
    await put({ 'b/1.csv': 'id\na\nb\n' });
    expect(await leader.produceFiles(url)).toMatchObject({ added: 2 });
    await put({ 'b/2.csv': 'id\nc\n', 'b/empty.csv': '' });
    expect(await leader.produceFiles(url)).toMatchObject({ added: 1, skipped: 2 });
    expect(await leader.produceFiles(write('copy.csv', 'id\nc\n'))).toMatchObject({ added: 0, skipped: 1 });
    await put({ 'b/1.csv': 'id\nz\n' });
    await expect(leader.produceFiles(url)).rejects.toMatchObject(failure('INPUT_CHANGED', 'b/1.csv'));
  });

  it('are read whole over several requests, and never as a mix of two versions', async () => {
    const content = (letter) =>
      `id,x\n${Array.from({ length: 9000 }, (_, id) => `${id},${letter.repeat(1000)}\n`).join('')}`;
    await put({ long: content('x') });
    const files = await find('long');
    expect((await read(files)).ids).toHaveLength(9000);
    await put({ long: content('y') });
    await expect(read(files)).rejects.toMatchObject(failure('INPUT_CHANGED', 'while it was being read'));
  });

  it('are read by the recipe for a warehouse export', async () => {
    await put({ 'exports/visits/day=2024-06-01/0.parquet': made('duckdb.parquet') });
    const { endpoint, accessKeyId, secretAccessKey } = s3.settings;
    const env = { S3_ENDPOINT: endpoint, S3_KEY_ID: accessKeyId, S3_SECRET: secretAccessKey };
    const kitchen = recipe('A warehouse export on S3', env, { 's3://warehouse': `s3://${s3.bucket}` });
    kitchen.write('scores.csv', 'customer,score\n9007199254740993,1\n');
    await kitchen.cook();
    expect(rowsIn(kitchen.path('visits.jsonl'))).toMatchObject([
      { example_id: '9007199254740993', x: 0.5, day: '2024-06-01' },
    ]);
  });

  it("follow a Delta table's log", async () => {
    await put({
      't/old': 'id\n1\n2\n',
      't/new': 'id\n1\n',
      [`t/_delta_log/${'0'.repeat(20)}.json`]: '{"add":{"path":"new"}}',
    });
    const { leader } = await bothParties({ s3: s3.settings });
    expect(await leader.produceFiles(`s3://${s3.bucket}/t`)).toMatchObject({ added: 1 });
  });
});

it('the recipe for a spreadsheet joins its sheets, at their local times', async () => {
  const kitchen = recipe('A spreadsheet');
  kitchen.write('months.xlsx', made('months.xlsx'));
  kitchen.write('cities.csv', Buffer.from('69642cb3c7cad00a322cb1b1bea90a', 'hex'));
  await kitchen.cook();
  expect(rowsIn(kitchen.path('cities.jsonl'))).toEqual([{ example_id: '2', id: '2', 城市: '北京' }]);
  const [{ blockId }] = await kitchen.lines('consume', '--role', 'leader', '--records');
  expect(blockId).toContain(`.${Date.parse('2024-06-01T10:30:05Z') / 1000}-`);
});

it.each(['tfrecord', 'csv', 'parquet'])('an output of %s blocks is an input', async (format) => {
  const { write, run, lines, attempt, path } = workspace();
  const files = [write('a.csv', 'id,x,event_time\n007,0.5,5\n8,1.5,6\n9,2,7\n'), write('b.csv', 'id,y\n007,a\n9,b\n')];
  await run('join', ...files, '--out', 'first', '--block-format', format, '--block-size', 1);
  rmSync(path('first/follower/_SUCCESS'));
  const { stderr } = await attempt('join', 'first/leader', 'first/follower', '--out', 'second');
  expect(stderr).toContain('first/follower has no _SUCCESS');
  const rows = await lines('consume', '-f', 'second/pipeline.yaml', '--role', 'leader', '--records');
  expect(rows.map(({ record }) => record)).toEqual([
    { example_id: '007', id: '007', x: 0.5, event_time: 5 },
    { example_id: '9', id: '9', x: 2, event_time: 7 },
  ]);
});
