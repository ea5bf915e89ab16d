import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { definePipeline } from '../../src/config/pipeline.ts';
import { agreedTerms } from '../../src/config/terms.ts';
import { createKeyFile } from '../../src/privacy/key-file.ts';
import { KeyBatch } from '../../src/protocol/messages.ts';
import { explain } from '../../src/reports/explain/explain.ts';
import { workspace } from '../support/cli.ts';
import { bothParties, collect, entriesOf, eventually, exchangeBytes } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';

const keys = ['email', 'phone'];
const define = (join, rest = {}) => definePipeline({ name: 'p', leader: {}, follower: {}, join, ...rest });

test.each([
  [{ keys, on: 'email' }, /join.on cannot go with several join.keys/],
  [{ keys, maxConversionDelay: '1d' }, /join.maxConversionDelay cannot go/],
  [{ keys, duplicates: 'all' }, /join.duplicates: all cannot go/],
  [{ keys, reconcile: false }, /join.reconcile: false cannot go/],
  [{ keys, negatives: {} }, /join.negatives cannot go/],
  [{ keys: ['email', 'Email'] }, /lists "Email" twice/],
  [{ keys: [] }, /must list 1 to 8 columns/],
  [{ keys: ['a:b', 'c'] }, /colon/],
  [{ keys, normalizeIds: { mail: 'trim' } }, /steps for "mail", which join.keys does not list/],
  [{ keys, normalizeIds: { email: 'lower' } }, /must list some of trim/],
  [{ duplicates: 'each', reconcile: false }, /each needs join.reconcile/],
  [{ duplicates: 'each', on: 'example_id' }, /cannot go with join.on/],
])('%j is refused when the file is read', (join, reason) => {
  expect(() => define(join)).toThrow(reason);
});

test("a party's id is refused beside the keys", () => {
  expect(() => define({ keys }, { leader: { id: 'uid' } })).toThrow(/leader.id cannot go with join.keys/);
});

test('the parties must agree on the keys, their order and the steps of each', () => {
  const joins = [
    {},
    { keys },
    { keys: keys.toReversed() },
    ...keys.map((key) => ({ keys, normalizeIds: { [key]: 'trim' } })),
  ];
  expect(new Set(joins.map((join) => JSON.stringify(agreedTerms(define(join).settings())))).size).toBe(joins.length);
});

test('join --keys takes each pair on its most trusted key, whatever partitions says', async () => {
  const space = workspace();
  space.write(
    'a.csv',
    'Email,Phone,who\n,202-555-0101,phone only\nANN@x.org,(202) 555-0101,ann\nbob@x.org,202 555 0102,bob\n' +
      'N/A,,nobody\n+12025550104,,mixed up\nnull,2025550105,eve\n',
  );
  space.write(
    'b.csv',
    'mail,phone,who\nrob@y.org,+12025550102,rob\nann@x.org,+12025550101,ann\n,+12025550104,dan\nnull,+12025550106,fay\n',
  );
  const flags =
    '--keys email,phone --normalize-ids email:lowercase,phone:phone --leader-phone-region US --partitions 4';
  const args = ['join', 'a.csv', 'b.csv', '--out', 'out', ...flags.split(' '), '--follower-rename', 'mail:email'];
  const summary = await space.json(...args, '--max-reject-share', '0.5');

  expect(summary).toMatchObject({ pairsByKey: { email: 1, phone: 1 }, leader: { rejected: 1, unmatched: 3 } });
  const rowsOf = async (role) =>
    (await space.lines('consume', '-f', 'out/pipeline.yaml', '--role', role, '--records')).map(({ record }) => record);
  const [leader, follower] = await Promise.all([rowsOf('leader'), rowsOf('follower')]);
  expect(leader.map((row, at) => [row.example_id, follower[at].example_id, row.who, follower[at].who])).toEqual([
    ['email:ann@x.org', 'email:ann@x.org', 'ann', 'ann'],
    ['phone:+12025550102', 'phone:+12025550102', 'bob', 'rob'],
  ]);

  const explain = (...more) => space.json('explain', '-f', 'out/pipeline.yaml', '--role', 'leader', ...more);
  const [whole, shared] = await Promise.all([explain(), explain('--record', '(202) 555-0101')]);
  expect(whole.findings).toContain('The pairs by key: 1 on "email", 1 on "phone".');
  expect(shared.records.map(({ index, fate }) => [index, fate])).toEqual([
    [0, 'unmatched'],
    [1, 'joined'],
  ]);
});

test('in an open job a phone waits for an address that may still come, unless neither record has one', async () => {
  const pair = await bothParties({ join: { keys, reconcileEvery: '100ms' }, blocks: { interval: '50ms' } });
  await pair.leader.produce([{ email: 'a', phone: '1' }, { phone: '2' }]);
  await pair.follower.produce([{ phone: '1' }, { phone: '2' }]);
  void pair.work();
  const byKey = async () => (await pair.follower.summary()).pairsByKey;
  await eventually(async () => expect(await byKey()).toEqual({ email: 0, phone: 1 }));
  await pair.follower.produce([{ email: 'a' }]);
  await eventually(async () => expect(await byKey()).toEqual({ email: 1, phone: 1 }));
  expect((await collect(pair.leader.rows())).map((row) => row.example_id)).toEqual(['phone:2', 'email:a']);
});

test('explain names the key whose values are written differently', async () => {
  const pair = await bothParties({ join: { keys } });
  const names = range(0, 40).map((number) =>
    createHash('md5').update(String(number)).digest('base64url').toLowerCase(),
  );
  await pair.leader.produce(names.map((name, at) => ({ email: `${name}@X.org`, phone: at < 5 ? `p${name}` : null })));
  await pair.follower.produce(names.map((name) => ({ email: `${name}@x.org`, phone: `p${name}` })));
  await pair.finish();
  await pair.work();
  const { pairsByKey, causes, findings } = await explain(pair.jobs.follower);

  expect([pairsByKey, causes]).toMatchObject([{ email: 0, phone: 5 }, [{ kind: 'spelling', matches: 35 }]]);
  expect(findings.join()).toMatch(/On the key "email".*--normalize-ids email:lowercase/);
});

test('in a private join no value crosses, and a missing key looks like any other', async () => {
  const pair = await bothParties({ join: { keys, private: true } });
  createKeyFile(pair.path('leader.key'));
  const person = (number, lacking) => ({
    email: number % lacking === 0 ? null : `person-${number}@example.com`,
    phone: number % 5 === 1 && number % lacking !== 0 ? null : `+1202555${1000 + number}`,
  });
  await pair.leader.produce(range(0, 60).map((number) => person(number, 2)));
  await pair.follower.produce(range(30, 90).map((number) => person(number, 3)));
  await pair.finish();
  expect(await pair.json('run')).toMatchObject({ pairsByKey: { email: 10, phone: 17 }, evaluations: 120 });
  pair.aligned();

  const crossed = await exchangeBytes(pair.jobs.leader);
  const values = range(0, 90).flatMap((number) => [`person-${number}@example.com`, `+1202555${1000 + number}`]);
  const telltales = values.flatMap((value) => [
    value,
    ...[value, `email:${value}`, `phone:${value}`].map((text) =>
      createHash('sha256').update(text).digest().subarray(0, 8),
    ),
  ]);
  expect(telltales.filter((telltale) => crossed.includes(telltale))).toEqual([]);

  const { log, topics } = pair.jobs.leader;
  for (const [topic, width] of [
    ['ids', 16],
    ['blinded', 32],
    ['evaluated', 32],
  ] as const) {
    const ids = (await entriesOf(log, topics.exchange(topic, 'leader'))).flatMap(({ value }) => [
      ...KeyBatch.decode(value).keys.ids,
    ]);
    const parts = ids.flatMap((id) => [id.toString('hex', 0, width), id.toString('hex', width)]);
    expect(ids.map(({ length }) => length)).toEqual(range(0, 60).map(() => 2 * width));
    // No two start or end alike, as they would if something stood for a missing key.
    expect([0, -10].map((from) => new Set(parts.map((part) => part.slice(from).slice(0, 10))).size)).toEqual([
      120, 120,
    ]);
  }
});
