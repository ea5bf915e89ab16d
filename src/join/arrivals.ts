import { byRole, ROLES, type Role } from '../base/roles.ts';

/** When the rows that the window holds, or has yet to read, reached the log. */
export class Arrivals {
  /** Batches in order, each with the row after its last. */
  readonly #batches = byRole((): { readonly end: number; readonly atMs: number }[] => []);

  constructor(private readonly horizonMs: number) {}

  /** When the first of them passes the horizon. */
  get dueMs(): number {
    return Math.min(...ROLES.map((role) => this.#batches[role].at(0)?.atMs ?? Infinity)) + this.horizonMs;
  }

  note(role: Role, end: number, atMs: number): void {
    this.#batches[role].push({ end, atMs });
  }

  /**
   * @param oldest Rows below this one are forgotten.
   * @returns On each side, the row below which all were past the horizon at a time; or nothing, if none was.
   */
  overdue(oldest: (role: Role) => number, atMs: number): Record<Role, number> | undefined {
    const before = byRole((role) => {
      const [batches, first] = [this.#batches[role], oldest(role)];
      while (batches.length > 0 && batches[0].end <= first) batches.shift();
      const timely = batches.findIndex((batch) => batch.atMs + this.horizonMs >= atMs);
      return timely === 0 ? 0 : (batches.at(timely < 0 ? -1 : timely - 1)?.end ?? 0);
    });
    return ROLES.some((role) => before[role] > 0) ? before : undefined;
  }

  /** When the last of some rows arrived. */
  lastOf(role: Role, rows: readonly number[]): number | undefined {
    const last = rows.reduce((high, row) => Math.max(high, row), 0);
    return this.#batches[role].find(({ end }) => end > last)?.atMs;
  }
}
