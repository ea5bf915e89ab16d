import * as z from 'zod';
import { concatBytes, concatKeys } from '../../base/batch.ts';
import { peerOf, type Role } from '../../base/roles.ts';
import type { Fed } from '../joiner.ts';
import type { BitSet } from '../structures/bit-set.ts';
import type { SortedStore } from '../structures/sorted-store.ts';
import { type Entry, entryAt, TIMELESS } from './entry.ts';
import { EntryTable } from './entry-table.ts';
import { Outline, type PlaceRange } from './outline.ts';
import type { Route } from './route.ts';
import { LAST_ROW, type Place, RowIndex } from './row-index.ts';
import { Watermark, watermarkState } from './watermark.ts';

export const openSideState = z.object({
  start: z.int(),
  position: z.int(),
  timeFormat: z.string(),
  watermark: watermarkState,
});
export type OpenSideState = z.infer<typeof openSideState>;

/** What the two sides have in common. */
export interface Grounds {
  readonly store: SortedStore;
  readonly routes: readonly Route[];
  readonly graceMs: number;
  /** Called for each row that a search looks at, partner or not. */
  readonly onEffort: () => void;
}

/** A key gets an outline once a search has looked at so many of its rows in vain. */
const MOST_MISSES = 64;
const EVERYWHERE: PlaceRange = { lowest: { order: TIMELESS, row: 0 }, highest: { order: Infinity, row: LAST_ROW } };

/** One side of the attribution joiner: its unread input, and on disk its open rows, which can still get a partner. */
export class OpenSide {
  readonly watermark: Watermark;
  /** There are no rows beyond those fed. */
  ended = false;
  timeFormat: string;
  /** How many open rows are in no pair. */
  held = 0;
  /** The row after the last one fed. */
  fed: number;

  readonly #entries: EntryTable;
  readonly #index: RowIndex;
  readonly #outlines = new Map<string, Outline>();
  /** No row below this one is open. */
  #start: number;
  #oldest: Entry | undefined;
  /** The next row to take from `#unread`. Those below `#restoredTo` were read before the restart. */
  #taken: number;
  readonly #restoredTo: number;
  readonly #unread: { readonly batch: Fed; readonly firstRow: number }[] = [];
  #isSought = true;

  /**
   * @param table This number and the next are the side's own in the store.
   * @param paired The rows that are in a pair. The side keeps it up.
   */
  constructor(
    readonly role: Role,
    private readonly grounds: Grounds,
    table: number,
    readonly paired: BitSet,
    state?: OpenSideState,
  ) {
    const { store, graceMs } = grounds;
    this.#entries = new EntryTable(store, table);
    this.#index = new RowIndex(store, table + 1);
    this.watermark = new Watermark(graceMs, state?.watermark);
    this.timeFormat = state?.timeFormat ?? 'auto';
    this.#start = this.#taken = this.fed = state?.start ?? 0;
    this.#restoredTo = state?.position ?? 0;
  }

  get start(): number {
    return this.#start;
  }

  get position(): number {
    return Math.max(this.#taken, this.#restoredTo);
  }

  get restoring(): boolean {
    return this.#taken < this.#restoredTo;
  }

  get hasUnread(): boolean {
    return this.#taken < this.fed;
  }

  /** When the next row to read arrived. */
  get unreadSinceMs(): number {
    return this.#unread.at(0)?.batch.arrivedMs ?? Infinity;
  }

  /** Every row that there will ever be has been read. */
  get isExhausted(): boolean {
    return this.ended && !this.hasUnread;
  }

  feed(batch: Fed): void {
    if (batch.ids.length === 0) return;
    this.timeFormat = batch.attributes?.timeFormat ?? this.timeFormat;
    const attributes = batch.attributes && { ...batch.attributes, cells: concatBytes([batch.attributes.cells]) };
    this.#unread.push({ batch: { ...batch, ...concatKeys([batch]), attributes }, firstRow: this.fed });
    this.fed += batch.ids.length;
  }

  /** Takes the next row. Call it only while `hasUnread`. */
  read(): Entry {
    const [{ batch, firstRow }] = this.#unread;
    const entry = entryAt(batch, this.#taken - firstRow, this.#taken);
    if (!this.restoring) this.watermark.observe(entry.timeUs);
    if (++this.#taken === firstRow + batch.ids.length) this.#unread.shift();
    return entry;
  }

  open(entry: Entry): void {
    this.#entries.put(entry);
    if (!this.paired.has(entry.row)) this.held++;
    this.#forEachKey(entry, (key, place) => this.#index.add(key, place));
  }

  close(entry: Entry): void {
    this.#entries.delete(entry.row);
    if (!this.paired.has(entry.row)) this.held--;
    this.#forEachKey(entry, (key, place) => this.#index.remove(key, place));
    if (entry.row !== this.#start) return;
    this.#oldest = undefined;
    this.#start++;
  }

  /** Notes that an open row is in a pair. */
  pair(row: number): void {
    if (!this.paired.has(row)) this.held--;
    this.paired.add(row);
  }

  /** The other side will never look for partners again, so the index need not be kept. */
  dropIndex(): void {
    this.#isSought = false;
  }

  get(row: number): Entry | undefined {
    return this.#entries.get(row);
  }

  /** The open row that was read first. */
  oldest(): Entry | undefined {
    while (!this.#oldest && this.#start < this.#taken) {
      this.#oldest = this.#entries.get(this.#start);
      if (!this.#oldest) this.#start++;
    }
    return this.#oldest;
  }

  /**
   * The open rows that one route joins with a record of the other side, the latest first.
   * @param after Go on after this place.
   */
  *partnersOf(seeker: Entry, routeNumber: number, after?: Place): Generator<Entry, void> {
    const route = this.grounds.routes[routeNumber];
    const key = route.keyOf(peerOf(this.role), seeker);
    if (key === undefined) return;
    const [indexKey, inequalities] = [`${routeNumber} ${key}`, route.inequalities[this.role]];
    const outline = this.#outlines.get(indexKey);
    let missesLeft = outline || inequalities.length === 0 ? Infinity : MOST_MISSES;
    for (const { fromUs, toUs } of route.searchedFor(peerOf(this.role), seeker)) {
      if (after && after.order < fromUs) continue;
      const highest = after && after.order <= toUs ? after : { order: toUs, row: LAST_ROW };
      const period = { lowest: { order: fromUs, row: 0 }, highest };
      for (const stretch of outline?.stretchesFor(seeker, period) ?? [period]) {
        for (const entry of this.#within(indexKey, stretch)) {
          if (entry.row === after?.row) continue;
          this.grounds.onEffort();
          if (this.joins(route, entry, seeker)) yield entry;
          else if (--missesLeft === 0) {
            this.#outlines.set(indexKey, new Outline(inequalities, (each) => this.#within(indexKey, each), EVERYWHERE));
            return yield* this.partnersOf(seeker, routeNumber, { order: entry.timeUs, row: entry.row });
          }
        }
      }
    }
  }

  joins(route: Route, own: Entry, other: Entry): boolean {
    return this.role === 'leader' ? route.joins(own, other) : route.joins(other, own);
  }

  state(): OpenSideState {
    const { start, position, timeFormat } = this;
    return { start, position, timeFormat, watermark: this.watermark.state() };
  }

  *#within(indexKey: string, { highest, lowest }: PlaceRange): Generator<Entry> {
    for (const { row } of this.#index.downwards(indexKey, highest, lowest)) {
      const entry = this.#entries.get(row);
      if (entry) yield entry;
    }
  }

  /** @param change Adds the entry to the index, or removes it. */
  #forEachKey(entry: Entry, change: (key: string, place: Place) => void): void {
    if (!this.#isSought) return;
    this.grounds.routes.forEach((route, routeNumber) => {
      const key = route.keyOf(this.role, entry);
      if (key === undefined) return;
      const [indexKey, place] = [`${routeNumber} ${key}`, { order: entry.timeUs, row: entry.row }];
      change(indexKey, place);
      const outline = this.#outlines.size > 0 ? this.#outlines.get(indexKey) : undefined;
      outline?.update(place);
      if (outline?.isEmpty) this.#outlines.delete(indexKey);
    });
  }
}
