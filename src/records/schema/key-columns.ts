import { BlockjoinError, quote } from '../../base/errors.ts';
import { EXAMPLE_ID, type RecordRules } from './schema.ts';

/** The id and time columns, spelled as the input spells them. */
export interface KeyNames {
  readonly id: readonly string[];
  readonly time: string | undefined;
}

/** What Spark calls the CSV files that it writes, by default without a header, and then their columns. */
export const SPARK_CSV = /part-\d+-[\w-]+[-.]c\d+\.csv(\.\w+)?$/;
export const NUMBERED_COLUMN = /^_c\d+$/;

export const DEFAULT_IDS = [EXAMPLE_ID, 'id'];
const DEFAULT_TIME = 'event_time';
const NAMES_SHOWN = 50;

/** Finds the id and time among the columns of `source`, or throws `UNKNOWN_COLUMN`. */
export function findKeyNames(rules: RecordRules, names: readonly string[], source: string): KeyNames {
  const find = (wanted: string) => findName(wanted, names, source);
  const require = (wanted: string, use: string) => {
    const name = find(wanted);
    if (name === undefined) throw unknownColumn(`${quote(wanted)} for the ${use}`, names, source);
    return name;
  };
  const defaultId = () => {
    const name = find(DEFAULT_IDS[0]) ?? find(DEFAULT_IDS[1]);
    if (name !== undefined) return name;
    throw unknownColumn(`${DEFAULT_IDS.join(' or ')}, and no other was named by the key id (--id),`, names, source);
  };
  // The first records of a stream need not have every key.
  const hasAKey = rules.keys && rules.id?.some((wanted) => find(wanted) !== undefined);
  const idColumn = (wanted: string) =>
    hasAKey ? (find(wanted) ?? wanted) : require(wanted, rules.keys ? 'key' : 'id');
  return {
    id: rules.id?.length ? rules.id.map(idColumn) : [defaultId()],
    time: rules.time === undefined ? find(DEFAULT_TIME) : require(rules.time, 'time'),
  };
}

/** The id and time as far as they can be known without a record. */
export function declaredKeyNames(rules: RecordRules): KeyNames {
  const declared = Object.keys(rules.columns ?? {});
  const find = (wanted: string) => findName(wanted, declared, '"columns"');
  return {
    id: rules.id?.length ? rules.id : [find(DEFAULT_IDS[0]) ?? find(DEFAULT_IDS[1]) ?? EXAMPLE_ID],
    time: rules.time ?? find(DEFAULT_TIME),
  };
}

/** The exact name if there is one, else the only one that differs in letter case, or in spaces for underscores. */
export function findName(wanted: string, names: readonly string[], source: string): string | undefined {
  if (names.includes(wanted)) return wanted;
  const alike = names.filter((name) => foldName(name) === foldName(wanted));
  if (alike.length > 1) {
    const choices = alike.map((name) => quote(name)).join(' or ');
    throw new BlockjoinError('AMBIGUOUS', `In ${source}, ${quote(wanted)} could be ${choices}. Spell it exactly.`);
  }
  return alike.at(0);
}

export function foldName(name: string): string {
  return name.normalize('NFC').toLowerCase().replaceAll(' ', '_');
}

export function unknownColumn(what: string, names: readonly string[], source: string): BlockjoinError {
  const shown = names.slice(0, NAMES_SHOWN).map((name) => (/^[\w.-]+$/.test(name) ? name : quote(name)));
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  const hint = SPARK_CSV.test(source) ? ' If it has no header, call its columns _c0, _c1 and so on.' : '';
  return new BlockjoinError(
    'UNKNOWN_COLUMN',
    `There is no column ${what} in ${source}. Its columns are: ${shown.join(', ')}${more}.${hint}`,
  );
}
