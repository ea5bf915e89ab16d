import { type ByteColumn, byRole, pickKeys, ROLES, type Role } from '../batch.ts';
import { IdTable } from './id-table.ts';
import type { KeyedRows, Pairs } from './joiner.ts';

export interface Resolution {
  readonly pairs: Pairs;
  /** The rows whose id has been joined already, or stands on an earlier row. */
  readonly duplicates: Record<Role, number[]>;
  /** The leftovers that still have no partner, by their index in what was given. */
  readonly alone: Record<Role, number[]>;
}

const NONE = -1;

/**
 * Joins leftovers exactly. All the leftovers of an id must be given together, so the caller splits them by hash.
 * @param joined Ids that are in a pair already. It may hold any others too.
 */
export function resolveLeftovers(leftovers: Record<Role, KeyedRows>, joined: ByteColumn): Resolution {
  const table = new IdTable();
  const numbers = byRole((role) =>
    Int32Array.from(leftovers[role].rows, (_, at) => table.intern(leftovers[role].ids, at)),
  );

  /** For each id, the leftover of each side that can still join: the one with the lowest row. */
  const firsts = byRole((role) => {
    const { rows } = leftovers[role];
    const first = new Int32Array(table.size).fill(NONE);
    numbers[role].forEach((id, at) => {
      if (first[id] === NONE || rows[at] < rows[first[id]]) first[id] = at;
    });
    return first;
  });
  for (let at = 0; at < joined.length; at++) {
    const id = table.find(joined, at);
    if (id !== NONE) for (const role of ROLES) firsts[role][id] = NONE;
  }

  const paired = byRole((): number[] => []);
  const alone = byRole((): number[] => []);
  for (let id = 0; id < table.size; id++) {
    const into = firsts.leader[id] !== NONE && firsts.follower[id] !== NONE ? paired : alone;
    for (const role of ROLES) if (firsts[role][id] !== NONE) into[role].push(firsts[role][id]);
  }
  return {
    pairs: {
      ...pickKeys(leftovers.leader, paired.leader),
      rows: byRole((role) => paired[role].map((at) => leftovers[role].rows[at])),
    },
    duplicates: byRole((role) => leftovers[role].rows.filter((_, at) => firsts[role][numbers[role][at]] !== at)),
    alone,
  };
}
