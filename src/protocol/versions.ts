import { BlockjoinError } from '../base/errors.ts';

/*
 * How formats grow. A field that an earlier release may ignore is simply added. Anything else is a feature, with a name:
 * a job records those that it needs, and a build that lacks one refuses the job, or the partner, by that name.
 */

/**
 * The latest version of each kind of message that this build reads. A message is written in the lowest version that
 * can say it, so that it stays readable for as many releases as possible.
 */
export const LATEST_VERSIONS = {
  Block: 1,
  Checkpoint: 1,
  Cursor: 1,
  Decision: 1,
  Evaluations: 1,
  Event: 1,
  /** 2: has `needs`. Release 0.1.0 knows nothing of features, and this is what makes it stop. */
  Facts: 2,
  InputMark: 1,
  JoinState: 1,
  KeyBatch: 1,
  Leftovers: 1,
  /** The opening of every journal's messages, which no version changes. */
  Numbered: Infinity,
  PackedBatch: 1,
  Rejected: 1,
  Status: 1,
  Success: 1,
} as const;
export type MessageKind = keyof typeof LATEST_VERSIONS;

/** The versions of the exchange's protocol that this build speaks. */
export const PROTOCOLS: readonly number[] = [1];

/**
 * Whose builds must have each feature: only those of the party that uses it, or its partner's too. One that is `agreed`
 * changes what the join means, so it is in force only if both parties' jobs began with it.
 */
const FEATURES: Readonly<Record<string, 'home' | 'both' | 'agreed'>> = {
  eachDuplicate: 'both',
  fractionalTimes: 'agreed',
  heartbeats: 'home',
  lateTypes: 'home',
  parquetBlocks: 'home',
  phoneIds: 'both',
  parts: 'home',
  replay: 'home',
  revisions: 'home',
  /** No job needs it. It tells the follower that the leader will answer. */
  rollCall: 'both',
  rowsTopic: 'home',
  severalKeys: 'both',
  severalLeaders: 'both',
  sourceTopic: 'home',
  topicPeriods: 'home',
  timeZone: 'home',
};

const KNOWN_FEATURES: readonly string[] = Object.keys(FEATURES);

/** What a party whose job has these needs tells its partner that it can do. */
export function offeredFeatures(needs: readonly string[] = []): string[] {
  return KNOWN_FEATURES.filter((name) => FEATURES[name] !== 'agreed' || needs.includes(name));
}

/** @throws `UNSUPPORTED_VERSION` unless this build has all that a job needs. */
export function checkFeatures(needs: readonly string[]): void {
  const lacking = needs.filter((name) => !KNOWN_FEATURES.includes(name));
  if (lacking.length === 0) return;
  const message = `The job needs ${lacking.join(', ')}, which this release does not have. Upgrade blockjoin.`;
  throw new BlockjoinError('UNSUPPORTED_VERSION', message);
}

/** Those of a party's needs that its partner must have too, and has not named. */
export function lackedByPartner(needs: readonly string[], partnerHas: readonly string[]): string[] {
  return needs.filter((name) => FEATURES[name] === 'both' && !partnerHas.includes(name));
}
