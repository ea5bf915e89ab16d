import { diagnose, rowsIn } from './causes.ts';

/** Up to so many records, a fresh diagnosis costs next to nothing. */
const FEW_RECORDS = 2000;
const KEPT_MS = 60_000;

/** A `diagnose` for one side of one job. It samples again only if the job has moved, and a large one once a minute. */
export function rememberingDiagnose(): typeof diagnose {
  let last: { state: string; progress: string; freshUntil: number; found: ReturnType<typeof diagnose> } | undefined;
  return (job, evidence) => {
    const { checkpoints, matches } = evidence;
    const rows = rowsIn(checkpoints, 'keys') + rowsIn(checkpoints, 'ids');
    const progress = JSON.stringify([rows, matches, checkpoints.map(({ join, dump }) => [join.position, dump.ended])]);
    if (last?.state === job.state && (last.progress === progress || Date.now() < last.freshUntil)) return last.found;
    const found = diagnose(job, evidence).catch((error: unknown) => {
      last = undefined;
      throw error;
    });
    last = { state: job.state, progress, freshUntil: rows > FEW_RECORDS ? Date.now() + KEPT_MS : 0, found };
    return found;
  };
}
