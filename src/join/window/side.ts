import * as z from 'zod';
import type { Keys } from '../../base/batch.ts';
import type { Role } from '../../base/roles.ts';
import { NO_ROW, RecentRows } from '../structures/recent-rows.ts';
import { RowBuffer } from '../structures/row-buffer.ts';
import { Clock } from './clock.ts';
import { IdSample, type Place } from './id-sample.ts';
import type { LeftoverHashes, StrictOrder } from './leftover-hashes.ts';
import { reachOf, type WindowOptions } from './options.ts';
import { Patience, patienceState } from './patience.ts';

const rowNumber = z.int().nonnegative();

export const sideState = z.object({
  /** The first row to feed again. Those up to `position` are loaded, not joined. */
  start: rowNumber,
  position: rowNumber,
  /** One bit for each row from `oldest`, set if it is held. */
  held: z.base64(),
  oldest: rowNumber,
  frontier: rowNumber,
  nextFrontier: rowNumber,
  patience: patienceState,
});
type SideState = z.infer<typeof sideState>;

/**
 * One party's half of the window.
 *
 * ```
 *  recent.start     oldest          frontier        position       rows.end
 *       |  decided    |    passed      |   waiting     |    unread    |
 *                     |<--- the held rows are here --->|
 * ```
 */
export class Side {
  readonly rows: RowBuffer;
  readonly recent: RecentRows;
  readonly patience: Patience;
  readonly sample: IdSample;
  readonly clock: Clock;
  /** How many rows have been read. */
  position = 0;
  held = 0;
  /** The oldest held row, or `position` when none is held. */
  oldest = 0;
  /** How far the matches have got. */
  frontier = 0;
  ended = false;
  /** Rows decided since the joiner's last outcome. */
  decided: Record<'matched' | 'leftovers' | 'duplicates', number[]> = { matched: [], leftovers: [], duplicates: [] };

  readonly #capacity: number;
  readonly #reach: number;
  readonly #leftovers: LeftoverHashes | undefined;
  /** Where the frontier goes next. It lags by one match, so that a single stray cannot carry it off. */
  #nextFrontier = 0;
  #newestMatched = 0;
  /** The snapshot's bitmap, which stands in for `recent` until the reload is complete. */
  readonly #heldAtRestore: Buffer;

  constructor(
    readonly role: Role,
    options: WindowOptions,
    state?: SideState,
    private readonly order?: StrictOrder,
  ) {
    const start = state?.start ?? 0;
    this.#leftovers = order?.repeatsJoin || role === 'follower' ? order?.leftovers : undefined;
    this.#capacity = options.maxMatchingWindow;
    this.#heldAtRestore = Buffer.from(state?.held ?? '', 'base64');
    if (state) {
      this.position = state.position;
      this.oldest = state.oldest;
      this.frontier = state.frontier;
      this.#nextFrontier = this.#newestMatched = state.nextFrontier;
      for (let row = this.oldest; row < this.position; row++) if (this.#wasHeld(row)) this.held++;
    }
    // A snapshot from a larger window may hold rows that this one would not reach.
    this.#reach = Math.max(reachOf(options), this.position - this.oldest);
    this.rows = new RowBuffer(start);
    this.recent = new RecentRows(this.rows, start, this.#reach);
    this.patience = new Patience(options, state?.patience);
    this.sample = new IdSample(this.rows);
    this.clock = new Clock(this.rows, this.recent, options);
  }

  get restoring(): boolean {
    return this.recent.end < this.position;
  }

  get unread(): number {
    return this.rows.end - this.position;
  }

  /** How many rows have been read since the newest that is in a pair. */
  get dry(): number {
    return this.position - this.#newestMatched;
  }

  /** How many unread rows the sample has looked at. */
  get scouted(): number {
    return this.sample.end - this.position;
  }

  /** Grows with the rows that the side has spent on the ground covered so far. Only its ratio to the other's counts. */
  get density(): number {
    return this.frontier + this.#capacity;
  }

  /** How far the side has read past the matches, in a unit that both sides share. */
  get overshoot(): number {
    return (this.position - this.frontier) / this.density;
  }

  /** The oldest held row leaves with the next read, whatever that row is. */
  get stretched(): boolean {
    return this.position - this.oldest >= this.#reach;
  }

  /** The matches have moved past the oldest held row, so it may well have no partner. */
  get passed(): boolean {
    return this.oldest < this.frontier;
  }

  /** Reading a row costs nothing: there is room, or the row that would leave is beyond any recent match. */
  get free(): boolean {
    return (this.held < this.#capacity && !this.stretched) || this.oldest + this.patience.needed < this.frontier;
  }

  feed(keys: Keys): void {
    this.rows.append(keys);
    const reloaded = Math.min(this.position, this.rows.end);
    for (let row = this.recent.end; row < reloaded; row++) {
      const hash = this.rows.hash(row);
      this.recent.push(hash, this.#wasHeld(row));
      this.sample.step(hash);
    }
  }

  /** The row of this side that has the id of `other`'s next row, held or not; or {@link NO_ROW}. Where repeats join, it is held. */
  partnerOfNext({ rows, position }: Side, hash: number): number {
    if (this.order?.repeatsJoin)
      return this.recent.firstInLine(hash, rows.bytes, rows.idStart(position), rows.idEnd(position));
    return this.recent.first(hash, rows.bytes, rows.idStart(position), rows.idEnd(position));
  }

  /** Where this side had the id of `other`'s next row, if that is beyond reach and the sample remembers it. */
  farPartnerOfNext({ rows, position, sample }: Side, hash: number): Place | undefined {
    const place = this.sample.find(hash, rows, position);
    if (!place || place.row >= this.recent.start) return undefined;
    const isFarRepeat = sample.find(hash, rows, position)?.row !== position;
    return isFarRepeat ? undefined : place;
  }

  nextIsRepeat(hash: number): boolean {
    const { rows, position } = this;
    return !this.order?.repeatsJoin && this.recent.has(hash, rows.bytes, rows.idStart(position), rows.idEnd(position));
  }

  /** An earlier row of the next one's id may have left the window, and must not be overtaken. */
  nextMustWait(hash: number): boolean {
    return this.#leftovers?.mayHave(hash) ?? false;
  }

  holds(row: number): boolean {
    return row > NO_ROW && this.recent.isHeld(row);
  }

  heldRows(): number[] {
    const rows: number[] = [];
    for (let row = this.oldest; row < this.position; row++) if (this.recent.isHeld(row)) rows.push(row);
    return rows;
  }

  /** Reads the next row and holds it, making room first. */
  hold(hash: number): void {
    while (this.held >= this.#capacity || this.stretched) this.giveUp(this.oldest);
    this.recent.push(hash, true);
    this.position++;
    this.held++;
  }

  /** Reads the next row without holding it. */
  skip(hash: number): void {
    if (this.stretched) this.giveUp(this.oldest);
    this.recent.push(hash, false);
    this.position++;
    if (this.held === 0) this.oldest = this.position;
  }

  /** Reads the next row, and makes it a leftover at once. */
  leave(hash: number): void {
    this.decided.leftovers.push(this.position);
    this.#leftovers?.add(hash);
    this.skip(hash);
  }

  /** How far the matches are past `row`. Unlike its age, this does not depend on which side was read first. */
  lateness(row: number): number {
    return Math.max(0, this.frontier - row);
  }

  /** Notes that `row`, which is held or has just been skipped, is in a pair. */
  match(row: number): void {
    if (this.recent.isHeld(row)) this.#letGo(row);
    if (row > this.#newestMatched) this.#newestMatched = row;
    this.decided.matched.push(row);
    this.patience.countMatch();
  }

  /** Moves the frontier towards `row`, and gives up the rows that it has left far enough behind. */
  progress(row: number): void {
    this.frontier = Math.min(row, this.#nextFrontier);
    this.#nextFrontier = row;
    while (this.oldest + this.patience.rows <= this.frontier) this.giveUp(this.oldest);
  }

  giveUp(row: number): void {
    this.decided.leftovers.push(row);
    this.#leftovers?.add(this.rows.hash(row));
    this.#letGo(row);
  }

  /** Call once the keys of the decided rows have been copied out. */
  forgetDecided(): void {
    this.decided = { matched: [], leftovers: [], duplicates: [] };
    this.rows.discardBefore(this.recent.start);
  }

  state(): SideState {
    const { position, oldest, frontier } = this;
    const held = this.restoring ? this.#heldAtRestore : this.#heldNow();
    return {
      start: this.recent.start,
      position,
      held: held.toString('base64'),
      oldest,
      frontier,
      nextFrontier: this.#nextFrontier,
      patience: this.patience.state(),
    };
  }

  #letGo(row: number): void {
    this.recent.letGo(row);
    this.held--;
    while (this.oldest < this.position && !this.recent.isHeld(this.oldest)) this.oldest++;
  }

  #heldNow(): Buffer {
    const span = this.position - this.oldest;
    const bitmap = Buffer.alloc(Math.ceil(span / 8));
    for (let bit = 0; bit < span; bit++) if (this.recent.isHeld(this.oldest + bit)) bitmap[bit >>> 3] |= 1 << (bit & 7);
    return bitmap;
  }

  #wasHeld(row: number): boolean {
    const bit = row - this.oldest;
    return bit >= 0 && (this.#heldAtRestore[bit >>> 3] & (1 << (bit & 7))) !== 0;
  }
}
