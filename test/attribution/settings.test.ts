import { describe, expect, test } from 'vitest';
import { definePipeline } from '../../src/config/pipeline.ts';
import { agreedTerms, fixedTerms } from '../../src/config/terms.ts';
import { formatExpression, parseExpression } from '../../src/join/attribution/expression.ts';

const SHARE = ['click_id', 'req_id', 'cid'];
const ON = 'click_id or (req_id, cid, lt(event_time))';
const settingsOf = (join, keys = {}) =>
  definePipeline({ name: 'ads', join, leader: { share: SHARE }, follower: {}, ...keys }).settings();

describe('an expression', () => {
  test('is alternatives of columns and conditions', () => {
    expect(parseExpression('a or (b, gt(c), trunc(d, 8), et(e, -1.5))')).toEqual([
      [{ test: 'same', column: 'a' }],
      [
        { test: 'same', column: 'b' },
        { test: 'gt', column: 'c' },
        { test: 'trunc', column: 'd', digits: 8 },
        { test: 'et', column: 'e', value: '-1.5' },
      ],
    ]);
  });

  test.each([
    ['(cid,req_id)OR(click_id)', '(cid, req_id) or click_id'],
    ['order or  lt\nor 用户', 'order or lt or 用户'],
    [`("Click ID", 'or', et("it's", "a ""b"", c"))`, `('Click ID', 'or', et('it''s', 'a "b", c'))`],
  ])('has one spelling, which reads back the same: %s', (written, spelled) => {
    expect(formatExpression(parseExpression(written))).toBe(spelled);
    expect(parseExpression(spelled)).toEqual(parseExpression(written));
  });

  test.each([
    ['click_id or', 'character 12, after "click_id or": expected a column or a condition, but found the end'],
    ['(a, b', 'character 6, after "(a, b": expected "," or ")", but found the end'],
    ['a and b', 'character 3, after "a": expected "or" or the end, but found "and"'],
    ['(a, le(t))', 'character 5, after "(a,": expected lt, gt, trunc or et, but found "le"'],
    ['trunc(a, x)', 'character 10, after "trunc(a,": expected a count of digits, but found "x"'],
    ['et(a)', 'character 5, after "et(a": expected ",", but found ")"'],
    ['lt(a, b)', 'character 5, after "lt(a": expected ")", but found ","'],
    ['"a', 'character 1: expected a column or a condition, but found a quote that is never closed'],
  ])('with a syntax error is refused with its position: %s', (on, fault) => {
    expect(() => settingsOf({ on })).toThrow(`join.on has a syntax error at ${fault}.`);
  });
});

describe('a pipeline', () => {
  test.each([
    [undefined, 7 * 86_400],
    ['90m', 5400],
    ['7D', 7 * 86_400],
    ['1N20S', 80],
    ['1Y1M1H', 390 * 86_400 + 3600],
  ])('reads the delay %s', (maxConversionDelay, seconds) => {
    expect(settingsOf({ on: ON, maxConversionDelay }).join.maxConversionDelay).toBe(seconds * 1000);
  });

  test.each([
    [{ on: '(cid, et(label, 1))' }, {}, /join.on needs the leader's "label".*only if leader.share lists it/],
    [{ negatives: { filter: 'et(slot, 1)' } }, {}, /join.negatives.filter needs the leader's "slot"/],
    [{ negatives: { filter: 'lt(cid)' } }, {}, /takes only et/],
    [{ negatives: { rate: 1.5 } }, {}, /join.negatives.rate must be a share/],
    [{ negatives: { rat: 1 } }, {}, /Did you mean join.negatives.rate/],
    [{ on: ON }, { partitions: 2 }, /Set partitions to 1, or join.partitionBy/],
    [{ partitionBy: 'cid' }, { partitions: 2 }, /no use without join.on/],
    [{ on: ON, maxConversionDelay: '20S1N' }, {}, /join.maxConversionDelay must be a duration/],
    [{ on: ON, maxConversionDelay: 80 }, {}, /join.maxConversionDelay must be a duration/],
    [{ on: ON, private: true }, {}, /join.on cannot go with join.private/],
    [{ negatives: {}, private: true }, {}, /join.negatives cannot go with join.private/],
    [{ maxConversionDelay: '1d', private: true }, {}, /join.maxConversionDelay cannot go with join.private/],
    [{ private: true }, {}, /leader.share cannot go with join.private/],
  ])('is refused with %j', (join, keys, fault) => {
    expect(() => settingsOf(join, keys)).toThrow(fault);
  });

  test("need not list the leader's id and time, which cross anyway", () => {
    const keys = { leader: { id: 'click_id', time: 'ts' }, follower: { time: 'ts' } };
    expect(agreedTerms(settingsOf({ on: '(click_id, lt(ts))' }, keys))['join.on']).toBe('"(click_id, lt(event_time))"');
  });

  test('partitions by a column that every alternative has, unless told otherwise', () => {
    const partitionBy = (join) => settingsOf(join, { partitions: 4 }).join.partitionBy;
    expect(partitionBy({ on: '(cid, click_id) or (req_id, cid)' })).toBe('cid');
    expect(partitionBy({ on: ON, partitionBy: 'user' })).toBe('user');
  });

  test('agrees on what is set, however it is spelled, and says nothing of what is not', () => {
    const terms = agreedTerms(settingsOf({ on: '(cid,req_id)', maxConversionDelay: '1N', negatives: { rate: 0 } }));
    expect(terms).toMatchObject({
      'join.on': '"(cid, req_id)"',
      'join.maxConversionDelay': '"60s"',
      'join.negatives.rate': '0',
    });
    expect(Object.keys(fixedTerms(settingsOf({}), 'leader', settingsOf({}).leader)).join()).not.toMatch(
      /\.on|Delay|By|negatives/,
    );
    const labelled = settingsOf({}, { follower: { statsBy: 'label' } });
    expect(fixedTerms(labelled, 'follower', labelled.follower)['follower.statsBy']).toBe('["label"]');
  });
});
