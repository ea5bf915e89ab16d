import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { readFile } from '../../../src/ingest/files/read.ts';
import { decodeRow } from '../../../src/records/rows.ts';
import { bothParties } from '../../support/pipelines.ts';
import { collect, take } from '../../support/records.ts';

const pathOf = (name) => fileURLToPath(new URL(`fixtures/${name}.parquet`, import.meta.url));
const read = (name, edition?) => collect(readFile(pathOf(name), edition));

describe('Parquet that pyarrow wrote', () => {
  it('keeps the value, the unit and the type of every column', async () => {
    const { rows, types, rejects } = take(await read('types'));
    const found = Object.keys(types).map((name) => [name, [types[name], rows[0][name], rows[1][name]]]);
    expect(rejects).toEqual([]);
    expect(Object.fromEntries(found.slice(2))).toEqual({
      flag: ['int64', 1, null],
      int8: ['int64', -128, null],
      uint32: ['int64', 4294967295, null],
      uint64: ['string', '18446744073709551615', null],
      half: ['float32', 1.5, null],
      huge: ['string', '1e+300', null],
      money: ['float32', -12.5, null],
      day: ['string', '2021-06-21', null],
      instant: ['string', '2021-06-21T15:30:00.250Z', null],
      naive: ['string', '2021-06-21T15:30:00.250000000', null],
      clock_ms: ['string', '15:30:00.250', null],
      clock_ns: ['string', '15:30:00.250000000', null],
      span_s: ['int64', -90, null],
      span_ms: ['float32', 90.5, null],
      spans: ['float32[]', [90.5], null],
      digits: ['string', '123', null],
      uuid: ['string', '00000000-0000-0000-0000-000000000001', null],
      pairs: ['string', '{"k":1}', null],
      record: ['string', '{"at":"15:30:00.250000","n":null}', null],
      vector: ['float32[]', [0.5, 1], [2, 3]],
      words: ['string[]', ['NA', ''], []],
      holes: ['string', '[1,null]', '[2]'],
      word_holes: ['string', '["x"]', '[null]'],
      matrix: ['string', '[[1],[]]', null],
      records: ['string', '[{"n":1}]', null],
      no_integers: ['int64', null, null],
      no_floats: ['float32[]', [], null],
      'a.b': ['int64', 7, null],
    });
  });

  it('draws a warning for each column that has another unit or type than in the file, and for no other', async () => {
    expect(take(await read('types')).warnings).toEqual([
      ...['span_s', 'spans', 'span_ms'].map((name) => `The durations in "${name}" are read as seconds.`),
      expect.stringMatching(/"uint64" has integers .* as string because of "18446744073709551615"/),
      expect.stringMatching(/"huge" has floats .* as string because of "1e\+300"/),
      expect.stringMatching(/"holes" has lists of integers .* as string because of "\[1,null\]" .*row 1/),
      expect.stringMatching(/"word_holes" has lists of text .* as string because of "\[null\]" .*row 2/),
    ]);
  });

  it('means the same across files that differ in units, and names those that differ in types', async () => {
    const { rows, warnings } = take([...(await read('drift-1')), ...(await read('drift-2'))]);
    expect(rows).toMatchObject([
      { span: 90.5, clock: '15:30:00.250', code: '7', amount: 1, later: null, width: 1 },
      { span: 90.5, clock: '15:30:00.250000', code: 'NA', amount: 2.5, later: 3, width: 2 ** 40 },
    ]);
    expect(warnings).toEqual([
      expect.stringContaining('read as seconds'),
      expect.stringMatching(/"code" has integers in .*drift-1.parquet and text in .*drift-2.parquet, .* as string/),
      expect.stringMatching(/"amount" has integers in .* and floats in .* as float32/),
    ]);
  });

  it('names a column that a later file gives another type than the job has', async () => {
    const { leader } = await bothParties();
    await leader.produceFiles(pathOf('drift-2'));
    expect((await leader.produceFiles(pathOf('drift-1'))).warnings).toContainEqual(
      expect.stringMatching(/"code" has integers in .*drift-1.parquet, and is taken as string/),
    );
  });

  it('keeps its counts of ticks in a job of the first edition', async () => {
    const [{ layout, payloads }] = await read('types', 1);
    expect(decodeRow(layout, payloads.at(0))).toMatchObject({
      span_ms: 90_500,
      clock_ms: 55_800_250,
      naive: '2021-06-21T15:30:00.250000000Z',
    });
  });
});
