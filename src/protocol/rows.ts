import { MAX_MESSAGE_BYTES } from '../base/limits.ts';
import { type Row, rowToJson } from '../records/rows.ts';
import { EXAMPLE_ID } from '../records/schema/schema.ts';
import type { Message } from '../storage/log/log.ts';

/* The messages on `ROLE.rows`, which programs may rely on. `docs/topics.md` describes them. */

export interface RowPlace {
  readonly blockId: string;
  readonly row: number;
  readonly revision: number;
  /** The block's data file. */
  readonly address: string;
}

const contentType = 'application/json';

/** @param onTooLarge Called if the row does not fit a message, and a notice takes its place. */
export function rowMessage(values: Row, place: RowPlace, onTooLarge: (bytes: number) => void): Message {
  const id = values[EXAMPLE_ID];
  const key = id instanceof Uint8Array ? Buffer.from(id) : Buffer.from(typeof id === 'string' ? id : '');
  const value = Buffer.from(rowToJson(values));
  const headers = { 'block-id': place.blockId, row: String(place.row), revision: String(place.revision) };
  const standIn = (): Message => {
    const bytes = value.length;
    onTooLarge(bytes);
    const notice = rowToJson({ [EXAMPLE_ID]: id, blockjoin_too_large: { bytes, address: place.address } });
    return { key, value: Buffer.from(notice), contentType, headers: { ...headers, 'too-large': String(bytes) } };
  };
  return key.length + value.length > MAX_MESSAGE_BYTES ? standIn() : { key, value, contentType, headers, standIn };
}
