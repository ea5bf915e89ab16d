import * as z from 'zod';
import { TIME_TYPES } from '../time/timestamps.ts';

/** The column that every row of a block has, whatever the party calls its id. */
export const EXAMPLE_ID = 'example_id';

/** What only a block format with `rich` types has. */
export const RICH_TYPES = ['float64', 'boolean', ...TIME_TYPES] as const;

/** `string` is UTF-8 text; `bytes` may be anything. In a `tf.Example` both are a `bytes_list`. */
const VALUE_TYPES = ['int64', 'float32', 'string', 'bytes', ...RICH_TYPES] as const;
export type ValueType = (typeof VALUE_TYPES)[number];

/** A column holds at most one value in a row or, with `[]`, any number of them. */
export const COLUMN_TYPES = [...VALUE_TYPES, ...VALUE_TYPES.map((type) => `${type}[]` as const)];
export type ColumnType = (typeof COLUMN_TYPES)[number];

/** Applied in this order, however they are listed. */
export const ID_NORMALIZATIONS = ['trim', 'nfc', 'lowercase', 'phone', 'integer'] as const;
export type IdNormalization = (typeof ID_NORMALIZATIONS)[number];

/** One of several keys, under the name that both parties have for it. */
const matchKey = z.object({ name: z.string(), normalize: z.array(z.enum(ID_NORMALIZATIONS)) });
export type MatchKey = z.infer<typeof matchKey>;

/** What a party declared about its records. A survey settles the rest. */
export interface RecordRules {
  /** By default `example_id`, or else `id`. Like `time`, it is found in any letter case. */
  readonly id?: readonly string[];
  /** By default `event_time`, or else none. */
  readonly time?: string;
  readonly timeFormat?: string;
  readonly timeZone?: string;
  readonly columns?: Readonly<Record<string, ColumnType>>;
  readonly normalizeIds?: readonly IdNormalization[];
  /** With these, the id's columns are keys, of which a record needs only one. */
  readonly keys?: readonly MatchKey[];
  readonly phoneRegion?: string;
  readonly blockFormat: string;
  /** The columns that other settings name, each with that setting. */
  readonly named?: Readonly<Record<string, string>>;
  /** The columns that negatives add to this party's blocks, with their types unless its records have them too. */
  readonly added?: Readonly<Record<string, ColumnType>>;
}

export const column = z.object({ name: z.string(), type: z.enum(COLUMN_TYPES) });
export type Column = z.infer<typeof column>;

/** What one revision changed. Each column has its new type. */
export const revision = z.object({
  revision: z.int(),
  added: z.array(column),
  /** They had had no value. */
  typed: z.array(column),
  /** They had been integers. */
  widened: z.array(column),
});
export type Revision = z.infer<typeof revision>;

/** All that is needed to read a party's records and write its blocks. Its first record fixes all but the columns. */
export const schema = z.object({
  version: z.literal(1),
  blockFormat: z.string(),
  id: z.object({
    columns: z.array(z.string()).min(1),
    normalize: z.array(z.enum(ID_NORMALIZATIONS)),
    phoneRegion: z.string().optional(),
    /** Where the columns are keys: one for each. */
    keys: z.array(matchKey).optional(),
  }),
  time: z.object({ column: z.string(), format: z.string(), zone: z.string().optional() }).nullable(),
  /** The columns of a block, in order. The first is `example_id`. */
  columns: z.array(column).min(1),
  /** See {@link EDITION}. It has no default, which would change the checksum of a schema that was stored without. */
  edition: z.int().optional(),
  /** The columns that have had no value yet. They read as `string` until one settles their type. */
  untyped: z.array(z.string()).optional(),
  /** How it came to be this, from revision 2 on. */
  revisions: z.array(revision).optional(),
});
export type Schema = z.infer<typeof schema>;

/**
 * The rules by which a new job reads its records. A job keeps the edition that its schema was fixed under, so that it
 * neither changes its meaning half way nor loses its place in a file. `docs/formats.md` lists what each changed.
 */
export const EDITION = 2;

/** Before a job has a schema, it will have the latest. */
export function editionOf(fixed: Schema | undefined): number {
  return fixed ? (fixed.edition ?? 1) : EDITION;
}

/** A column with its type taken apart. */
export interface TypedColumn {
  readonly name: string;
  readonly type: ColumnType;
  readonly valueType: ValueType;
  readonly isList: boolean;
  readonly isUntyped?: boolean;
  /** Its floats may come as features of integers. */
  readonly isWidened?: boolean;
}

export function valueTypeOf(type: ColumnType): ValueType {
  return VALUE_TYPES.find((valueType) => type === valueType || type === `${valueType}[]`) ?? 'bytes';
}

export function columnsOf({ columns, untyped, revisions = [] }: Schema): TypedColumn[] {
  const widened = new Set(revisions.flatMap((each) => each.widened.map(({ name }) => name)));
  return columns.map(({ name, type }) => ({
    name,
    type,
    valueType: valueTypeOf(type),
    isList: type.endsWith('[]'),
    isUntyped: untyped?.includes(name) ?? false,
    isWidened: widened.has(name),
  }));
}

/** Builds something from a schema once, however often it is asked for. */
export function perSchema<T extends object>(build: (schema: Schema) => T): (schema: Schema) => T {
  const built = new WeakMap<Schema, T>();
  return (key) => {
    const value = built.get(key) ?? build(key);
    built.set(key, value);
    return value;
  };
}
