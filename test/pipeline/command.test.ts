import { existsSync, readFileSync, renameSync } from 'node:fs';
import { createServer } from 'node:net';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { jsonLines, workspace } from '../support/cli.ts';
import { blockFiles, expectAligned } from '../support/outputs.ts';
import { bothParties, eventually, LOGS } from '../support/pipelines.ts';
import { csvOf, idOf, range, recordOf, seeded, shuffled } from '../support/samples.ts';

function twoFiles(leader = range(0, 100), follower = range(50, 150)) {
  const space = workspace();
  space.write('a.csv', csvOf('leader', leader));
  space.write('b.csv.gz', gzipSync(csvOf('follower', follower)));
  const aligned = (out = 'out') => expectAligned(space.path(out, 'leader'), space.path(out, 'follower'));
  return { ...space, aligned, join: ['join', 'a.csv', 'b.csv.gz', '--out', 'out'] };
}

describe.each(LOGS)('on $log', ({ keys, flags }) => {
  test('join aligns two files, and the other commands work on its result, wherever it is moved', async () => {
    const { json, lines, join, aligned, path } = twoFiles();
    const options = [
      '--partitions',
      2,
      '--block-size',
      20,
      '--leader-block-compression',
      'gzip',
      '--follower-block-format',
      'csv',
    ];
    const counts = { read: 100, joined: 50, unmatched: 50, duplicates: 0, rejected: 0, pending: 0 };
    const report = await json(...join, ...options, ...flags);
    expect(report).toEqual({
      name: 'joined',
      job: 'main',
      state: 'Finished',
      blocks: 4,
      pairs: 50,
      recovered: 0,
      negatives: 0,
      leader: counts,
      follower: counts,
    });
    expect(await json(...join, ...options, ...flags)).toEqual(report);

    renameSync(path('out'), path('moved'));
    const { ids } = aligned('moved');
    const [leader, follower] = ['leader', 'follower'].map((role) =>
      JSON.parse(readFileSync(path('moved', role, '_SUCCESS'), 'utf8')),
    );
    expect([leader.digest, leader.blocks]).toEqual([follower.digest, follower.blocks]);
    const rows = await lines('consume', '-f', 'moved/pipeline.yaml', '--role', 'leader', '--records');
    expect(rows.map(({ record }) => record.example_id)).toEqual(ids);
    expect(rows[1]).toEqual({ blockId: leader.blocks[0], row: 1, record: recordOf('leader', Number(ids[1].slice(2))) });
  });

  test('consume, run and produce work side by side, started in the least natural order', async () => {
    const pair = await bothParties({ ...keys, partitions: 2, blocks: { interval: '200ms' } });
    pair.write('a.csv', csvOf('leader', range(0, 30)));
    pair.write('b.csv', csvOf('follower', range(10, 40)));
    const day = ['--job', 'tuesday'];
    const consuming = pair.start('consume', '--role', 'follower', '--follow', ...day);
    const workers = ['follower', 'leader'].map((role) => pair.start('run', '--role', role, ...day));
    await Promise.all([
      pair.run('produce', '--role', 'follower', 'b.csv', ...day),
      pair.run('produce', '--role', 'leader', 'a.csv', ...day),
    ]);

    const consumed = () => jsonLines(consuming.output.stdout).flatMap(({ exampleIds }) => exampleIds);
    await eventually(() => expect(new Set(consumed())).toEqual(new Set(range(10, 30).map(idOf))));
    expect(existsSync(pair.path('out/tuesday/leader/_SUCCESS'))).toBe(false);
    await Promise.all(['leader', 'follower'].map((role) => pair.run('finish', '--role', role, ...day)));

    const endings = await Promise.all([consuming, ...workers].map(({ exited }) => exited));
    expect(endings.map(({ code }) => code)).toEqual([0, 0, 0]);
    expect(consumed()).toHaveLength(20);
    expect(existsSync(pair.path('out/tuesday/leader/_SUCCESS'))).toBe(true);
    expect(jsonLines(endings[1].stderr)).toContainEqual(
      expect.objectContaining({ pipeline: pair.spec.name, role: 'follower', partition: 1 }),
    );
  });
});

test('a join that is killed carries on, and changes no block that had appeared', async () => {
  const numbers = range(0, 20_000);
  const { start, json, join, aligned, path } = twoFiles(numbers, shuffled(numbers, seeded(3), 6000));
  const command = [...join, '--block-size', 50, '--max-window', 1024];
  const { child, exited } = start(...command);
  await eventually(() => expect(blockFiles(path('out/leader')).length).toBeGreaterThan(4));
  child.kill('SIGKILL');
  await exited;
  const contents = (files) => files.map((file) => readFileSync(path('out/leader/data_block', file), 'hex'));
  const seen = blockFiles(path('out/leader'));
  const before = contents(seen);

  expect(await json(...command)).toMatchObject({ pairs: 20_000 });
  expect(new Set(aligned().ids).size).toBe(20_000);
  expect(contents(seen)).toEqual(before);
});

test("an --out that holds another run's blocks is refused, and left as it was", async () => {
  const { run, attempt, write, join, aligned, path } = twoFiles();
  await run(...join);
  const before = aligned();
  const refused = { code: 1, stdout: '', stderr: expect.stringMatching(/^blockjoin: out belongs to another run/) };
  expect(await attempt(...join, '--block-size', 7)).toEqual(refused);
  write('a.csv', csvOf('leader', range(0, 99)));
  expect(await attempt(...join)).toEqual(refused);
  renameSync(path('out/pipeline.yaml'), path('pipeline.yaml'));
  expect(await attempt(...join)).toEqual(refused);
  expect(aligned()).toEqual(before);
});

test('a join with too many rejects writes its blocks, shows the first few, and fails', async () => {
  const { attempt, write, join, aligned } = twoFiles();
  write('a.csv', `${csvOf('leader', [60, 61])},1,\u001b[2J\n`);
  const { code, stdout, stderr } = await attempt(...join);
  expect({ code, ids: aligned().ids }).toEqual({ code: 1, ids: ['ex60', 'ex61'] });
  expect(stdout).toMatch(/leader +3 +2 +0 +0 +1 +0/);
  expect(stderr).toMatch(/Rejected a\.csv line 4.*\n.*maxRejectShare is 0\.1/);
});

describe('a mistake gets one clear line, and leaves nothing behind', () => {
  async function closedPort() {
    const server = createServer();
    await new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(undefined)));
    const { port } = server.address();
    await new Promise((resolve) => server.close(resolve));
    return port;
  }

  test.each([
    ['a missing file', () => ['join', 'a.csv', 'nope.csv', '--out', 'out'], 1, /no file or folder nope\.csv/],
    ['an unknown column', (join) => [...join, '--id', 'key'], 1, /"key".*example_id, event_time, note/],
    [
      'a minimum above the maximum',
      (join) => [...join, '--min-window', 9, '--max-window', 8],
      2,
      /\(9\) is above .*\(8\)/,
    ],
    [
      'an unreachable broker',
      async (join) => [...join, '--brokers', `127.0.0.1:${await closedPort()}`],
      1,
      /127\.0\.0\.1/,
    ],
    [
      'a bad pipeline file',
      () => ['run', '-f', 'bad.yaml'],
      2,
      /bad\.yaml: unknown key "partition"\. Did you mean partitions/,
    ],
    ['a missing flag', () => ['join', 'a.csv', 'b.csv.gz'], 2, /--out/],
  ])('%s', async (_, args, status, cause) => {
    const { attempt, write, join, path } = twoFiles();
    write('bad.yaml', { name: 'x', partition: 2, leader: {}, follower: {} });
    const { code, stdout, stderr } = await attempt(...(await args(join)));
    expect({ code, stdout }).toEqual({ code: status, stdout: '' });
    expect(stderr).toMatch(/^blockjoin: [^\n]+\n$/);
    expect(stderr).toMatch(cause);
    expect(existsSync(path('out'))).toBe(false);
  });
});
