import { describe, expect, test } from 'vitest';
import { range } from '../support/samples.ts';
import { GRACE_MS, Harness } from './harness.ts';
import { START } from './naive.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const ON = '(user, lt(event_time))';

const at = (seconds, user = 'ann') => ({ user, event_time: START + seconds });
const finished = (join, leader, follower) =>
  new Harness(join)
    .add('leader', ...leader)
    .add('follower', ...follower)
    .end('leader', 'follower');

describe('in a finished job', () => {
  test('impressions at T, T+10 and T+20 and a conversion at T+21 give T+20', () => {
    const { pairs, unmatched } = finished({ on: ON }, [at(0), at(20), at(10)], [at(21)]);
    expect(pairs).toEqual([[1, 0]]);
    expect(unmatched).toEqual({ leader: [0, 2], follower: [] });
  });

  test('an impression takes many conversions, up to exactly the delay', () => {
    const { pairs } = finished({ on: ON, maxConversionDelay: '1N20S' }, [at(0)], [at(0), at(1), at(80), at(81)]);
    expect(pairs).toEqual([
      [0, 1],
      [0, 2],
    ]);
  });

  test('values are ordered as numbers where they are numbers, exactly, and as text where neither is', () => {
    const isLess = (a, b) => finished({ on: 'lt(price)' }, [{ price: a }], [{ price: b }]).pairs.length === 1;
    expect(isLess(9, 10)).toBe(true);
    expect(isLess('-2.5', '1e-3')).toBe(true);
    expect(isLess('9007199254740992', '9007199254740993')).toBe(true);
    expect(isLess('2024-01-31', '2024-02-01')).toBe(true);
    expect([isLess(1, 'a'), isLess('a', 1), isLess('', 'a'), isLess('1.0', 1)]).toEqual([false, false, false, false]);
  });

  test('a key of several columns is not their concatenation', () => {
    expect(finished({ on: '(user, click)' }, [{ user: 'ab', click: 'c' }], [{ user: 'a', click: 'bc' }]).pairs).toEqual(
      [],
    );
  });

  test('times before 1970 are in order too', () => {
    const impressions = [-30, -10, -20, 5].map((event_time) => ({ user: 'ann', event_time }));
    expect(finished({ on: ON }, impressions, [{ user: 'ann', event_time: 2 }]).pairs).toEqual([[1, 0]]);
  });

  const SPELLINGS = {
    seconds: (ms) => ms / 1000,
    milliseconds: (ms) => ms,
    microseconds: (ms) => BigInt(ms) * 1000n,
    nanoseconds: (ms) => BigInt(ms) * 1_000_000n,
    compact: (ms) => new Date(ms).toISOString().replace(/\D/g, '').slice(0, 14),
    dates: (ms) => ms / 1000,
    auto: (ms) => ms,
  };
  function withTimes(join, formats, ...times) {
    const harness = new Harness(join);
    ['leader', 'follower'].forEach((role, side) => {
      harness.timeFormats[role] = formats[side];
      const spell = (time) => SPELLINGS[formats[side]](Date.parse(`${time}Z`));
      harness.add(role, ...times[side].map((time) => ({ user: 'ann', event_time: spell(time) })));
    });
    return harness.end('leader', 'follower').pairs;
  }

  test.each(Object.keys(SPELLINGS))('times in %s are compared with those in every other unit', (leader) => {
    const impressions = ['2021-12-31T23:59:50', '2022-01-01T00:00:11'];
    const conversions = ['2022-01-01T00:00:10', '2022-01-01T00:00:32', '2021-12-31T23:59:49'];
    for (const follower of Object.keys(SPELLINGS)) {
      const pairs = withTimes({ on: ON, maxConversionDelay: '20s' }, [leader, follower], impressions, conversions);
      expect(pairs, follower).toEqual([[0, 0]]);
    }
  });

  test('where either party writes dates, trunc(event_time, 8) is the same day', () => {
    const impressions = ['2021-06-21T00:00:00', '2021-06-22T00:00:00'];
    const conversions = ['2021-06-21T23:59:59', '2021-06-20T23:59:59'];
    for (const formats of [
      ['compact', 'compact'],
      ['milliseconds', 'compact'],
      ['dates', 'seconds'],
    ]) {
      expect(withTimes({ on: '(user, trunc(event_time, 8))' }, formats, impressions, conversions)).toEqual([[0, 0]]);
    }
  });
});

describe('while the leader is open', () => {
  test('a conversion waits until the leader has passed it, and that has held for the grace', () => {
    const harness = new Harness({ on: ON }).add('leader', at(0), at(10)).add('follower', at(21)).wait(HOUR_MS);
    expect(harness.add('leader', at(20), at(22, 'bob')).wait(GRACE_MS - 1).pairs).toEqual([]);
    expect(harness.joiner.wakeAtMs).toBe(harness.nowMs + 1);
    expect(harness.wait(1).pairs).toEqual([[2, 0]]);
  });

  test('nothing is decided while the leader is known to have more', () => {
    const harness = new Harness({ on: ON }).add('leader', at(0), at(500, 'bob')).wait(HOUR_MS);
    harness.behind.leader = true;
    expect(harness.add('follower', at(21)).wait(HOUR_MS).pairs).toEqual([]);
    harness.behind.leader = false;
    expect(harness.add('leader', at(20)).end('leader').pairs).toEqual([[2, 0]]);
  });

  test('the watermark keeps twice the measured disorder behind, also after a restart', () => {
    const harness = new Harness({ on: ON }).add('leader', at(0), at(100, 'bob'), at(60, 'bob')).add('follower', at(21));
    expect(harness.restart().wait(HOUR_MS).pairs).toEqual([]);
    expect(harness.add('leader', at(102, 'bob')).wait(GRACE_MS).pairs).toEqual([[0, 0]]);
  });

  test('a wild date neither moves the watermark nor counts as disorder', () => {
    const harness = new Harness({ on: ON }).add('leader', at(0), at(2e9, 'bob'), at(-1e9, 'bob'), at(10));
    expect(harness.add('follower', at(21)).wait(HOUR_MS).pairs).toEqual([]);
    expect(harness.add('leader', at(22, 'bob')).wait(GRACE_MS).pairs).toEqual([[3, 0]]);
  });

  test('after a wild first date the watermark finds the stream again', () => {
    const stream = range(0, 30).map((second) => at(second));
    const harness = new Harness({ on: ON }).add('leader', at(2e9, 'bob'), ...stream).add('follower', at(21), at(99));
    expect(harness.wait(HOUR_MS).pairs).toEqual([[21, 0]]);
  });

  test('without lt(event_time), a conversion waits for the impressions that may follow it', () => {
    const harness = new Harness({ on: 'user', maxConversionDelay: '1m' }).add('leader', at(0), at(60, 'bob'));
    expect(harness.add('follower', at(21)).wait(HOUR_MS).pairs).toEqual([]);
    expect(harness.add('leader', at(81), at(82, 'bob')).wait(GRACE_MS).pairs).toEqual([[2, 0]]);
  });

  test('a conversion that found nothing stays pending, and finds an impression that comes late', () => {
    const harness = new Harness({ on: ON }).add('leader', at(22, 'bob')).add('follower', at(21)).wait(GRACE_MS);
    expect(harness.add('leader', at(20), at(99, 'bob'), at(300, 'bob')).unmatched.follower).toEqual([]);
    expect(harness.wait(HOUR_MS).pairs).toEqual([[1, 0]]);
  });

  test('rows are given up on once the delay and the horizon have passed since they arrived', () => {
    const harness = new Harness({ on: ON, maxConversionDelay: '1d', reconcileHorizon: '2d' });
    harness
      .add('leader', at(0), at(1e6, 'cy'))
      .add('follower', at(1e6, 'bob'))
      .wait(3 * DAY_MS);
    expect(harness.unmatched).toEqual({ leader: [], follower: [] });
    expect(harness.wait(1).unmatched).toEqual({ leader: [0, 1], follower: [0] });
    expect(harness.joiner.reloadFrom('leader')).toBe(2);
  });

  test('an impression outlives its time while a conversion that may go to it is waiting', () => {
    const harness = new Harness({ on: ON, maxConversionDelay: '1d', reconcileHorizon: '1d' });
    harness
      .add('leader', at(0))
      .wait(DAY_MS)
      .add('follower', at(21))
      .wait(DAY_MS + 1);
    expect(harness.unmatched.leader).toEqual([]);
    expect(harness.wait(DAY_MS)).toMatchObject({ pairs: [[0, 0]], unmatched: { leader: [], follower: [] } });
  });

  test("without reconciliation, an impression is given up on as soon as the follower's time has passed its delay", () => {
    const harness = new Harness({ on: ON, maxConversionDelay: '1m', reconcile: false });
    harness.add('leader', at(0), at(10)).add('follower', at(61, 'bob')).wait(GRACE_MS);
    expect(harness.unmatched.leader).toEqual([0]);
  });
});

test('the pairs of a hot id come a stride at a time, and a restart goes on in the middle of them', () => {
  const harness = new Harness({ duplicates: 'all' }, 50);
  const hot = (count) => range(0, count).map(() => ({ example_id: 'hot' }));
  harness.add('leader', ...hot(1000));
  let steps = 0;
  harness.isInterrupted = () => ++steps % 30 === 0;
  const { pairs, mostPairs } = harness.add('follower', ...hot(3)).end('leader', 'follower');
  expect([pairs.length, new Set(pairs.map(String)).size]).toEqual([3000, 3000]);
  expect(mostPairs).toBeLessThanOrEqual(50);
});
