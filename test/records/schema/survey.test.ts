import { describe, expect, it } from 'vitest';
import { schema } from '../../../src/records/schema/schema.ts';
import { example, failure, messages, stretchesOf, surveyOf, take, takeText } from '../../support/records.ts';

const column = (cells, rules) => takeText(`id,x\n${cells.map((cell, id) => `${id},${cell}\n`).join('')}`, rules);
const member = (values, rules) => takeText(values.map((value, id) => `{"id":${id},"x":${value}}\n`).join(''), rules);
const xs = ({ rows }) => rows.map(({ x }) => x);

describe('the id and time columns', () => {
  it('default to example_id before id, and to event_time, in any letter case', async () => {
    const { schema: found } = await takeText('ID,Example_Id,EVENT_TIME\n1,2,3\n');
    expect([found.id.columns, found.time.column]).toEqual([['Example_Id'], 'EVENT_TIME']);
    expect((await takeText('ID\n1\n')).schema).toMatchObject({ id: { columns: ['ID'] }, time: null });
  });

  it('are refused with a list of the columns there are', async () => {
    await expect(takeText('a,b c\n')).rejects.toMatchObject(failure('UNKNOWN_COLUMN', 'columns are: a, "b c".'));
    await expect(takeText('{"id":1}\n', { time: 't' })).rejects.toMatchObject(failure('UNKNOWN_COLUMN', '"t"'));
  });

  it('must be in every file that has a header', async () => {
    const stretches = [...(await stretchesOf('id\n1\n')), ...(await stretchesOf('key\n1\n', 99, 'b.csv'))];
    expect(() => surveyOf(stretches)).toThrow('no column "id" for the id in b.csv');
  });

  it('must be spelled exactly where two columns differ only in case', async () => {
    await expect(takeText('ID,Id\n1,2\n')).rejects.toMatchObject(failure('AMBIGUOUS', '"ID" or "Id"'));
    expect((await takeText('ID,Id\n1,2\n', { id: ['Id'] })).ids).toEqual(['2']);
  });

  it.each([
    ['1e+05', 'written in full'],
    ['12.0', 'add integer'],
    ['" 12"', 'add trim'],
    ['NA', 'leave them empty'],
    ['="007"', 'formula'],
    ['Total', 'sum of the others'],
  ])('draw a warning for an id like %s', async (id, advice) => {
    expect((await takeText(`id\n1\n${id}\n`)).warnings).toEqual([expect.stringMatching(`line 3.*${advice}`)]);
  });

  it('draw none for a hash that looks like a number', async () => {
    expect((await takeText('id\n12e4567\n')).warnings).toEqual([]);
  });

  it('draw a warning when the id takes the place of another example_id', async () => {
    const { rows, warnings } = await takeText('example_id,key\n1,a\n', { id: ['key'] });
    expect([rows, warnings]).toEqual([[{ example_id: 'a', key: 'a' }], [expect.stringContaining('Rename it')]]);
  });
});

describe('the type of a column', () => {
  it.each([
    [['1', '5e+05', '1.5e+05'], 'int64', [1, 500000, 150000]],
    [['1', '', 'NA', 'NaN'], 'int64', [1, null, null, null]],
    [['9007199254740993', '-9223372036854775808'], 'int64', [9007199254740993n, -9223372036854775808n]],
    [['1', '2.5', 'NA', 'nan', '-inf'], 'float32', [1, 2.5, null, NaN, -Infinity]],
    [['1.0', '2.0'], 'float32', [1, 2]],
    [['1', '1e-3'], 'float32', [1, 0.001]],
    [['10001', '02134'], 'string', ['10001', '02134']],
    [['1', '18446744073709551615'], 'string', ['1', '18446744073709551615']],
    [['1.5', '1e300'], 'string', ['1.5', '1e300']],
    [['DE', 'NA', ''], 'string', ['DE', 'NA', '']],
  ])('of the cells %j is %s', async (cells, type, values) => {
    const taken = await column(cells);
    expect([taken.types.x, xs(taken), taken.rejects]).toEqual([type, values, []]);
  });

  it.each([
    [['true', 'false', 'null'], 'int64', [1, 0, null]],
    [['"12"', '"13"'], 'string', ['12', '13']],
    [['1.5', '"2"', '"n/a"'], 'float32', [1.5, 2, null]],
    [['[1,2]', '[]', '3', 'null'], 'int64[]', [[1, 2], [], [3], null]],
    [['[1]', '[0.5,NaN]'], 'float32[]', [[1], [0.5, NaN]]],
    [['["a","NA",""]'], 'string[]', [['a', 'NA', '']]],
    [['[1,null]', '[2]'], 'string', ['[1,null]', '[2]']],
    [['{"a":[1]}', '[[1]]'], 'string', ['{"a":[1]}', '[[1]]']],
    [['{"base64":"/w=="}', '"a"'], 'bytes', [Buffer.from([255]), 'a']],
  ])('of the JSON values %j is %s', async (values, type, expected) => {
    for (const blockFormat of ['tfrecord', 'csv']) {
      const taken = await member(values, { blockFormat });
      expect([taken.types.x, xs(taken), taken.rejects]).toEqual([type, expected, []]);
    }
  });

  it('is settled by a value in the last file as much as the first', async () => {
    const stretches = [...(await stretchesOf('id,x\n1,1\n')), ...(await stretchesOf('X,ID\n0.5,2\n'))];
    expect(take(stretches).rows).toEqual([
      { example_id: '1', id: '1', x: 1 },
      { example_id: '2', id: '2', x: 0.5 },
    ]);
  });

  it('is not swayed by a record that will be rejected', async () => {
    expect((await takeText('id,x\n,kg\n1,2\n')).types.x).toBe('int64');
  });

  it('is the commonest kind of feature, and the others are rejected', () => {
    const payloads = [1n, 2n, 0.5].map((x, id) => example({ id: BigInt(id), x }));
    const { types, rejects, warnings } = take([messages('tfexample', payloads)]);
    expect([types.x, rejects.length, warnings.length]).toEqual(['int64', 1, 1]);
  });

  it('is as declared, where it is', async () => {
    const taken = await column(['007', '12.0', 'many'], { columns: { x: 'int64', later: 'float32[]' } });
    expect([xs(taken), taken.types.later, taken.rejects.length]).toEqual([[7, 12], 'float32[]', 1]);
    expect(taken.warnings).toEqual([expect.stringContaining('"later" is declared')]);
  });

  it.each([
    [['1', '2', 'about 3'], '"about 3" (in line 4)'],
    [['"1,234"'], '"1,234"'],
    [['$5', '$6'], '"$5"'],
    [['', ''], 'no value so far'],
    [['0.5', '0.123456789'], 'lose some, such as "0.123456789"'],
    [['0.5', '16777217'], 'lose some, such as "16777217"'],
  ])('draws a warning for %j', async (cells, text) => {
    expect((await column(cells)).warnings).toEqual([expect.stringContaining(text)]);
  });

  it('draws none where every digit is kept', async () => {
    expect((await column(['0.1', '1.483795', '0.500000000'])).warnings).toEqual([]);
    expect((await column(['0.123456789'], { blockFormat: 'csv' })).warnings).toEqual([]);
  });
});

describe('a schema', () => {
  it('owes nothing to a record that has a key twice', async () => {
    const { types, rejects } = await takeText('{"id":"a","x":1.5}\n{"id":"b","x":"oops","y":1,"y":2}\n');
    expect([types, rejects.length]).toEqual([{ example_id: 'string', id: 'string', x: 'float32' }, 1]);
  });

  it('is plain JSON that reads back the same', async () => {
    const taken = await takeText('id,event_time,x\n1,20210621,0.5\n', { normalizeIds: ['lowercase', 'trim'] });
    expect(schema.parse(JSON.parse(JSON.stringify(taken.schema)))).toEqual({
      version: 1,
      edition: 2,
      blockFormat: 'tfrecord',
      id: { columns: ['id'], normalize: ['trim', 'lowercase'] },
      time: { column: 'event_time', format: 'compact' },
      columns: [
        { name: 'example_id', type: 'string' },
        { name: 'id', type: 'string' },
        { name: 'event_time', type: 'int64' },
        { name: 'x', type: 'float32' },
      ],
    });
  });

  it('can be made from a header alone, or from nothing', async () => {
    expect(Object.keys((await takeText('id,x\n')).types)).toEqual(['example_id', 'id', 'x']);
    expect((await takeText('')).schema).toMatchObject({ id: { columns: ['example_id'] }, time: null });
    expect(take([], { id: ['key'], time: 'at' }).schema.time).toEqual({ column: 'at', format: 'auto' });
  });
});
