import assert from 'node:assert/strict';
import { byRole, ROLES } from '../../src/base/roles.ts';
import { picker, range } from '../support/samples.ts';

/** One join for each key, on the records that the earlier ones have left unmatched. */
function waterfall(records, keys, duplicates) {
  const left = byRole((role) => records[role].filter((record) => keys.some((key) => record[key])));
  const [pairs, repeats]: [any[], any] = [[], byRole(() => 0)];
  for (const key of keys) {
    for (const value of new Set(ROLES.flatMap((role) => left[role].flatMap((record) => record[key] || [])))) {
      const lines = byRole((role) => left[role].filter((record) => record[key] === value));
      const count = Math.min(lines.leader.length, lines.follower.length, duplicates === 'each' ? Infinity : 1);
      for (const at of range(0, count)) pairs.push([`${key}:${value}`, lines.leader[at].note, lines.follower[at].note]);
      for (const role of ROLES) {
        const gone = lines[role].filter((_, at) => at < count || (at > 0 && duplicates === 'first'));
        repeats[role] += gone.length - count;
        left[role] = left[role].filter((record) => !gone.includes(record));
      }
    }
  }
  return { pairs, repeats };
}

/** A join on several keys, with missing ones, shared phones and repeated addresses, held against a naive waterfall. */
export function keysScenario(random, mostRecords = 60) {
  const pick = picker(random);
  const below = (limit) => Math.floor(random() * limit);
  const mode = pick('at the end', 'often', 'often', 'at the horizon');
  const keys = mode === 'at the horizon' ? ['email', 'phone'] : pick(['email', 'phone'], ['email', 'phone', 'card']);
  const duplicates = pick('first', 'first', 'each');
  const records = byRole((role) => {
    const used = new Set();
    return range(0, 5 + below(mostRecords)).map((at) => {
      const person = below(mostRecords);
      // With `first`, an address that both sides repeat can make a second pair.
      const mayHave = duplicates === 'each' || !used.has(person) || person % 2 === ROLES.indexOf(role);
      used.add(person);
      // All keys draw on the same values, and some of those need escaping.
      const values = {
        email: mayHave && `v|${person}\\`,
        phone: `v|${below(mostRecords / 2)}\\`,
        card: `v${below(9)}`,
      };
      const held = keys.map((key) => [key, (at === 0 || random() < 0.7) && values[key] ? values[key] : pick('', null)]);
      return { ...Object.fromEntries(held), note: `${role}-secret-${at}` };
    });
  });
  const { pairs, repeats } = waterfall(records, keys, duplicates);
  /** Of an address's records, the window may take a later one than the first. */
  const describe = (pair): string =>
    duplicates === 'first' && pair[0].startsWith('email:') ? pair[0] : pair.join(' ');

  return {
    spec: {
      partitions: pick(1, 3),
      blocks: { size: pick(3, 100), interval: '300ms' },
      join: {
        keys,
        duplicates,
        maxMatchingWindow: pick(2, 8, 32),
        reconcileEvery: mode === 'at the end' ? '1h' : '1s',
        reconcileHorizon: mode === 'at the horizon' ? '6s' : '7d',
      },
      leader: { maxRejectShare: 1 },
      follower: { maxRejectShare: 1, blockFormat: pick('tfrecord', 'csv') },
    },
    records,
    ...(mode === 'at the horizon' && { absence: { role: pick(...ROLES), ms: 15_000 }, settlesBeforeFinish: true }),
    pairsBeforeFinish: mode === 'often' ? pairs.filter(([id]) => id.startsWith('email:')).length : 0,
    check({ rows, counts, pairsByKey }) {
      const found = rows.leader.map(({ example_id, note }, at) => [example_id, note, rows.follower[at].note]);
      assert.deepEqual(found.map(describe).sort(), pairs.map(describe).sort());
      for (const key of keys) assert.equal(pairsByKey[key], pairs.filter(([id]) => id.startsWith(`${key}:`)).length);
      for (const role of ROLES) {
        assert(rows[role].every((row) => keys.some((key) => row.example_id === `${key}:${row[key]}`)));
        assert.equal(counts[role].rejected, records[role].filter((record) => !keys.some((key) => record[key])).length);
        if (mode !== 'at the horizon') assert.equal(counts[role].duplicates, repeats[role]);
      }
    },
  };
}
