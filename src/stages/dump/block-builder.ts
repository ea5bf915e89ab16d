import { ByteColumn } from '../../base/batch.ts';
import { ByteWriter } from '../../base/bytes.ts';
import { BlockjoinError } from '../../base/errors.ts';
import type { Role } from '../../base/roles.ts';
import type { KeyReader } from '../../job/key-reader.ts';
import type { RowCache } from '../../job/row-cache.ts';
import type { RowReader, Rows } from '../../job/row-reader.ts';
import { NO_PARTNER } from '../../join/joiner.ts';
import type { KeyForm } from '../../join/keys.ts';
import { blockRowsOf } from '../../protocol/block-rows.ts';
import { type Decision, idsChecksum } from '../../protocol/messages.ts';
import { negativeRecords } from '../../records/output/negative-row.ts';
import { type RowEncoder, rowEncoder } from '../../records/output/row-encoder.ts';
import { revisionOf } from '../../records/schema/revisions.ts';
import type { Schema } from '../../records/schema/schema.ts';
import type { Scratch } from '../../storage/scratch/spill.ts';
import type { BlockData, BlockOrder } from './block-order.ts';
import { fromCache } from './from-cache.ts';
import { RowFetch } from './row-fetch.ts';

/** Blocks share a scan up to this many rows, and beyond it while their rows are intermixed. */
const SHARED_SCAN_ROWS = 12_288;
const MAX_SCAN_ROWS = 16_000_000;
/** A scan holds all that is requested of neighbouring rows in memory at once, which only repeats can make much. */
const MAX_SCAN_REPEATS = 500_000;
const MAX_SCAN_BLOCKS = 100_000;

export interface BuilderPorts {
  readonly role: Role;
  readonly partition: number;
  readonly reader: RowReader;
  readonly cache?: RowCache;
  /** In a private join, where a block's checksum is of tokens, and so only the leader's to check. */
  readonly tokens: KeyReader | undefined;
  /** How this party's ids hold the keys, and how the tokens do. */
  readonly keyForms: Record<'own' | 'compared', KeyForm>;
  readonly scratch: Scratch;
  readonly hasNegatives: boolean;
  /** Under an expression the records of a pair have different ids, and both rows of a block get the leader's. */
  readonly usesLeadersIds: boolean;
  readonly leaderTimeFormat: () => string | undefined;
}

/** Makes this party's half of each block: from the cache if that has all its rows, and else from the raw topic. */
export class BlockBuilder {
  #encoding: { readonly revision: number; readonly encoder: RowEncoder } | undefined;
  /** The scan that is being used up, and the number in it of each block that it has, by index. */
  #fetched: { readonly fetch: RowFetch; readonly numbers: Map<number, number> } | undefined;
  /** Blocks are about as large as one another. */
  #lastBytes = 0;
  /** The key of the block that is being built, and rows with their values of it for ids. */
  #keyed = { key: 0, rows: new WeakMap<Rows, Rows>() };

  constructor(private readonly ports: BuilderPorts) {}

  /**
   * @param decision One with a block.
   * @param upcoming The decisions that will be asked for after it, in the same revision. Only a block that needs a scan looks ahead.
   */
  async build(
    decision: Decision,
    schema: Schema,
    upcoming: AsyncIterable<Decision>,
    signal: AbortSignal,
  ): Promise<BlockData> {
    if (this.#encoding?.revision !== revisionOf(schema)) {
      this.#encoding = { revision: revisionOf(schema), encoder: rowEncoder(schema) };
    }
    const { encoder } = this.#encoding;
    const index = decision.block?.index ?? 0;
    const key = decision.block?.key ?? 0;
    if (key !== this.#keyed.key) this.#keyed = { key, rows: new WeakMap() };
    const order = this.#orderFor(decision, schema);

    let built = this.#take(index, order) ?? this.#fromCache(order, encoder);
    while (!built) {
      await this.#fetch(index, order, schema, encoder, upcoming, signal);
      built = this.#take(index, order);
    }
    await this.#checkIds(decision, built.ids);
    return built;
  }

  close(): void {
    this.#fetched?.fetch.close();
    this.#fetched = undefined;
  }

  #orderFor(decision: Decision, schema: Schema): BlockOrder {
    const { role, hasNegatives, usesLeadersIds, leaderTimeFormat } = this.ports;
    const { block } = decision;
    const ids = role === 'follower' && usesLeadersIds ? block?.ids : undefined;
    if (!hasNegatives) return { rows: decision[role].joined, ids };

    const { indices, joined } = blockRowsOf(decision);
    if (role === 'leader') return { rows: indices, joined };
    let pair = 0;
    const rows = joined.map((isPair) => (isPair ? decision.follower.joined[pair++] : NO_PARTNER));
    if (!block?.negatives) return { rows, ids, joined };
    const records = Array.from(block.negatives.times, negativeRecords(schema, leaderTimeFormat() ?? 'auto'));
    return {
      rows,
      ids,
      joined,
      standIns: { ...block.negatives, layout: { format: 'json' }, payloads: ByteColumn.of(records) },
    };
  }

  #fromCache(order: BlockOrder, encoder: RowEncoder): BlockData | undefined {
    const { cache, scratch } = this.ports;
    const around = (row: number): Rows | undefined => {
      const cached = cache?.around(row);
      return cached && this.#withKey(cached);
    };
    const built = fromCache(order, encoder, around, () => new ByteWriter(this.#lastBytes, scratch.buffers));
    if (built) this.#lastBytes = built.data.length + (built.data.length >>> 4);
    return built;
  }

  /** With several keys, a pair's id is the value that both parties hold. */
  #withKey(rows: Rows): Rows {
    const { own } = this.ports.keyForms;
    if (own.count === 1) return rows;
    const keyed = this.#keyed.rows.get(rows) ?? { ...rows, ids: own.valuesOf(rows.ids, this.#keyed.key) };
    this.#keyed.rows.set(rows, keyed);
    return keyed;
  }

  #take(index: number, { rows }: BlockOrder): BlockData | undefined {
    const number = this.#fetched?.numbers.get(index);
    const built = number === undefined ? undefined : this.#fetched?.fetch.take(number, rows.length);
    this.#fetched?.numbers.delete(index);
    if (this.#fetched?.numbers.size === 0) this.close();
    return built;
  }

  /** Scans for one block, and for as many of those after it as gain by that. */
  async #fetch(
    index: number,
    first: BlockOrder,
    schema: Schema,
    encoder: RowEncoder,
    upcoming: AsyncIterable<Decision>,
    signal: AbortSignal,
  ): Promise<void> {
    const { role, reader, cache, scratch } = this.ports;
    this.close();
    const fetch = new RowFetch(scratch, encoder);
    const numbers = new Map([[index, 0]]);
    this.#fetched = { fetch, numbers };
    fetch.request(first);

    let repeats = 0;
    for await (const decision of upcoming) {
      if (fetch.rows >= MAX_SCAN_ROWS || repeats >= MAX_SCAN_REPEATS || fetch.blocks >= MAX_SCAN_BLOCKS) break;
      if (!decision.block) continue;
      if ((decision.block.key ?? 0) !== this.#keyed.key) break;
      const order = this.#orderFor(decision, schema);
      if (fetch.rows >= SHARED_SCAN_ROWS && !fetch.overlaps(order.rows)) break;
      numbers.set(decision.block.index, fetch.blocks);
      fetch.request(order);
      repeats += decision[role].repeats.length;
    }
    await fetch.collect(async (row) => this.#withKey(cache?.around(row) ?? (await reader.around(row))), signal);
  }

  async #checkIds({ block, leader }: Decision, ids: ByteColumn): Promise<void> {
    const { role, partition, keyForms } = this.ports;
    const tokens = block?.ofSeveral ? undefined : this.ports.tokens;
    if (tokens && role === 'follower') return;
    const compared = tokens ? keyForms.compared.valuesOf((await tokens.pick(leader.joined)).ids, this.#keyed.key) : ids;
    if (idsChecksum(compared) === block?.idsChecksum) return;
    const message = `Block ${block?.index} of partition ${partition} would not hold the ids that the follower joined.`;
    throw new BlockjoinError(role === 'leader' ? 'BAD_PEER' : 'CORRUPT', message);
  }
}
