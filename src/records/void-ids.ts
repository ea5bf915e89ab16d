// Ids that many people share, because what told them apart is gone. Joined, they would pair strangers.

import { createHash, getHashes } from 'node:crypto';
import { quote } from '../base/errors.ts';
import {
  bytesOf,
  COMMA,
  isDigit,
  isExponentMark,
  isWhitespace,
  MINUS,
  PLUS,
  POINT,
  type Span,
  spanOf,
  textOf,
} from './text.ts';

/** What programs write for no value, as they spell it. `NA`, `Nan` and `Null` are also a country and two names. */
const NOTHINGS = [
  ...'null NULL (null) None undefined nan NaN N/A n/a <NA> \\N #N/A #REF! #VALUE! #NAME?'.split(' '),
  // The advertising id of everyone who has opted out.
  '00000000-0000-0000-0000-000000000000',
];
const BLANKS = ['', ' ', '\n', '\r\n'];
const HASHES = ['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512', 'sha3-256', 'sha3-512', 'sm3'];

const SCIENTIFIC = /^-?\d(?:[.,](\d+))?e(\+?)(\d\d?)$/i;
/** Spreadsheets shorten whole numbers from this power of ten on, and doubles lose digits from that one on. */
const SPREADSHEET_EXPONENT = 11;
const DOUBLE_EXPONENT = 16;

/** Why this id stands for no one in particular, if it does not. */
export function whyVoid(id: Span): string | undefined {
  if (isWhitespace(id.bytes[id.start]) && textOf(id).trim() === '') return 'is empty';
  if (isRounded(id)) {
    return `is ${quote(textOf(id))}, a number that a spreadsheet or a float has rounded; export the column again as text`;
  }
  known ??= new KnownIds();
  return known.reasonFor(id);
}

export function isRounded(id: Span): boolean {
  const { bytes, start, end } = id;
  if (end - start < 4 || !isDigit(bytes[end - 1])) return false;
  if (end - start > DOUBLE_EXPONENT && bytes[end - 2] === POINT) {
    return /^-?\d+\.0$/.test(textOf(id)) && !Number.isSafeInteger(Number(textOf(id)));
  }
  // A hash such as 1e45 reads as a number too, but has neither a point nor a sign.
  const second = bytes[start] === MINUS ? start + 2 : start + 1;
  const hasMark = bytes[second] === POINT || bytes[second] === COMMA || bytes[second + 1] === PLUS;
  if (!hasMark || !(isExponentMark(bytes[end - 3]) || isExponentMark(bytes[end - 4]))) return false;
  const [, fraction = '', plus, power] = SCIENTIFIC.exec(textOf(id)) ?? [];
  if (!plus && !fraction) return false;
  const exponent = Number(power);
  if (exponent >= DOUBLE_EXPONENT) return true;
  // R's 1e+05 and Java's 1.5E7 are exact.
  return plus === '+' && exponent > fraction.length && (fraction !== '' || exponent >= SPREADSHEET_EXPONENT);
}

let known: KnownIds | undefined;

/** The words for nothing, and their digests. */
class KnownIds {
  readonly #reasons = new Map<string, string>();
  /** A Bloom filter, small enough to stay in the CPU's cache. It spares nearly every id the making of a string. */
  readonly #filter = new Int32Array(1 << SLOT_BITS);

  constructor() {
    for (const word of NOTHINGS) this.#add(Buffer.from(word), `is ${quote(word)}, which stands for an empty id`);
    const available = getHashes();
    for (const hash of HASHES.filter((name) => available.includes(name))) {
      for (const word of [...BLANKS, ...NOTHINGS]) {
        const reason = `is the ${hash.toUpperCase()} of ${quote(word)}, and so an empty id`;
        for (const spelling of spellingsOf(createHash(hash).update(word).digest())) this.#add(spelling, reason);
      }
    }
  }

  reasonFor(id: Span): string | undefined {
    const hash = hashOf(id);
    const mayBe = (this.#filter[hash >>> (32 - SLOT_BITS)] & bitsOf(hash)) === bitsOf(hash);
    return mayBe ? this.#reasons.get(bytesOf(id).toString('latin1')) : undefined;
  }

  #add(bytes: Buffer, reason: string): void {
    this.#reasons.set(bytes.toString('latin1'), reason);
    const hash = hashOf(spanOf(bytes));
    this.#filter[hash >>> (32 - SLOT_BITS)] |= bitsOf(hash);
  }
}

const SLOT_BITS = 12;
const SLOT_BYTES = 6;

function hashOf({ bytes, start, end }: Span): number {
  let hash = end - start;
  for (let at = Math.max(start, end - SLOT_BYTES); at < end; at++) hash = Math.imul(hash ^ bytes[at], 0x9e3779b1);
  return hash;
}

/** A shift takes only the low five bits of its count. */
function bitsOf(hash: number): number {
  return (1 << (hash >>> 15)) | (1 << (hash >>> 10)) | (1 << (hash >>> 5));
}

function spellingsOf(digest: Buffer): Buffer[] {
  const [hex, base64, base64url] = (['hex', 'base64', 'base64url'] as const).map((form) => digest.toString(form));
  const hexes = [hex, hex.toUpperCase()].flatMap((digits) => [digits, `0x${digits}`, `\\x${digits}`]);
  const texts = [...hexes, base64, base64.replaceAll('=', ''), base64url, base64url.padEnd(base64.length, '=')];
  return [digest, ...texts.map((text) => Buffer.from(text))];
}
