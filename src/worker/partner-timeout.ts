import { distinctUntilChanged, exhaustMap, NEVER, type Observable, switchMap, timer } from 'rxjs';
import { BlockjoinError } from '../base/errors.ts';
import { sleep } from '../base/waiting.ts';
import type { Job } from '../job/job.ts';
import { isOutage } from '../operators/outlast-outages.ts';
import { task } from '../operators/task.ts';
import { pairingsOf } from '../protocol/checkpoint.ts';
import { isOver } from '../protocol/states.ts';
import { lengthOfTime } from '../reports/words.ts';

const LOOKS = { inTimeout: 10, leastMs: 100, mostMs: 30_000 };
const UNMET = 'unmet';

/**
 * Fails with `PARTNER_ABSENT` once only the other party has kept the job from moving for `timeoutMs`. It writes
 * nothing, so a later run carries on.
 */
export function giveUpOnPartner(job: Job, timeoutMs: number): Observable<never> {
  const everyMs = Math.max(LOOKS.leastMs, Math.min(timeoutMs / LOOKS.inTimeout, LOOKS.mostMs));
  const giveUp = (standing: string): Observable<never> =>
    task(async (signal) => {
      await sleep(timeoutMs, signal);
      if (!signal.aborted) throw absent(job, standing, timeoutMs);
    });
  return timer(0, everyMs).pipe(
    exhaustMap(() => standingOf(job)),
    distinctUntilChanged(),
    switchMap((standing) => (standing === undefined ? NEVER : giveUp(standing))),
  );
}

/** Something that changes whenever the job moves. None while a standstill could be this party's own doing. */
async function standingOf(job: Job): Promise<string | undefined> {
  const { created, finishing } = job.ledger.facts;
  if (!created || isOver(job.state)) return undefined;
  if (job.state === 'Init') return UNMET;
  if (!finishing) return undefined;
  try {
    return JSON.stringify(
      (await job.checkpoints()).flatMap(pairingsOf).map(({ heads, dump, join }) => [heads, dump.next, join.position]),
    );
  } catch (error) {
    if (isOutage(error)) return undefined;
    throw error;
  }
}

function absent({ links, role, hasSeveralLeaders }: Job, standing: string, timeoutMs: number): BlockjoinError {
  const missing = standing === UNMET ? links.filter(({ met }) => !met) : links;
  const peer = missing.map(({ titles }) => titles.peer).join(standing === UNMET ? ' and the ' : ' or the ');
  const time = lengthOfTime(timeoutMs);
  const other = hasSeveralLeaders && role === 'leader' ? ', or it waits for another leader' : '';
  const found =
    standing === UNMET
      ? `The ${peer} ${missing.length > 1 ? 'have' : 'has'} not come in ${time}.`
      : `Nothing has come from the ${peer} in ${time}: its workers have stopped, or it has not finished its input${other}.`;
  return new BlockjoinError('PARTNER_ABSENT', `${found} The job is unharmed, and the same command carries on.`);
}
