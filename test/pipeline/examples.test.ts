import { execFile, execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { workspace } from '../support/cli.ts';
import { brokers } from '../support/kafka.ts';
import { expectAligned } from '../support/outputs.ts';
import { eventually } from '../support/pipelines.ts';
import { uniqueName } from '../support/samples.ts';

const idsOf = (file) => readFileSync(`pipelines/data/${file}`, 'utf8').match(/^visit-\d+/gm);
const COMMON = new Set(idsOf('publisher.csv').filter((id) => idsOf('advertiser.csv').includes(id)));

function withExamples(env = {}) {
  const space = workspace(env);
  cpSync('pipelines', space.path('pipelines'), {
    recursive: true,
    filter: (path) => !/(out|\.blockjoin|\.key)$/.test(path),
  });
  const joined = (folder, ...outputs) =>
    new Set(expectAligned(...outputs.map((each) => space.path('pipelines/out', folder, each))).ids);
  return { ...space, joined };
}

test('the commands of the page on three parties give the ids that all three have', async () => {
  const { run, joined } = withExamples();
  const commands = readFileSync('docs/parties.md', 'utf8').match(/(?<=^blockjoin ).*three-parties.*/gm);
  for (const command of commands) await run(...command.split(' '));
  const common = new Set(idsOf('telecom.csv').filter((id) => COMMON.has(id)));
  for (const leader of ['publisher', 'telecom']) expect(joined('three/main', leader, 'advertiser')).toEqual(common);
});

test('npm start prints what joined and where the blocks are', () => {
  const { dir, path, joined } = withExamples();
  const printed = execFileSync(process.execPath, [resolve('scripts/start.mjs')], { cwd: dir, encoding: 'utf8' });
  expect(printed).toContain(`${COMMON.size} pairs`);
  expect(printed).toContain(path('pipelines/out/quickstart/main/follower'));
  expect(joined('quickstart/main', 'leader', 'follower')).toEqual(COMMON);
});

test('the library example prints its aligned rows', () => {
  const [rows, pairs] = execFileSync(process.execPath, ['pipelines/library.mjs'], { encoding: 'utf8' }).split('\n');
  expect(JSON.parse(rows)).toMatchObject([
    { id: 'a', label: 0 },
    { id: 'c', label: 1 },
  ]);
  expect(pairs).toBe('2 pairs');
});

test.skipIf(!brokers)('the Kafka example joins', async () => {
  const { run, write, joined } = withExamples();
  write('pipelines/kafka.yaml', readFileSync('pipelines/kafka.yaml', 'utf8').replace('localhost:9092', brokers.join()));
  const job = uniqueName();
  const flags = ['-f', 'pipelines/kafka.yaml', '--job', job];
  await Promise.all([
    run('run', ...flags),
    run('produce', ...flags, '--role', 'leader', 'pipelines/data/publisher.csv', '--finish'),
    run('produce', ...flags, '--role', 'follower', 'pipelines/data/advertiser.csv', '--finish'),
  ]);
  expect(joined(`visits/${job}`, 'leader', 'follower')).toEqual(COMMON);
});

test.skipIf(!brokers)("the two organisations' files join privately", async () => {
  const variables = ['PUBLISHER', 'ADVERTISER', 'EXCHANGE'].map((name) => [`${name}_BROKERS`, brokers.join()]);
  const { run, joined } = withExamples(Object.fromEntries(variables));
  const job = uniqueName();
  await run('keygen', 'pipelines/leader.key');
  await Promise.all(
    ['publisher', 'advertiser'].map(async (party) => {
      const flags = ['-f', `pipelines/${party}.yaml`, '--job', job];
      await run('produce', ...flags, `pipelines/data/${party}.csv`, '--finish');
      await run('run', ...flags);
    }),
  );
  expect(joined(`partners/${job}`, 'publisher', 'advertiser')).toEqual(COMMON);
});

test('the federated model beats the label holder alone, and only while the rows are aligned', async () => {
  const { dir, json } = workspace();
  const { stdout } = await promisify(execFile)(process.execPath, ['pipelines/federated/main.mjs'], {
    env: { ...process.env, TMPDIR: dir },
  });
  const [alone, joint, shuffled] = Array.from(stdout.matchAll(/AUC (.*)/g), ([, auc]) => Number(auc));
  expect(alone).toBeGreaterThan(0.55);
  expect(joint).toBeGreaterThan(alone + 0.1);
  expect(shuffled).toBeCloseTo(alone, 1);

  const logged = (role) =>
    json('metrics', '-f', stdout.trim().split(' -f ')[1], '--role', role, '--component', 'train');
  expect(await logged('follower')).toContainEqual(
    expect.objectContaining({ metricNamespace: 'joint', metricName: 'auc', points: [[5, expect.closeTo(joint)]] }),
  );
  expect((await logged('leader')).map(({ metricName }) => metricName)).toEqual(['weight_norm', 'weight_norm']);
});

test.skipIf(!brokers)('plain kafkajs produces records and consumes their rows', async () => {
  const { start, write } = withExamples();
  write('pipelines/rows.yaml', readFileSync('pipelines/rows.yaml', 'utf8').replace('localhost:9092', brokers.join()));
  const job = uniqueName();
  const { output } = start('run', '-f', 'pipelines/rows.yaml', '--job', job);
  await eventually(() => expect(output.stderr).toContain('is Processing'));
  const { stdout } = await promisify(execFile)(process.execPath, ['pipelines/plain-kafkajs.mjs', brokers.join(), job]);
  expect(stdout.replace(/ of rows\.partition_0000\S*/g, '')).toBe(
    'Row 0 {"example_id":"a","clicks":3}\nRow 1 {"example_id":"c","clicks":4}\n',
  );
});
