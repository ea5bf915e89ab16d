import { peerOf, type Role } from '../../base/roles.ts';
import type { JobLog } from '../../job/job-log.ts';
import { isOver } from '../../protocol/states.ts';
import type { RosterLine } from '../../tracking/roster.ts';

/** More than two of the partner's heartbeats. */
const SILENT_MS = 15_000;

/** Another party, as far as this one's workers have heard. */
export interface Partner {
  readonly role: Role;
  /** When anything last came from it. Null until the parties have met. */
  readonly heardAt: string | null;
  /** Workers of this party are listening, and hear nothing. */
  readonly isSilent: boolean;
}

/** Silence is measured on each worker's own clock, so no two machines have to agree on the time. */
export function partnersOf(job: JobLog, roster: readonly RosterLine[]): Partner[] {
  return [peerOf(job.role)].map((role) => {
    const silences = roster.flatMap(({ status, heard, heartbeatAt, startedAt }) =>
      status === 'Running' && heard ? Date.parse(heartbeatAt) - Date.parse(heard[role] ?? startedAt) : [],
    );
    const times = roster.flatMap(({ heard }) => heard?.[role] ?? []);
    return {
      role,
      heardAt: times.sort().at(-1) ?? null,
      isSilent: !isOver(job.state) && silences.length > 0 && Math.min(...silences) > SILENT_MS,
    };
  });
}
