import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { definePipeline, openParty, type Party, type Pipeline, run } from '../../src/index.ts';
import { createKeyFile } from '../../src/privacy/key-file.ts';
import { workspace } from '../support/cli.ts';
import { collect } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';

const TAGGING = `export default (rows) => rows.pipe(map((row) => ({ ...row, tag: '=' + row.tag })));`;

/** The odd ones come later, with a new column and a fraction. The leaders know every third by phone alone. */
const recordOf = (role, n) => ({
  uid: `u${n}`,
  email: role !== 'follower' && n % 3 === 0 ? '' : `u${n}@x.org`,
  phone: `+1202555${1000 + n}`,
  event_time: 1_700_000_000 + n * 10 + (role === 'follower' ? 5 : 0),
  tag: 't',
  secret: 'hush',
  amount: n % 2 ? n + 0.5 : n,
  ...(n % 2 ? { extra: `e${n}` } : {}),
});

const JOBS: Record<string, { join: object; party: object; leader?: object; leaders?: string[]; carry: string }> = {
  'three parties, private, Parquet blocks and --from-job': {
    join: { private: true },
    party: { id: 'user', blockFormat: 'parquet' },
    leaders: ['bank', 'telecom'],
    carry: 'job',
  },
  'several keys, private, duplicates: each, CSV blocks and unmatched records as CSV': {
    join: { private: true, keys: ['email', 'phone'], duplicates: 'each' },
    party: { blockFormat: 'csv' },
    carry: 'csv',
  },
  'attribution, duplicates: all, negatives, gzip and unmatched records as Parquet': {
    join: { on: '(user, lt(event_time))', duplicates: 'all', negatives: {} },
    party: { id: 'phone', blockCompression: 'gzip' },
    leader: { share: ['user'] },
    carry: 'parquet',
  },
};

test.each(Object.entries(JOBS))('%s go with shaping, replay, revisions and export', async (_, settings) => {
  const { join, party, leader, leaders, carry } = settings;
  const { dir, path, write, run: command } = workspace();
  const roles = [...(leaders ?? ['leader']), 'follower'];
  for (const role of roles) createKeyFile(path(`${role}.key`));
  write('tagging.mjs', `import { map } from '${import.meta.resolve('rxjs')}';\n${TAGGING}`);

  const specWith = (newColumns) => {
    const shaping = { transform: 'tagging.mjs', rename: { uid: 'user' }, drop: ['secret'] };
    const section = { ...party, ...shaping, newColumns, statsBy: ['tag'] };
    const sections = leaders
      ? { leaders: Object.fromEntries(leaders.map((name) => [name, section])) }
      : { leader: { ...section, ...leader } };
    return { name: 'n', retention: '1h', blocks: { size: 4 }, join, ...sections, follower: section };
  };
  const open = async (pipeline: Pipeline, role, job) => {
    const opened = await openParty(pipeline, { role, job });
    onTestFinished(() => opened.close());
    return opened;
  };
  const add = async (to: Party, role, numbers) => {
    for (const odd of [0, 1]) await to.produce(numbers.filter((n) => n % 2 === odd).map((n) => recordOf(role, n)));
  };
  const [strict, lenient] = ['reject', 'add'].map((newColumns) => definePipeline(specWith(newColumns), dir));
  write('pipeline.yaml', specWith('add'));
  const expectJoined = async (job, numbers) => {
    await command('run', '--job', job);
    const digests = new Set();
    for (const role of roles) {
      const side = await open(lenient, role, job);
      const rows = await collect(side.rows());
      const pairs = rows.filter(({ joined }) => joined !== 0).sort((a, b) => a.amount - b.amount);
      expect(pairs.map(({ user, amount, tag, extra, secret }) => [user, amount, tag, extra || '', secret])).toEqual(
        numbers.map((n) => [`u${n}`, n % 2 ? n + 0.5 : n, '=t', n % 2 ? `e${n}` : '', undefined]),
      );
      const { faults, digest } = await side.verify();
      expect(faults).toEqual([]);
      expect(await side.export(path('all.parquet'))).toMatchObject({ rows: rows.length, digest });
      digests.add(digest);
    }
    expect(digests.size).toBe(1);
  };

  for (const role of roles) {
    await add(await open(strict, role, 'monday'), role, role === 'follower' ? range(4, 16) : range(0, 12));
    const side = await open(lenient, role, 'monday');
    expect(await side.replay()).toMatchObject({ added: 6, rejected: 0 });
    await side.finish();
  }
  await expectJoined('monday', range(4, 12));

  for (const role of roles) {
    const side = await open(lenient, role, 'tuesday');
    if (carry === 'job') await side.produceFromJob('monday');
    else {
      const left = await (await open(lenient, role, 'monday')).exportUnmatched(path(`${role}.${carry}`));
      await side.produceFiles(left.path);
    }
    await add(side, role, role === 'follower' ? range(0, 4) : range(12, 16));
    await side.finish();
  }
  await expectJoined('tuesday', [...range(0, 4), ...range(12, 16)]);
});

test.each([
  [{ join: { on: 'user' }, follower: { select: ['x'] } }, 'join.on names "user", which follower.select leaves out'],
  [{ follower: { drop: ['x'], statsBy: ['x'] } }, 'statsBy names "x", which follower.drop leaves out'],
  [{ follower: { rename: { x: 'y' }, statsBy: ['x'] } }, 'which follower.rename calls "y"'],
])('a pipeline that takes away a column which it needs is refused: %j', (keys, message) => {
  expect(() => definePipeline({ name: 'n', leader: { share: ['user'] }, ...keys })).toThrow(message);
});

test('a needed column may be selected under its old name or in another letter case, or be the id', () => {
  const follower = { id: 'visit', select: ['uid', 'Plan'], rename: { uid: 'user' }, statsBy: ['plan', 'visit'] };
  const join = { on: '(user, lt(event_time))' };
  expect(definePipeline({ name: 'n', join, leader: { share: ['user'] }, follower }).parties).toHaveLength(2);
});

/** Joins a leader's file with nothing, and opens the next job. */
async function leftOver(leader, content) {
  const { dir, path, write } = workspace();
  const pipeline = definePipeline({ name: 'n', leader, follower: {} }, dir);
  const open = (role, job) => openParty(pipeline, { role, job });
  const sides = [await open('leader', 'main'), await open('follower', 'main'), await open('leader', 'next')];
  for (const side of sides) onTestFinished(() => side.close());
  const [earlier, follower, next] = sides;
  await earlier.produceFiles(write('in.csv', content));
  await Promise.all([earlier.finish(), follower.finish()]);
  await run(pipeline);
  return { earlier, next, pipeline, path, open };
}

test("unmatched records are read again as UTF-8, whatever the encoding of the party's other files", async () => {
  const content = Buffer.from('id,name\na,Zoë\n', 'latin1');
  const { earlier, next, pipeline, path, open } = await leftOver({ encoding: 'windows-1252' }, content);
  for (const file of ['left.csv', 'left.jsonl'])
    await next.produceFiles((await earlier.exportUnmatched(path(file))).path);
  const follower = await open('follower', 'next');
  onTestFinished(() => follower.close());
  await Promise.all([next.finish(), follower.finish()]);
  await run(pipeline, { job: 'next' });
  await next.exportUnmatched(path('again.csv'));
  expect(readFileSync(path('again.csv'), 'utf8').match(/Zo[^,]*/g)).toEqual(['Zoë', 'Zoë']);
});

test('unmatched records that have lost a part of their id are refused', async () => {
  const { earlier, next, path } = await leftOver({ id: ['example_id', 'line'] }, 'example_id,line\na,1\n');
  await earlier.exportUnmatched(path('left.csv'));
  await expect(next.produceFiles(path('left.csv'))).rejects.toThrow('with --from-job');
});
