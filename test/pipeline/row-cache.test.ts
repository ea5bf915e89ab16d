import { expect, test, vi } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { BufferPool } from '../../src/base/buffers.ts';
import { bytesOfRecords, CacheRoom, RowCache } from '../../src/job/row-cache.ts';

const MB = 1e6;

/** Two runs of 1,000 rows of 2 KB. Releasing them spoils their memory. */
function stretchFrom(first) {
  const runs = [first, first + 1000].map((firstRow) => {
    const names = Array.from({ length: 1000 }, (_, at) => String(firstRow + at));
    const payloads = ByteColumn.of(names.map((name) => name.padEnd(2000)));
    return {
      firstRow,
      layout: { format: 'json' },
      ids: ByteColumn.of(names),
      times: BigInt64Array.from(names, BigInt),
      payloads,
    };
  });
  const release = vi.fn(() => runs.forEach(({ ids, payloads }) => [ids, payloads].map(({ bytes }) => bytes.fill(0))));
  return { runs, bytes: bytesOfRecords(runs), release };
}

function recordAt(cache, row) {
  const rows = cache.around(row);
  const at = row - rows?.firstRow;
  return rows && [String(rows.ids.at(at)), rows.times[at], String(rows.payloads.at(at)).trim()];
}

test('the rows that still await their block do not keep a whole stretch in memory', () => {
  const cache = new RowCache(new CacheRoom(5 * MB, new BufferPool(MB)), 100);
  const stretch = stretchFrom(0);
  expect(cache.pageBytes).toBe(5 * MB);
  cache.keep(stretch);
  cache.passBlock(1100, 1150);
  expect([cache.isWorthWaiting, stretch.release.mock.calls.length]).toEqual([true, 0]);

  cache.shrink();
  expect([cache.isWorthWaiting, stretch.release.mock.calls.length]).toEqual([false, 1]);
  expect(cache.pageBytes).toBe(5 * MB - 900 * 2032);
  cache.keep(stretchFrom(2000));
  expect([1099, 1100, 1999, 2000].map((row) => recordAt(cache, row))).toEqual([
    undefined,
    ['1100', 1100n, '1100'],
    ['1999', 1999n, '1999'],
    ['2000', 2000n, '2000'],
  ]);
});

test('a stretch that finds the cache full is let go, and those before it stay', () => {
  const cache = new RowCache(new CacheRoom(4 * MB, new BufferPool(MB)), 100);
  const [first, second] = [stretchFrom(0), stretchFrom(2000)];
  cache.keep(first);
  cache.keep(second);
  expect([recordAt(cache, 0), recordAt(cache, 2000)]).toEqual([['0', 0n, '0'], undefined]);
  expect([first, second].map(({ release }) => release.mock.calls.length)).toEqual([0, 1]);
});

test('it keeps as much before the last block as the blocks have overlapped, and no more', () => {
  const firstKeptAfter = (overlap) => {
    const cache = new RowCache(new CacheRoom(MB, new BufferPool(MB)), 100);
    cache.keep(stretchFrom(0));
    cache.passBlock(0, 10);
    cache.passBlock(10, 500);
    cache.passBlock(500 - overlap, 1900);
    cache.shrink();
    return cache.around(1999).firstRow;
  };
  expect([50, 300].map(firstKeptAfter)).toEqual([1900 - 100 - 256, 1900 - 600 - 256]);
});

test('a scan does not wait for a cache that is too small for a block', () => {
  const cache = new RowCache(new CacheRoom(MB, new BufferPool(MB)), 4096);
  cache.keep(stretchFrom(0));
  expect(cache.isWorthWaiting).toBe(false);
});
