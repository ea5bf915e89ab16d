import assert from 'node:assert/strict';
import { byRole, ROLES } from '../../src/base/roles.ts';
import { EXPRESSIONS, eventsOf, naiveJoin } from '../attribution/naive.ts';
import { idOf, picker, range, recordOf, shuffled } from '../support/samples.ts';

const COLUMNS = { event_time: 'int64', user: 'string', click: 'string', item: 'int64', price: 'int64', note: 'string' };
const notesOf = (rows) => rows.map(({ note }) => note);

/** Conversions go to impressions by an expression, held against a nested loop. */
export function attributionScenario(random) {
  const pick = picker(random);
  const [on, holds] = pick(...Object.entries(EXPRESSIONS));
  const duplicates = pick('first', 'first', 'all');
  const delay = pick(2, 20, 1000);
  const pace = pick('in order', 'in order', 'within the grace', 'short horizon');
  const isShuffled = pace === 'within the grace' || (duplicates === 'all' && pace === 'in order');
  const records = byRole((role) => {
    const events = eventsOf(role, Math.floor(random() * (duplicates === 'all' ? 50 : 120)), random);
    return shuffled(events, random, isShuffled ? Infinity : 0);
  });
  const negatives = pick(undefined, {}, { filter: 'et(item, 11) or et(item, 21)' });
  const party = () => ({ columns: COLUMNS, statsBy: ['item'], blockFormat: pick('tfrecord', 'csv') });
  const expected = naiveJoin(records, holds, delay, duplicates === 'all' ? 'all' : 'latest');
  return {
    spec: {
      partitions: pick(1, 2, 3),
      retention: pick(undefined, '2s'),
      blocks: { size: pick(3, 10, 100), interval: pace === 'within the grace' ? '1h' : pick('300ms', '2s') },
      join: {
        on,
        duplicates,
        negatives,
        maxConversionDelay: `${delay}s`,
        reconcile: isShuffled || pick(true, false),
        reconcileEvery: pick('1h', '2s'),
        reconcileHorizon: pace === 'short horizon' ? '1s' : '7d',
      },
      leader: { ...party(), share: ['user', 'click', 'item', 'price'] },
      follower: party(),
    },
    records,
    pairsBeforeFinish: duplicates === 'all' && pace === 'in order' && random() < 0.5 ? expected.length : 0,
    check(result) {
      const pairs = checkRows(result, records, (record) => negatives && (!negatives.filter || record.item !== 12));
      const wanted = expected.map((pair) => String(notesOf(pair)));
      if (pace === 'short horizon') assert(pairs.every(([impression, conversion]) => holds(impression, conversion)));
      else assert.deepEqual(pairs.map((pair) => String(notesOf(pair))).sort(), wanted.sort());
      if (duplicates === 'first') assert.equal(result.counts.follower.joined, pairs.length);
    },
  };
}

/** A join on ids that both sides repeat, which gives every pair. */
export function repeatsScenario(random) {
  const pick = picker(random);
  const ids = pick(1, 10, 60);
  const records = byRole((role) =>
    range(0, Math.floor(random() * (ids === 1 ? 15 : 80))).map((number) => ({
      ...recordOf(role, number),
      example_id: idOf(Math.floor(random() * ids)),
    })),
  );
  const expected = naiveJoin(records, (a, b) => a.example_id === b.example_id, Infinity, 'all');
  return {
    spec: {
      partitions: pick(1, 2),
      retention: pick(undefined, '2s'),
      blocks: { size: pick(7, 100), interval: '300ms' },
      join: { duplicates: 'all' },
    },
    records,
    pairsBeforeFinish: pick(0, expected.length),
    check(result) {
      const found = checkRows(result, records, () => false);
      assert.deepEqual(found.map(notesOf).map(String).sort(), expected.map(notesOf).map(String).sort());
    },
  };
}

/** The window's join with negatives, with and without reconciliation. */
export function negativesScenario(random) {
  const pick = picker(random);
  const examples = range(0, Math.floor(random() * 120));
  const records = byRole((role) => {
    const own = examples
      .filter(() => random() < 0.7)
      .map((number) => ({ ...recordOf(role, number), item: number % 3 }));
    return shuffled(own, random, pick(0, 20, Infinity));
  });
  const mode = pick('at the end', 'often', 'short horizon', 'never');
  const filter = pick(undefined, 'et(item, 1)');
  return {
    spec: {
      partitions: pick(1, 2),
      retention: pick(undefined, '2s'),
      blocks: { size: pick(3, 100), interval: pick('300ms', '5s') },
      join: {
        negatives: { filter },
        maxMatchingWindow: pick(2, 16),
        reconcile: mode !== 'never',
        reconcileEvery: mode === 'at the end' ? '1h' : '2s',
        reconcileHorizon: mode === 'short horizon' ? '1s' : '7d',
      },
      leader: { share: 'item' },
    },
    records,
    check(result) {
      const pairs = checkRows(result, records, ({ item }) => !filter || item === 1);
      assert(pairs.every(([leader, follower]) => leader.example_id === follower.example_id));
      const common = naiveJoin(records, (a, b) => a.example_id === b.example_id, Infinity, 'all');
      if (mode === 'at the end' || mode === 'often') assert.equal(pairs.length, common.length);
    },
  };
}

/**
 * Holds the counts and the negatives to the pairs.
 * @param isSampled Whether a leader's record is a negative if it is in no pair.
 * @returns The pairs, as the records that were produced.
 */
function checkRows({ rows, metas, counts, totals }, records, isSampled) {
  const flags = metas.flatMap(({ joined }) => joined);
  const recordFor = (role, at) => records[role].find(({ note }) => note === rows[role][at].note);
  const slotsOf = (wanted) => flags.flatMap((flag, at) => (flag === wanted ? [at] : []));
  const pairs = slotsOf(1).map((at) => ROLES.map((role) => recordFor(role, at)));
  assert.equal(new Set(pairs.map((pair) => String(notesOf(pair)))).size, pairs.length, 'a pair is there twice');
  assert.equal(totals.pairs, pairs.length);
  flags.forEach((flag, at) => {
    assert.equal(rows.follower[at].example_id, recordFor('leader', at).example_id);
    for (const role of ROLES) assert.equal(rows[role][at].joined ?? 1, flag);
  });

  const joined = ROLES.map((_, side) => new Set(pairs.map((pair) => pair[side])));
  ROLES.forEach((role, side) => {
    const [read, { size }] = [records[role].length, joined[side]];
    assert.deepEqual(counts[role], {
      read,
      joined: size,
      unmatched: read - size,
      duplicates: 0,
      rejected: 0,
      pending: 0,
    });
  });

  const negatives = records.leader.filter((record) => !joined[0].has(record) && isSampled(record));
  assert.deepEqual(
    slotsOf(0)
      .map((at) => rows.leader[at].note)
      .sort(),
    notesOf(negatives).sort(),
  );
  for (const at of slotsOf(0)) {
    const { event_time, label, note } = rows.follower[at];
    assert.deepEqual([event_time, label, note || null], [rows.leader[at].event_time, 0, null]);
  }
  return pairs;
}
