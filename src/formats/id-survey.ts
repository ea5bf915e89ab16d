import { quote } from '../errors.ts';
import { type Origin, sighting } from './column-survey.ts';
import { numberForm } from './numbers.ts';
import { isWhitespace, type Span, textOf } from './text.ts';

/** The ways in which an id is usually spoiled before it gets here, each with what to do about it. */
const HARMS = {
  rounded:
    'A spreadsheet does that to long numbers, and the digits it dropped are lost. Export the column again as text.',
  floated: 'They will not match the same ids without the decimals. To drop those, add integer to normalizeIds.',
  padded: 'They will not match the same ids without the spaces. To drop those, add trim to normalizeIds.',
  missing: 'They are joined like any other id. If they stand for no id at all, leave them empty.',
};
type Harm = keyof typeof HARMS;

/** Looks out for ids that will not match as their owner expects. */
export class IdSurvey {
  readonly #found = new Map<Harm, string>();

  add(id: Span, origin: Origin): void {
    const harm = harmTo(id);
    if (harm !== undefined && !this.#found.has(harm)) this.#found.set(harm, sighting(textOf(id), origin));
  }

  warnings(column: string): string[] {
    return Array.from(this.#found, ([harm, id]) => `${quote(column)} has ids like ${id}. ${HARMS[harm]}`);
  }
}

function harmTo(id: Span): Harm | undefined {
  if (isWhitespace(id.bytes[id.start]) || isWhitespace(id.bytes[id.end - 1])) return 'padded';
  const form = numberForm(id, true);
  // A hash such as 12e4567 reads as a number too, but has neither a point nor a sign.
  if (form === 'scientific') return /[.,+]/.test(textOf(id)) ? 'rounded' : undefined;
  if (form === 'decimal') return /\.0+$/.test(textOf(id)) ? 'floated' : undefined;
  return form === 'missing' || form === 'nan' ? 'missing' : undefined;
}
