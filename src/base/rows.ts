/* Lists of rows, or of places in a batch. Each loop is written once, since each costs the compiler anew. */

const MAX_ARGUMENTS = 10_000;

/** 0, 1, 2 and so on. A loop is several times as fast as `Array.from`. */
export function indicesBelow(length: number): number[] {
  const indices: number[] = [];
  for (let index = 0; index < length; index++) indices.push(index);
  return indices;
}

/** Like `flat`, which takes the numbers one at a time. */
export function concatRows(parts: readonly (readonly number[])[]): number[] {
  let rows: number[] = [];
  for (let at = 0; at < parts.length; at += MAX_ARGUMENTS) rows = rows.concat(...parts.slice(at, at + MAX_ARGUMENTS));
  return rows;
}

/** -1 if there is none. */
export function highestOf(rows: readonly number[]): number {
  let highest = -1;
  for (let at = 0; at < rows.length; at++) if (rows[at] > highest) highest = rows[at];
  return highest;
}

/** `Infinity` if there is none. */
export function lowestOf(rows: readonly number[]): number {
  let lowest = rows.at(0) ?? Infinity;
  for (let at = 1; at < rows.length; at++) if (rows[at] < lowest) lowest = rows[at];
  return lowest;
}

export function pickRows(rows: readonly number[], indices: readonly number[]): number[] {
  const picked = indices.slice();
  for (let at = 0; at < picked.length; at++) picked[at] = rows[picked[at]];
  return picked;
}
