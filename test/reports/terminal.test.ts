import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { printableLines, quote } from '../../src/base/errors.ts';
import { inertYaml } from '../../src/cli/print.ts';
import { Rejected, rejectMessage } from '../../src/protocol/rejects.ts';
import { percent } from '../../src/reports/words.ts';
import { workspace } from '../support/cli.ts';

const TEXTS = ['a\u202eb', '\u2066x\u2069', "it's\u200f", '\u061c', 'two\nlines\u202d', 'a\u009b\tb', 'é😀', 'a\nb'];
const STEERING = /[\p{Bidi_Control}\x7f-\x9f]/u;

it('prints JSON and YAML that cannot reorder a line, and that read back the same', async () => {
  const report = Object.fromEntries(TEXTS.map((text) => [text, [text]]));
  const [json, yaml] = [printableLines(JSON.stringify(report, null, 2)), await inertYaml(report)];
  expect(json + yaml).not.toMatch(STEERING);
  expect([JSON.parse(json), parse(yaml)]).toEqual([report, report]);
});

it('escapes a flag that it does not know', async () => {
  expect((await workspace().attempt('list', '--a\u202eb')).stderr).toContain(String.raw`--a\u202eb`);
});

it.each(['😀', 'e\u0301', '🇩🇪', '👩‍👩‍👧', '한', 'कि'])(
  'cuts a long value before %s or after it, never inside',
  (character) => {
    for (let lead = 70; lead <= 80; lead++) {
      const whole = character.repeat(Math.floor((80 - lead) / character.length));
      expect(quote('x'.repeat(lead) + character.repeat(20))).toBe(`"${'x'.repeat(lead)}${whole}…"`);
    }
  },
);

it('keeps the start of a long key as text', () => {
  const reject = { record: Buffer.from('{}'), origin: '', reason: '', key: Buffer.from(`a${'😀'.repeat(20_000)}`) };
  expect(Rejected.decode(rejectMessage(reject).value).key).toBe(`a${'😀'.repeat(16_383)}`);
});

it('says 0% only of none, and 100% only of all', () => {
  expect([0, 0.0003, 0.001, 0.9999, 1].map(percent)).toEqual(['0%', '<0.1%', '0.1%', '99.9%', '100%']);
});
