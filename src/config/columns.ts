import { quote } from '../base/errors.ts';
import { DEFAULT_IDS, foldName } from '../records/schema/key-columns.ts';
import { EXAMPLE_ID, type RecordRules } from '../records/schema/schema.ts';
import type { PartySettings } from './spec.ts';

/** What is wrong between a party's `select`, `drop` and `rename`, and its id and time. */
export function findColumnConflict(section: string, party: PartySettings): string | undefined {
  const { select, drop = [], rename = {}, id, time } = party;
  const keys = [...(id ?? []), ...(time === undefined ? [] : [time])];
  const renames = Object.entries(rename);
  const needed = [...renames.map(([from]) => from), ...keys.filter((key) => !Object.values(rename).includes(key))];
  const dropped = drop.find((name) => needed.includes(name) || select?.includes(name));
  if (dropped) return `${section}.drop has ${quote(dropped)}, which id, time, select or rename names too`;
  const twice = renames.find(([, to], at) => renames.findIndex(([, other]) => other === to) < at);
  if (twice) return `${section}.rename gives two columns the name ${quote(twice[1])}`;
  const kept = [...(select ?? []), ...keys, ...(id ? [] : ['example_id', 'id'])];
  const idle = select && renames.find((names) => !names.some((name) => kept.includes(name)));
  return idle && `${section}.rename names ${quote(idle[0])}, which ${section}.select leaves out`;
}

/**
 * A column that a setting needs, and that the party's own choice of columns takes away.
 * @param named The setting that needs each column.
 */
export function findLostColumn(
  section: string,
  party: PartySettings,
  named: Readonly<Record<string, string>>,
): string | undefined {
  const { select, drop = [], rename = {}, id = DEFAULT_IDS, time = [] } = party;
  for (const [column, setting] of Object.entries(named)) {
    const isIt = (name: string): boolean => foldName(name) === foldName(column);
    if ([EXAMPLE_ID, ...Object.values(rename)].some(isIt)) continue;
    const needs = `${setting} names ${quote(column)}, which ${section}`;
    if (drop.includes(column)) return `${needs}.drop leaves out`;
    if (Object.hasOwn(rename, column)) return `${needs}.rename calls ${quote(rename[column])}. Use the new name`;
    if (select && ![select, id, time].flat().some(isIt)) return `${needs}.select leaves out`;
  }
  return undefined;
}

/** The id, the time and the declared columns, as they are stored. A dropped one is declared only to say that it exists. */
export function storedNames(party: PartySettings): Pick<RecordRules, 'id' | 'time' | 'columns'> {
  const { id, time, columns, drop = [], rename = {} } = party;
  const isNew = (name: string) => Object.values(rename).includes(name);
  const stored = (name: string) => (Object.hasOwn(rename, name) && !isNew(name) ? rename[name] : name);
  const declared = Object.entries(columns ?? {}).filter(([name]) => isNew(name) || !drop.includes(name));
  return {
    id: id?.map(stored),
    time: time && stored(time),
    columns: Object.fromEntries(declared.map(([name, type]) => [stored(name), type])),
  };
}
