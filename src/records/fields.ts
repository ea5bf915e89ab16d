import { MAX_COLUMN_NAME_BYTES, MAX_COLUMNS } from '../base/limits.ts';
import { BadRecord } from './records.ts';
import { holdsAt, isText, textOf } from './text.ts';

/** The three lists of a `tf.Example`. */
export type ListKind = 'bytes_list' | 'float_list' | 'int64_list';

/** What a field's bytes are. Quoting and escapes are already undone in a `cell`, a `string` and a `binary`. */
export type FieldKind =
  | ListKind
  /** JSON's `null`, or a feature with no list. */
  | 'null'
  /** CSV, where only the text can tell a number from a word. */
  | 'cell'
  | 'string'
  | 'number'
  | 'boolean'
  /** Bytes, which JSON carries as `{"base64": "…"}`. */
  | 'binary'
  | 'array'
  | 'object';

/** The column of a name that has none. */
export const NO_COLUMN = -1;

const NO_BYTES: Uint8Array = Buffer.alloc(0);

/** One named value of a record: found, but not decoded. */
export class Field {
  name = '';
  column = NO_COLUMN;
  kind: FieldKind = 'null';
  bytes = NO_BYTES;
  start = 0;
  end = 0;
  /** How many values a `tf.Example` list holds. */
  count = 0;

  /** One that the next scan does not change. */
  copy(): Field {
    return Object.assign(new Field(), this);
  }

  hold(kind: FieldKind, bytes: Uint8Array, start: number, end: number): this {
    this.kind = kind;
    this.bytes = bytes;
    this.start = start;
    this.end = end;
    return this;
  }
}

export function isListKind(kind: FieldKind): kind is ListKind {
  return kind === 'float_list' || kind === 'int64_list' || kind === 'bytes_list';
}

interface KnownName {
  readonly name: string;
  readonly bytes: Uint8Array;
  /** As JSON writes it, with its colon. */
  readonly json: Uint8Array;
  readonly column: number;
}

/** The fields of the record that was scanned last. They are reused for the next, so a scan allocates nothing. */
export class Fields {
  length = 0;
  readonly #fields: Field[] = [];
  /** For each column, the last look for repeats that met it. */
  readonly #seenIn: number[] = [];
  #looks = 0;
  readonly #namesByHash = new Map<number, KnownName>();
  /** Most producers write their names in one order, so the last name at a position is the best guess. */
  readonly #namesByPosition: (KnownName | undefined)[] = [];

  constructor(private readonly columnOf: (name: string) => number) {}

  /** The name that the next field most likely has. */
  get expected(): KnownName | undefined {
    return this.#namesByPosition[this.length];
  }

  at(index: number): Field {
    return this.#fields[index];
  }

  clear(): void {
    this.length = 0;
  }

  /** The last field of a column, as the last wins in a `tf.Example`. */
  find(column: number): Field | undefined {
    for (let index = this.length - 1; index >= 0; index--) {
      if (this.#fields[index].column === column) return this.#fields[index];
    }
    return undefined;
  }

  hasRepeats(): boolean {
    const look = ++this.#looks;
    for (let index = 0; index < this.length; index++) {
      const { column } = this.#fields[index];
      if (column === NO_COLUMN) continue;
      if (this.#seenIn[column] === look) return true;
      this.#seenIn[column] = look;
    }
    return false;
  }

  toArray(): Field[] {
    return this.#fields.slice(0, this.length);
  }

  add(name: string, column: number): Field {
    if (this.length === this.#fields.length) this.#grow();
    const field = this.#fields[this.length++];
    field.name = name;
    field.column = column;
    return field;
  }

  /** Adds a field whose name is still bytes. A known name is never decoded. */
  addNamed(bytes: Uint8Array, start: number, end: number): Field {
    let known = this.#namesByPosition[this.length];
    if (!isNamed(known, bytes, start, end)) {
      known = this.#lookUp(bytes, start, end);
      this.#namesByPosition[this.length] = known.column === NO_COLUMN ? undefined : known;
    }
    return this.add(known.name, known.column);
  }

  #grow(): void {
    if (this.length === MAX_COLUMNS) throw new BadRecord(`it has more than ${MAX_COLUMNS} columns`);
    this.#fields.push(new Field());
  }

  #lookUp(bytes: Uint8Array, start: number, end: number): KnownName {
    let hash = 0;
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
    hash >>= 2; // small enough for V8 to keep unboxed
    const hashed = this.#namesByHash.get(hash);
    if (isNamed(hashed, bytes, start, end)) return hashed;

    if (end - start > MAX_COLUMN_NAME_BYTES) {
      throw new BadRecord(`a column's name is longer than ${MAX_COLUMN_NAME_BYTES} bytes`);
    }
    if (!isText({ bytes, start, end })) throw new BadRecord("a column's name is not UTF-8");
    const name = textOf({ bytes, start, end });
    const column = this.columnOf(name);
    const json = column === NO_COLUMN ? NO_BYTES : Buffer.from(`${JSON.stringify(name)}:`);
    const known = { name, bytes: Buffer.from(name), json, column };
    if (known.column !== NO_COLUMN) this.#namesByHash.set(hash, known);
    return known;
  }
}

function isNamed(known: KnownName | undefined, bytes: Uint8Array, start: number, end: number): known is KnownName {
  return known !== undefined && known.bytes.length === end - start && holdsAt(bytes, start, known.bytes);
}
