import { seededHash } from '../structures/id-table.ts';
import type { SortedStore } from '../structures/sorted-store.ts';

/** A row, and the number that it is sorted by. */
export interface Place {
  readonly order: number;
  readonly row: number;
}

export const ROW_BYTES = 6;
export const LAST_ROW = 2 ** (8 * ROW_BYTES) - 1;

/* A store's key is a table's number, the hash of a key, the order and the row. */
const ORDER_AT = 1 + 8;
const ROW_AT = ORDER_AT + 8;
const KEY_BYTES = ROW_AT + ROW_BYTES;
const NO_VALUE = Buffer.alloc(0);

/**
 * Rows under keys, sorted by a number and then by row. Only a key's hash is stored, so what is found under it must be
 * checked.
 */
export class RowIndex {
  readonly #written = Buffer.alloc(KEY_BYTES);

  /** @param table Sets this index apart from all else in the store. */
  constructor(
    private readonly store: SortedStore,
    private readonly table: number,
  ) {}

  add(key: string, place: Place): void {
    this.store.put(this.#encode(key, place, this.#written), NO_VALUE);
  }

  remove(key: string, place: Place): void {
    this.store.delete(this.#encode(key, place, this.#written));
  }

  /** The places from `highest` down to `lowest`, both included. */
  *downwards(key: string, highest: Place, lowest: Place): Generator<Place> {
    // Without its row, a store's key comes before all those of the same order.
    const below = this.#encode(key, { ...lowest, row: Math.max(0, lowest.row - 1) }).subarray(
      0,
      lowest.row > 0 ? KEY_BYTES : ROW_AT,
    );
    for (const found of this.store.keys(this.#encode(key, highest), below)) yield decode(found);
  }

  first(key: string): Place | undefined {
    const [from, to] = [-Infinity, Infinity].map((order) => this.#encode(key, { order, row: 0 }));
    const [found] = this.store.keys(from, to);
    return found && decode(found);
  }

  #encode(key: string, { order, row }: Place, into = Buffer.allocUnsafe(KEY_BYTES)): Buffer {
    const bytes = Buffer.from(key, 'latin1');
    into[0] = this.table;
    into.writeInt32BE(seededHash(bytes, 0, bytes.length, 0), 1);
    into.writeInt32BE(seededHash(bytes, 0, bytes.length, 0x5bd1e995), 5);
    // A double's bytes sort as it does once the sign is flipped, and for a negative one all the rest too.
    into.writeDoubleBE(order + 0, ORDER_AT);
    if (order < 0) invertOrder(into);
    else into[ORDER_AT] ^= 0x80;
    into.writeUIntBE(row, ROW_AT, ROW_BYTES);
    return into;
  }
}

function decode(found: Buffer): Place {
  if (found[ORDER_AT] < 0x80) invertOrder(found);
  else found[ORDER_AT] ^= 0x80;
  return { order: found.readDoubleBE(ORDER_AT), row: found.readUIntBE(ROW_AT, ROW_BYTES) };
}

function invertOrder(key: Buffer): void {
  for (let at = ORDER_AT; at < ROW_AT; at++) key[at] ^= 0xff;
}
