import { ByteColumn } from '../base/batch.ts';
import { ByteWriter, putBytes } from '../base/bytes.ts';
import { quote } from '../base/errors.ts';
import { library } from '../base/libraries.ts';
import { MAX_ID_BYTES } from '../base/limits.ts';
import { firstIntegerIn, firstStringIn } from './example/scan.ts';
import { type Field, type Fields, isListKind } from './fields.ts';
import { BadRecord } from './records.ts';
import type { IdNormalization, Schema } from './schema/schema.ts';
import { BACKSLASH, bytesOf, isText, type Span, spanOf, textOf } from './text.ts';
import { isRounded, whyVoid } from './void-ids.ts';

/** Between the parts of an id of several columns. Inside a part, it and the backslash get a backslash. */
const SEPARATOR = 0x7c;
const NOTHING = spanOf(Buffer.alloc(0));

/** The steps, in their order, and what they need. */
export type Normalization = Omit<Schema['id'], 'columns'>;

const NORMALIZE: Record<IdNormalization, (id: string, phoneRegion?: string) => string> = {
  trim: (id) => id.trim(),
  nfc: (id) => id.normalize('NFC'),
  lowercase: (id) => id.toLowerCase(),
  phone: (id, region = '') => {
    const { isSupportedCountry, parsePhoneNumberFromString } = library('libphonenumber-js');
    const defaultCountry = isSupportedCountry(region) ? region : undefined;
    const phone = parsePhoneNumberFromString(id.trim(), { defaultCountry, extract: false });
    if (!phone?.isPossible()) return id;
    // Two extensions are two people.
    return phone.ext ? `${phone.number};ext=${phone.ext}` : phone.number;
  },
  integer: (id) => {
    const match = /^([+-]?\d+)(?:\.0*)?$/.exec(id);
    return match ? String(BigInt(match[1])) : id;
  },
};

/** Does to a value what is done to ids. Bytes that are not text stay as they are. */
export function normalizeId(id: Uint8Array, { normalize, phoneRegion }: Normalization): Uint8Array {
  const span = spanOf(id);
  if (!isText(span)) return id;
  return Buffer.from(normalize.reduce((text, name) => NORMALIZE[name](text, phoneRegion), textOf(span)));
}

interface KeyColumn {
  readonly name: string;
  readonly column: number;
}

/** Takes the id out of records. An id is bytes: a number is its digits as they were written. */
export class IdReader {
  readonly #joined = new ByteWriter();
  readonly #ofKeys: Map<KeyColumn, Normalization> | undefined;

  constructor(
    readonly parts: readonly KeyColumn[],
    private readonly normalization: Normalization,
    private readonly edition: number,
  ) {
    const { keys } = normalization;
    this.#ofKeys =
      keys && new Map(parts.map((part, at) => [part, { ...normalization, normalize: keys[at].normalize }]));
  }

  /** The result is good until the next call. Throws {@link BadRecord} if the record has no usable id. */
  read(fields: Fields): Span {
    return checkLength(this.parts.length === 1 ? this.readPart(fields, this.parts[0]) : this.#join(fields));
  }

  /** Where the parts are keys, one that the record lacks is empty. */
  readPart(fields: Fields, column: KeyColumn): Span {
    const { name } = column;
    const field = fields.find(column.column);
    if (this.normalization.keys && (!field || field.kind === 'null' || (isListKind(field.kind) && field.count === 0)))
      return NOTHING;
    if (!field || field.kind === 'null') throw new BadRecord(`it has no id in ${quote(name)}`);
    let part = idIn(field);
    if (this.#isVoid(part, name)) return NOTHING;
    const normalization = this.#ofKeys?.get(column) ?? this.normalization;
    if (normalization.normalize.length === 0) return part;
    part = spanOf(normalizeId(bytesOf(checkLength(part)), normalization));
    return this.#isVoid(part, name) ? NOTHING : part;
  }

  /** @throws {@link BadRecord} unless the record can do without it. A rounded number is damage, and not a gap. */
  #isVoid(id: Span, name: string): boolean {
    const reason = id.start === id.end ? 'is empty' : this.edition > 1 && whyVoid(id);
    if (!reason) return false;
    if (this.normalization.keys && !isRounded(id)) return true;
    throw new BadRecord(`its id in ${quote(name)} ${reason}`);
  }

  #join(fields: Fields): Span {
    const joined = this.#joined;
    joined.length = 0;
    for (const part of this.parts) {
      const { bytes, start, end } = checkLength(this.readPart(fields, part));
      let to = joined.claim(2 * (end - start) + 1);
      if (part !== this.parts[0]) joined.bytes[to++] = SEPARATOR;
      for (let at = start; at < end; at++) {
        if (bytes[at] === SEPARATOR || bytes[at] === BACKSLASH) joined.bytes[to++] = BACKSLASH;
        joined.bytes[to++] = bytes[at];
      }
      joined.length = to;
    }
    if (joined.length < this.parts.length) {
      throw new BadRecord(`it has no value in ${this.parts.map(({ name }) => quote(name)).join(' or ')}`);
    }
    return { bytes: joined.bytes, start: 0, end: joined.length };
  }
}

/** One part of each id, as it was before it was joined. Unless it is empty, it gets a label in front. */
export function partsOf({ bytes, ends }: ByteColumn, part: number, label: Buffer): ByteColumn {
  const out = Buffer.allocUnsafe(bytes.length + label.length * ends.length);
  const outEnds = new Uint32Array(ends.length);
  let length = 0;
  for (let row = 0, start = 0; row < ends.length; start = ends[row++]) {
    const first = putBytes(out, length, label, 0, label.length);
    let to = first;
    for (let at = start, passed = 0; at < ends[row] && passed <= part; at++) {
      if (bytes[at] === SEPARATOR) {
        passed++;
        continue;
      }
      if (bytes[at] === BACKSLASH && at + 1 < ends[row]) at++;
      if (passed === part) out[to++] = bytes[at];
    }
    outEnds[row] = length = to > first ? to : length;
  }
  return new ByteColumn(out.subarray(0, length), outEnds);
}

function checkLength(id: Span): Span {
  if (id.end - id.start > MAX_ID_BYTES) throw new BadRecord(`its id is longer than ${MAX_ID_BYTES} bytes`);
  return id;
}

function idIn(field: Field): Span {
  const { kind, name } = field;
  if (kind === 'cell' || kind === 'string' || kind === 'number' || kind === 'binary') return field;
  if (isListKind(kind) && field.count !== 1) {
    throw new BadRecord(`its id in ${quote(name)} has ${field.count} values, not one`);
  }
  if (kind === 'bytes_list') return firstStringIn(field);
  if (kind === 'int64_list') return spanOf(Buffer.from(String(firstIntegerIn(field)), 'latin1'));
  throw new BadRecord(`its id in ${quote(name)} is of kind ${kind}; an id is text, bytes or an integer`);
}
