// JSON.parse rounds integers beyond 2^53, and on Node 20 a reviver cannot see their digits. So JSON is scanned here,
// which also spares an object for each record. The grammar is RFC 8259's, with Python's NaN and Infinity.

import { quote } from '../../base/errors.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { Field, type FieldKind, Fields, NO_COLUMN } from '../fields.ts';
import { BadRecord } from '../records.ts';
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  holdsAt,
  isDigit,
  isExponentMark,
  isWhitespace,
  MINUS,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  SPACE,
  type Span,
  textOf,
  ZERO,
} from '../text.ts';

const END = -1;

const WORDS = (
  [
    ['null', 'null'],
    ['true', 'boolean'],
    ['false', 'boolean'],
    ['NaN', 'number'],
    ['Infinity', 'number'],
    ['-Infinity', 'number'],
  ] as const
).map(([word, kind]) => ({ word: Buffer.from(word), kind }));

const BASE64_KEY = Buffer.from('"base64"');
const BINARY = /^\{\s*"base64"\s*:\s*"([A-Za-z0-9+/]*={0,2})"\s*\}$/;

class JsonScanner {
  #bytes: Uint8Array = Buffer.alloc(0);
  #start = 0;
  #end = 0;
  #at = 0;
  readonly #key = new Field();
  /** Where the values inside a nested array or object go, as they are only checked. */
  readonly #nested = new Field();

  open(bytes: Uint8Array, start: number, end: number): this {
    this.#bytes = bytes;
    this.#start = start;
    this.#at = start;
    this.#end = end;
    return this;
  }

  /** Passes an object, adding its members to `fields` if there are any to add to. */
  object(depth: number, fields?: Fields): this {
    this.#expect(OPEN_BRACE);
    if (this.#take(CLOSE_BRACE)) return this;
    do {
      this.#value(this.#member(fields), depth);
    } while (this.#take(COMMA));
    this.#expect(CLOSE_BRACE);
    return this;
  }

  array(depth: number, visit?: (item: Field) => void): this {
    this.#expect(OPEN_BRACKET);
    if (this.#take(CLOSE_BRACKET)) return this;
    do {
      this.#value(this.#nested, depth);
      visit?.(this.#nested);
    } while (this.#take(COMMA));
    this.#expect(CLOSE_BRACKET);
    return this;
  }

  close(): void {
    if (this.#next() !== END) throw this.#unexpected();
  }

  /** Passes a name and its colon. Mostly they are those that the last record had here, and one comparison does it. */
  #member(fields?: Fields): Field {
    const known = fields?.expected;
    if (known && this.#at + known.json.length <= this.#end && holdsAt(this.#bytes, this.#at, known.json)) {
      this.#at += known.json.length;
      return fields.add(known.name, known.column);
    }
    const key = this.#key;
    this.#string(key);
    const field = fields ? fields.addNamed(key.bytes, key.start, key.end) : this.#nested;
    this.#expect(COLON);
    return field;
  }

  #value(field: Field, depth: number): void {
    const first = this.#next();
    const start = this.#at;
    if (first === QUOTE) {
      this.#string(field);
    } else if (first === OPEN_BRACE || first === OPEN_BRACKET) {
      if (depth === MAX_NESTING) throw new BadRecord(`it is nested more than ${MAX_NESTING} deep`);
      if (first === OPEN_BRACE) this.object(depth + 1);
      else this.array(depth + 1);
      field.hold(first === OPEN_BRACE ? 'object' : 'array', this.#bytes, start, this.#at);
      const binary = binaryIn(field);
      if (binary) field.hold('binary', binary, 0, binary.length);
    } else {
      const kind = this.#number() ? 'number' : this.#word();
      field.hold(kind, this.#bytes, start, this.#at);
    }
  }

  #string(field: Field): void {
    this.#expect(QUOTE);
    const bytes = this.#bytes;
    const end = this.#end;
    const start = this.#at;
    let hasEscapes = false;
    let at = start;
    for (; at < end; at++) {
      const byte = bytes[at];
      if (byte > BACKSLASH) continue;
      if (byte === QUOTE || byte < SPACE) break;
      if (byte === BACKSLASH) {
        hasEscapes = true;
        at++;
      }
    }
    this.#at = at;
    if (this.#peek() !== QUOTE) throw this.#unexpected();
    this.#at++;
    if (hasEscapes) {
      const unescaped = unescape(textOf({ bytes, start: start - 1, end: at + 1 }));
      field.hold('string', unescaped, 0, unescaped.length);
    } else {
      field.hold('string', bytes, start, at);
    }
  }

  /** Passes a number, if one is next. */
  #number(): boolean {
    const first = this.#peek() === MINUS ? this.#at + 1 : this.#at;
    if (first >= this.#end || !isDigit(this.#bytes[first])) return false;
    if (this.#bytes[first] === ZERO) this.#at = first + 1;
    else this.#digits(first);
    if (this.#peek() === POINT) this.#digits(this.#at + 1);
    if (isExponentMark(this.#peek())) {
      this.#at++;
      this.#digits(this.#peek() === PLUS || this.#peek() === MINUS ? this.#at + 1 : this.#at);
    }
    return true;
  }

  #digits(start: number): void {
    let at = start;
    while (at < this.#end && isDigit(this.#bytes[at])) at++;
    this.#at = at;
    if (at === start) throw this.#unexpected();
  }

  #word(): FieldKind {
    for (const { word, kind } of WORDS) {
      if (this.#at + word.length <= this.#end && holdsAt(this.#bytes, this.#at, word)) {
        this.#at += word.length;
        return kind;
      }
    }
    throw this.#unexpected();
  }

  #peek(): number {
    return this.#at < this.#end ? this.#bytes[this.#at] : END;
  }

  /** Moves to the next byte that is not white space, and returns it. */
  #next(): number {
    let byte = this.#peek();
    for (; byte <= SPACE && isWhitespace(byte); byte = this.#peek()) this.#at++;
    return byte;
  }

  #take(byte: number): boolean {
    if (this.#next() !== byte) return false;
    this.#at++;
    return true;
  }

  #expect(byte: number): void {
    if (!this.#take(byte)) throw this.#unexpected();
  }

  #unexpected(): BadRecord {
    if (this.#at >= this.#end) return new BadRecord('it is not a JSON object: it ends too soon');
    const found = textOf({ bytes: this.#bytes, start: this.#at, end: Math.min(this.#end, this.#at + 64) });
    return new BadRecord(`it is not a JSON object: unexpected ${quote(found, 12)} at byte ${this.#at - this.#start}`);
  }
}

function unescape(literal: string): Buffer {
  let text: unknown;
  try {
    text = JSON.parse(literal);
  } catch {
    throw new BadRecord(`it is not a JSON object: there is a bad escape in ${quote(literal)}`);
  }
  // UTF-8 has no form for half a character. Replacing it would make two different ids one.
  if (/\p{Surrogate}/u.test(String(text)))
    throw new BadRecord(`${quote(literal.slice(1, -1))} holds half of a surrogate pair`);
  return Buffer.from(String(text));
}

/** The bytes that `{"base64": "…"}` stands for, if that is what `span` holds. */
export function binaryIn(span: Span): Buffer | undefined {
  const { bytes, start, end } = span;
  if (start === end || bytes[start] !== OPEN_BRACE) return undefined;
  let key = start + 1;
  while (key < end && isWhitespace(bytes[key])) key++;
  if (!holdsAt(bytes, key, BASE64_KEY)) return undefined;
  const base64 = BINARY.exec(textOf(span))?.[1];
  return base64 !== undefined && base64.length % 4 === 0 ? Buffer.from(base64, 'base64') : undefined;
}

export function binaryToJson(bytes: Buffer): string {
  return `{"base64":"${bytes.toString('base64')}"}`;
}

const scanner = new JsonScanner();

/** Finds the members of a JSON object and checks all of its syntax. The caller checks that it is UTF-8. */
export function scanJson(bytes: Uint8Array, start: number, end: number, fields: Fields): void {
  scanner.open(bytes, start, end).object(1, fields).close();
}

export function membersIn({ bytes, start, end }: Span): Field[] {
  const fields = new Fields(() => NO_COLUMN);
  scanJson(bytes, start, end, fields);
  return fields.toArray();
}

/** An item is good until the next, so a list of millions costs no memory. `visit` must not scan any JSON itself. */
export function forEachItem({ bytes, start, end }: Span, visit: (item: Field) => void): void {
  scanner.open(bytes, start, end).array(1, visit).close();
}

export function itemsIn(array: Span): Field[] {
  const items: Field[] = [];
  forEachItem(array, (item) => items.push(item.copy()));
  return items;
}
