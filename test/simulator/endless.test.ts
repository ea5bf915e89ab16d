import assert from 'node:assert/strict';
import { test } from 'vitest';
import { byRole, ROLES } from '../../src/base/roles.ts';
import { idOf, picker, range, recordOf, shuffled } from '../support/samples.ts';
import { keysScenario } from './keys-scenario.ts';
import { testSeeds } from './seeds.ts';
import { simulate } from './world.ts';

/** One party is down for many horizons, with all its input waiting. Then both are quiet, and every record gets its verdict. */
function quietScenario(random) {
  const pick = picker(random);
  const numbers = byRole(() => range(0, pick(5, 40)).filter(() => random() < 0.7));
  const common = numbers.leader.filter((number) => numbers.follower.includes(number));
  const kind = pick('window', 'window', 'window alone', 'all');
  const maxMatchingWindow = kind === 'window' ? pick(2, 64) : 64;
  // A block of negatives waits for the follower's columns.
  const negatives = numbers.follower.length > 0 ? pick(undefined, { rate: 1 }) : undefined;
  return {
    spec: {
      partitions: pick(1, 3),
      blocks: { size: 10, interval: '300ms' },
      join: {
        maxMatchingWindow,
        reconcile: kind !== 'window alone',
        duplicates: kind === 'all' ? 'all' : 'first',
        reconcileEvery: '1s',
        reconcileHorizon: '2s',
        negatives,
      },
    },
    records: byRole((role) => shuffled(numbers[role], random).map((number) => recordOf(role, number))),
    hasSourceTopic: pick(true, false),
    absence: { role: pick('leader', 'leader', 'follower'), ms: 12_000 },
    settlesBeforeFinish: true,
    check({ rows, totals, counts }) {
      const paired = rows.leader.filter(({ joined }) => joined === undefined || Number(joined) === 1);
      assert.deepEqual(paired.map((row) => row.example_id).sort(), common.map(idOf).sort());
      assert.equal(totals.negatives, negatives ? numbers.leader.length - common.length : 0);
      for (const role of ROLES) assert.equal(counts[role].unmatched, numbers[role].length - common.length);
    },
  };
}

testSeeds('quiet streams get their verdicts, and none while a party is down', quietScenario, 4);

function eachScenario(random) {
  const pick = picker(random);
  const customers = pick(2, 8, 30);
  const records = byRole((role) => {
    const visits = new Map();
    return range(0, Math.floor(random() * 70)).map(() => {
      const id = idOf(Math.floor(random() * customers));
      visits.set(id, (visits.get(id) ?? 0) + 1);
      return { example_id: id, visit: `${id}#${visits.get(id)}`, note: `${role}-secret-` };
    });
  });
  const visitsOf = (rows) => rows.map(({ visit }) => visit);
  const common = visitsOf(records.leader).filter((visit) => visitsOf(records.follower).includes(visit));
  const reconcileEvery = pick('1h', '1s', '2s');
  return {
    spec: {
      partitions: pick(1, 2),
      retention: pick(undefined, '2s'),
      blocks: { size: pick(3, 100), interval: '300ms' },
      join: { duplicates: 'each', maxMatchingWindow: pick(2, 8, 32), minMatchingWindow: 1, reconcileEvery },
    },
    records,
    pairsBeforeFinish: reconcileEvery === '1h' ? 0 : common.length,
    check({ rows, counts }) {
      assert.deepEqual(visitsOf(rows.leader), visitsOf(rows.follower));
      assert.deepEqual(visitsOf(rows.leader).sort(), common.sort());
      for (const role of ROLES) assert.equal(counts[role].unmatched, records[role].length - common.length);
    },
  };
}

testSeeds("with duplicates: each, an id's nth record joins the other side's nth", eachScenario, 4);

testSeeds('a join on several keys is a waterfall, in an open job too', keysScenario, 5);

const DAYS = Number(process.env.BLOCKJOIN_SOAK_DAYS ?? 60);
const [DAILY, HORIZON_DAYS] = [12, 7];

/**
 * Each day has partners that come up to two days late, records without one, and the leader's repeats of ids that
 * first came three days ago. Some ids that both had a month ago come back, and join again. Now and then a day has nothing.
 */
function soakScenario(random) {
  const days = range(0, DAYS).map(() => byRole((): number[] => []));
  const [pairs, repeats] = [[] as number[], [] as number[]];
  const add = (day, role, number) => days[day]?.[role].push(number);
  for (const day of range(0, DAYS).filter((each) => each % 11 !== 10)) {
    for (const number of range(day * DAILY, (day + 1) * DAILY)) {
      const [first, second] = shuffled(ROLES, random);
      add(day, first, number);
      if (number % 4 === 0 || !add(day + Math.floor(random() ** 2 * 3), second, number)) continue;
      pairs.push(number);
      if (number % DAILY === 1 && add(day + 3, 'leader', number)) repeats.push(number);
      if (number % DAILY === 2 && add(day + 30, 'leader', number) && add(day + 31, 'follower', number))
        pairs.push(number);
    }
  }
  const sizes: number[] = [];
  return {
    spec: {
      retention: `${HORIZON_DAYS}d`,
      blocks: { size: 10, interval: '300ms' },
      join: { maxMatchingWindow: 4, reconcileEvery: '12h', reconcileHorizon: `${HORIZON_DAYS}d` },
    },
    days: days.map((day) => byRole((role) => day[role].map((number) => recordOf(role, number)))),
    async afterDay({ parties, exchanges, witness }) {
      for (const role of ROLES) assert(witness.pending(role) <= (HORIZON_DAYS + 4) * DAILY, 'verdicts do not come');
      const logs = [parties.leader.log, parties.follower.log, ...exchanges.values()];
      sizes.push(logs.reduce((sum, log) => sum + log.bytesIn(/\.(raw|keys|ids|metas|decisions|leftovers)$/), 0));
    },
    check({ rows, counts }) {
      assert.deepEqual(rows.leader.map((row) => row.example_id).sort(), pairs.map(idOf).sort());
      assert.deepEqual([counts.leader.duplicates, counts.follower.duplicates], [repeats.length, 0]);
      const [early, late] = [sizes.slice(15, 35), sizes.slice(-20)].map((some) => Math.max(...some));
      assert(late < 1.35 * early, `the topics have grown from ${early} to ${late} bytes`);
    },
  };
}

test(`a job that runs for ${DAYS} days stays exact, and its topics level off`, { timeout: 3_600_000 }, () =>
  simulate(Number.parseInt(process.env.BLOCKJOIN_SEEDS ?? '1', 10), soakScenario),
);
