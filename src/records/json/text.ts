import { asBuffer } from '../../base/bytes.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { BadRecord } from '../records.ts';
import { binaryToJson } from './scan.ts';

export const JOINED_AT_ONCE = 4096;

/** A number that is already written, in digits that no double need hold. */
export class Numeral {
  constructor(readonly text: string) {}
}

/**
 * Like `JSON.stringify`, but nothing is lost: a bigint is its digits, bytes are `{"base64": "…"}`, and NaN and the
 * infinities are their names in quotes. Throws {@link BadRecord} on what is not data.
 */
export function toJson(value: unknown, depth = 0): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'number') return numberToJson(value);
  if (typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  if (value === null || value === undefined) return 'null';
  if (typeof value !== 'object') throw new BadRecord(`it holds a ${typeof value}, which is not data`);
  if (value instanceof Numeral) return value.text;
  if (value instanceof Uint8Array) return binaryToJson(asBuffer(value));
  if (depth === MAX_NESTING) throw new BadRecord(`it is nested more than ${MAX_NESTING} deep`);
  if ('toJSON' in value && typeof value.toJSON === 'function') return toJson(value.toJSON(), depth + 1);
  if (value instanceof Map) return toJson(Object.fromEntries(value), depth);
  if (Array.isArray(value) && value.length > JOINED_AT_ONCE) return longListToJson(value, depth);
  if (isIterable(value)) return `[${Array.from(value, (item) => toJson(item, depth + 1)).join(',')}]`;
  const members = Object.entries(value).map(([name, member]) => `${JSON.stringify(name)}:${toJson(member, depth + 1)}`);
  return `{${members.join(',')}}`;
}

/** A string for each of millions of items would take many times the memory of the result. */
function longListToJson(items: readonly unknown[], depth: number): string {
  const parts: string[] = [];
  for (let at = 0; at < items.length; at += JOINED_AT_ONCE)
    parts.push(toJson(items.slice(at, at + JOINED_AT_ONCE), depth).slice(1, -1));
  return `[${parts.join(',')}]`;
}

function isIterable(value: object): value is Iterable<unknown> {
  return Symbol.iterator in value;
}

function numberToJson(value: number): string {
  if (!Number.isFinite(value)) return `"${value}"`;
  if (Object.is(value, -0)) return '-0.0';
  // Beyond 2^53 the last digits of a double are not its own, so it must not pass for an exact integer.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
}
