import fc from 'fast-check';
import Papa from 'papaparse';
import { describe, expect, it } from 'vitest';
import { readFile } from '../../../src/ingest/files/read.ts';
import { decodeRow } from '../../../src/records/rows.ts';
import { blockOf, collect, failure, fileOf, SEEDED, stretchesOf, take, takeText } from '../../support/records.ts';

const CLEAN = 'id,name,price\n007,Zoë €,1.5\n8,Bob,2\n';
const ROWS = [
  { example_id: '007', id: '007', name: 'Zoë €', price: 1.5 },
  { example_id: '8', id: '8', name: 'Bob', price: 2 },
];
const utf16 = (text) => Buffer.from(text, 'utf16le');
const cellsOf = (stretches) =>
  stretches.flatMap(({ layout, payloads }) => Array.from(payloads, (row) => Object.values(decodeRow(layout, row))));

describe('CSV as people save it', () => {
  it.each([
    ['a byte order mark', `\uFEFF${CLEAN}`],
    ['UTF-16', utf16(`\uFEFF${CLEAN}`)],
    ['big-endian UTF-16', utf16(`\uFEFF${CLEAN}`).swap16()],
    ['UTF-16 with no mark', utf16(CLEAN)],
    ['Windows-1252', Buffer.from(CLEAN.replace('€', '\x80'), 'latin1')],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['mixed line endings', CLEAN.replace('\n', '\r\n')],
    ['no final newline', CLEAN.trimEnd()],
    ['tabs', CLEAN.replaceAll(',', '\t')],
    ['pipes', CLEAN.replaceAll(',', '|')],
    ['semicolons', CLEAN.replaceAll(',', ';')],
    ['semicolons and decimal commas', CLEAN.replaceAll(',', ';').replace('.', ',')],
    ['tabs and decimal commas', CLEAN.replaceAll(',', '\t').replace('.', ',')],
    ['a sep= line', `sep=:\r\n${CLEAN.replaceAll(',', ':')}`],
    ['quotes around everything', CLEAN.replace(/[^,\n]+/g, '"$&"')],
    ['spaces around cells', CLEAN.replace(/[^,\n]+/g, ' $& ')],
    ['spaces around quotes', CLEAN.replace(/[^,\n]+/g, ' "$&" ')],
    ['blank rows', `\n${CLEAN.replaceAll('\n', '\n  \n,,\n')}`],
    ['a delimiter after every row', CLEAN.replaceAll('\n', ',\n')],
    ['a delimiter after the header only', CLEAN.replace('\n', ',\n')],
    ['a title', `Sales; June, 2021\n\n${CLEAN}`],
    ['a title and notes as a spreadsheet pads them', `Sales,,\nRows,2,\n,,\n${CLEAN}`],
    ['groups above the header', `Who,,What\n${CLEAN}`],
    ['another order of columns', 'price,id,name\n1.5,007,Zoë €\n2,8,Bob\n'],
  ])('gives the same rows with %s', async (_, content) => {
    const { rows, rejects } = await takeText(content);
    expect([rows, rejects]).toEqual([ROWS, []]);
  });

  it('says what it assumed', async () => {
    expect((await takeText(Buffer.from('Sales\nid,x\n1,é\n', 'latin1'))).warnings).toEqual([
      expect.stringContaining('from "Sales" on'),
      expect.stringContaining('line 3, and is read as Windows-1252'),
    ]);
  });

  it.each([
    [',id\n0,a\n', ['column_1', 'id']],
    ['id,0,1\n7,0.5,0.5\n', ['id', '0', '1']],
    ['id,,x\n7,1,1\n', ['id', 'column_2', 'x']],
    ['id,x,x\n7,1,1\n', ['id', 'x', 'x_3']],
    ['id,x\na,b,c\n', ['id', 'x']],
    ['id;price, net\n7;1,5\n', ['id', 'price, net']],
    ['id,tags\n7,a;b;c\n8,d;e;f\n', ['id', 'tags']],
    ['id\n1|2\n3|4\n', ['id']],
    ['id\nu1|a\nu2|b\n', ['id']],
    ['x^2,id\n1,2\n', ['x^2', 'id']],
    ['PAR1,id\n1,2\n', ['PAR1', 'id']],
  ])('finds the header of %j', async (text, columns) => {
    expect((await stretchesOf(text))[0].layout.columns).toEqual(columns);
  });

  it('takes a quote inside a cell, or one that makes no sense between tabs, as a character', async () => {
    expect(cellsOf(await stretchesOf('id,x\n1,5" pipe\n'))).toEqual([['1', '5" pipe']]);
    expect(cellsOf(await stretchesOf('id\tx\n1\t"Big" Joe\n'))).toEqual([['1', '"Big" Joe']]);
  });

  it('reads back whatever papaparse writes', async () => {
    const cell = fc.string({ unit: fc.constantFrom('a', 'é', '😀', ',', ';', '"', '\n', '\r', ' ', '1') });
    const rows = fc.array(fc.tuple(fc.nat().map(String), cell, cell));
    const options = fc.record({
      delimiter: fc.constantFrom(',', ';', '\t'),
      newline: fc.constantFrom('\n', '\r\n'),
      quotes: fc.boolean(),
    });
    await fc.assert(
      fc.asyncProperty(rows, options, async (data, config) => {
        expect(cellsOf(await stretchesOf(Papa.unparse([['id', 'a', 'b'], ...data], config)))).toEqual(data);
      }),
      SEEDED,
    );
  });
});

describe('a CSV block', () => {
  const TEXT = 'id;x;n;xs;note\na;0,5;5e+05;1,5;1,5\nb;#DIV/0!;-7;[2];NA\n';
  const rules = { blockFormat: 'csv', columns: { xs: 'float32[]' } };

  it('writes numbers as any reader takes them, and text as it was', async () => {
    const { block } = await takeText(TEXT, { ...rules, columns: { ...rules.columns, note: 'string' } });
    expect(String(block).split('\n').slice(1, 3)).toEqual(['a,a,0.5,500000,[1.5],"1,5"', 'b,b,,-7,[2],NA']);
  });

  it('keeps their spelling in a job of the first edition', async () => {
    const { edition: _, ...schema } = (await takeText(TEXT, rules)).schema;
    expect(String(blockOf(schema, await stretchesOf(TEXT)).block)).toContain('a,a,"0,5",5e+05,"1,5","1,5"');
  });
});

describe('two stray quotes', () => {
  const STRAY = 'id,title,n\n1,plain,10\n2,"Best buy,20\r\n\r\n3,plain,30\n4,Monitor 27",40\n5\n';

  it('swallow no rows between tabs', async () => {
    const { rows, warnings, rejects } = await takeText(STRAY.replaceAll(',', '\t'));
    expect(rows.map(({ title, n }) => [title, n])).toEqual([
      ['plain', 10],
      ['"Best buy', 20],
      ['plain', 30],
      ['Monitor 27"', 40],
    ]);
    expect(warnings).toEqual([expect.stringContaining('line 3 opens a quote that closes on line 6')]);
    expect(rejects).toEqual([expect.stringContaining('line 7')]);
  });

  it.each([',', ';', '|'])('cost one line between %j', async (delimiter) => {
    const { ids, rejects } = await takeText(STRAY.replaceAll(',', delimiter));
    expect([ids, rejects[0]]).toEqual([['1', '3', '4'], expect.stringContaining('line 3: a quote is not closed')]);
  });

  it('are told from a cell with line breaks, with a warning where they could be either', async () => {
    const plain = await takeText('id,address,n\n1,"12 High St\nLondon",5\n');
    expect([plain.rows[0].address, plain.warnings]).toEqual(['12 High St\nLondon', []]);
    const { rows, warnings } = await takeText('id,address,n\n1,"Smith, John\n12 High St, London",5\n');
    expect(rows[0].address).toBe('Smith, John\n12 High St, London');
    expect(warnings).toEqual([expect.stringMatching(/line 2 .* line 3.* read as one row/)]);
  });

  it('only draw the warning in a job of the first edition, which counts on the same records', async () => {
    const { ids, warnings } = take(await collect(readFile(fileOf(STRAY), 1)));
    expect([ids, warnings]).toEqual([['1', '2'], [expect.stringContaining('read as one row')]]);
  });
});

describe('bad CSV', () => {
  it('costs only the rows that are bad, each with its line', async () => {
    const { ids, rejects } = await takeText('id,x\n1,"a\r\nb"\n2\n\n3,a,b\n4,"open\n5,fine\n6,"ok"\nid,x\n7,"end\n');
    expect(ids).toEqual(['1', '5', '6']);
    expect(rejects).toEqual([
      'in line 4: it has 1 cell, but the header has 2',
      'in line 6: it has 3 cells, but the header has 2',
      expect.stringContaining('in line 7: a quote is not closed'),
      'in line 10: it repeats the header',
      expect.stringContaining('in line 11: a quote is not closed'),
    ]);
  });

  it('is refused at a second header in another order', async () => {
    await expect(takeText('id,x\n1,a\nx,id\nb,2\n')).rejects.toMatchObject(failure('BAD_INPUT', 'line 3 is a second'));
  });

  it('is not taken for Windows-1252 when it is damaged UTF-8, or another script', async () => {
    const damaged = Buffer.concat([Buffer.from('id\né\n'), Buffer.from([0x61, 0xe9, 0x0a])]);
    expect((await takeText(damaged)).rejects).toEqual([expect.stringContaining('line 3: it is not UTF-8')]);
    const gbk = Buffer.concat([Buffer.from('id\n'), Buffer.from('d3c3bba7', 'hex')]);
    expect((await takeText(gbk)).rejects).toEqual([expect.stringContaining('set encoding')]);
  });

  it('is refused when its header is beyond the limits', async () => {
    await expect(takeText(`id${',a'.repeat(50_000)}\n`)).rejects.toMatchObject(failure('TOO_LARGE', '50000 columns'));
  });
});
