import assert from 'node:assert';
import { isDeepStrictEqual } from 'node:util';
import { type ByteColumn, ByteColumnBuilder, concatBytes, TYPICAL_ID_BYTES } from '../../base/batch.ts';
import { recycle } from '../../base/buffers.ts';
import type { ByteWriter } from '../../base/bytes.ts';
import { highestOf, lowestOf } from '../../base/rows.ts';
import type { Rows } from '../../job/row-reader.ts';
import { NO_PARTNER } from '../../join/joiner.ts';
import { type Picked, writePlainRows } from '../../records/kernels/plain-rows.ts';
import type { RowEncoder } from '../../records/output/row-encoder.ts';
import { type BlockData, type BlockOrder, checkBlockBytes, writeRow } from './block-order.ts';

/** A kernel writes so many rows at a time, if they lie within so many bytes of records. All of those are copied to it. */
const AT_ONCE = { rows: 4096, bytes: 4 << 20 };

type Around = (row: number) => Rows | undefined;

/** A block's data, if the cache has all its rows. @param open Gives an empty writer. */
export function fromCache(
  order: BlockOrder,
  encoder: RowEncoder,
  around: Around,
  open: () => ByteWriter,
): BlockData | undefined {
  const { rows, joined, ids: givenIds } = order;
  if (!around(rows.find((row) => row !== NO_PARTNER) ?? -1) && !order.standIns) return undefined;
  const out = open();
  out.write(encoder.header);
  const step = joined || givenIds ? rows.length : AT_ONCE.rows;
  const parts: ByteColumn[] = [];
  for (let from = 0; from < rows.length; from += step) {
    const part = { ...order, rows: rows.slice(from, from + step) };
    const ids =
      (!joined && !givenIds && atOnce(out, part.rows, encoder, around)) || oneByOne(out, part, encoder, around);
    if (!ids) {
      recycle(out.bytes);
      return undefined;
    }
    parts.push(ids);
    checkBlockBytes(out.length);
  }
  return { ids: parts.length === 1 ? parts[0] : concatBytes(parts), data: out.view() };
}

function atOnce(out: ByteWriter, rows: readonly number[], encoder: RowEncoder, around: Around): ByteColumn | undefined {
  const [base, end] = [lowestOf(rows), highestOf(rows) + 1];
  const layout = around(base)?.layout;
  const plan = layout && encoder.planFor?.(layout);
  if (!plan) return undefined;

  const parts: Picked['parts'][number][] = [];
  for (let row = base, bytes = 0; row < end; ) {
    const found = around(row);
    if (!found || !isDeepStrictEqual(found.layout, layout)) return undefined;
    const [from, to] = [row - found.firstRow, Math.min(end - found.firstRow, found.ids.length)];
    bytes += found.payloads.start(to) - found.payloads.start(from);
    if (bytes > AT_ONCE.bytes) return undefined;
    parts.push({ ids: found.ids.slice(from, to), payloads: found.payloads.slice(from, to) });
    row += to - from;
  }
  return writePlainRows(out, plan, { parts, base, rows }, (slot) => {
    const found = around(rows[slot]);
    assert(found, 'the cache has every row between the lowest and the highest');
    writeRow(encoder, out, found, rows[slot] - found.firstRow, found.ids, rows[slot] - found.firstRow);
    checkBlockBytes(out.length);
  });
}

function oneByOne(out: ByteWriter, order: BlockOrder, encoder: RowEncoder, around: Around): ByteColumn | undefined {
  const { rows, standIns, ids: givenIds, joined } = order;
  const ids = new ByteColumnBuilder(TYPICAL_ID_BYTES * rows.length);
  let near: Rows | undefined;
  for (let slot = 0, standIn = 0; slot < rows.length; slot++) {
    const row = rows[slot];
    if (row !== NO_PARTNER && !(near && row >= near.firstRow && row < near.firstRow + near.ids.length))
      near = around(row);
    const batch = row === NO_PARTNER ? standIns : near;
    if (!batch) return undefined;
    const at = near && row !== NO_PARTNER ? row - near.firstRow : standIn++;
    writeRow(encoder, out, batch, at, givenIds ?? batch.ids, givenIds ? slot : at, joined?.[slot]);
    checkBlockBytes(out.length);
    ids.pushFrom(givenIds ?? batch.ids, givenIds ? slot : at);
  }
  return ids.build();
}
