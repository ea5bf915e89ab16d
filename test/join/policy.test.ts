import { expect, test } from 'vitest';
import { byRole } from '../../src/base/roles.ts';
import { JoinPolicy } from '../../src/join/policy.ts';
import { WindowJoiner } from '../../src/join/window/joiner.ts';
import { POLICY_OPTIONS } from '../operators/watch.ts';
import { keysOf } from './drive.ts';

/**
 * Each line has the form `time command -> what the policy then returns`, with `|` between results. `leader a b` feeds
 * ids, `end` ends both sides, `confirm` is a roll call, and `wait` only lets time pass. Blocks have 2 rows and an interval of 5000, a side is
 * silent after 100, and other news can wait for 1000.
 */
function play(transcript, rounds?, horizonMs?) {
  const lines = transcript.trim().split(/\s*\n\s*/);
  const joiner = new WindowJoiner({ minMatchingWindow: 2, maxMatchingWindow: 2 });
  const policy = new JoinPolicy(joiner, { ...POLICY_OPTIONS, rounds, horizonMs });
  const [known, pending] = [byRole(() => ({ rows: 0, ended: false })), byRole(() => 0)];
  let confirmedMs = 0;

  function describeResult({ pairs, verdicts, cut, errand, closes, state }) {
    const left = verdicts.flatMap(({ leftovers }) => Object.entries<any>(leftovers));
    for (const [role, { rows }] of left) pending[role] += rows.length;
    if (errand?.kind === 'reconcile') Object.assign(pending, { leader: 0, follower: 0 });
    const parts = [
      ...pairs.flatMap(({ ids }) => [...ids].map((id) => `pair ${id}`)),
      ...left.flatMap(([, { ids }]) => [...ids].map((id) => `leftover ${id}`)),
      cut && 'cut',
      errand?.kind,
      closes && `${closes} closes`,
    ].filter(Boolean);
    return parts.join(', ') || `waits for ${state.waiting?.for.join(' and ')}`;
  }

  function run(command) {
    const [time, verb, ...ids] = command.split(' ');
    if (verb === 'end') {
      for (const role in known) {
        known[role].ended = true;
        policy.end(role);
      }
    } else if (verb === 'confirm') {
      confirmedMs = Number(time);
    } else if (verb !== 'wait') {
      policy.feed(verb, { ...keysOf(ids.map((id) => ({ id }))), arrivedMs: Number(time) });
      known[verb].rows += ids.length;
    }
    const said: string[] = [];
    for (const nowMs = Number(time); ; ) {
      const { matched, wakeAtMs, isDone } = policy.step({ nowMs, completeMs: nowMs, confirmedMs, known, pending });
      if (!matched) return `${command} -> ${[...said, isDone ? 'done' : `wake at ${wakeAtMs}`].join(' | ')}`;
      said.push(describeResult(matched));
    }
  }

  expect(lines.map((line) => run(line.split(' ->')[0])).join('\n')).toBe(lines.join('\n'));
}

test('a full block is handed over at once', () =>
  play(`
    0 leader a b -> wake at 100
    10 follower a b -> pair a, pair b | wake at 100
  `));

test('a pair that fills no block is saved within a second, and cut after the interval', () =>
  play(`
    0 leader a -> wake at 100
    10 follower a -> wake at 100
    200 wait -> wake at 1000
    1000 wait -> pair a | wake at 5010
    5010 wait -> cut | wake at Infinity
  `));

test('a side that says nothing is named, and then no timer runs', () =>
  play(`
    0 leader a b c d -> wake at 100
    100 wait -> wake at 1000
    1000 wait -> waits for follower | wake at Infinity
  `));

test('the end cuts the open block, and without rounds the rest is unmatched', () =>
  play(`
    0 leader a x -> wake at 100
    0 follower a y -> wake at 100
    10 end -> pair a, leftover x, leftover y, cut | join closes | done
  `));

const ROUNDS = { everyMs: 60_000, horizonMs: 600_000 };

test('with rounds, the last result waits for a reconciliation', () =>
  play(
    `
    0 leader a x -> wake at 100
    0 follower a y -> wake at 100
    10 end -> pair a, leftover x, leftover y, cut, reconcile | join closes | done
  `,
    ROUNDS,
  ));

test('a round with no leftovers reconciles nothing', () =>
  play(
    `
    0 leader a b -> wake at 100
    0 follower a b -> pair a, pair b | wake at 100
    60000 wait -> cut, release | round closes | wake at 120000
  `,
    ROUNDS,
  ));

test('rows leave a quiet window at the horizon, but only once the other party has answered since', () =>
  play(
    `
    0 leader a -> wake at 100
    5000 follower x -> waits for leader and follower | wake at 5100
    11000 wait -> wake at 12000
    12000 confirm -> leftover a | wake at 15000
    16000 confirm -> leftover x | wake at Infinity
  `,
    undefined,
    10_000,
  ));
