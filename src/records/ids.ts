import { ByteWriter } from '../base/bytes.ts';
import { quote } from '../base/errors.ts';
import { library } from '../base/libraries.ts';
import { MAX_ID_BYTES } from '../base/limits.ts';
import { firstIntegerIn, firstStringIn } from './example/scan.ts';
import { type Field, type Fields, isListKind } from './fields.ts';
import { BadRecord } from './records.ts';
import type { IdNormalization, Schema } from './schema/schema.ts';
import { BACKSLASH, bytesOf, isText, type Span, spanOf, textOf } from './text.ts';
import { whyVoid } from './void-ids.ts';

/** Between the parts of an id of several columns. Inside a part, it and the backslash get a backslash. */
const SEPARATOR = 0x7c;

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

  constructor(
    readonly parts: readonly KeyColumn[],
    private readonly normalization: Normalization,
    private readonly edition: number,
  ) {}

  /** The result is good until the next call. Throws {@link BadRecord} if the record has no usable id. */
  read(fields: Fields): Span {
    return checkLength(this.parts.length === 1 ? this.readPart(fields, this.parts[0]) : this.#join(fields));
  }

  readPart(fields: Fields, { name, column }: KeyColumn): Span {
    const field = fields.find(column);
    if (!field || field.kind === 'null') throw new BadRecord(`it has no id in ${quote(name)}`);
    let part = idIn(field);
    this.#refuseVoid(part, name);
    if (this.normalization.normalize.length === 0) return part;
    part = spanOf(normalizeId(bytesOf(checkLength(part)), this.normalization));
    this.#refuseVoid(part, name);
    return part;
  }

  #refuseVoid(id: Span, name: string): void {
    const reason = id.start === id.end ? 'is empty' : this.edition > 1 && whyVoid(id);
    if (reason) throw new BadRecord(`its id in ${quote(name)} ${reason}`);
  }

  #join(fields: Fields): Span {
    const joined = this.#joined;
    joined.length = 0;
    for (const part of this.parts) {
      const { bytes, start, end } = checkLength(this.readPart(fields, part));
      let to = joined.claim(2 * (end - start) + 1);
      if (to > 0) joined.bytes[to++] = SEPARATOR;
      for (let at = start; at < end; at++) {
        if (bytes[at] === SEPARATOR || bytes[at] === BACKSLASH) joined.bytes[to++] = BACKSLASH;
        joined.bytes[to++] = bytes[at];
      }
      joined.length = to;
    }
    return { bytes: joined.bytes, start: 0, end: joined.length };
  }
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
