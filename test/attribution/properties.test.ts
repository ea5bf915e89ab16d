import { expect, test } from 'vitest';
import { byRole, ROLES } from '../../src/base/roles.ts';
import { Outline } from '../../src/join/attribution/outline.ts';
import { range, seeded, shuffled } from '../support/samples.ts';
import { GRACE_MS, Harness } from './harness.ts';
import { EXPRESSIONS, eventsOf, naiveJoin, START } from './naive.ts';

const SEEDS = 100;

/**
 * Feeds random records in random turns, with restarts, and holds the result against the nested loop.
 * @returns How many pairs were decided while both inputs were open.
 */
async function trial(seed, { duplicates, disorder, timeless = 0, pauseMs = 0, reconcile = true }) {
  const random = seeded(seed);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const [on, holds] = pick(...Object.entries(EXPRESSIONS));
  const delay = pick(1, 20, 1000);
  const records = byRole((role) => {
    const events = eventsOf(role, Math.floor(random() * 80), random, { users: pick(1, 8), timeless });
    return shuffled(events, random, disorder);
  });

  const harness = new Harness({ on, duplicates, reconcile, maxConversionDelay: `${delay}s` }, pick(7, undefined));
  let restarts = 3;
  harness.isInterrupted = () => random() < 0.04 && restarts-- > 0;
  const rest = byRole((role) => [...records[role]]);
  const open = [...ROLES];
  let early = 0;
  while (open.length > 0) {
    const role = pick(...open);
    if (open.length === 2) early = harness.pairs.length;
    if (rest[role].length === 0) harness.end(...open.splice(open.indexOf(role), 1));
    else harness.add(role, ...rest[role].splice(0, pick(1, 5, 30)));
    harness.wait(random() * pauseMs);
  }
  await harness.close();

  const expected = naiveJoin(records, holds, delay, duplicates === 'all' ? 'all' : 'latest').map((pair) =>
    ROLES.map((role, side) => records[role].indexOf(pair[side])),
  );
  const context = `seed ${seed}, on ${on}`;
  expect(harness.joiner.done, context).toBe(true);
  expect(harness.pairs.map(String).sort(), context).toEqual(expected.map(String).sort());
  ROLES.forEach((role, side) => {
    const alone = range(0, records[role].length).filter((row) => !expected.some((pair) => pair[side] === row));
    expect(harness.unmatched[role], context).toEqual(alone);
    expect(harness.joiner.held(role), context).toBe(0);
  });
  return early;
}

async function trials(conditions) {
  let early = 0;
  for (const seed of range(0, SEEDS)) early += await trial(seed, conditions);
  return early;
}

test('input in any order that comes within the grace gives what a nested loop gives', async () => {
  await trials({ duplicates: 'first', disorder: Infinity, timeless: 0.05 });
});

test.each([true, false])(
  'so does input in order of time at any pace, decided as it comes (reconcile: %s)',
  async (reconcile) => {
    const early = await trials({ duplicates: 'first', disorder: 0, pauseMs: 3 * GRACE_MS, reconcile });
    expect(early).toBeGreaterThan(SEEDS);
  },
);

test.each(['first', 'all'])('so does one user with many records, of whom few pass an inequality (%s)', (duplicates) => {
  const random = seeded(1);
  const below = (limit) => Math.floor(random() * limit);
  const prices = {
    leader: () => [String(90 + below(300)), `${95 + below(300)}.5`, 'text', ''][below(4)],
    follower: () => [below(100), 100, 'u'][below(3)],
  };
  const records = byRole((role) =>
    shuffled(
      range(0, 700).map((at) => ({ user: 'u', event_time: START + (at >> 2), price: String(prices[role]()) })),
      random,
      100,
    ),
  );
  const harness = new Harness({ on: '(user, lt(price))', duplicates, maxConversionDelay: '90s' }, 500);
  for (const from of range(0, 7))
    for (const role of ROLES) harness.add(role, ...records[role].slice(100 * from, 100 * from + 100));
  harness.end(...ROLES);
  const holds = ({ price: a }, { price: b }) => (a === 'text' ? b === 'u' : a !== '' && Number(a) < Number(b));
  const expected = naiveJoin(records, holds, 90, duplicates === 'all' ? 'all' : 'latest');
  const rowsOf = (pair) => String(ROLES.map((role, side) => records[role].indexOf(pair[side])));
  expect(harness.pairs.map(String).sort()).toEqual(expected.map(rowsOf).sort());
});

test('an outline finds every row that passes, and few others, as rows come and go', () => {
  const random = seeded(2);
  const open = new Map(range(0, 300).map((row) => [row, { row, timeUs: row, price: String(1 + row) }]));
  const read = ({ lowest, highest }) =>
    [...open.values()].filter(({ row }) => row >= lowest.order && row <= highest.order).sort((a, b) => b.row - a.row);
  const whole = { lowest: { order: 0, row: 0 }, highest: { order: Infinity, row: 0 } };
  const outline = new Outline([{ own: ({ price }) => price, other: ({ price }) => price, sign: -1 }], read, whole);
  for (const step of range(0, 1500)) {
    const row = Math.floor(random() * 900);
    if (!open.delete(row)) open.set(row, { row, timeUs: row, price: String(Math.floor(random() * 900)) });
    outline.update({ order: row, row });
    if (step % 10 > 0) continue;
    const price = String(Math.floor(random() * 10));
    const passes = (each) => Number(each.price) < Number(price);
    const stretches = [...outline.stretchesFor({ price }, whole)].map(read);
    expect(stretches.flat().filter(passes)).toEqual(read(whole).filter(passes));
    expect(stretches.every((rows) => rows.some(passes) && rows.length < 32)).toBe(true);
  }
});

test('taking all pairs, so does input in any order at any pace', async () => {
  const early = await trials({ duplicates: 'all', disorder: Infinity, timeless: 0.05, pauseMs: 3 * GRACE_MS });
  expect(early).toBeGreaterThan(SEEDS);
});
