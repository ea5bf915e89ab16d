import type { ByteColumn } from '../base/batch.ts';
import type { ByteWriter } from '../base/bytes.ts';
import { MAX_CELL_BYTES } from '../base/limits.ts';

/*
 * A record's cells are its values in the columns that a join expression names. Each is a uint16 length and that many
 * bytes. An empty cell is a missing value.
 */

const LENGTH_BYTES = 2;

export function writeCells(out: ByteWriter, cells: readonly Uint8Array[]): void {
  for (const cell of cells) {
    const at = out.claim(LENGTH_BYTES);
    out.bytes.writeUInt16LE(cell.length, at);
    out.write(cell);
  }
}

/** Each cell as Latin-1, so that strings compare as their bytes do. */
export function readCells(bytes: Buffer, start: number, end: number): string[] {
  const cells: string[] = [];
  for (let at = start; at < end; ) {
    const from = at + LENGTH_BYTES;
    at = from + bytes.readUInt16LE(at);
    cells.push(bytes.toString('latin1', from, at));
  }
  return cells;
}

/** Whether every value of the column is exactly `count` cells, none of them too long. */
export function holdsCells({ bytes, ends }: ByteColumn, count: number): boolean {
  let at = 0;
  return ends.every((end) => {
    for (let cell = 0; cell < count; cell++) {
      if (at + LENGTH_BYTES > end || bytes.readUInt16LE(at) > MAX_CELL_BYTES) return false;
      at += LENGTH_BYTES + bytes.readUInt16LE(at);
    }
    return at === end;
  });
}
