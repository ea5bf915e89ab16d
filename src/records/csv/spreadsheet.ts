import type { ByteWriter } from '../../base/bytes.ts';
import { textOf } from '../text.ts';
import { writeCell, writeQuoted } from './csv.ts';

/** Spreadsheets pass over blanks before a formula, and East Asian ones take its signs at full width too. */
const FORMULA = /^(?:[\t\r\n]|[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠])/u;
const NEGATIVE_NUMBER = /^-(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;
/** Where a spreadsheet may cut a cell that has no quotes, and find a formula after the cut. */
const OTHER_DELIMITERS = /[;\t]/;

/** Writes text as a cell that no spreadsheet runs: an apostrophe goes before what would be a formula. */
export function writeInertCell(out: ByteWriter, bytes: Uint8Array, start = 0, end = bytes.length): void {
  const text = textOf({ bytes, start, end });
  const write = OTHER_DELIMITERS.test(text) ? writeQuoted : writeCell;
  if (needsApostrophe(text)) write(out, Buffer.from(`'${text}`));
  else write(out, bytes, start, end);
}

/** The text that {@link writeInertCell} was given. */
export function withoutApostrophe(cell: string): string {
  return cell.startsWith("'") && needsApostrophe(cell) ? cell.slice(1) : cell;
}

/** So does what looks as if it had been given one, or it could not be told from that. */
function needsApostrophe(text: string): boolean {
  const bare = text.replace(/^'+/, '');
  return FORMULA.test(bare) && !NEGATIVE_NUMBER.test(bare);
}
