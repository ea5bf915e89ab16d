import * as z from 'zod';
import { MAX_PARTIES } from '../base/limits.ts';
import type { CheckedSpec, PartySettings, WrittenSpec } from './spec.ts';

/** Every section of a pipeline, with its key, by the name of its party. The follower's comes last. */
export function sectionsOf({
  leader,
  leaders = {},
  follower,
}: Pick<CheckedSpec, 'leader' | 'leaders' | 'follower'>): { name: string; key: string; party: PartySettings }[] {
  return [
    ...(leader ? [{ name: 'leader', key: 'leader', party: leader }] : []),
    ...Object.entries(leaders).map(([name, party]) => ({ name, key: `leaders.${name}`, party })),
    ...(follower ? [{ name: 'follower', key: 'follower', party: follower }] : []),
  ];
}

const followersFile = z.object({ follower: z.object({}), leaders: z.record(z.string(), z.looseObject({})) });

/** Whether a pipeline, as it was written, says nothing of a leader but how the follower reaches it. */
export function isOnlyAddress(written: unknown, leader: string): boolean {
  const section = followersFile.safeParse(written).data?.leaders[leader] ?? {};
  return Object.keys(section).join() === 'exchange';
}

/** What is wrong with `leaders`, or cannot go with it. */
export function findLeadersConflict({ leader, leaders, join }: WrittenSpec): string | undefined {
  if (!leaders) return undefined;
  const names = Object.keys(leaders);
  if (leader) return 'it has both leader and leaders. Give the first a name, and move it under leaders';
  if (names.length === 0) return 'leaders must have a section for each leader, by name';
  if (names.length >= MAX_PARTIES) {
    return `leaders has ${names.length} sections, and a job has at most ${MAX_PARTIES} parties, the follower included`;
  }
  const twin = names.find((name, at) => names.findIndex((other) => other.toLowerCase() === name.toLowerCase()) < at);
  if (twin) return `leaders.${twin} differs from another leader's name only in letter case`;

  const forTwo = {
    'join.on': join.on,
    'join.maxConversionDelay': join.maxConversionDelay,
    'join.negatives': join.negatives,
    'join.partitionBy': join.partitionBy,
    'join.keys': join.keys,
    [`join.duplicates: ${join.duplicates}`]: join.duplicates === 'first' ? undefined : true,
  };
  const [key] = Object.entries(forTwo).find(([, value]) => value !== undefined) ?? [];
  return key && `${key} works only between two parties, so it cannot go with leaders. Several leaders join on one id`;
}
