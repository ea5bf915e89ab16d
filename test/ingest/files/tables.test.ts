import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { asTaken, findInputs, folderWarnings, recordsOf } from '../../../src/ingest/files/inputs.ts';
import { frameRecord } from '../../support/examples.ts';
import { bothParties } from '../../support/pipelines.ts';
import { collect, example, failure, scratchFolder, take } from '../../support/records.ts';

function folderOf(files) {
  const folder = join(scratchFolder(), 'run=1');
  for (const [name, content] of Object.entries<any>(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

async function rowsOf(inputs, edition = 2) {
  const files = await asTaken(await findInputs(inputs), edition);
  const stretches = await Promise.all(files.map((file) => collect(recordsOf(file, { edition }))));
  return take(stretches.flat()).rows.map((row) => ({ ...row, example_id: undefined }));
}

describe('a table in partitions', () => {
  it.each([
    ['CSV', (id) => `id\n${id}\n`],
    ['JSON Lines', (id) => `{"id": "${id}" }\n`],
    ['TFRecord', (id) => frameRecord(example({ id }))],
  ])('of %s has the columns that its folders name', async (_, contentOf) => {
    const names = ['city=S%C3%A3o%2C%20P/label=0/x', 'city=b/label=__HIVE_DEFAULT_PARTITION__/x'];
    const folder = folderOf({ [names[0]]: contentOf('a'), [names[1]]: contentOf('b') });
    for (const inputs of [[folder], [join(folder, '**')], names.map((name) => join(folder, name))]) {
      expect(await rowsOf(inputs)).toEqual([
        { id: 'a', city: 'São, P', label: 0 },
        { id: 'b', city: 'b', label: null },
      ]);
    }
    expect(await rowsOf([join(folder, names[0])])).toEqual([{ id: 'a' }]);
    expect(await rowsOf([folder], 1)).toEqual([{ id: 'a' }, { id: 'b' }]);
  });

  it('leaves a record its own value', async () => {
    const folder = folderOf({ 'n=1/a': 'id,n\na,5\n', 'n=2/b': '{"id":"b","n":6}' });
    expect((await rowsOf([folder])).map(({ n }) => n)).toEqual([5, 6]);
  });

  it('adds the same bytes once for each partition that has them, and only once', async () => {
    const folder = folderOf({ 'day=1/a.csv': 'id\na\n', 'day=2/a.csv': 'id\na\n' });
    const { leader: party } = await bothParties();
    expect(await party.produceFiles(folder)).toMatchObject({ added: 2, skipped: 0 });
    expect(await party.produceFiles(join(folder, 'day=2/a.csv'))).toMatchObject({ added: 0, skipped: 1 });
  });
});

describe('a table with a log', () => {
  const commit = (version, ...actions) => ({
    [`_delta_log/${String(version).padStart(20, '0')}.json`]: actions.map((each) => JSON.stringify(each)).join('\n'),
  });
  const DATA = { old: 'id\n1\n2\n', 'new one': 'id\n1\n', uncommitted: 'id\n3\n' };
  const FIRST = commit(0, { add: { path: 'old' } });

  it('of Delta gives only the files that it still has', async () => {
    const folder = folderOf({
      ...DATA,
      ...FIRST,
      ...commit(1, { add: { path: 'new%20one' } }, { remove: { path: 'old' } }),
    });
    for (const input of [folder, join(folder, '*')]) expect(await rowsOf([input])).toEqual([{ id: '1' }]);
    expect(await rowsOf([join(folder, 'old')])).toHaveLength(2);
    expect(await rowsOf([folder], 1)).toHaveLength(4);
    const found = await findInputs([folder]);
    expect(await folderWarnings(found, found, 1)).toEqual([expect.stringContaining('every file of the Delta table')]);
  });

  it.each([
    ['every commit', commit(10, { add: { path: 'old' } })],
    ['deletion vectors', commit(0, { add: { path: 'old', deletionVector: { cardinality: 1 } } })],
    ['column mapping', commit(0, { metaData: { configuration: { 'delta.columnMapping.mode': 'name' } } })],
    ['is missing', commit(0, { add: { path: 'gone' } })],
    ['is damaged', commit(0, { add: 1 })],
    ['The Iceberg table', { 'metadata/v1.metadata.json': '{}' }],
    ['The Hudi table', { '.hoodie/hoodie.properties': '' }],
  ])('is refused where the log cannot be followed: %s', async (fault, log) => {
    const folder = folderOf({ ...DATA, 'data/a': 'id\n1\n', ...log });
    await expect(rowsOf([join(folder, 'data')])).rejects.toMatchObject(failure('BAD_INPUT', fault));
  });
});

describe('a file without records', () => {
  it('is named in a warning, each time that it is given', async () => {
    const folder = folderOf({ a: 'id\n1\n', b: '', c: '', d: 'id\n' });
    const { leader: party } = await bothParties();
    for (const added of [1, 0]) {
      const warnings = [expect.stringMatching(/b is empty, and so are 2 more/)];
      expect(await party.produceFiles(folder)).toMatchObject({ added, warnings });
    }
  });
});
