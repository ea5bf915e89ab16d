import assert from 'node:assert/strict';
import { readRange } from '../../src/job/reading.ts';
import { Decision, Status } from '../../src/protocol/messages.ts';
import { idOf, picker, range, recordOf, shuffled } from '../support/samples.ts';

export const LEADER_NAMES = ['bank', 'leader', 'telecom'];

/** One to three leaders and the follower, each with its own disorder and clock, held against a naive intersection. */
export function leadersScenario(random, mostExamples = 70) {
  const pick = picker(random);
  const leaders = LEADER_NAMES.slice(0, pick(1, 2, 2, 2, 3, 3));
  const parties = [...leaders, 'follower'];
  const byParty = (make) => Object.fromEntries(parties.map((party) => [party, make(party)]));
  const examples = range(0, Math.floor(random() * mostExamples));
  const numbers = byParty((party) => {
    const share = pick(0.5, 0.9, 1);
    const own = examples.filter(() => random() < share);
    const repeats = own.filter((number) => number % parties.length === parties.indexOf(party) && random() < 0.15);
    const placed = shuffled(own, random, pick(0, 3, 20, Infinity));
    for (const repeat of repeats) placed.splice(Math.floor(random() * placed.length), 0, repeat);
    return placed;
  });
  const offsets = byParty(() => pick(0, 0, 3600, -86_400));
  const recordFor = (party, number) => {
    const record = recordOf(party, number);
    return { ...record, event_time: record.event_time + offsets[party] };
  };
  const common = new Set(
    examples.filter((number) => parties.every((party) => numbers[party].includes(number))).map(idOf),
  );

  const mode = pick('at the end', 'at the end', 'often', 'often', 'short horizon', 'never');
  const isExact = mode === 'at the end' || mode === 'often';
  const retention = pick(undefined, undefined, '2s');
  return {
    spec: {
      partitions: pick(1, 2),
      retention,
      blocks: { size: pick(3, 10, 100), interval: pick('300ms', '5s') },
      join: {
        maxMatchingWindow: pick(2, 8, 32),
        reconcile: mode !== 'never',
        reconcileEvery: mode === 'at the end' ? '1h' : '2s',
        reconcileHorizon: mode === 'short horizon' ? '1s' : '7d',
      },
      leaders: Object.fromEntries(leaders.map((name) => [name, {}])),
    },
    records: byParty((party) => numbers[party].map((number) => recordFor(party, number))),
    pairsBeforeFinish: mode === 'often' && random() < 0.5 ? common.size : 0,
    settlesBeforeFinish: mode === 'short horizon' && random() < 0.5,
    async check({ rows, counts, metas, jobs }) {
      const ids = rows.follower.map((row) => row.example_id);
      assert.equal(new Set(ids).size, ids.length, 'an id is joined twice');
      if (isExact) assert.deepEqual(new Set(ids), common);
      else assert(ids.every((id) => common.has(id)));

      for (const party of parties) {
        const { read, joined, duplicates } = counts[party];
        const repeats = numbers[party].length - new Set(numbers[party]).size;
        assert.deepEqual(
          rows[party],
          ids.map((id) => recordFor(party, Number(id.slice(2)))),
        );
        assert.deepEqual([read, joined], [numbers[party].length, ids.length]);
        if (isExact && !retention) assert.equal(duplicates, repeats);
        else assert(duplicates <= repeats);
      }
      if (leaders.length === 1) return;
      assert(
        metas.every(({ startTime, endTime }) => startTime === 0n && endTime === 0n),
        "a block has a leader's times",
      );
      for (const leader of leaders) await checkDiscretion(jobs[leader], leaders);
    },
  };
}

/** Nothing that a leader was sent sets apart the rows that the follower lacks from those that another leader does. */
async function checkDiscretion(job, leaders) {
  const [link] = job.links;
  for (const partition of job.partitions) {
    for await (const { value } of readRange(job.log, job.at('decisions', partition))) {
      const { block, leader, follower, leaders: others, reconciled } = Decision.decode(value);
      assert.deepEqual(
        [follower.joined, follower.unmatched, others, reconciled, block?.ids ?? null],
        [[], [], [], false, null],
      );
      const { unmatched, duplicates, settledBefore } = leader;
      for (const rows of [unmatched, duplicates]) {
        assert.deepEqual(
          rows,
          rows.toSorted((a, b) => a - b),
        );
        assert(
          rows.every((row) => row < settledBefore),
          'a verdict has come out of turn',
        );
      }
    }
    if (!(await link.log.listTopics()).includes(link.at('follower-status').topic)) continue;
    for await (const { value } of readRange(link.log, link.at('follower-status', partition))) {
      const said = JSON.stringify(Status.decode(value));
      assert(!leaders.some((name) => name !== 'leader' && said.includes(name)), "a status has a leader's name");
    }
  }
}
