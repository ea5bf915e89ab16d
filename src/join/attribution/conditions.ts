import { type Entry, valueReader } from './entry.ts';
import type { Alternative } from './expression.ts';

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const INTEGER = /^[+-]?\d+$/;

/**
 * Orders two values: as numbers if both are, and byte by byte if neither is. Otherwise, or if one is missing, the
 * result is NaN, which passes no test.
 */
export function compareValues(a: string, b: string): number {
  if (a === '' || b === '' || NUMBER.test(a) !== NUMBER.test(b)) return Number.NaN;
  if (!NUMBER.test(a)) return a < b ? -1 : Number(a > b);
  return INTEGER.test(a) && INTEGER.test(b) ? Number(BigInt(a) - BigInt(b)) : Number(a) - Number(b);
}

/** Integers, other numbers and text. Only within one kind is the order of {@link compareValues} total. */
export const KINDS_OF_VALUE = 3;

export function kindOfValue(value: string): number {
  return INTEGER.test(value) ? 0 : NUMBER.test(value) ? 1 : 2;
}

/** Whether a leader's record passes every `et` of an alternative. */
export function leaderTest(terms: Alternative, columns: readonly string[]): (leader: Entry) => boolean {
  const tests = terms.flatMap((term) =>
    term.test === 'et'
      ? [{ read: valueReader(term.column, columns), value: Buffer.from(term.value).toString('latin1') }]
      : [],
  );
  return (leader) => tests.every(({ read, value }) => compareValues(read(leader), value) === 0);
}
