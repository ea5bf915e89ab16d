import type { Logger } from 'pino';
import { filter, map, type Observable } from 'rxjs';
import { ByteColumn } from '../../base/batch.ts';
import type { RowCache } from '../../job/row-cache.ts';
import type { Change, Slice } from '../../job/transaction.ts';
import { acknowledge } from '../../operators/acknowledge.ts';
import { commitTo } from '../../operators/commit-to.ts';
import { paced } from '../../operators/paced.ts';
import { addToTally } from '../../protocol/breakdowns.ts';
import { KEYS } from '../../protocol/journals.ts';
import { type Inspection, type InspectRules, inspect } from './inspect.ts';
import { RejectAlarm } from './reject-alarm.ts';
import { type RawInput, type Stretch, stretches } from './stretches.ts';

const PAGES_IN_FLIGHT = 4;

export interface ScanPorts {
  readonly slice: Slice<'scan'>;
  readonly input: RawInput;
  readonly rules: InspectRules;
  /** Where the records wait for `dump`. */
  readonly cache: RowCache;
  readonly maxRejectShare: number;
  readonly logger: Logger;
}

type Inspected = Omit<Stretch, 'page'> & Omit<Inspection, 'records'> & { readonly next: number };

/**
 * Gives each record of the raw topic a row, or rejects it. The rows' ids and times go to the journal of keys, which is
 * all that announcing and joining ever read.
 * @returns Each time at which all that had reached the raw topic has been taken in.
 */
export function scan({ slice, input, rules, cache, maxRejectShare, logger }: ScanPorts): Observable<number> {
  const { scan: saved, heads } = slice.checkpoint;
  const alarm = new RejectAlarm(input.at.partition, maxRejectShare, logger);
  let nextRow = heads.keys.rows;

  // A page is in the cache before the next is asked for, since that is to fill what room is left.
  async function* inspected(signal: AbortSignal): AsyncGenerator<Inspected> {
    for await (const { page, ...rest } of stretches(input, cache, { ...saved, hasEnded: heads.keys.ended }, signal)) {
      const { records, ...inspection } = await inspect(rules, input.at, page, rest.cut, nextRow);
      nextRow += inspection.accepted?.keys.ids.length ?? 0;
      cache.keep(records);
      yield { ...rest, ...inspection, next: page.next };
    }
  }
  return paced(inspected, PAGES_IN_FLIGHT).pipe(
    commitTo(slice, (stretch) => record(stretch, alarm)),
    acknowledge(),
    map(({ caughtUpMs }) => caughtUpMs),
    filter((caughtUpMs) => caughtUpMs !== undefined),
  );
}

function record(inspected: Inspected, alarm: RejectAlarm): Change<'scan'> {
  const { next, last, cut, caughtUpMs, accepted, rejects, unfit, rejectedEarlier, replayed } = inspected;
  return (draft) => {
    const { scan, heads } = draft.checkpoint;
    if (accepted || last) {
      const { keys, span } = accepted ?? { keys: { ids: ByteColumn.of([]), times: new BigInt64Array() }, span: null };
      const more = caughtUpMs === undefined || cut !== Infinity;
      const attributes = accepted?.attributes && { ...accepted.attributes, more };
      draft.append(KEYS, (sequence) => ({
        sequence,
        last,
        firstRow: heads.keys.rows,
        keys,
        span,
        attributes,
        large: accepted?.large,
      }));
    }
    if ((accepted?.span.revision ?? 1) > 1) scan.revision = accepted?.span.revision;
    if (accepted?.values) scan.readBy = addToTally(scan.readBy, accepted.values);
    draft.write('rejects', rejects);
    scan.rejected = Math.max(0, scan.rejected + rejects.length + rejectedEarlier - replayed);
    scan.unfit += unfit;
    scan.offset = next;
    const warning = alarm.observe(accepted?.keys.ids.length ?? 0, unfit, Math.max(0, rejectedEarlier - replayed));
    if (warning) draft.track(warning);
  };
}
