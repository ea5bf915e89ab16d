import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { MAX_RECORD_BYTES } from '../../src/base/limits.ts';
import { admit } from '../../src/records/admit.ts';
import { COLUMN_TYPES, RICH_TYPES, valueTypeOf } from '../../src/records/schema/schema.ts';
import { blockOf, example, messages, recordsOf, SEEDED, surveyOf, take, takeText } from '../support/records.ts';

const schemaOf = (payload, rules) => surveyOf([messages('json', [payload])], rules).schema();

describe('ids', () => {
  it('are exact, whatever their format', async () => {
    expect((await takeText('id\n007\n7\n0\n')).ids).toEqual(['007', '7', '0']);
    const big = ['9007199254740992', '9007199254740993', '-9223372036854775808'];
    expect((await takeText(big.map((id) => `{"id":${id}}\n`).join(''))).ids).toEqual(big);
    expect(
      take([
        messages(
          'tfexample',
          big.map((id) => example({ id: BigInt(id) })),
        ),
      ]).ids,
    ).toEqual(big);
  });

  it('are normalised only on request', async () => {
    const text = 'id\n" Zoe\u0308 "\n+007.0\n';
    expect((await takeText(text)).ids).toEqual([' Zoe\u0308 ', '+007.0']);
    expect((await takeText(text, { normalizeIds: ['integer', 'lowercase', 'nfc', 'trim'] })).ids).toEqual(['zoë', '7']);
  });

  it('of several columns differ whenever a part does', () => {
    const part = fc.string({ unit: fc.constantFrom('a', '|', '\\'), minLength: 1, maxLength: 3 });
    fc.assert(
      fc.property(
        fc.uniqueArray(fc.record({ a: part, b: part }), { selector: JSON.stringify, size: 'medium' }),
        (rows) => {
          expect(new Set(take([recordsOf(rows, 0)], { id: ['a', 'b'] }).ids).size).toBe(rows.length);
        },
      ),
      { ...SEEDED, numRuns: 50 },
    );
  });

  it('may be any bytes in TFRecord blocks, but must be text in CSV blocks', () => {
    const records = messages('tfexample', [example({ example_id: Buffer.from([255]) })]);
    expect(take([records]).rows).toEqual([{ example_id: Buffer.from([255]) }]);
    expect(take([records], { blockFormat: 'csv' }).rejects).toEqual([expect.stringContaining('not UTF-8')]);
  });
});

describe('admission', () => {
  it.each([
    ['{"n":1}', 'it has no id in "id"'],
    ['{"id":""}', 'its id in "id" is empty'],
    ['{"id":[1]}', 'of kind array'],
    [`{"id":"${'x'.repeat(1025)}"}`, 'longer than 1024 bytes'],
    ['{"id":1,"id":2}', 'it has "id" twice'],
    ['{"id":1,"n":1.5}', '"n" is int64 and cannot hold "1.5"'],
    ['{"id":1,"n":9223372036854775808}', '"n" is int64'],
    ['{"id":1,"n":[1,2]}', '"n" is int64'],
    ['{"id":1,"f":1e39}', '"f" is float32'],
    ['{"id":1,"new":1}', 'the schema has no column "new"'],
    ['{"id":1} {"id":2}', 'not a JSON object'],
    ['', 'not a JSON object'],
    [Buffer.from('{"id":"\xff"}', 'latin1'), 'it is not UTF-8'],
  ])('rejects case %# whole, and goes on', (payload, reason) => {
    const records = messages('json', ['{"id":1}', payload, '{"id":3,"new":null}']);
    const { batch, kept, rejects } = admit(schemaOf('{"id":0,"n":1,"f":0.5}'), records);
    expect([Array.from(batch.ids, String), batch.times.length, kept]).toEqual([['1', '3'], 2, [0, 2]]);
    expect(batch.payloads.at(1)).toEqual(records.payloads.at(2));
    expect(rejects).toEqual([
      { record: Buffer.from(payload), origin: 'offset 1', reason: expect.stringContaining(reason) },
    ]);
  });

  it('rejects a feature of another kind or length', () => {
    const payloads = [{ x: 1n }, { x: [0.5, 1] }, { id: 0.5 }, { id: ['a', 'b'] }].map((rest) =>
      example({ id: 'a', ...rest }),
    );
    expect(blockOf(schemaOf('{"id":0,"x":0.5}'), [messages('tfexample', payloads)]).rejects).toEqual([
      expect.stringContaining('a feature of kind int64_list'),
      expect.stringContaining('a list of 2 values'),
      expect.stringContaining('of kind float_list'),
      expect.stringContaining('has 2 values'),
    ]);
  });

  it('rejects a record beyond the limits on size and columns', () => {
    const wide = `{"id":1${',"a":null'.repeat(50_000)}}`;
    const records = messages('json', [Buffer.alloc(MAX_RECORD_BYTES + 1), wide]);
    expect(admit(schemaOf('{"id":0}'), records).rejects.map(({ reason }) => reason)).toEqual([
      'it is larger than 16 MiB',
      'it has more than 50000 columns',
    ]);
  });

  it('does not copy payloads when it rejects none', () => {
    const records = messages('json', ['{"id":1}']);
    expect(admit(schemaOf('{"id":0}'), records).batch.payloads).toBe(records.payloads);
  });

  const plainTypes = COLUMN_TYPES.filter((type) => !RICH_TYPES.some((rich) => rich === valueTypeOf(type)));
  const columns = Object.fromEntries(plainTypes.map((type, index) => [`c${index}`, type]));
  const declared = { ...columns, event_time: 'int64' };
  const names = ['id', 'event_time', ...Object.keys(columns)];
  it.each([
    [
      { format: 'json' },
      '{"id":"a","event_time":1,"c0":1e2,"c1":-0.5,"c2":"\\n","c3":{"base64":"/w=="},"c4":[1,true],"c5":[2.5],"c6":["a"],"c7":[]}',
    ],
    [{ format: 'csv', columns: names, decimalComma: true }, 'a,1,1e2,"0,5","x""y",z,"[1,2]",[2.5],"[""a""]",NA'],
    [
      { format: 'tfexample' },
      example({ id: 'a', event_time: 1n, c0: -1n, c1: 0.5, c2: 'é', c3: 'z', c4: [1n, 2n], c5: [1, 2], c6: ['a'] }),
    ],
  ])('lets through only what can be written and read back, of damaged %j', (layout, good) => {
    const edit = fc.tuple(
      fc.nat(),
      fc.nat(2),
      fc.array(fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from(good))), { maxLength: 2 }),
    );
    const damaged = fc.array(edit, { minLength: 1, maxLength: 2 }).map((edits) => {
      const bytes = [...Buffer.from(good)];
      for (const [at, removed, added] of edits) bytes.splice(at % bytes.length, removed, ...added);
      return Buffer.from(bytes);
    });
    const payloads = [
      good,
      ...fc.sample(fc.oneof({ arbitrary: damaged, weight: 9 }, fc.uint8Array()), { ...SEEDED, numRuns: 4000 }),
    ];
    const records = { ...messages('', []), layout, payloads: ByteColumn.of(payloads) };
    for (const blockFormat of ['tfrecord', 'csv', 'parquet']) {
      const schema = surveyOf([], { id: ['id'], time: 'event_time', columns: declared, blockFormat }).schema();
      const { rows, ids, rejects } = blockOf(schema, [records]);
      expect(rows.map(({ example_id }) => example_id)).toEqual(ids);
      expect(ids.length).toBeGreaterThan(100);
      expect(ids.length + rejects.length).toBe(payloads.length);
    }
  });
});

it('with negatives, a record that brings its own "joined" is rejected, and not overwritten', () => {
  const schema = schemaOf('{"id":"a"}', { added: { joined: 'int64' } });
  const later = messages('json', ['{"id":"b","joined":7}', '{"id":"c","joined":null}']);
  const { kept, rejects } = admit(schema, later, { newColumns: 'add', hasNegatives: true });
  expect([kept, rejects]).toMatchObject([[1], [{ reason: expect.stringContaining('join.negatives would overwrite') }]]);
});
