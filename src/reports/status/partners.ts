import { labelOf, type PartyLabel, type PartyName } from '../../base/roles.ts';
import { SILENT_MS } from '../../job/exchange-link.ts';
import type { JobLog } from '../../job/job-log.ts';
import type { Checkpoint } from '../../protocol/checkpoint.ts';
import { isOver } from '../../protocol/states.ts';
import type { RosterLine } from '../../tracking/roster.ts';

/** Another party, as far as this one's workers have heard. */
export interface Partner extends PartyLabel {
  /** When anything last came from it. Null until the parties have met. */
  readonly heardAt: string | null;
  /** Workers of this party are listening, and hear nothing. */
  readonly isSilent: boolean;
  /** For one of several leaders: the ids that it has sent, and the follower's records that it has a partner for. */
  readonly sent?: number;
  readonly matches?: number;
}

/** Silence is measured on each worker's own clock, so no two machines have to agree on the time. */
export function partnersOf(
  job: JobLog,
  roster: readonly RosterLine[],
  checkpoints: readonly Checkpoint[] = [],
): Partner[] {
  return job.partners.map((partner) => {
    const silences = roster.flatMap(({ status, heard, heartbeatAt, startedAt }) =>
      status === 'Running' && heard ? Date.parse(heartbeatAt) - Date.parse(heard[partner] ?? startedAt) : [],
    );
    const times = roster.flatMap(({ heard }) => heard?.[partner] ?? []);
    return {
      ...labelOf(partner),
      heardAt: times.sort().at(-1) ?? null,
      isSilent: !isOver(job.state) && silences.length > 0 && Math.min(...silences) > SILENT_MS,
      ...(job.partners.length > 1 && leaderCountsOf(partner, checkpoints)),
    };
  });
}

export function leaderCountsOf(
  leader: PartyName,
  checkpoints: readonly Checkpoint[],
): { sent: number; matches: number } {
  const pairings = checkpoints.flatMap((whole) => whole.pairings?.[leader] ?? []);
  return {
    sent: pairings.reduce((sum, { heads }) => sum + heads.ids.rows, 0),
    matches: pairings.reduce((sum, { join }) => sum + (join.found?.pairs ?? 0), 0),
  };
}
