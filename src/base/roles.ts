export const ROLES = ['leader', 'follower'] as const;
export type Role = (typeof ROLES)[number];

export function peerOf(role: Role): Role {
  return role === 'leader' ? 'follower' : 'leader';
}

/** One value for each party. */
export function byRole<T>(make: (role: Role) => T): Record<Role, T> {
  return { leader: make('leader'), follower: make('follower') };
}

/** `leader` or `follower`, or a leader's name where the pipeline has `leaders`. */
export type PartyName = string;

export function roleOf(party: PartyName): Role {
  return party === 'follower' ? 'follower' : 'leader';
}

/** For after "the": `follower`, `leader`, `leader2` or `leader bank`. */
export function titleOf(party: PartyName): string {
  return party.startsWith(roleOf(party)) ? party : `leader ${party}`;
}

/** How JSON says whose something is. */
export interface PartyLabel {
  readonly role: Role;
  /** A leader's name under `leaders`. */
  readonly party?: string;
}

export function labelOf(party: PartyName): PartyLabel {
  return { role: roleOf(party), ...(party !== roleOf(party) && { party }) };
}

export function partyIn({ role, party }: PartyLabel): PartyName {
  return party ?? role;
}

/** How JSON holds something of each party. */
export interface ByParty<T> {
  readonly leader?: T;
  /** Every leader's, where any has a name. */
  readonly leaders?: Record<string, T>;
  readonly follower?: T;
}

export function byParty<T>(entries: readonly (readonly [PartyName, T])[]): ByParty<T> {
  const leaders = entries.filter(([party]) => party !== 'follower');
  const hasNames = leaders.some(([party]) => party !== 'leader');
  const unnamed = entries.filter(([party]) => party === roleOf(party));
  return { ...(hasNames && { leaders: Object.fromEntries(leaders) }), ...Object.fromEntries(unnamed) };
}

/** The follower's comes last. */
export function partyEntries<T>({ leader, leaders = {}, follower }: ByParty<T>): [PartyName, T][] {
  return Object.entries({ ...(leader && { leader }), ...leaders, ...(follower && { follower }) });
}
