import { type Batch, type ByteColumn, concatBytes, pickBatch, pickBytes } from '../base/batch.ts';
import { bisect } from '../base/bisect.ts';
import { asBuffer } from '../base/bytes.ts';
import { BlockjoinError } from '../base/errors.ts';
import { RAW_PAGE_BYTES } from '../base/limits.ts';
import { indicesBelow } from '../base/rows.ts';
import { KEYS } from '../protocol/journals.ts';
import type { KeyBatch, RawSpan } from '../protocol/messages.ts';
import { checkedKeys, type MessageFormat, type RawRun, recordsOfRun, unpack } from '../protocol/raw.ts';
import { admit } from '../records/admit.ts';
import type { Schema } from '../records/schema/schema.ts';
import type { At, Entry, Page } from '../storage/log/log.ts';
import { nameOf } from '../storage/log/rules.ts';
import type { Home } from './job-log.ts';
import { KeyReader } from './key-reader.ts';
import { START_OVER } from './lost-topics.ts';
import { isAtEnd, SETTLING_WAIT_MS } from './reading.ts';

/** Consecutive rows with their records. */
export interface Rows extends Batch {
  readonly firstRow: number;
}

/** How a party's raw topic is read. */
export interface RawSource extends Home {
  readonly messageFormat: MessageFormat;
  schema(revision: number): Promise<Schema>;
}

const NO_PAGE: Page & { readonly from: number } = { from: 0, next: 0, end: 0, entries: [] };

/**
 * Finds this party's own records by row, in one partition. It takes the id out of each again, and holds that to the
 * journal of keys, so no fault of any origin can give a row another record's features.
 */
export class RowReader {
  readonly #keys: KeyReader;
  readonly #raw: At;
  /** The raw entries last fetched: one fetch often covers many spans. */
  #page = NO_PAGE;
  /** The earlier pages of the span in `#loaded`, which has views of them. */
  #passed: Page[] = [];
  #loaded: Rows[] = [];

  constructor(
    private readonly source: RawSource,
    partition: number,
  ) {
    this.#keys = new KeyReader(source, KEYS, partition);
    this.#raw = source.at('raw', partition);
  }

  /** The rows around one that a checkpoint says is there. They are good until the next call. */
  async around(row: number): Promise<Rows> {
    const loaded = rowsWith(this.#loaded, row);
    if (loaded) return loaded;
    this.#loaded = [];
    this.#loaded = await this.#load((await this.#keys.batchWith(row)).message);
    return this.around(row);
  }

  async #load({ firstRow, keys, span }: KeyBatch): Promise<Rows[]> {
    const schema = await this.source.schema(span?.revision || 1);
    const skipped = new Set(span?.skipped);
    const loaded: Rows[] = [];
    let [position, row] = [0, firstRow];
    for (const run of unpack(span ? await this.#entriesOf(span) : [], this.source.messageFormat)) {
      const batch = this.#batchOf(run, schema, skipped, position);
      loaded.push({ ...batch, firstRow: row });
      position += run.payloads.length;
      row += batch.ids.length;
    }
    if (isSame(concatBytes(loaded.map(({ ids }) => ids)), keys.ids)) return loaded;
    const found = `Offsets ${span?.from} to ${span?.to} of ${nameOf(this.#raw)} no longer hold the records that were joined.`;
    const cause = 'The topic has been compacted, or deleted and made again.';
    throw new BlockjoinError('TRUNCATED', `${found} ${cause} ${START_OVER}`);
  }

  /** @param position That of the run's first record in its span. */
  #batchOf(run: RawRun, schema: Schema, skipped: ReadonlySet<number>, position: number): Batch {
    const { layout, payloads } = run;
    const kept =
      skipped.size > 0 ? indicesBelow(payloads.length).filter((at) => !skipped.has(position + at)) : undefined;
    const isWhole = !kept || kept.length === payloads.length;
    const keys = checkedKeys(run, schema);
    if (keys) return isWhole ? { ...keys, layout, payloads } : pickBatch({ ...keys, layout, payloads }, kept);
    const records = { ...recordsOfRun(run, this.#raw), payloads: isWhole ? payloads : pickBytes(payloads, kept) };
    // They were given rows under this revision, so any column that it lacks was dropped then.
    return admit(schema, records, { newColumns: 'drop' }).batch;
  }

  async #entriesOf({ from, to }: RawSpan): Promise<Entry[]> {
    const { log } = this.source;
    const parts: Entry[][] = [];
    if (!this.#pageHas(from)) this.#passPage();
    for (const page of this.#passed.splice(0)) page.release?.();
    for (let offset = from; offset < to; offset = this.#page.next) {
      if (!this.#pageHas(offset)) {
        this.#passPage();
        const page = await log.read(this.#raw, offset, { waitMs: SETTLING_WAIT_MS, maxBytes: RAW_PAGE_BYTES });
        if (await isAtEnd(log, this.#raw, page)) break;
        this.#page = { ...page, from: offset };
      }
      const { entries } = this.#page;
      const countBelow = (limit: number): number => bisect(entries, (entry) => entry.offset < limit);
      parts.push(entries.slice(countBelow(offset), countBelow(to)));
    }
    return parts.length === 1 ? parts[0] : parts.flat();
  }

  #pageHas(offset: number): boolean {
    return offset >= this.#page.from && offset < this.#page.next;
  }

  #passPage(): void {
    this.#passed.push(this.#page);
    this.#page = NO_PAGE;
  }
}

/** Of runs of rows in rising order, the one that has a row. */
export function rowsWith(runs: readonly Rows[], row: number): Rows | undefined {
  const found = runs[bisect(runs, ({ firstRow, ids }) => firstRow + ids.length <= row)];
  return found && found.firstRow <= row ? found : undefined;
}

function isSame(a: ByteColumn, b: ByteColumn): boolean {
  return a.bytes.equals(b.bytes) && asBuffer(a.ends).equals(asBuffer(b.ends));
}
