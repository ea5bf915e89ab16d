import { expect, test } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { Segments } from '../../src/storage/scratch/segments.ts';
import { Scratch } from '../../src/storage/scratch/spill.ts';
import { range } from '../support/samples.ts';

function addition(rows, atMs) {
  const keys = { ids: ByteColumn.of(rows.map((row) => `id${row}`)), times: BigInt64Array.from(rows, BigInt) };
  return {
    ...keys,
    rows,
    hashes: [Int32Array.from(rows)],
    sequence: atMs,
    arrivedMs: atMs,
    sinceMs: atMs,
    isNew: true,
  };
}

test.each([0, 30_000, 2 ** 30])('with %i bytes of memory, a segment gives back any of its entries', (budget) => {
  const segments = new Segments(new Scratch(budget), 1000);
  for (const at of range(0, 20)) segments.add(addition(range(100 * at, 100 * at + 100), at));
  const [segment] = segments.all;
  const { ids, times, rows, tags } = segment.pick([0, 99, 100, 101, 900, 1999], (row) => row !== 101);

  expect(rows).toEqual([0, 99, 100, 900, 1999]);
  expect([[...ids].map(String), [...times].map(Number)]).toEqual([rows.map((row) => `id${row}`), rows]);
  expect(tags).toEqual([0, 0, 1, 9, 19]);
  expect(segment.filter(0, 150)).toEqual(Int32Array.from(range(150, 2000)));
  segments.close();
});

test('segments are dropped whole, and those that share their file stay readable', () => {
  const segments = new Segments(new Scratch(0), 10);
  for (const atMs of range(0, 100)) segments.add(addition([atMs], atMs));
  segments.drop(({ newestMs }) => newestMs < 55);

  expect(segments.all.flatMap((segment) => segment.pick(range(0, 10), () => true).rows)).toEqual(range(50, 100));
  segments.close();
});
