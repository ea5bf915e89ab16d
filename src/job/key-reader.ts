import { concatKeys, type Keys, pickKeys } from '../base/batch.ts';
import type { Journal } from '../protocol/journals.ts';
import { largeBetween } from '../protocol/large-rows.ts';
import type { KeyBatch } from '../protocol/messages.ts';
import type { Home } from './job-log.ts';
import { JournalReader, type Located } from './journal-reader.ts';
import { seek } from './reading.ts';

const MAX_LANDMARKS = 4096;
/** Up to this many rows ahead, reading on is quicker than bisecting. */
const NEAR_ROWS = 100_000;

/** Finds rows in one partition of a journal of keys. It is quick for a row near those read lately. */
export class KeyReader {
  readonly #reader: JournalReader<KeyBatch>;
  /** Where recent batches lie, in order and without gaps. */
  #landmarks: { firstRow: number; offset: number }[] = [];
  #current: Located<KeyBatch> | undefined;

  constructor(
    private readonly home: Home,
    private readonly journal: Journal<KeyBatch>,
    partition: number,
  ) {
    this.#reader = new JournalReader(home, journal, partition);
  }

  /** The batch that holds a row, which a checkpoint says is there. */
  async batchWith(row: number): Promise<Located<KeyBatch>> {
    const ahead = this.#current ? row - this.#current.message.firstRow : -1;
    if (ahead < 0 || row - this.#endRow > NEAR_ROWS) await this.#moveNear(row);
    while (!this.#current || row >= this.#endRow) {
      this.#current = await this.#reader.next();
      this.#landmarks.push({ firstRow: this.#current.message.firstRow, offset: this.#current.offset });
      if (this.#landmarks.length > 2 * MAX_LANDMARKS) this.#landmarks.splice(0, MAX_LANDMARKS);
    }
    if (row < this.#current.message.firstRow) throw this.#reader.deleted(`row ${row}`, this.#current.offset);
    return this.#current;
  }

  /** The keys of the rows from one up to another, which a checkpoint says are there. */
  between(from: number, to: number): Promise<Keys> {
    return this.pick(Array.from({ length: to - from }, (_, at) => from + at));
  }

  /** The keys of some rows, in rising order, which a checkpoint says are there. */
  async pick(rows: readonly number[]): Promise<Keys> {
    const parts: Keys[] = [];
    for (let at = 0; at < rows.length; ) {
      const { firstRow, keys } = (await this.batchWith(rows[at])).message;
      const places: number[] = [];
      while (at < rows.length && rows[at] < firstRow + keys.ids.length) places.push(rows[at++] - firstRow);
      parts.push(pickKeys(keys, places));
    }
    return concatKeys(parts);
  }

  /** The large records among the rows from one up to another, which a checkpoint says are there. */
  async largeBetween(from: number, to: number): Promise<number[]> {
    const parts: number[][] = [];
    for (let row = from; row < to; row = this.#endRow)
      parts.push(largeBetween((await this.batchWith(row)).message, from, to));
    return parts.flat();
  }

  get #endRow(): number {
    const batch = this.#current?.message;
    return batch ? batch.firstRow + batch.keys.ids.length : 0;
  }

  async #moveNear(row: number): Promise<void> {
    const known = row < this.#endRow ? this.#landmarks.findLastIndex(({ firstRow }) => firstRow <= row) : -1;
    const offset =
      known >= 0
        ? this.#landmarks[known].offset
        : await seek(this.home.log, this.#reader.at, ({ value }) => this.journal.codec.decode(value).firstRow <= row);
    this.#landmarks = this.#landmarks.slice(0, Math.max(known, 0));
    this.#current = undefined;
    this.#reader.moveTo(offset);
  }
}
