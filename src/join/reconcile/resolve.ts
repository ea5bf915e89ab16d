import { type ByteColumn, pickKeys } from '../../base/batch.ts';
import { byRole, peerOf, ROLES, type Role } from '../../base/roles.ts';
import { pickRows } from '../../base/rows.ts';
import type { KeyedRows, Pairs } from '../joiner.ts';
import { IdTable } from '../structures/id-table.ts';

/** One side's leftovers, with their values of one key for ids. An empty value matches nothing. */
export interface Contenders extends KeyedRows {
  /** It may yet be matched on an earlier key. It keeps its place in line, and nothing is decided for it. */
  readonly isUndecided: (at: number) => boolean;
}

export interface Resolution {
  readonly pairs: Pairs;
  /** The rows whose id has been joined already, or stands on an earlier row. */
  readonly duplicates: Record<Role, number[]>;
  /** By their index in what was given: those that have no partner, or are undecided, */
  readonly alone: Record<Role, number[]>;
  /** and those whose fate hangs on one that is undecided. */
  readonly blocked: Record<Role, number[]>;
}

const NONE = -1;

/**
 * Joins the first leftover of each id on one side with the first on the other. All the leftovers of an id must be given
 * together, so the caller splits them by hash.
 * @param joined Ids that are in a pair already. It may hold any others too.
 */
export function resolveFirst(leftovers: Record<Role, Contenders>, joined: ByteColumn): Resolution {
  const table = new IdTable(leftovers.leader.rows.length + leftovers.follower.rows.length);
  const numbers = byRole((role) => internAll(table, leftovers[role].ids));
  const firsts = byRole((role) => firstOfEach(table.size, numbers[role], leftovers[role].rows));
  for (let at = 0; at < joined.length; at++) {
    const id = table.find(joined, at);
    if (id !== NONE) firsts.leader[id] = firsts.follower[id] = NONE;
  }

  const [paired, duplicates, alone, blocked] = [lists(), lists(), lists(), lists()];
  for (const role of ROLES) {
    const [{ rows, isUndecided }, other] = [leftovers[role], peerOf(role)];
    const [ids, own, others] = [numbers[role], firsts[role], firsts[other]];
    for (let at = 0; at < rows.length; at++) {
      const id = ids[at];
      if (id === NONE || isUndecided(at)) alone[role].push(at);
      else if (own[id] !== at) {
        if (own[id] !== NONE && isUndecided(own[id])) blocked[role].push(at);
        else duplicates[role].push(rows[at]);
      } else if (others[id] === NONE) alone[role].push(at);
      else if (leftovers[other].isUndecided(others[id])) blocked[role].push(at);
      else if (role === 'leader') {
        paired.leader.push(at);
        paired.follower.push(others[id]);
      }
    }
  }
  return { pairs: pairsOf(leftovers, paired), duplicates, alone, blocked };
}

/** Joins each id's leftovers in the order of their rows: the first with the other side's first, and so on. */
export function resolveEach(leftovers: Record<Role, Contenders>): Resolution {
  const table = new IdTable(leftovers.leader.rows.length + leftovers.follower.rows.length);
  const numbers = byRole((role) => internAll(table, leftovers[role].ids));
  const [paired, alone, blocked] = [lists(), lists(), lists()];
  const lines = byRole((role) => {
    const { rows } = leftovers[role];
    const [front, behind] = [new Int32Array(table.size).fill(NONE), new Int32Array(rows.length)];
    for (const at of [...rows.keys()].sort((a, b) => rows[b] - rows[a])) {
      const id = numbers[role][at];
      if (id === NONE) alone[role].push(at);
      else [behind[at], front[id]] = [front[id], at];
    }
    return { front, behind };
  });

  for (let id = 0; id < table.size; id++) {
    const isReady = (role: Role): boolean => {
      const at = lines[role].front[id];
      return at !== NONE && !leftovers[role].isUndecided(at);
    };
    while (ROLES.every(isReady)) {
      for (const role of ROLES) {
        const { front, behind } = lines[role];
        paired[role].push(front[id]);
        front[id] = behind[front[id]];
      }
    }
    for (const role of ROLES) {
      const { front, behind } = lines[role];
      const hasPartners = lines[peerOf(role)].front[id] !== NONE;
      for (let at = front[id]; at !== NONE; at = behind[at]) {
        (hasPartners && !leftovers[role].isUndecided(at) ? blocked : alone)[role].push(at);
      }
    }
  }
  return { pairs: pairsOf(leftovers, paired), duplicates: lists(), alone, blocked };
}

function lists(): Record<Role, number[]> {
  return byRole(() => []);
}

function pairsOf(leftovers: Record<Role, KeyedRows>, paired: Record<Role, number[]>): Pairs {
  return {
    ...pickKeys(leftovers.leader, paired.leader),
    rows: byRole((role) => pickRows(leftovers[role].rows, paired[role])),
  };
}

function internAll(table: IdTable, ids: ByteColumn): Int32Array {
  const numbers = new Int32Array(ids.length);
  for (let at = 0; at < numbers.length; at++) {
    numbers[at] = ids.start(at) === ids.ends[at] ? NONE : table.intern(ids, at);
  }
  return numbers;
}

/** For each id, the leftover of one side that can still join: the one with the lowest row. */
function firstOfEach(idCount: number, numbers: Int32Array, rows: readonly number[]): Int32Array {
  const first = new Int32Array(idCount).fill(NONE);
  for (let at = 0; at < numbers.length; at++) {
    const id = numbers[at];
    if (id !== NONE && (first[id] === NONE || rows[at] < rows[first[id]])) first[id] = at;
  }
  return first;
}
