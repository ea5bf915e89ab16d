import { describe, expect, it } from 'vitest';
import { definePipeline } from '../../src/index.ts';
import { workspace } from '../support/cli.ts';
import { bothParties } from '../support/pipelines.ts';
import { failure, fileOf, takeFile, takeText } from '../support/records.ts';

const seconds = (iso) => BigInt(Date.parse(iso) / 1000);

describe('timeZone', () => {
  it.each([
    ['2024-06-01 18:00:00', 'Asia/Shanghai', undefined, seconds('2024-06-01T10:00Z')],
    ['2024-06-01', 'Asia/Kathmandu', undefined, seconds('2024-05-31T18:15Z')],
    ['2024-06-01T18:00:00Z', 'Asia/Shanghai', undefined, seconds('2024-06-01T18:00Z')],
    ['1 Jun 2024 18:00 GMT', 'Asia/Shanghai', undefined, seconds('2024-06-01T18:00Z')],
    ['2024-06-01 18:00+02:00', 'Asia/Shanghai', undefined, seconds('2024-06-01T16:00Z')],
    ['13/01/2024 12:00', 'Europe/Berlin', undefined, seconds('2024-01-13T11:00Z')],
    ['13.07.24 12', 'Europe/Berlin', 'DD.MM.YY HH', seconds('2024-07-13T10:00Z')],
    ['2024-10-27 02:30:00', 'Europe/Berlin', undefined, seconds('2024-10-27T00:30Z')],
    ['2024-11-03 01:30:00', 'America/New_York', undefined, seconds('2024-11-03T05:30Z')],
    ['2024-03-31 02:30:00', 'Europe/Berlin', undefined, seconds('2024-03-31T01:30Z')],
    ['45444.75', 'Asia/Shanghai', 'spreadsheet', seconds('2024-06-01T10:00Z')],
    ['20240601060000', 'Asia/Shanghai', undefined, 20240531220000n],
    ['1717264800', 'Asia/Shanghai', undefined, 1717264800n],
  ])('reads %s in %s', async (time, timeZone, timeFormat, expected) => {
    expect((await takeText(`id,event_time\n1,${time}\n`, { timeZone, timeFormat })).times).toEqual([expected]);
  });

  it('brings local times and UTC together, and without it explain sees the hours between them', async () => {
    for (const timeZone of ['Asia/Shanghai', undefined]) {
      const join = { on: '(user, lt(event_time))', maxConversionDelay: '1h' };
      const job = await bothParties({ join, leader: { share: ['user'], timeZone } });
      await job.leader.produce([{ id: 'i', user: 'u', event_time: '2024-06-01 18:00:00' }]);
      await job.follower.produce([{ id: 'c', user: 'u', event_time: '2024-06-01T10:05:00Z' }]);
      await job.finish();
      await job.work();
      expect((await job.leader.summary()).pairs).toBe(timeZone ? 1 : 0);
      if (!timeZone) expect(await job.run('explain', '--role', 'follower')).toMatch(/8 hours\s+ahead[^]*timeZone/);
    }
  });
});

describe('encoding', () => {
  const GBK = Buffer.from('69642cb3c7cad00a312cb1b1bea90a', 'hex');

  it('is followed, unless a byte order mark says otherwise', async () => {
    for (const bytes of [GBK, '\uFEFFid,城市\n1,北京\n', Buffer.from('\uFEFFid,城市\n1,北京\n', 'utf16le')]) {
      expect((await takeFile(fileOf(bytes), {}, { encoding: 'gbk' })).rows[0].城市).toBe('北京');
    }
  });

  it('is asked for where it is lacking or wrong', async () => {
    await expect(takeText(GBK)).rejects.toMatchObject(failure('BAD_INPUT', 'set encoding'));
    await expect(takeFile(fileOf(GBK), {}, { encoding: 'utf-8' })).rejects.toMatchObject(failure('BAD_INPUT', 'UTF-8'));
  });
});

describe('the phone step', () => {
  it.each([
    ['+1 (202) 555-0101', undefined, '+12025550101'],
    ['(202) 555-0101', 'US', '+12025550101'],
    ['020 7946 0958', 'GB', '+442079460958'],
    ['0044 (0)20 7946 0958', 'DE', '+442079460958'],
    ['+1 202 555 0101 ext. 7', 'US', '+12025550101;ext=7'],
    ['2025550101@example.com', 'US', '2025550101@example.com'],
    ['12345', 'US', '12345'],
  ])('reads %s in %s as %s', async (id, phoneRegion, expected) => {
    expect((await takeText(`id\n${id}\n`, { normalizeIds: ['phone'], phoneRegion })).ids).toEqual([expected]);
  });

  it('warns of national numbers where no region is set', async () => {
    const { warnings } = await takeText('id\n(202) 555-0101\n', { normalizeIds: ['phone'] });
    expect(warnings).toEqual([expect.stringContaining('set phoneRegion')]);
  });

  it('is what join advises, and then pairs the numbers', async () => {
    const { write, attempt, json } = workspace();
    const files = [
      write('a.csv', 'id\n+1 (202) 555-0101\n(202) 555-0102\n'),
      write('b.csv', 'id\n+12025550101\n+12025550102\n'),
    ];
    expect((await attempt('join', ...files, '--out', 'plain')).stderr).toContain('--normalize-ids phone');
    const flags = ['--normalize-ids', 'phone', '--leader-phone-region', 'us'];
    expect((await json('join', ...files, '--out', 'out', ...flags)).pairs).toBe(2);
  });
});

it.each([
  [{ timeZone: 'CST' }, 'an IANA time zone'],
  [{ timeZone: 'Asia/Peking' }, 'an IANA time zone'],
  [{ encoding: 'ansi' }, 'must be an encoding'],
  [{ phoneRegion: 'UK' }, "a country's two letters"],
  [{ phoneRegion: 'GB' }, 'unless join.normalizeIds has phone'],
])('a pipeline with %j is refused', (leader, fault) => {
  expect(() => definePipeline({ name: 'a', leader, follower: {} })).toThrow(fault);
});

describe('a spreadsheet’s cells', () => {
  it.each([
    ['id;x\n1;1.234,50\n2;12,5\n', [1234.5, 12.5]],
    ['id;x\n1;-1\u00a0234\u00a0567,5\n2;1 234,5\n', [-1234567.5, 1234.5]],
    ['id,x\n1,"1,234.50"\n2,12\n', [1234.5, 12]],
    ["id;x\n1;1'234.50\n2;12.5\n", [1234.5, 12.5]],
    ["id;x\n1;12\u00a0000\n2;-1'000'000\n", [12_000, -1_000_000]],
    ['id,x\n1,"1,234"\n2,12\n', ['1,234', '12']],
    ['id;x\n1;10.100.100.100\n2;1.234.5\n', ['10.100.100.100', '1.234.5']],
  ])('%j are %j', async (text, values) => {
    for (const blockFormat of ['tfrecord', 'csv']) {
      expect((await takeText(text, { blockFormat })).rows.map(({ x }) => x)).toEqual(values);
    }
  });

  it.each(['tfrecord', 'csv'])('True and FALSE are 1 and 0 once declared so, in %s blocks', async (blockFormat) => {
    const text = 'id,x\n1,True\n2,FALSE\n3,NA\n';
    expect((await takeText(text, { blockFormat })).warnings).toEqual([expect.stringContaining('declare it as int64')]);
    for (const x of ['int64', 'float32']) {
      expect((await takeText(text, { blockFormat, columns: { x } })).rows.map((row) => row.x)).toEqual([1, 0, null]);
    }
  });
});

it('an error suggests a flag only where its command has it', async () => {
  const { write, attempt } = await bothParties();
  const file = write('a.csv', 'user\n1\n');
  expect((await attempt('join', file, file, '--out', 'joined')).stderr).toContain('the key id (--id),');
  expect((await attempt('produce', '--role', 'leader', file)).stderr).toContain('the key id,');
});
