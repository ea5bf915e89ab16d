import { hostname } from 'node:os';
import type { Database } from 'lmdb';
import { hasCode } from '../../../base/errors.ts';
import { Assignments, deal } from '../assignments.ts';
import type { Member, Membership, ShareOptions } from '../log.ts';
import type { LogDatabase } from './database.ts';

/** How soon a member notices that another has come or gone. */
const LOOK_MS = 500;
const HOST = hostname();

interface Lease {
  readonly member: string;
  readonly partitions: number;
  readonly host: string;
  readonly pid: number;
  readonly expiresMs: number;
}

/** Tickets rise in the order of joining. */
type Seat = [group: string, ticket: number];

/** Groups without a coordinator: each member renews a lease, and all deal the partitions among the live ones alike. */
export class Leases {
  readonly #database: LogDatabase;
  readonly #leases: Database<Lease, Seat>;
  readonly #tickets: Database<number, string>;
  readonly #joined = new Set<Membership>();

  constructor(database: LogDatabase) {
    this.#database = database;
    this.#leases = database.table('leases');
    this.#tickets = database.table('tickets');
  }

  members(group: string): (Member & { ticket: number })[] {
    const live = this.#database.view(() => this.#all(group)).filter(({ value }) => isLive(value));
    return live.map(({ key: [, ticket], value: { member, partitions } }, rank) => ({
      ticket,
      member,
      partitions: deal(partitions, rank, live.length),
    }));
  }

  async join(group: string, { member, partitions, timeoutMs }: ShareOptions): Promise<Membership> {
    const lease = (): Lease => ({
      member,
      partitions,
      host: HOST,
      pid: process.pid,
      expiresMs: Date.now() + timeoutMs,
    });
    const ticket = await this.#database.update(() => this.#seat(group, lease()));
    const mine = () => this.members(group).find((each) => each.ticket === ticket)?.partitions ?? [];

    const assignments = new Assignments();
    assignments.set(mine());
    const looking = setInterval(() => assignments.set(mine()), LOOK_MS);
    const renewing = setInterval(() => {
      // If the disk is full the lease lapses, and the next renewal that works brings it back.
      this.#database.update(() => this.#leases.putSync([group, ticket], lease())).catch(() => {});
    }, timeoutMs / 3);

    const membership: Membership = {
      assignments,
      owns: async (partition) => this.#joined.has(membership) && mine().includes(partition),
      notePosition: async () => {},
      leave: async () => {
        if (!this.#joined.delete(membership)) return;
        clearInterval(looking);
        clearInterval(renewing);
        assignments.end();
        // A lease that cannot be removed lapses by itself.
        await this.#database.update(() => this.#leases.removeSync([group, ticket])).catch(() => {});
      },
    };
    this.#joined.add(membership);
    return membership;
  }

  async leaveAll(): Promise<void> {
    await Promise.all([...this.#joined].map((membership) => membership.leave()));
  }

  #seat(group: string, lease: Lease): number {
    for (const { key, value } of this.#all(group)) if (!isLive(value)) this.#leases.removeSync(key);
    const ticket = (this.#tickets.get(group) ?? 0) + 1;
    this.#tickets.putSync(group, ticket);
    this.#leases.putSync([group, ticket], lease);
    return ticket;
  }

  #all(group: string): { key: Seat; value: Lease }[] {
    return [...this.#leases.getRange({ start: [group, 0], end: [group, Number.MAX_SAFE_INTEGER] })];
  }
}

/** Asking after the process spares a rerun after `kill -9` the wait for its old lease. */
function isLive({ host, pid, expiresMs }: Lease): boolean {
  return expiresMs > Date.now() && (host !== HOST || isRunning(pid));
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}
