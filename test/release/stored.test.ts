import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ROLES } from '../../src/base/roles.ts';
import { softwareVersion } from '../../src/base/version.ts';
import { loadPipeline, openParty, Tracker } from '../../src/index.ts';
import { workspace } from '../support/cli.ts';
import { blockFiles, expectAligned } from '../support/outputs.ts';
import { collect } from '../support/pipelines.ts';
import { csvOf, idOf, range } from '../support/samples.ts';
import { HALVES, LATER_PIPELINES, PIPELINES } from './halfway.ts';

const FIXTURES = readdirSync('test/fixtures').filter((name) => name.endsWith('.tar.gz'));

test('this release has left a fixture: see scripts/store-fixture.ts', () => {
  expect(FIXTURES).toContain(`${softwareVersion()}.tar.gz`);
});

describe.each(FIXTURES)('what %s stored', (fixture) => {
  const pipelines = fixture.startsWith('0.1.0') ? PIPELINES : [...PIPELINES, ...LATER_PIPELINES];
  test.each(pipelines)('the $name job, killed halfway, opens whole and finishes', async ({ name }) => {
    const { dir, path, write, json } = workspace();
    execFileSync('tar', ['-xzf', resolve('test/fixtures', fixture)], { cwd: dir });
    const outputs = ROLES.map((role) => path('out', name, role));
    const stored = blockFiles(outputs[0]);
    const contents = () => stored.map((file) => readFileSync(`${outputs[0]}/data_block/${file}`, 'hex'));
    const before = contents();
    expect(stored.length).toBeGreaterThan(0);

    const pipeline = await loadPipeline(path(`${name}.yaml`));
    const parties = await Promise.all(pipeline.parties.map((role) => openParty(pipeline, { role })));
    const [leader] = parties;
    const tracker = await Tracker.open(pipeline, { role: 'leader', component: 'trainer' });
    onTestFinished(async () => {
      for (const each of [...parties, tracker]) await each.close();
    });
    for (const party of parties) {
      const { role } = party;
      const files = [path(`${role}-1.csv`), write(`${role}-2.csv`, csvOf(role, HALVES[role][1]))];
      expect(await party.produceFiles(files)).toMatchObject({
        skipped: HALVES[role][0].length,
        added: HALVES[role][1].length,
      });
      await party.finish();
    }

    const counts = { read: 101, joined: 100, rejected: 1, pending: 0 };
    const { blocks, ...summary } = await json('run', '-f', `${name}.yaml`);
    expect(summary).toMatchObject({ state: 'Finished', pairs: 100, leader: counts, follower: counts });
    const ids = range(0, 100).map((number) => (name === 'keyed' ? 'email:' : '') + idOf(number));
    expect(new Set(expectAligned(...outputs).ids)).toEqual(new Set(ids));
    expect(contents()).toEqual(before);
    expect(await collect(leader.blocks({ group: 'trainer' }))).toHaveLength(blocks - stored.length / 2);
    expect(await tracker.readSummary()).toEqual({ epochs: 3 });
  });
});
