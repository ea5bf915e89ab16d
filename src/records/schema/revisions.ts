import { quote } from '../../base/errors.ts';
import { type Column, type ColumnType, perSchema, type Revision, type Schema } from './schema.ts';

/* A revision only ever lets a schema hold more, so a record that one has admitted can be written under any later one. */

const COLUMNS_SHOWN = 10;

export function revisionOf({ revisions = [] }: Schema): number {
  return 1 + revisions.length;
}

/** The next revision, with those of these columns that it can take. Where that is none, it is the same object. */
export function revise(schema: Schema, wanted: readonly Column[]): Schema {
  const types = new Map(schema.columns.map(({ name, type }) => [name, type]));
  const spellings = new Set(schema.columns.map(({ name }) => name.toLowerCase()));
  const untyped = new Set(schema.untyped);
  const next: Revision = { revision: revisionOf(schema) + 1, added: [], typed: [], widened: [] };
  for (const { name, type } of wanted) {
    const known = types.get(name);
    if (known === undefined && !spellings.has(name.toLowerCase())) next.added.push({ name, type });
    else if (untyped.delete(name)) next.typed.push({ name, type });
    else if (known !== type && known === narrowed(type) && !schema.id.columns.includes(name))
      next.widened.push({ name, type });
    else continue;
    types.set(name, type);
    spellings.add(name.toLowerCase());
  }
  if (next.added.length + next.typed.length + next.widened.length === 0) return schema;
  return assemble(schema, types, untyped, [...(schema.revisions ?? []), next]);
}

/** The schema as it was at an earlier revision. */
export function atRevision(schema: Schema, revision: number): Schema {
  const { columns, revisions = [] } = schema;
  if (revision >= revisionOf(schema)) return schema;
  const known = earlierOf(schema);
  if (known.last && revisionOf(known.last) === revision) return known.last;
  const types = new Map(columns.map(({ name, type }) => [name, type]));
  const untyped = new Set(schema.untyped);
  for (const { added, typed, widened } of revisions.slice(revision - 1).reverse()) {
    for (const { name, type } of widened) types.set(name, narrowed(type));
    for (const { name } of typed) types.set(name, 'string');
    for (const { name } of typed) untyped.add(name);
    for (const { name } of added) types.delete(name);
  }
  return (known.last = assemble(schema, types, untyped, revisions.slice(0, revision - 1)));
}

/** Readers go through blocks in order, and build much for each schema that they are handed. */
const earlierOf = perSchema((): { last?: Schema } => ({}));

function assemble(
  { untyped: _untyped, revisions: _revisions, ...fixed }: Schema,
  types: ReadonlyMap<string, ColumnType>,
  untyped: ReadonlySet<string>,
  revisions: Revision[],
): Schema {
  return {
    ...fixed,
    columns: Array.from(types, ([name, type]) => ({ name, type })),
    ...(untyped.size > 0 && { untyped: [...types.keys()].filter((name) => untyped.has(name)) }),
    ...(revisions.length > 0 && { revisions }),
  };
}

/** The integers that widen to a type of floats. Any other type stays. */
function narrowed(type: ColumnType): ColumnType {
  if (!type.startsWith('float')) return type;
  return type.endsWith('[]') ? 'int64[]' : 'int64';
}

/** For people. It quotes no value. */
export function describeRevision({ revision, added, typed, widened }: Revision): string {
  const changes = [
    ...added.map(({ name, type }) => `adds ${quote(name)} as ${type}`),
    ...typed.map(({ name, type }) => `finds ${quote(name)} to be ${type}`),
    ...widened.map(({ name, type }) => `widens ${quote(name)} from ${narrowed(type)} to ${type}`),
  ];
  const more = changes.length > COLUMNS_SHOWN ? `, and changes ${changes.length - COLUMNS_SHOWN} more columns` : '';
  return `Revision ${revision} of the schema ${changes.slice(0, COLUMNS_SHOWN).join(', ')}${more}.`;
}
