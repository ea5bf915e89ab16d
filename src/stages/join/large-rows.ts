import { pickKeys } from '../../base/batch.ts';
import { bisect } from '../../base/bisect.ts';
import { byRole, ROLES, type Role } from '../../base/roles.ts';
import type { Pairs } from '../../join/joiner.ts';
import { bytesOfLarge, rowOfLarge } from '../../protocol/large-rows.ts';

/** The large records that a block may still name. Most jobs have none. */
export class LargeRows {
  /** In order of row. */
  readonly #large = byRole((): number[] => []);

  /** @param blockBytes The most that a block may hold of one party's large records, unless that is a single one. */
  constructor(private readonly blockBytes: number) {}

  /** Those that it has already are passed over. */
  add(role: Role, large: readonly number[] = []): void {
    const known = this.#large[role];
    for (const each of large) if (each > (known.at(-1) ?? -1)) known.push(each);
  }

  /** A block, or the smaller ones that its bytes call for, each with its large records. */
  split(block: Pairs): (Pairs & { readonly large?: Record<Role, number[]> })[] {
    if (ROLES.every((role) => this.#large[role].length === 0)) return [block];
    const parts: number[][] = [];
    let filled = byRole(() => Infinity);
    for (let at = 0; at < block.ids.length; at++) {
      const bytes = byRole((role) => this.#bytesOf(role, block.rows[role][at]));
      if (ROLES.some((role) => filled[role] + bytes[role] > this.blockBytes)) {
        parts.push([]);
        filled = byRole(() => 0);
      }
      parts[parts.length - 1].push(at);
      for (const role of ROLES) filled[role] += bytes[role];
    }
    return parts.map((part) => {
      const rows = byRole((role) => part.map((at) => block.rows[role][at]));
      const large = byRole((role) => rows[role].flatMap((row) => this.#largeOf(role, row) ?? []));
      return { ...pickKeys(block, part), rows, large };
    });
  }

  /** @returns On each side that has any left, the first row from which a restart has to load them. */
  forgetBelow(lowest: Record<Role, number>): Record<Role, number | undefined> | undefined {
    const first = byRole((role) => {
      const known = this.#large[role];
      known.splice(0, this.#placeOf(role, lowest[role]));
      return known.length > 0 ? rowOfLarge(known[0]) : undefined;
    });
    return ROLES.some((role) => first[role] !== undefined) ? first : undefined;
  }

  #bytesOf(role: Role, row: number): number {
    const large = this.#largeOf(role, row);
    return large === undefined ? 0 : bytesOfLarge(large);
  }

  #largeOf(role: Role, row: number): number | undefined {
    const large = this.#large[role].at(this.#placeOf(role, row));
    return large !== undefined && rowOfLarge(large) === row ? large : undefined;
  }

  #placeOf(role: Role, row: number): number {
    return bisect(this.#large[role], (each) => rowOfLarge(each) < row);
  }
}
