import { cpSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { workspace } from '../support/cli.ts';
import { encodeExample } from '../support/examples.ts';
import { expectAligned } from '../support/outputs.ts';
import { bothParties, eventually, exchangeBytes, LOGS } from '../support/pipelines.ts';
import { range, recordOf, uniqueName } from '../support/samples.ts';
import { naiveJoin, START } from './naive.ts';

const wordsOf = (...values) => values.join(' ');

async function joined(keys, leader, follower) {
  const pair = await bothParties(keys);
  const produced = { leader: await pair.leader.produce(leader), follower: await pair.follower.produce(follower) };
  await pair.finish();
  return { ...pair, produced, summary: await pair.work(), rows: pair.aligned() };
}

describe.each(LOGS)('on $log', ({ keys }) => {
  test('the advertising example gives what a nested loop gives', async () => {
    const space = workspace();
    const { run, path } = space;
    cpSync('pipelines/data', path('data'), { recursive: true });
    space.write('pipeline.yaml', { ...parse(readFileSync('pipelines/attribution.yaml', 'utf8')), ...keys });
    const job = uniqueName();
    const [printed] = await Promise.all([
      run('run', '--job', job),
      run('produce', '--job', job, '--role', 'leader', 'data/impressions.csv', '--finish'),
      run('produce', '--job', job, '--role', 'follower', 'data/conversions.jsonl', '--finish'),
    ]);

    const linesOf = (name) => readFileSync(path('data', name), 'utf8').trim().split('\n');
    const impressions = linesOf('impressions.csv')
      .slice(1)
      .map((line) => {
        const [id, ms, user_id, campaign, click_id] = line.split(',');
        return { id, event_time: Number(ms) / 1000, user_id, campaign, click_id };
      });
    const conversions = linesOf('conversions.jsonl')
      .map((line) => JSON.parse(line))
      .map((each) => ({ ...each, event_time: Date.parse(each.event_time) / 1000 }));
    const holds = (a, b) =>
      a.user_id === b.user_id &&
      a.event_time < b.event_time &&
      (a.click_id === b.click_id || a.campaign === b.campaign);
    const expected = naiveJoin({ leader: impressions, follower: conversions }, holds, 2 * 86_400, 'latest');

    const outputs = ['leader', 'follower'].map((role) => path('out/attribution', job, role));
    const { leader, follower } = expectAligned(...outputs);
    const pairs = follower.filter((row) => row.joined).map((row) => wordsOf(row.example_id, row.conversion_id));
    expect(pairs.sort()).toEqual(expected.map(([a, b]) => wordsOf(a.id, b.conversion_id)).sort());
    const negative = follower.findIndex((row) => !row.joined);
    const shownAt = new Date(leader[negative].shown_at).toISOString().replace(/\.\d+/, '');
    expect(follower[negative]).toMatchObject({ event_time: shownAt, label: 0, action: null });
    expect(printed).toContain(`${expected.length} pairs, and ${follower.length - expected.length} negatives`);
    expect(printed).toMatch(/^follower's action +read +joined +join rate\nbasket /m);
  });
});

test('only the columns that the expression needs cross, even of those listed', async () => {
  const keys = { join: { on: 'click' }, leader: { share: ['click', 'spare'] } };
  const { jobs, summary } = await joined(
    keys,
    [{ id: 'i', click: 'the-click', spare: 'unneeded', bid: 'unlisted' }],
    [
      { id: 'conversion-id', click: 'the-click' },
      { id: 'c', click: 'own-click' },
    ],
  );
  const crossed = String(await exchangeBytes(jobs.leader));
  expect(summary.pairs).toBe(1);
  expect(crossed).toContain('the-click');
  expect(crossed).not.toMatch(/unneeded|unlisted|conversion-id|own-click/);
});

test('a key is compared as it is written, in any format, after join.normalizeIds', async () => {
  const text = (value) => ({ kind: 'bytes_list', values: [Buffer.from(value)] });
  const example = encodeExample({ id: text('i'), cid: { kind: 'int64_list', values: [42n] }, mail: text('Ann@X') });
  const keys = {
    join: { on: '(cid, mail)', normalizeIds: 'lowercase' },
    partitions: 3,
    leader: { share: ['cid', 'mail'] },
  };
  const conversions = [
    { id: 'a', CID: '42', mail: 'ANN@x' },
    { id: 'b', CID: '042', mail: 'ann@x' },
    { id: 'c', mail: 'ann@x' },
  ];
  const { rows, summary } = await joined(keys, [example], conversions);
  expect(rows.follower).toMatchObject([{ example_id: 'i', id: 'a' }]);
  expect(summary.follower).toMatchObject({ unmatched: 2, rejected: 0 });
});

test('join.partitionBy brings alternatives together, and says what it cannot', async () => {
  const keys = {
    partitions: 4,
    join: { on: 'click or request', partitionBy: 'user' },
    leader: { share: ['click', 'request'] },
  };
  const impressions = range(0, 40).map((n) => ({ id: `i${n}`, user: `u${n}`, click: `k${n}`, request: `r${n}` }));
  const conversions = range(0, 40).map((n) => ({
    id: `c${n}`,
    user: `u${n}`,
    [n % 2 ? 'click' : 'request']: `${n % 2 ? 'k' : 'r'}${n}`,
  }));
  const { summary, produced } = await joined(keys, impressions, [...conversions, { id: 'lost', click: 'k1' }]);
  expect(summary).toMatchObject({ pairs: 40, blocks: 4, follower: { rejected: 1 } });
  expect(produced.follower.rejects[0].reason).toBe('it has no value in "user", which join.partitionBy names');
  expect(produced.follower.warnings.join()).toMatch(/Not every alternative of join.on has "user"/);
});

test('a value that cannot be a key rejects its record', async () => {
  const { leader } = await bothParties({ join: { on: 'click' }, leader: { share: 'click' } });
  const { rejects } = await leader.produce([
    { id: 'a', click: 'x'.repeat(1025) },
    { id: 'b', click: ['x', 'y'] },
  ]);
  expect(rejects.map(({ reason }) => reason).join()).toMatch(/longer than 1024 bytes.*needs one value in "click"/);
});

test.each([
  [{ on: 'clik' }, 'id,click\na,1\n', /no column "clik" for join.on in .*Its columns are: id, click/],
  [{ on: '(example_id, lt(event_time))' }, 'id\na\n', /no column "event_time" for the time/],
  [{ negatives: {} }, 'id,joined\na,1\n', /every row gets a column "joined"/],
])('a file that does not suit %j is refused', async (join, content, fault) => {
  const pair = await bothParties({ join, leader: { share: 'clik' } });
  await expect(pair.follower.produceFiles([pair.write('in.csv', content)])).rejects.toThrow(fault);
});

test('records without a header only warn of a column that none has so far', async () => {
  const { follower } = await bothParties({ join: { on: 'click' }, leader: { share: 'click' } });
  expect((await follower.produce([{ id: 'a' }])).warnings).toContain(
    'join.on names "click", but no record so far has it.',
  );
  expect(await follower.produce([{ id: 'b', click: 'k' }])).toMatchObject({ added: 1 });
});

test('an open job attributes what the leader has passed, and counts an impression once across restarts', async () => {
  const keys = { join: { on: '(user, lt(event_time))' }, blocks: { interval: '50ms' }, leader: { share: 'user' } };
  const pair = await bothParties(keys);
  const { leader, follower, finish, aligned } = pair;
  const at = (id, seconds, user = 'ann') => ({ id, user, event_time: START + seconds });
  const first = pair.work();
  await leader.produce([at('i0', 0), at('i10', 10), at('i20', 20), at('other', 30, 'bob')]);
  await follower.produce([at('c21', 21), at('c40', 40)]);
  await eventually(async () => expect((await leader.summary()).pairs).toBe(1));
  await first.stop();

  await leader.produce([at('i35', 35)]);
  await follower.produce([at('c22', 22)]);
  await finish();
  expect(await pair.work()).toMatchObject({ pairs: 3, leader: { joined: 2, unmatched: 3 }, follower: { joined: 3 } });
  expect(aligned().follower.map((row) => wordsOf(row.example_id, row.id))).toEqual(['i20 c21', 'i20 c22', 'i35 c40']);
});

test('negatives are about the given share, and the same rows whichever joiner and partitions find them', async () => {
  const [leader, follower] = [range(0, 2000), range(0, 1000)].map((numbers, side) =>
    numbers.map((number) => recordOf(side ? 'follower' : 'leader', number)),
  );
  const negativesOf = async (join, partitions) => {
    const { rows } = await joined({ partitions, join: { ...join, negatives: { rate: 0.25 } } }, leader, follower);
    return rows.leader.flatMap((row) => (row.joined ? [] : [wordsOf(row.example_id)])).sort();
  };
  const picked = await negativesOf({}, 1);
  expect(Math.abs(picked.length - 250)).toBeLessThan(50);
  expect(await negativesOf({ duplicates: 'all' }, 2)).toEqual(picked);
});

test("a negative has the leader's time in the follower's unit", async () => {
  const { rows } = await joined(
    { join: { negatives: {} }, follower: { blockFormat: 'csv' } },
    [{ id: 'a', event_time: 20210621153000 }],
    [{ id: 'b', event_time: 1_624_289_000_000, label: 0.5 }],
  );
  expect(rows.follower).toMatchObject([{ event_time: Date.parse('2021-06-21T15:30:00Z'), label: 0, joined: 0 }]);
});

test("negatives that come before the follower's first record wait for its columns", async () => {
  const join = { on: 'example_id', maxConversionDelay: '1ms', reconcileHorizon: '1ms', negatives: {} };
  const pair = await bothParties({ join, blocks: { size: 1 }, follower: { blockFormat: 'csv' } });
  await pair.leader.produce([{ id: 'a', event_time: START }]);
  const work = pair.work();
  await eventually(async () => expect((await pair.jobs.follower.checkpoint(0)).heads.decisions.blocks).toBe(1));
  await pair.follower.produce([{ id: 'b', event_time: START, price: 1 }]);
  await pair.finish();
  await work;
  expect(pair.aligned().follower).toMatchObject([{ example_id: 'a', label: 0, price: null }]);
});

test('statsBy counts each record once, and the values beyond a hundred together', async () => {
  const keys = { join: { duplicates: 'all', negatives: {} }, follower: { statsBy: ['label', 'page'] } };
  const impressions = [0, 0, 1, 2, 104, 999].map((id) => ({ id }));
  const conversions = range(0, 105).map((id) => ({ id, label: [0.1, 1, null][id % 3], page: `p${id}` }));
  const { summary, json } = await joined(keys, impressions, conversions);
  const { label, page } = summary.follower.statsBy;
  expect(label).toEqual([
    { value: '0.1', read: 35, joined: 1, joinRate: 1 / 35 },
    { value: '1', read: 35, joined: 1, joinRate: 1 / 35 },
    { value: '', read: 35, joined: 2, joinRate: 2 / 35 },
  ]);
  expect([page.length, page.at(-1)]).toEqual([101, { value: null, read: 5, joined: 1, joinRate: 0.2 }]);
  expect(summary.leader.statsBy).toBeUndefined();
  expect((await json('get', summary.name, '--role', 'follower')).statsBy).toEqual({ label, page });
});

test('a private join takes all duplicates', async () => {
  const space = workspace();
  const [leader, follower] = [space.write('l.csv', 'id\na\na\nb\nc\n'), space.write('f.csv', 'id\na\na\na\nb\n')];
  const summary = await space.json('join', leader, follower, '--out', 'out', '--duplicates', 'all', '--private');
  expect(summary).toMatchObject({ pairs: 7, leader: { joined: 3, unmatched: 1 }, follower: { joined: 4 } });
});
