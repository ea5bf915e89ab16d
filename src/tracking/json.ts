import type { Row, Value } from '../formats/rows.ts';
import type { Json, JsonObject } from '../protocol/events.ts';

/** A row as plain JSON, losing nothing: big integers and NaN become text, and bytes `{ base64 }`. */
export function jsonOf(row: Row): JsonObject {
  const fields = Object.entries(row).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, jsonValueOf(value)] as const],
  );
  return Object.fromEntries(fields);
}

function jsonValueOf(value: Value): Json {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array) return { base64: Buffer.from(value).toString('base64') };
  if (value instanceof Date) return value.toJSON();
  return isList(value) ? value.map(jsonValueOf) : jsonOf(value);
}

function isList(value: readonly Value[] | Row): value is readonly Value[] {
  return Array.isArray(value);
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}
