import type { Observable } from 'rxjs';
import { MAX_STRETCH_BYTES } from '../../base/limits.ts';
import { sleep } from '../../base/waiting.ts';
import type { Ledger } from '../../job/ledger.ts';
import { IDLE_WAIT_MS, SETTLING_WAIT_MS } from '../../job/reading.ts';
import type { RowCache } from '../../job/row-cache.ts';
import type { At, Log, Page } from '../../storage/log/log.ts';

/**
 * A stretch costs the two parties some thirty requests, however few records it has. So a scan that has caught up with
 * a live input lets records gather for this share of `blocks.interval`, within a limit.
 */
const GATHERING = { share: 0.25, maxMs: 250 };
/** How long a scan whose cache is full waits for `dump` to move: before the parties have met, and after. */
const PATIENCE_MS = { unmet: 10_000, met: 1000 };

/** One partition of the raw topic, with what says where it ends. */
export interface RawInput {
  readonly log: Log;
  readonly at: At;
  readonly ledger: Ledger;
  /** The offset at which the input ends. Ask only once the ledger says `finishing`. */
  readonly cut: () => Promise<number>;
  readonly blockIntervalMs: number;
  /** Emits whenever either party gets anywhere on this partition. */
  readonly stirs: Observable<unknown>;
}

export interface Stretch {
  readonly page: Page;
  /** Entries from this offset on came after `finish`. */
  readonly cut: number;
  /** The input ends with this stretch. */
  readonly last: boolean;
  /** When it was read, if nothing lay beyond it then. */
  readonly caughtUpMs: number | undefined;
}

/** The raw topic, page by page. It goes on past the input's end, so that what comes late is rejected. */
export async function* stretches(
  input: RawInput,
  cache: RowCache,
  saved: { readonly offset: number; readonly hasEnded: boolean },
  signal: AbortSignal,
): AsyncGenerator<Stretch> {
  const { log, at, ledger } = input;
  let { offset, hasEnded } = saved;
  /** The partition's end when the cut was first seen. What lies before that is rejected before the input ends. */
  let end: number | undefined;

  const beforeCut = ledger.signalWhen(({ finishing }) => finishing === true, signal);
  const gatherMs = Math.min(GATHERING.share * input.blockIntervalMs, GATHERING.maxMs);
  const keepInStep = pacer(cache, input.stirs, signal);

  for (let waitMs = 0; !signal.aborted; ) {
    const knewOfCut = ledger.facts.finishing === true;
    const options = { waitMs, maxBytes: cache.pageBytes, signal: knewOfCut ? signal : beforeCut };
    const page = shortened(await log.read(at, offset, options));
    // Read first and look for the mark second: see `cutInput`.
    if (page.next > offset && !knewOfCut) await ledger.refresh();
    const cut = ledger.facts.finishing ? await input.cut() : Infinity;
    if (knewOfCut) end ??= Math.max(cut, page.end);

    const last: boolean = !hasEnded && end !== undefined && page.next >= end;
    const caughtUpMs = page.next >= page.end ? Date.now() : undefined;
    yield { page, cut, last, caughtUpMs };
    if (!caughtUpMs) await keepInStep(ledger.facts.met ? PATIENCE_MS.met : PATIENCE_MS.unmet);
    if (caughtUpMs && page.next > offset) await sleep(Math.max(0, caughtUpMs + gatherMs - Date.now()), beforeCut);
    offset = page.next;
    hasEnded ||= last;
    waitMs = cut === Infinity || hasEnded ? IDLE_WAIT_MS : end === undefined ? 0 : SETTLING_WAIT_MS;
  }
}

/**
 * On a backlog, holds the scan back until `dump` has made room in the cache. The join may need more rows than fit
 * before it has a block, though. So after each wait in vain, eight times as many pages go by without one.
 */
function pacer(
  cache: RowCache,
  stirs: Observable<unknown>,
  signal: AbortSignal,
): (patienceMs: number) => Promise<void> {
  let [freePages, nextFreePages] = [0, 1];
  return async (patienceMs) => {
    if (!cache.isWorthWaiting || freePages-- > 0) return;
    await cache.awaitRoom(patienceMs, stirs, signal);
    [freePages, nextFreePages] = cache.isWorthWaiting ? [nextFreePages - 1, 8 * nextFreePages] : [0, 1];
  };
}

function shortened(page: Page): Page {
  if (page.uniform && page.uniform.bytes <= MAX_STRETCH_BYTES) return page;
  let bytes = 0;
  const count = page.entries.findIndex(({ value }, at) => (bytes += value?.length ?? 0) > MAX_STRETCH_BYTES && at > 0);
  return count < 0
    ? page
    : { ...page, uniform: undefined, entries: page.entries.slice(0, count), next: page.entries[count].offset };
}
