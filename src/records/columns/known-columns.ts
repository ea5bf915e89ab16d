import { type Batch, ByteColumn } from '../../base/batch.ts';
import { ByteWriter } from '../../base/bytes.ts';
import { COMMA } from '../ascii.ts';
import { writeByte, writeCell } from '../csv/csv.ts';
import { ExampleBuilder } from '../example/builder.ts';
import { NO_COLUMN } from '../fields.ts';
import type { Scanner } from '../scanner.ts';
import { memberOf } from './rewriter.ts';

/** Admitted records without the columns that the scanner's schema lacks. */
export function withKnownColumns(batch: Batch, scanner: Scanner): Batch {
  const { layout, payloads } = batch;
  const out = new ByteWriter(payloads.bytes.length);
  const example = new ExampleBuilder();
  const ends = payloads.ends.map((end, at) => {
    const fields = scanner.scan(layout, payloads.bytes, payloads.start(at), end).toArray();
    const known = fields.filter(({ column }) => column !== NO_COLUMN);
    if (layout.format === 'json') out.writeText(`{${known.map((field) => memberOf(field)).join(',')}}`);
    else if (layout.format === 'csv') {
      known.forEach((cell, place) => {
        if (place > 0) writeByte(out, COMMA);
        writeCell(out, cell.bytes, cell.start, cell.end);
      });
    } else {
      for (const field of known) example.copyFeature(Buffer.from(field.name), field);
      example.finish(out);
    }
    return out.length;
  });
  const trimmed = { ...batch, payloads: new ByteColumn(out.view(), ends) };
  if (layout.format !== 'csv') return trimmed;
  const columns = scanner.columnsUnder(layout.columns);
  return { ...trimmed, layout: { ...layout, columns: layout.columns.filter((_, at) => columns[at] !== NO_COLUMN) } };
}
