import type { ByteColumn } from '../../base/batch.ts';
import type { ByteWriter } from '../../base/bytes.ts';
import { type Kernel, sharedKernel } from '../../base/kernel.ts';

/* The repeated fields of a block's meta, which have a value for each row: in protobuf's text format, and on the wire. */

/** The kernel takes so many values at a time, which bounds its memory. */
const VALUES_AT_ONCE = 4096;
/** The most that one takes: a safe integer with its newline, and an id's frame and each of its bytes. */
const MOST_BYTES = { number: 17, aroundId: 4, ofId: 4 };

/** A line for each id, quoted as Python's printer does it. */
export function printIds(out: ByteWriter, field: string, ids: ByteColumn): void {
  const opening = Buffer.from(`${field}: "`);
  inParts(out, ids, (kernel, part) => {
    const room = (opening.length + MOST_BYTES.aroundId) * part.length + MOST_BYTES.ofId * part.bytes.length;
    const output = kernel.reserve(room);
    return [
      output,
      kernel.run.printIds(kernel.putColumn([part]), part.length, kernel.put(opening), opening.length, output),
    ];
  });
}

export function printNumbers(out: ByteWriter, field: string, numbers: readonly number[]): void {
  const opening = Buffer.from(`${field}: `);
  inParts(out, numbers, (kernel, part) => {
    const output = kernel.reserve((opening.length + MOST_BYTES.number) * part.length);
    const at = kernel.putNumbers(part);
    return [output, kernel.run.printNumbers(at, part.length, kernel.put(opening), opening.length, output)];
  });
}

/** A field for each id. @param tag Of one byte. */
export function encodeIds(out: ByteWriter, tag: number, ids: ByteColumn): void {
  inParts(out, ids, (kernel, part) => {
    const output = kernel.reserve(MOST_BYTES.aroundId * part.length + part.bytes.length);
    return [output, kernel.run.encodeIds(kernel.putColumn([part]), part.length, tag, output)];
  });
}

/** The content of a packed field. */
export function encodeNumbers(out: ByteWriter, numbers: readonly number[]): void {
  inParts(out, numbers, (kernel, part) => {
    const output = kernel.reserve(MOST_BYTES.number * part.length);
    return [output, kernel.run.encodeNumbers(kernel.putNumbers(part), part.length, output)];
  });
}

function inParts<Part>(
  out: ByteWriter,
  values: { readonly length: number; slice(from: number, to: number): Part },
  write: (kernel: Kernel, part: Part) => [start: number, end: number],
): void {
  for (let from = 0; from < values.length; from += VALUES_AT_ONCE) {
    const kernel = sharedKernel();
    const [start, end] = write(kernel, values.slice(from, Math.min(from + VALUES_AT_ONCE, values.length)));
    out.write(kernel.view(start, end));
  }
}
