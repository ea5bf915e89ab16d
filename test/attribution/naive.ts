import { range } from '../support/samples.ts';

/* Impressions and conversions, and what a nested loop makes of them. It shares no code with the joiner. */

export const START = 1_700_000_000;

const same = (column) => (a, b) => a[column] !== undefined && a[column] === b[column];
const before = (a, b) => a.event_time < b.event_time;
const prefix = (value, digits) => String(value).slice(0, digits);

/** Expressions, each with what it means. All their alternatives need the same `user`. */
export const EXPRESSIONS = {
  user: same('user'),
  '(user, lt(event_time))': (a, b) => same('user')(a, b) && before(a, b),
  '(user, gt(event_time))': (a, b) => same('user')(a, b) && before(b, a),
  '(user, event_time)': (a, b) => same('user')(a, b) && a.event_time !== undefined && a.event_time === b.event_time,
  '(user, click) or (user, item, lt(event_time))': (a, b) =>
    same('user')(a, b) && (same('click')(a, b) || (same('item')(a, b) && before(a, b))),
  '(user, et(item, 11), gt(price)) or (user, trunc(item, 1), lt(price))': (a, b) =>
    same('user')(a, b) &&
    ((a.item === 11 && a.price > b.price) || (prefix(a.item, 1) === prefix(b.item, 1) && a.price < b.price)),
  '(user, trunc(event_time, 9))': (a, b) =>
    same('user')(a, b) && a.event_time !== undefined && prefix(a.event_time, 9) === prefix(b.event_time, 9),
};

/** Records in order of time, close enough together that many qualify and some tie. */
export function eventsOf(role, count, random, { users = 8, seconds = 300, timeless = 0 } = {}) {
  const below = (limit) => Math.floor(random() * limit);
  const times = range(0, count).map(() => START + below(seconds));
  return times
    .sort((a, b) => a - b)
    .map((time, number) => ({
      example_id: `${role[0]}${number}`,
      event_time: random() < timeless ? undefined : time,
      user: random() < 0.05 ? undefined : `u${below(users)}`,
      click: random() < 0.5 ? undefined : `k${below(5)}`,
      item: [11, 12, 21][below(3)],
      price: 5 + below(10),
      note: `${role}-secret-${number}`,
    }));
}

/** @returns Pairs of records, the leader's first. */
export function naiveJoin({ leader, follower }, holds, delaySeconds, take) {
  return follower.flatMap((conversion) => {
    const isNear = (impression) => !(Math.abs(impression.event_time - conversion.event_time) > delaySeconds);
    const found = leader.filter((impression) => holds(impression, conversion) && isNear(impression));
    const byTime = found.toSorted((a, b) => (a.event_time ?? 0) - (b.event_time ?? 0));
    return (take === 'all' ? found : byTime.slice(-1)).map((impression) => [impression, conversion]);
  });
}
