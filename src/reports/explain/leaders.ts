import { type PartyName, titleOf } from '../../base/roles.ts';
import { JobLog } from '../../job/job-log.ts';
import { type Checkpoint, checkpointFor } from '../../protocol/checkpoint.ts';
import type { HomeTopic } from '../../protocol/topics.ts';
import type { At } from '../../storage/log/log.ts';
import { percent } from '../words.ts';

/* With several leaders, the follower's join with each is looked into as if it were the only one. */

/** A leader holds the rate down if it has this share fewer matches than the next. */
const NOTABLE_GAP = 0.02;

/** The follower's side, with one leader's journals in place of the job's. */
export class LeaderView extends JobLog {
  constructor(
    whole: JobLog,
    readonly leader: PartyName,
  ) {
    super(whole.log, whole.id, whole.partyName, whole.ledger);
  }

  override at(topic: HomeTopic, partition = 0): At {
    return this.homeFor(this.leader).at(topic, partition);
  }

  /** Its pairs count as published. */
  narrow(whole: Checkpoint): Checkpoint {
    const { heads, join, ...rest } = checkpointFor(whole, this.leader);
    const { pairs = 0, recovered = 0 } = join.found ?? {};
    return {
      ...rest,
      heads: { ...heads, keys: whole.heads.keys },
      join,
      dump: { ...whole.dump, pairs, recovered, joined: pairs, ended: heads.decisions.ended },
    };
  }
}

export interface LeaderMatches {
  readonly leader: PartyName;
  readonly matches: number;
}

/** The leader that has clearly the fewest matches, if one has. */
export function weakestOf(all: readonly LeaderMatches[]): PartyName | undefined {
  const [lowest, next] = all.toSorted((a, b) => a.matches - b.matches);
  return lowest.matches < (1 - NOTABLE_GAP) * next.matches ? lowest.leader : undefined;
}

/** What holds with every leader is said once, after what sets each apart. */
export function mergeFindings(all: readonly (readonly [PartyName, { readonly findings: string[] }])[]): string[] {
  const common = all[0][1].findings.filter((finding) => all.every(([, { findings }]) => findings.includes(finding)));
  const own = all.flatMap(([leader, { findings }]) =>
    findings.flatMap((finding) => (common.includes(finding) ? [] : `With ${leader}: ${finding}`)),
  );
  return [...own, ...common.map((finding) => `With each leader: ${finding}`)];
}

/** @param read The follower's records. */
export function describeLeaders(all: readonly LeaderMatches[], read: number): string[] {
  if (read === 0) return [];
  const weakest = weakestOf(all);
  const shares = all.map(({ leader, matches }) => `${leader} ${percent(matches / read)}`).join(', ');
  const verdict = weakest
    ? `The ${titleOf(weakest)} holds the join rate down.`
    : 'No one leader holds the join rate down.';
  return [`${verdict} The share of the follower's records that each has a partner for: ${shares}.`];
}
