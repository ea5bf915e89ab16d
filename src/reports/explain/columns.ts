import { quote } from '../../base/errors.ts';
import { ROLES, type Role } from '../../base/roles.ts';
import { normalizeId } from '../../records/ids.ts';
import type { Row } from '../../records/rows.ts';
import type { Schema } from '../../records/schema/schema.ts';
import { idText, type Placed, type Sample, type SampledKey } from './samples.ts';
import { type Cause, extrapolate, isBeyondChance, neighbours } from './twins.ts';

/* The column that would match, where a party has taken another for its id. */

/** A column with fewer distinct values is no id. Numbers that recur, such as prices, are held to the second. */
const DISTINCT_SHARE = 0.5;
const DISTINCT_NUMBERS = 0.85;
const MAX_CANDIDATES = 16;

/** What a party's id is, or could be. */
export interface Candidate {
  /** None for the id as it is. */
  readonly name?: string;
  readonly values: ReadonlyMap<string, Placed>;
  readonly share: number;
}

export function currentId({ items, share }: Sample<SampledKey>): Candidate {
  return { values: new Map(items.map((item) => [idText(item), item])), share };
}

export function otherColumns({ items, share }: Sample<{ readonly row: Row }>, { id, time }: Schema): Candidate[] {
  const byName = new Map<string, Map<string, Placed>>();
  for (const item of items) {
    for (const [name, value] of Object.entries(item.row)) {
      const isPlain = typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint';
      if (!isPlain || value === '' || name === time?.column || name === id.columns.join()) continue;
      byName.set(name, (byName.get(name) ?? new Map<string, Placed>()).set(String(value), item));
    }
  }
  const least = (values: Iterable<string>): number =>
    items.length * ([...values].every((text) => /^[\d.-]+$/.test(text)) ? DISTINCT_NUMBERS : DISTINCT_SHARE);
  // Measurements are as distinct as ids.
  const isFractional = (values: Iterable<string>): boolean =>
    [...values].some((text) => /^-?\d*\.\d*[1-9]$/.test(text));
  return [...byName]
    .filter(([, values]) => values.size >= least(values.keys()) && !isFractional(values.keys()))
    .sort(([, a], [, b]) => b.size - a.size)
    .slice(0, MAX_CANDIDATES)
    .map(([name, values]) => {
      const normal = (text: string): string => String(Buffer.from(normalizeId(Buffer.from(text), id)));
      return { name, values: new Map([...values].map(([text, item]) => [normal(text), item])), share };
    });
}

/** The pair of columns with the most values in common, if that is far more than the ids have. */
export function columnCauses(candidates: Record<Role, readonly Candidate[]>, matches: number): Cause[] {
  const trials = candidates.leader.flatMap((leader) =>
    candidates.follower.flatMap((follower) => trial({ leader, follower }, matches)),
  );
  // What changes the least comes first, unless another brings clearly more.
  const weight = ({ changes, cause }: Trial): number => cause.matches / changes / (cause.isGuess ? 100 : 1);
  return trials
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, 1)
    .map(({ cause }) => cause);
}

function countsUp({ values }: Candidate): boolean {
  const numbers = [...values.keys()].map(Number);
  return numbers.filter((number, at) => number < numbers[at - 1]).length < numbers.length / 10;
}

interface Trial {
  readonly cause: Cause;
  readonly changes: number;
}

function trial(columns: Record<Role, Candidate>, matches: number): Trial[] {
  const { leader, follower } = columns;
  const twins = [...follower.values].flatMap(([value, placed]) => {
    const twin = leader.values.get(value);
    return twin ? { value, leader: twin, follower: placed } : [];
  });
  const wrong = ROLES.flatMap((role) => (columns[role].name === undefined ? [] : { role, name: columns[role].name }));
  const [among, total] = [Math.min(leader.values.size, follower.values.size), extrapolate(twins, columns)];
  if (wrong.length === 0 || total <= 2 * matches || !isBeyondChance(twins.length, among)) return [];

  // Any two tables have line numbers in common. A label, or the length of a number, makes it more than that.
  const areCounters = !isBeyondChance(twins.length, among, neighbours(follower.values.keys(), leader.values));
  const isGuess = areCounters && twins.some(({ value }) => /^\d{1,5}$/.test(value));
  if (areCounters && wrong.length > 1 && twins.every(({ value }) => /^\d/.test(value))) return [];
  if (isGuess && (matches > 0 || twins.length < among / 2)) return [];
  if (isGuess && wrong.some(({ role }) => countsUp(columns[role]))) return [];

  const [ours, theirs] = ROLES.map((role) => {
    const { name } = columns[role];
    return `the ${role}'s ${name === undefined ? 'ids' : `column ${quote(name)}`}`;
  });
  const settings = wrong.map(({ role, name }) => `${role}.id (--${role}-id) to ${quote(name)}`).join(' and ');
  const evidence = `Check the id column: ${ours} and ${theirs} have values in common, such as ${quote(twins[0].value)}.`;
  const cure = `${isGuess ? 'If those are no mere line numbers, setting' : 'Setting'} ${settings}, in a new job,`;
  return [{ cause: { kind: 'column', evidence, cure, matches: total - matches, isGuess }, changes: wrong.length }];
}
