import assert from 'node:assert/strict';
import { byRole, ROLES } from '../../src/base/roles.ts';
import { idOf, picker, range, recordOf, shuffled } from '../support/samples.ts';

/** A join on ids, with disorder, repeats and bad records, held against the intersection of two sets. */
export function windowScenario(random, mostExamples = 90) {
  const pick = picker(random);
  const examples = range(0, Math.floor(random() * mostExamples));
  const numbers = byRole((role) => {
    const share = pick(0.3, 0.8, 1);
    const own = examples.filter(() => random() < share);
    // Only an id that both sides repeat can make a second pair.
    const repeats = own.filter((number) => number % 2 === ROLES.indexOf(role) && random() < 0.1);
    const placed = shuffled(own, random, pick(0, 3, 20, Infinity));
    for (const repeat of repeats) placed.splice(Math.floor(random() * placed.length), 0, repeat);
    return placed;
  });
  const rejects = byRole(() => pick(0, 0, 2));
  const records = byRole((role) => {
    const all: unknown[] = numbers[role].map((number) => recordOf(role, number));
    for (const _ of range(0, rejects[role])) all.splice(Math.floor(random() * all.length), 0, Buffer.from('{"torn'));
    return all;
  });
  const common = new Set(numbers.leader.filter((number) => numbers.follower.includes(number)).map(idOf));

  const mode = pick('at the end', 'at the end', 'often', 'often', 'short horizon', 'never');
  const isExact = mode === 'at the end' || mode === 'often';
  const retention = pick(undefined, undefined, '2s');
  const maxMatchingWindow = pick(2, 8, 32);
  return {
    spec: {
      partitions: pick(1, 2, 3),
      retention,
      blocks: { size: pick(3, 10, 100), interval: pick('300ms', '5s') },
      join: {
        maxMatchingWindow,
        minMatchingWindow: pick(1, maxMatchingWindow),
        reconcile: mode !== 'never',
        reconcileEvery: mode === 'at the end' ? '1h' : '2s',
        reconcileHorizon: mode === 'short horizon' ? '1s' : '7d',
      },
      leader: { rowsTopic: pick(true, false) },
      follower: { blockFormat: pick('tfrecord', 'csv', 'parquet') },
    },
    records,
    pairsBeforeFinish: mode === 'often' && random() < 0.5 ? common.size : 0,
    check({ rows, counts }) {
      const ids = rows.leader.map((row) => row.example_id);
      assert.equal(new Set(ids).size, ids.length, 'an id is joined twice');
      if (isExact) assert.deepEqual(new Set(ids), common);
      else assert(ids.every((id) => common.has(id)));
      for (const role of ROLES) {
        const { read, joined, rejected, duplicates } = counts[role];
        const repeats = numbers[role].length - new Set(numbers[role]).size;
        assert.deepEqual(
          rows[role],
          ids.map((id) => recordOf(role, Number(id.slice(2)))),
        );
        assert.deepEqual([read, joined, rejected], [records[role].length, ids.length, rejects[role]]);
        // A repeat of an id that retention has forgotten is only unmatched.
        if (isExact && !retention) assert.equal(duplicates, repeats);
        else assert(duplicates <= repeats);
      }
    },
  };
}
