import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { inLeaderOrder } from '../../src/join/block-cutter.ts';
import { HashFilter } from '../../src/join/structures/hash-filter.ts';
import { seededHash } from '../../src/join/structures/id-table.ts';
import { LeftoverHashes } from '../../src/join/window/leftover-hashes.ts';
import { range } from '../support/samples.ts';

test('pairs go into the order of the leader’s rows, near or scattered, and equal rows keep theirs', () => {
  const rows = fc.constantFrom(20, 2 ** 40).chain((spread) => fc.array(fc.integer({ min: 0, max: spread })));
  fc.assert(
    fc.property(rows, fc.constantFrom(0, 2 ** 33), (offsets, base) => {
      const leader = offsets.map((offset) => base + offset);
      const follower = leader.map((_, at) => at);
      const keys = { ids: ByteColumn.of(follower.map(String)), times: BigInt64Array.from(follower, BigInt) };
      const sorted = inLeaderOrder({ ...keys, rows: { leader, follower } });

      const expected = follower.toSorted((a, b) => leader[a] - leader[b]);
      expect(sorted.rows).toEqual({ leader: expected.map((at) => leader[at]), follower: expected });
      expect([...sorted.ids].map(Number)).toEqual(expected);
      expect([...sorted.times].map(Number)).toEqual(expected);
    }),
    { seed: 1 },
  );
});

test.each([1, 1000, 60_000])('a filter of %i hashes passes them all, and about its pass rate of others', (count) => {
  const hashes = (prefix, length) =>
    Array.from({ length }, (_, at) => Buffer.from(prefix + at)).map((id) => seededHash(id, 0, id.length, 0));
  const filter = new HashFilter(count);
  const added = hashes('in', count);
  for (const hash of added) filter.add(hash);

  expect(added.every((hash) => filter.mayHave(hash))).toBe(true);
  const passing = hashes('out', 20_000).filter((hash) => filter.mayHave(hash));
  expect(passing.length / 20_000).toBeLessThan(2 * filter.passRate + 0.002);
});

test("the leftovers' hashes stay exact as they grow, and lose none when a filter takes over", () => {
  const hashes = new LeftoverHashes();
  const hashOf = (number) => Math.imul(number, 0x9e3779b1);
  const known = (from, to) => range(from, to).filter((number) => hashes.mayHave(hashOf(number))).length;
  for (let number = 0; number < 100_000; number++) hashes.add(hashOf(number));
  expect([known(0, 100_000), known(100_000, 200_000)]).toEqual([100_000, 0]);
  for (let number = 100_000; number < 1_100_000; number++) hashes.add(hashOf(number));
  expect([known(0, 1000), known(1_099_000, 1_100_000)]).toEqual([1000, 1000]);
  expect(known(2_000_000, 2_010_000)).toBeLessThan(100);
});
