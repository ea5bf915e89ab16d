import { exhaustMap, merge, NEVER, type Observable, take } from 'rxjs';
import { hasCode } from '../errors.ts';
import type { Partition } from '../job/partition.ts';
import type { Scratch } from '../scratch/spill.ts';
import { blind, evaluate, tokenize, unblind } from '../stages/blinding.ts';
import { conclude } from '../stages/conclude.ts';
import { dump } from '../stages/dump.ts';
import { exchange } from '../stages/exchange.ts';
import { join } from '../stages/join.ts';
import { retain } from '../stages/retain.ts';
import { outlastOutages } from '../stages/retry.ts';
import { scan } from '../stages/scan.ts';

const BLINDING = { leader: [tokenize, evaluate], follower: [blind, unblind] };

/** The exchange's topics are missing for a while when someone has removed them, until a handshake makes them again. */
export function isExchangeOutage(error: unknown): boolean {
  return hasCode(error, 'UNREACHABLE', 'NOT_FOUND');
}

/**
 * Everything that runs for one partition. The stages only meet in the log, so none waits for another's work.
 * @param agreed Emits once the handshake lets data cross.
 */
export function stagesOf(partition: Partition, scratch: Scratch, agreed: Observable<unknown>): Observable<never> {
  const { job, index, logger } = partition;
  const { retention } = job.settings;
  return merge(
    partition.broken$,
    scan(partition),
    ...(job.shape.isPrivate ? BLINDING[job.role] : []).map((stage) => stage(partition)),
    agreed.pipe(
      take(1),
      exhaustMap(() => exchange(partition).pipe(outlastOutages(logger, isExchangeOutage))),
    ),
    job.role === 'follower' ? join(partition, scratch) : NEVER,
    dump(partition, scratch),
    index === 0 ? conclude(partition) : NEVER,
    retention === undefined ? NEVER : retain(partition, retention),
  );
}
