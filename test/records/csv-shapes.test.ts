import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { SEEDED, stretchesOf, take } from '../support/records.ts';

/* A plain row takes a short way through the splitter, the survey, the gate and the encoder. Padding denies it that. */

const CELLS = [
  '',
  '0',
  '7',
  '-12',
  '16777217',
  '9007199254740993',
  '9223372036854775808',
  '007',
  '+1',
  '-',
  '.',
  '-.',
  '0.5',
  '-.5',
  '5.',
  '00.5',
  '1234.567',
  '0.12345678',
  '0.12345678901234567891',
  `${'9'.repeat(39)}.0`,
  '1.2.3',
  '1e5',
  'NA',
  'true',
  'a b',
  'é!',
  '2024-06-01',
  '"a,b"',
  '"1,234.5"',
  '"say ""x"""',
  '" 1"',
  '[1]',
  '-0',
  '-999999999999999999',
  '""',
  'long text '.repeat(15).trim(),
];
const TYPES = ['int64', 'float32', 'string', 'bytes', 'int64[]'];

const tables = fc
  .array(fc.subarray(CELLS, { minLength: 1, maxLength: 3 }), { minLength: 3, maxLength: 3 })
  .chain((columns) =>
    fc.array(fc.tuple(...columns.map((cells) => fc.constantFrom(...cells))), { minLength: 1, maxLength: 6 }),
  );

it('a row gives the same schema, rejects and block by the short way as by the long', async () => {
  const rules = fc.record({
    blockFormat: fc.constantFrom('tfrecord', 'csv', 'parquet'),
    columns: fc.dictionary(fc.constantFrom('a', 'c'), fc.constantFrom(...TYPES)),
  });
  await fc.assert(
    fc.asyncProperty(
      tables,
      rules,
      fc.constantFrom('id', 'example_id'),
      fc.constantFrom('\n', '\r\n'),
      async (rows, rules, id, end) => {
        const taken = async (padding) => {
          // A file for each row, since a survey learns between stretches what it can pass over.
          const files = rows.map(
            (cells, at) => `${id},a,b,c${end}${padding}${at},${cells.join()}${end}${end}${end}${end}${end}`,
          );
          const stretches = (await Promise.all(files.map((file) => stretchesOf(file)))).flat();
          const { schema, block, rejects, warnings } = take(padding ? stretches.map(padded) : stretches, rules);
          const precision = warnings.filter((warning) => warning.includes('lose some'));
          return { schema, block, rejects, precision: Object.keys(rules.columns).length > 0 ? [] : precision };
        };
        expect(await taken('')).toEqual(await taken(' '));
      },
    ),
    { ...SEEDED, numRuns: 150 },
  );
});

const padded = (records) => ({
  ...records,
  payloads: ByteColumn.of(Array.from(records.payloads, (row) => ` ${String(row)}`)),
});

it('a long column of numbers still names the texts at its end', async () => {
  const lines = (count, value) => stretchesOf(`id,x\n${`1,${value}\n`.repeat(count)}`);
  const { types, warnings } = take((await Promise.all([lines(1, 5), lines(50, 6), lines(5, 'oops')])).flat());
  expect([types.x, warnings]).toEqual(['string', [expect.stringContaining('because of "oops"')]]);
});

it('a long decimal becomes the float32 of its nearest double, even halfway between two', async () => {
  const halfway = fc.integer({ min: 2 ** 23, max: 2 ** 24 - 1 }).map((digits) => (digits + 0.5) / 2 ** 21);
  const texts = fc
    .tuple(fc.oneof(halfway, fc.double({ min: -1e6, max: 1e6, noNaN: true })), fc.integer({ min: 0, max: 24 }))
    .map(([value, decimals]) => value.toFixed(decimals));
  const lines = fc.sample(texts, { ...SEEDED, numRuns: 5000 }).map((text, id) => `${id},${text}\n`);
  const stretches = await stretchesOf(`id,${'x'.repeat(130)}\n${lines.join('')}`);
  const blockOf = (records) => take(records, { blockFormat: 'tfrecord' }).block;
  expect(blockOf(stretches).equals(blockOf(stretches.map(padded)))).toBe(true);
});
