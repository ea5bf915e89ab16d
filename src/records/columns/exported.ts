import { isUtf8 } from 'node:buffer';
import { COMMA } from '../ascii.ts';
import { writeByte, writeCell } from '../csv/csv.ts';
import { withoutApostrophe } from '../csv/spreadsheet.ts';
import { type Records, reasonOf } from '../records.ts';
import { Scanner } from '../scanner.ts';
import { EXAMPLE_ID } from '../schema/schema.ts';
import { textOf } from '../text.ts';
import { Rewriter } from './rewriter.ts';

/* The file that `export --unmatched` writes, as an input. */

export const REASON_COLUMN = 'unmatched_reason';
const IS_REASON = new RegExp(`^_*${REASON_COLUMN}$`);

const FIRST_LINE = new RegExp(`^(?:${EXAMPLE_ID},|\\{"${EXAMPLE_ID}":)[^\\n]*${REASON_COLUMN}`);

/** Whether a text starts as such a file does, and is still in the UTF-8 that it was written in. */
export function isExportedText(head: Buffer): boolean {
  const lines = head.subarray(0, head.lastIndexOf('\n') + 1);
  return FIRST_LINE.test(lines.toString('latin1')) && isUtf8(lines);
}

/** The column of reasons, if these records are of such a file. It is the last, and `example_id` is the first. */
export function reasonColumnOf({ layout, payloads }: Records): string | undefined {
  const among = (names: readonly string[]) =>
    names[0] === EXAMPLE_ID ? names.findLast((name) => IS_REASON.test(name)) : undefined;
  if (layout.format === 'csv') return among(layout.columns);
  if (payloads.length === 0) return undefined;
  for (const payload of payloads) if (!payload.includes(REASON_COLUMN)) return undefined;
  try {
    return among(
      new Scanner([])
        .scan(layout, payloads.bytes, 0, payloads.ends[0])
        .toArray()
        .map(({ name }) => name),
    );
  } catch (error) {
    reasonOf(error);
    return undefined;
  }
}

/** CSV rows as they were before they were made safe for spreadsheets. */
export function withoutApostrophes(records: Records): Records {
  const { layout } = records;
  if (layout.format !== 'csv') return records;
  const rewriter = new Rewriter(records);
  rewriter.each((fields, at) => {
    fields.toArray().forEach((cell, place) => {
      if (place > 0) writeByte(rewriter.out, COMMA);
      writeCell(rewriter.out, Buffer.from(withoutApostrophe(textOf(cell))));
    });
    rewriter.end(at);
  });
  return rewriter.build({ ...layout, columns: layout.columns.map(withoutApostrophe) });
}
