import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packBlock, unpackBlock } from '../../src/records/output/block-payloads.ts';
import { readBlock } from '../../src/records/rows.ts';
import { bothParties, collect } from '../support/pipelines.ts';
import { hasDataTools, runDocumented } from '../support/python.ts';
import { takeText } from '../support/records.ts';

const PAYMENTS = `example_id,amount,paid,at,day,count
007,1234567.89,true,2024-06-01T10:00:00.123456Z,2024-06-01,9007199254740993
NA,0.1,false,2024-06-01T12:00:00+02:00,1969-12-31,
c,,,,,-1
`;
const ROWS = [
  {
    example_id: '007',
    amount: 1_234_567.89,
    paid: true,
    at: '2024-06-01T10:00:00.123456Z',
    day: '2024-06-01',
    count: 9_007_199_254_740_993n,
  },
  { example_id: 'NA', amount: 0.1, paid: false, at: '2024-06-01T10:00:00Z', day: '1969-12-31', count: null },
  { example_id: 'c', amount: null, paid: null, at: null, day: null, count: -1 },
];

/** The follower's blocks are TFRecord. */
async function joined() {
  const pair = await bothParties({ blocks: { size: 2 }, leader: { blockFormat: 'parquet' } });
  await pair.leader.produceFiles(pair.write('payments.csv', PAYMENTS));
  await pair.follower.produce(ROWS.map(({ example_id }) => ({ example_id, label: 1 })));
  await pair.finish();
  await pair.work();
  return pair;
}

test('amounts, booleans and times come out as they went in, through the library, consume and export', async () => {
  const pair = await joined();
  expect(await collect(pair.leader.rows())).toEqual(ROWS);
  const flags = ['-f', 'pipeline.yaml', '--role', 'leader'];
  expect(await pair.run('consume', ...flags, '--records')).toContain(
    '"amount":1234567.89,"paid":true,"at":"2024-06-01T10:00:00.123456Z"',
  );
  await pair.run('export', ...flags, '--to', 'all.csv');
  expect(readFileSync(pair.path('all.csv'), 'utf8')).toBe(PAYMENTS.replace('12:00:00+02:00', '10:00:00Z'));
});

test('verify holds them against blocks of another format, and notices a changed byte', async () => {
  const pair = await joined();
  expect((await pair.leader.verify()).digest).toBe((await pair.follower.verify()).digest);
  const [{ address }] = await collect(pair.leader.blocks());
  const bytes = readFileSync(address);
  bytes[40] ^= 1;
  writeFileSync(address, bytes);
  expect(await pair.attempt('verify', '-f', 'pipeline.yaml', '--role', 'leader')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('fails its checksum'),
  });
});

test.skipIf(!hasDataTools)('pandas, polars and DuckDB read them with the calls that the docs give', async () => {
  const { dir } = await joined();
  const printed = runDocumented(
    'docs/training.md',
    'import glob',
    `for frame in (polars.from_pandas(in_pandas), in_polars, polars.from_arrow(in_duckdb.arrow())):
    print(frame.select("example_id", "amount", "paid", polars.col("at").dt.epoch("us"), polars.col("day").dt.year()).rows())`,
    dir,
  );
  const rows =
    "[('007', 1234567.89, True, 1717236000123456, 2024), ('NA', 0.1, False, 1717236000000000, 1969), ('c', None, None, None, None)]\n";
  expect(printed).toBe(rows.repeat(3));
});

test('a Parquet block keeps the sign of a zero', async () => {
  const zeros = Array.from({ length: 100 }, (_, at) => (at % 2 ? '-0.0' : '0.0'));
  const lines = zeros.map((zero, at) => `{"id":"${at}","x":${zero},"xs":[${zero}]}\n`);
  const { schema, block } = await takeText(lines.join(''), { blockFormat: 'parquet' });
  const rows = readBlock(await unpackBlock(await packBlock(block, schema), schema, 'block'), schema, 'block');
  expect(rows.map(({ x, xs }) => [x, xs])).toEqual(zeros.map((zero) => [Number(zero), [Number(zero)]]));
});
