import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { MAX_REJECT_BYTES, MAX_REJECT_KEY_BYTES } from '../base/limits.ts';
import { type Records, type Reject, rejectOf, resumption } from '../records/records.ts';
import type { Message } from '../storage/log/log.ts';
import { jsonCodec } from './codec.ts';

const encoding = z.enum(['utf8', 'base64']);

const rejected = z.object({
  reason: z.string(),
  origin: z.string(),
  /** The whole record: as text where it is text, else as base64. */
  record: z.string(),
  encoding,
  /** The key of the message that it came in, if that had one. The reject's own message has it too. */
  key: z.string().optional(),
  keyEncoding: encoding.optional(),
  /** What `replay` needs in order to read it again. */
  replay: resumption.optional(),
});

/** A message on `ROLE.rejects`. */
export type Rejected = z.output<typeof rejected>;
export const Rejected = jsonCodec('Rejected', rejected);

export function rejectMessage({ record, origin, reason, key: wholeKey, replay }: Reject): Message {
  const start = startOf(record, MAX_REJECT_BYTES);
  const kept = spelled(start);
  // A copy, since the message outlasts the page that the key is a view of.
  const key = wholeKey ? Buffer.from(startOf(wholeKey, MAX_REJECT_KEY_BYTES)) : null;
  const keptKey = key ? spelled(key) : undefined;
  const value = Rejected.encode({
    reason:
      start.length < record.length
        ? `${reason} (its first ${start.length} of ${record.length} bytes are kept here)`
        : reason,
    origin,
    record: kept.text,
    encoding: kept.encoding,
    key: keptKey?.text,
    keyEncoding: keptKey?.encoding,
    replay,
  });
  return { key, value, contentType: 'application/json' };
}

export function rejectAll(records: Records, reason: string): Reject[] {
  return [...records.rejects, ...Array.from(records.payloads.ends, (_, at) => rejectOf(records, at, reason))];
}

/** Ends before a UTF-8 sequence and not inside it, or what was text would be kept as base64. */
function startOf(bytes: Buffer, maxBytes: number): Buffer {
  let end = maxBytes;
  while (end > maxBytes - 3 && bytes[end] >> 6 === 0b10) end--;
  return bytes.subarray(0, end);
}

function spelled(bytes: Buffer): { text: string; encoding: Rejected['encoding'] } {
  // Control bytes take six characters each in JSON, and mark binary data that happens to be valid UTF-8.
  const isText = isUtf8(bytes) && !bytes.some((byte) => byte < 0x20 && byte !== 9 && byte !== 10 && byte !== 13);
  return isText ? { text: bytes.toString(), encoding: 'utf8' } : { text: bytes.toString('base64'), encoding: 'base64' };
}
