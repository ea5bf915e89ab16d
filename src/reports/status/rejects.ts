import { BlockjoinError, printable, shortened } from '../../base/errors.ts';
import type { JobLog } from '../../job/job-log.ts';
import { readRange } from '../../job/reading.ts';
import { replayedBefore } from '../../job/replayed.ts';
import { Rejected } from '../../protocol/rejects.ts';
import { ifGone, type Placed, Tail } from './tail.ts';

const OFFSETS = 100_000;
const PAGE = 10;
/** A `transform` can throw a different message for every record. */
const CAUSES_LISTED = 20;
const LONGEST = { cause: 300, text: 2000 };

export interface RejectPageQuery {
  readonly cause?: string;
  /** The `id` of the page's first reject. Unlike a page's number, it stays put while more arrive. */
  readonly from?: string;
}

export interface ShownReject {
  /** `PARTITION/OFFSET` */
  readonly id: string;
  readonly origin: string;
  readonly reason: string;
  readonly time: string;
  readonly record?: { readonly text: string; readonly encoding: Rejected['encoding']; readonly isCut: boolean };
}

export interface RejectPage {
  /** How many have been counted, and whether those are all that the topic has, the latest, or only the first so far. */
  readonly total: number;
  readonly extent: 'all' | 'latest' | 'counting';
  /** The commonest first. */
  readonly causes: { readonly cause: string; readonly count: number }[];
  /** Of the query's cause: how many there are, and how many come before this page, which has the newest first. */
  readonly matching: number;
  readonly skipped: number;
  readonly rejects: ShownReject[];
  /** The `from` of the pages on either side. That of the first page is empty. */
  readonly newer: string | null;
  readonly older: string | null;
}

const idOf = ({ partition, offset }: Placed<object>): string => `${partition}/${offset}`;

interface Sorted extends Pick<RejectPage, 'causes'> {
  /** Newest first. */
  readonly all: Placed<{ readonly cause: string }>[];
}

function sortOut(all: Sorted['all']): Sorted {
  const counts = new Map<string, number>();
  for (const { cause } of all) counts.set(cause, (counts.get(cause) ?? 0) + 1);
  const causes = Array.from(counts, ([cause, count]) => ({ cause, count }));
  return {
    all: all.sort((a, b) => b.timeMs - a.timeMs || b.partition - a.partition || b.offset - a.offset),
    causes: causes.sort((a, b) => b.count - a.count || a.cause.localeCompare(b.cause)).slice(0, CAUSES_LISTED),
  };
}

/** A job's rejects, by cause and by the page. Those that `replay` has taken back are rejects no more. */
export class RejectPages {
  readonly #tail = new Tail('rejects', OFFSETS, ({ value }) => ({ cause: causeOf(Rejected.decode(value).reason) }));
  #sorted: (Sorted & { readonly stamp: string }) | undefined;
  /** A page is asked for again and again, and a record can be large. */
  #shown = new Map<string, ShownReject>();

  constructor(private readonly showsRecords: boolean) {}

  async page(job: JobLog, { cause, from }: RejectPageQuery): Promise<RejectPage> {
    const replayed = await Promise.all(job.partitions.map((partition) => replayedBefore(job, partition)));
    const { items, cut, isCaughtUp } = await this.#tail.refresh(job, replayed);
    const stamp = items.map((own) => [own.length, own.at(-1)?.offset, own.at(-1)?.timeMs]).join();
    if (this.#sorted?.stamp !== stamp) this.#sorted = { stamp, ...sortOut(items.flat()) };
    const { all, causes } = this.#sorted;

    const matching = cause ? all.filter((each) => each.cause === cause) : all;
    const skipped = from ? Math.max(0, matching.map(idOf).indexOf(from)) : 0;
    const reads = matching.slice(skipped, skipped + PAGE).map((each) => this.#show(job, each).catch(ifGone([])));
    const rejects = (await Promise.all(reads)).flat();
    this.#shown = new Map(rejects.map((each) => [each.id, each]));
    return {
      total: all.length,
      extent: !isCaughtUp ? 'counting' : cut.length > 0 ? 'latest' : 'all',
      causes,
      matching: matching.length,
      skipped,
      rejects,
      newer: skipped > PAGE ? idOf(matching[skipped - PAGE]) : skipped > 0 ? '' : null,
      older: skipped + PAGE < matching.length ? idOf(matching[skipped + PAGE]) : null,
    };
  }

  async #show(job: JobLog, place: Placed<object>): Promise<ShownReject> {
    const [id, time] = [idOf(place), new Date(place.timeMs).toISOString()];
    const known = this.#shown.get(id);
    if (known?.time === time) return known;
    const { origin, reason, record, encoding } = await readReject(job, place.partition, place.offset);
    const text = shortened(record, LONGEST.text);
    const shown = { id, origin, reason: shortened(reason, LONGEST.text), time };
    return this.showsRecords ? { ...shown, record: { text, encoding, isCut: text !== record } } : shown;
  }
}

/** @throws `NOT_FOUND` */
export async function readReject(job: JobLog, partition: number, offset: number): Promise<Rejected> {
  const at = job.at('rejects', job.checkPartition(partition));
  const { start, end } = await job.log.bounds(at);
  const range = { from: Math.max(start, offset), to: Math.min(end, offset + 1) };
  for await (const { value } of readRange(job.log, at, range)) return Rejected.decode(value);
  throw new BlockjoinError('NOT_FOUND', `There is no rejected record at offset ${offset} of ${at.topic}.`);
}

const QUOTED = /"(?:[^"\\]|\\.)*"/g;
const BEFORE_NAME = /(?:(?<!escape) in|column|has|under|timeFormat) $/;
const AFTER_NAME = /^ is \S+ and cannot hold/;

/** A reason without what differs from one record to the next. It keeps the column, and loses the value. */
export function causeOf(reason: string): string {
  const cause = shortened(reason, LONGEST.text)
    .replace(QUOTED, (quoted: string, at: number) =>
      BEFORE_NAME.test(reason.slice(0, at)) || AFTER_NAME.test(reason.slice(at + quoted.length)) ? quoted : '…',
    )
    .replace(/ \(its first \d.*/, '')
    .replace(/(?<=\b(?:byte|partition|has|offset|line) )\d+/g, '…')
    .replace(/(?<=^the transform threw:).*/s, (thrown) => thrown.replace(/\d+/g, '…'));
  return printable(shortened(cause, LONGEST.cause));
}
