import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { splitRecords } from '../../../src/records/example/tfrecord.ts';
import { blockIds, readBlock } from '../../../src/records/rows.ts';
import { writeTable } from '../../../src/reports/export/table.ts';
import { decodeExample } from '../../support/examples.ts';
import {
  example,
  failure,
  messages,
  recordsOf,
  SEEDED,
  scratchFolder,
  take,
  takeFile,
  takeText,
} from '../../support/records.ts';

describe('a row of a block', () => {
  it("has one example_id, as bytes, though the input's was an int64", () => {
    const { block } = take([messages('tfexample', [example({ a: 1n, example_id: 42n, z: 0.5 })])]);
    const [payload] = splitRecords(block, 'block');
    expect(payload).toEqual(example({ example_id: '42', a: 1n, z: 0.5 }));
  });

  it('leaves a missing number out, for the trainer to default', async () => {
    const { block } = await takeText('example_id,x\na,NA\nb,1\n');
    expect(Object.keys(decodeExample(splitRecords(block, 'block')[0]))).toEqual(['example_id']);
  });

  it("keeps every value's text from CSV to CSV", async () => {
    const text = 'example_id,n,x,note\n007,5e+05,1.50,"a, ""b""\r\nc"\n8,NA,0.10000000000000001," d"\n';
    expect(String((await takeText(text, { blockFormat: 'csv' })).block)).toBe(text);
  });

  it('has a decimal point in CSV where the input had a comma', async () => {
    const { block, rows } = await takeText('example_id;x\na;1,234\n', { blockFormat: 'csv' });
    expect([String(block), rows[0].x]).toEqual(['example_id,x\na,1.234\n', 1.234]);
  });

  it('holds the same values in either block format', () => {
    const features = fc.record({
      example_id: fc.string({ unit: 'binary', minLength: 1 }),
      n: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
      f: fc.float(),
      b: fc.oneof(fc.uint8Array(), fc.string(), fc.constant('{"base64":"/w=="}')),
      fs: fc.array(fc.float(), { minLength: 2 }),
      bs: fc.array(fc.oneof(fc.uint8Array(), fc.string()), { minLength: 2 }),
    });
    fc.assert(
      fc.property(features, (row) => {
        const records = messages('tfexample', [example(row)]);
        expect(take([records], { blockFormat: 'csv' }).rows).toEqual(take([records]).rows);
      }),
      SEEDED,
    );
  });
});

describe('reading a block', () => {
  it.each(['tfrecord', 'csv'])('sees through gzip and zlib, in %s', async (blockFormat) => {
    const { block, schema, rows } = await takeText('id,x\na,1\nb,2\n', { blockFormat });
    expect(readBlock(gzipSync(block), schema, 'b')).toEqual(rows);
    expect(blockIds(deflateSync(block), schema, 'b').map(String)).toEqual(['a', 'b']);
  });

  it.each(['tfrecord', 'csv'])('says that a cut or changed block is corrupt, in %s', async (blockFormat) => {
    const { block, schema } = await takeText('id,x\na,1\n', { blockFormat });
    const changed = Buffer.from(block).fill('?', block.length - 2, block.length - 1);
    for (const bytes of [block.subarray(0, -1), changed, gzipSync(block).subarray(0, -9)]) {
      expect(() => readBlock(bytes, schema, 'b.data')).toThrow(expect.objectContaining(failure('CORRUPT', 'b.data')));
    }
  });
});

describe('a table', () => {
  const records = recordsOf(
    [
      { example_id: '007', n: 9007199254740993n, f: 0.1, s: 'é,"\n', b: Buffer.from([255]), ns: [1, 2], fs: [0.5] },
      { example_id: '8', n: null, f: NaN, s: '', b: 'text', ns: [], fs: null },
    ],
    0,
  );

  describe.each(['tfrecord', 'csv'])('of %s blocks', (blockFormat) => {
    it.each(['csv', 'jsonl', 'parquet', 'tfrecord'])('keeps every value as .%s', async (ending) => {
      const { block, schema, rows, types } = take([records], { blockFormat });
      const path = join(scratchFolder(), 'new', `table.${ending}`);
      await writeTable(
        path,
        schema,
        ['first', 'second'].map((name) => ({ bytes: block, name })),
      );
      expect((await takeFile(path, { columns: types })).rows).toEqual([...rows, ...rows]);
    });
  });

  it('keeps the digits of CSV blocks in Parquet', async () => {
    const { block, schema } = await takeText('example_id,f\na,0.1234567890123\n', { blockFormat: 'csv' });
    const path = join(scratchFolder(), 'table.parquet');
    await writeTable(path, schema, [{ bytes: block, name: 'block' }]);
    expect((await takeFile(path, { blockFormat: 'csv' })).rows[0].f).toBe(0.1234567890123);
  });

  it('appears only when complete, and not at all when given up', async () => {
    const { block, schema } = take([records]);
    const folder = scratchFolder();
    function* blocks() {
      yield { bytes: block, name: 'block' };
      expect(readdirSync(folder)).not.toContain('table.csv');
      throw new Error('given up');
    }
    await expect(writeTable(join(folder, 'table.csv'), schema, blocks())).rejects.toThrow('given up');
    expect(readdirSync(folder)).toEqual([]);
  });

  it('has its header even with no rows', async () => {
    const path = join(scratchFolder(), 'table.CSV');
    await writeTable(path, (await takeText('id,x\n')).schema, []);
    expect(readFileSync(path, 'utf8')).toBe('example_id,id,x\n');
  });

  it('needs a name that tells its format', async () => {
    await expect(writeTable('t.xlsx', take([]).schema, [])).rejects.toMatchObject(failure('USAGE', '.parquet'));
  });
});

it.each([0, 4095, 4096, 4097, 8192])('a list of %i values is whole in a CSV block', async (length) => {
  const list = Array.from({ length }, (_, at) => at);
  const rules = { blockFormat: 'csv', columns: { list: 'int64[]' } };
  const { rows } = await takeText(`${JSON.stringify({ id: 'a', list })}\n`, rules);
  expect(rows).toMatchObject([{ list }]);
});
