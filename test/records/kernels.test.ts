import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { ByteWriter } from '../../src/base/bytes.ts';
import { admit } from '../../src/records/admit.ts';
import { printIds, printNumbers } from '../../src/records/kernels/lists.ts';
import { PlainKeys } from '../../src/records/kernels/plain-keys.ts';
import { rowEncoder } from '../../src/records/output/row-encoder.ts';
import { FamiliarExamples } from '../../src/records/schema/familiar-examples.ts';
import { EDITION } from '../../src/records/schema/schema.ts';
import { fromCache } from '../../src/stages/dump/from-cache.ts';
import { example, messages, SEEDED, surveyOf } from '../support/records.ts';

/* A kernel takes only what is plain, and must give what the general code gives. Each test also sees that it took some. */

afterEach(() => vi.restoreAllMocks());

const TYPES = ['int64', 'float32', 'string', 'bytes', 'int64[]', 'float32[]', 'string[]', 'boolean'];
const often = (usual, rare) => fc.oneof({ arbitrary: fc.constantFrom(...usual), weight: 6 }, fc.constantFrom(...rare));

const schemaOf = ({
  id = 'example_id',
  idType = 'string',
  a,
  b,
  blockFormat = 'tfrecord',
  timeType = 'int64',
  format = 'seconds',
  zone,
}) => ({
  version: 1,
  edition: EDITION,
  blockFormat,
  id: { columns: [id], normalize: [] },
  time: { column: 't', format, ...(zone && { zone }) },
  columns: Object.entries({ example_id: 'string', [id]: idType, t: timeType, a, b }).map(([name, type]) => ({
    name,
    type,
  })),
});

const FEATURES = {
  int64: [0n, 300n, -1n, 2n ** 63n - 1n, -(2n ** 63n)],
  float32: [0.5, Number.NaN],
  string: ['', 'text', 'long '.repeat(40)],
  bytes: [Buffer.of(0xff), 'a'.repeat(20_000)],
  boolean: [1n],
};
const ANY_FEATURE = [
  ...Object.values(FEATURES).flat(),
  'é',
  [],
  [1n, 2n],
  [1, 2],
  ['a', 'b'],
  ['a', Buffer.of(0xff)],
  undefined,
];
const featureOf = (type) => {
  const usual = FEATURES[type.replace('[]', '')];
  return often(type.endsWith('[]') ? [usual, usual[0]] : usual, ANY_FEATURE);
};
const ODD_IDS = [
  '',
  ' ',
  'null',
  '1.2E+15',
  'é',
  '{"base64":"AA=="}',
  'x'.repeat(1025),
  'd41d8cd98f00b204e9800998ecf8427e',
];

const settings = fc.record({
  id: fc.constantFrom('example_id', 'id'),
  idType: often(['string', 'bytes', 'int64'], ['float32']),
  timeType: often(['int64'], ['string', 'float32']),
  a: fc.constantFrom(...TYPES),
  b: often(['int64', 'float32', 'string'], TYPES),
  format: often(['seconds', 'auto', 'compact'], ['iso8601', 'spreadsheet']),
  zone: often([undefined], ['Asia/Tokyo']),
});

const examples = settings.chain((given) => {
  const features = fc.record({
    [given.id]: often(given.idType === 'int64' ? FEATURES.int64 : ['one', 'u'.repeat(17)], [
      ...ODD_IDS,
      ...ANY_FEATURE,
    ]),
    t: often([20240601n, 1_700_000_000n, -5n], ANY_FEATURE),
    a: featureOf(given.a),
    b: featureOf(given.b),
    other: often([undefined], [1n]),
  });
  const encoded = features.map((all) =>
    example(Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined))),
  );
  const damaged = fc
    .tuple(encoded, fc.nat(), fc.nat(255))
    .map(([bytes, at, byte]) => bytes.fill(byte, at % bytes.length, (at % bytes.length) + 1));
  const doubled = fc.tuple(encoded, encoded).map((two) => Buffer.concat(two));
  const payloads = fc.array(fc.oneof({ arbitrary: encoded, weight: 6 }, { arbitrary: damaged, weight: 2 }, doubled), {
    minLength: 1,
    maxLength: 20,
  });
  return payloads.map((all) => ({ given, records: messages('tfexample', all) }));
});

const CELLS = {
  int64: ['7', '-12', ''],
  float32: ['0.5', '-3', ''],
  string: ['a b', '"a,b"', 'é', '', 'word '.repeat(30).trim()],
};
const ANY_CELL = [
  ...Object.values(CELLS).flat(),
  '007',
  '1e5',
  'NA',
  'true',
  '" 1"',
  '"x""y"',
  ' 1',
  '[1]',
  '1,2',
  'z'.repeat(5000),
];

const lines = fc.tuple(settings, fc.constantFrom('tfrecord', 'csv')).chain(([given, blockFormat]) => {
  const cells = fc.tuple(
    often(
      ['1', '"q"', 'u'.repeat(17)],
      [...ODD_IDS.slice(0, 5), ...ODD_IDS.slice(6), '"a,b"', '{x', '"{""base64"":""AA==""}"'],
    ),
    often(['1700000000', '20240601', ''], ['-5', '1.5', '9'.repeat(17), '2024-06-01', ...ANY_CELL]),
    ...[given.a, given.b].map((type) => often(CELLS[type] ?? [''], ANY_CELL)),
  );
  const layout = { format: 'csv', columns: [given.id, 't', 'a', 'b'], decimalComma: false };
  return fc
    .array(cells, { minLength: 1, maxLength: 20 })
    .map((rows) => ({ given: { ...given, blockFormat }, records: { ...messages('csv', rows.map(String)), layout } }));
});

const VALUES = {
  int64: ['7', '-12', '0', '-0', 'true', 'null', '999999999999999999'],
  float32: ['0.5', '-3', '-0.0', 'false', 'null', '0.30000000000000004'],
  string: ['"a b"', '"é"', '""', '1.50', 'true', 'null', `"${'word '.repeat(30)}"`],
  bytes: ['"raw"'],
};
const ANY_VALUE = [
  ...Object.values(VALUES).flat(),
  ...'007 1. .5 - 1e5 NaN 9223372036854775808 nul nulls tru "NA" "7" "a\\nb" "\t" "open [] [1,2] [1,] [null] [[1]] ["a"] {} {"base64":"AA=="}'.split(
    ' ',
  ),
  `${'9'.repeat(39)}.0`,
  `[${'-1,'.repeat(1200)}1]`,
];
const valueOf = (type) => {
  const usual = VALUES[type.replace('[]', '')] ?? ['true'];
  const items = usual.filter((value) => value !== 'null');
  return often(type.endsWith('[]') ? [`[${items.join(', ')}]`, `[ ${items[0]}]`, '[]', 'null'] : usual, ANY_VALUE);
};

const objects = settings.chain((given) => {
  const members = fc.tuple(
    often(given.idType === 'int64' ? ['1', '-20'] : ['"one"', '12'], [
      ...ODD_IDS.map((id) => JSON.stringify(id)),
      ...ANY_VALUE,
    ]).map((id) => [given.id, id]),
    often(['1700000000', '20240601', 'null'], ['"2024-06-01"', ...ANY_VALUE]).map((time) => ['t', time]),
    valueOf(given.a).map((value) => ['a', value]),
    valueOf(given.b).map((value) => ['b', value]),
  );
  const more = often([[]], [[['a', '1']], [['other', '1']], [['example_id', '"x"']]]);
  const object = fc
    .tuple(
      members.chain((all) => fc.shuffledSubarray(all, { minLength: 3 })),
      more,
      often(['', ' '], ['\n']),
      often(['}'], ['', '} ', '}}', ',}']),
    )
    .map(
      ([usual, rest, gap, end]) =>
        `{${[...usual, ...rest].map(([name, value]) => `"${name}":${gap}${value}`).join(`,${gap}`)}${end}`,
    );
  return fc
    .array(object, { minLength: 1, maxLength: 40, size: 'max' })
    .map((all) => ({ given, records: messages('json', all) }));
});

describe.each([
  ['JSON objects', objects],
  ['tf.Examples', examples],
  ['lines of CSV', lines],
])('%s', (_, inputs) => {
  test('are admitted as the general code admits them', () => {
    let plain = 0;
    fc.assert(
      fc.property(inputs, fc.constantFrom('add', 'drop', 'reject'), ({ given, records }, newColumns) => {
        const find = vi.spyOn(PlainKeys.prototype, 'find');
        const quick = admit(schemaOf(given), records, { newColumns });
        const found = find.mock.results.at(0)?.value;
        plain += found ? found.ids.length - found.others.length : 0;
        find.mockReturnValue(undefined);
        const general = admit(schemaOf(given), records, { newColumns });
        find.mockRestore();
        expect(quick).toEqual(general);
      }),
      SEEDED,
    );
    expect(plain).toBeGreaterThan(300);
  });

  test('are written as the general code writes them, in any order and from any batches', () => {
    let plain = 0;
    fc.assert(
      fc.property(inputs, fc.array(fc.nat(), { minLength: 1, maxLength: 30 }), ({ given, records }, picks) => {
        const schema = schemaOf(given);
        const { batch } = admit(schema, records);
        const { length } = batch.ids;
        fc.pre(length > 0);
        const rows = picks.map((pick) => 2 ** 40 + (pick % (2 * length)));
        const around = (row) => ({ ...batch, firstRow: row - ((row - 2 ** 40) % length) });
        const [encoder, general] = [rowEncoder(schema), Object.assign(rowEncoder(schema), { planFor: undefined })];
        const write = vi.spyOn(encoder, 'write');
        const [quick, expected] = [encoder, general].map((each) =>
          fromCache({ rows }, each, around, () => new ByteWriter()),
        );
        plain += rows.length - write.mock.calls.length;
        expect([quick.data.toString('hex'), [...quick.ids]]).toEqual([
          expected.data.toString('hex'),
          [...expected.ids],
        ]);
      }),
      SEEDED,
    );
    expect(plain).toBeGreaterThan(300);
  });
});

test('a survey of tf.Examples comes to the same with the kernel as without', () => {
  let familiar = 0;
  const outcomeOf = (stretches) => {
    try {
      const survey = surveyOf(stretches, { time: 't' });
      return { schema: survey.schema(), warnings: survey.warnings() };
    } catch (error) {
      return error.message;
    }
  };
  fc.assert(
    fc.property(examples, ({ given, records }) => {
      const single = Array.from(records.payloads, (payload) => messages('tfexample', [payload]));
      const stretches = [messages('tfexample', [example({ [given.id]: 'first', t: 5n })]), ...single, ...single];
      const add = vi.spyOn(FamiliarExamples.prototype, 'add');
      const quick = outcomeOf(stretches);
      familiar += add.mock.results.filter(({ value }) => value).length;
      add.mockReturnValue(undefined);
      const general = outcomeOf(stretches);
      add.mockRestore();
      expect(quick).toEqual(general);
    }),
    SEEDED,
  );
  expect(familiar).toBeGreaterThan(300);
});

test('more records than a kernel takes at once, with one too large for it among them, keep their order', () => {
  const schema = schemaOf({ a: 'bytes', b: 'int64' });
  const payloads = Array.from({ length: 9000 }, (_, at) =>
    example({ example_id: `id-${at}`, t: BigInt(at), a: 'x'.repeat(at === 5000 ? 300_000 : at % 200) }),
  );
  const { batch } = admit(schema, messages('tfexample', payloads));
  expect(Array.from(batch.ids, String)).toEqual(payloads.map((_, at) => `id-${at}`));
  expect([...batch.times]).toEqual(payloads.map((_, at) => BigInt(at)));

  const rows = [...payloads.keys()].reverse();
  const build = (encoder, last = Infinity) =>
    fromCache(
      { rows },
      encoder,
      (row) => (row < last ? { ...batch, firstRow: 0 } : undefined),
      () => new ByteWriter(),
    );
  expect(
    build(rowEncoder(schema)).data.equals(build(Object.assign(rowEncoder(schema), { planFor: undefined })).data),
  ).toBe(true);
  expect(build(rowEncoder(schema), 100)).toBeUndefined();
});

test("a meta's ids and numbers are printed as Python prints them, however many", () => {
  const out = new ByteWriter();
  printIds(
    out,
    'id',
    ByteColumn.of(['plain', Buffer.of(0, 9, 10, 13, 31, 32, 34, 39, 92, 126, 127, 255), `${'a'.repeat(16)}"`]),
  );
  expect(String(out.view())).toBe(
    `id: "plain"\nid: "\\000\\t\\n\\r\\037 \\"\\'\\\\~\\177\\377"\nid: "${'a'.repeat(16)}\\""\n`,
  );

  const numbers = [0, 9, 10, 2 ** 53 - 1, ...Array(9000).keys()];
  out.length = 0;
  printNumbers(out, 'n', numbers);
  expect(String(out.view())).toBe(numbers.map((number) => `n: ${number}\n`).join(''));
});
