import { library } from '../../base/libraries.ts';
import { ROLES, type Role } from '../../base/roles.ts';
import { normalizeId } from '../../records/ids.ts';
import { ID_NORMALIZATIONS, type IdNormalization } from '../../records/schema/schema.ts';
import { type Cause, groupBy, type Key, type KeyComparison, type Rewrite, type Twin, thinned } from './twins.ts';

/* Keys that have the same letters and digits. Twins are found loosely, and then the real steps are tried on them. */

/** What each step of `join.normalizeIds` makes up for. Completes "differ in …". */
const DIFFERENCES: Record<IdNormalization, string> = {
  trim: 'the spaces around them',
  nfc: 'how accents are encoded',
  lowercase: 'letter case',
  phone: 'the punctuation or the country code of phone numbers',
  integer: 'how numbers are written',
};

/** A step, or a party's `phoneRegion`. */
type Setting = IdNormalization | Role;

const TRIED_TWINS = 300;
/** A setting that fewer of the twins need is not worth a word. */
const LEAST_NEED = 0.02;
const PHONE = /^\+?[\d ()./-]{8,24}$/;
/** However a number is dialled, it ends in so many digits of its own. */
const PHONE_DIGITS = 8;

const listed = (items: readonly string[]): string => new Intl.ListFormat('en').format(items);

export const folded = (text: string): string =>
  text
    .trim()
    .normalize('NFC')
    .toLowerCase()
    .replace(/^\+?0*(\d{1,40})(?:\.0*)?$/, '$1');
export const bare = (text: string): string => folded(folded(text).replace(/[^\p{L}\p{M}\p{N}]/gu, '')) || text;
const dialled = (text: string): string => (PHONE.test(text.trim()) ? bare(text).slice(-PHONE_DIGITS) : bare(text));

/** @param inUse The steps that the job has already. */
export function spellingCauses(keys: KeyComparison, inUse: readonly IdNormalization[], key?: string): Cause[] {
  const [folding, baring, dialling] = [folded, bare, dialled].map(
    (each): Rewrite =>
      (parts) =>
        parts.map(each),
  );
  const region = regionOf(keys);
  const heals = (settings: readonly Setting[]) => (twin: Twin<Key>) => isHealed(twin, settings, region);
  // The last are the first to be done without.
  const all: Setting[] = ID_NORMALIZATIONS.filter((step) => step !== 'phone');
  if (region) all.push('phone', ...ROLES);

  const alike = [...keys.twins(folding), ...keys.twins(baring, folding)];
  const twins = [...alike, ...(region ? keys.twins(dialling, baring) : [])];
  const tried = thinned(twins, TRIED_TWINS);
  const curable = tried.filter(heals(all));
  const needed = all.reduceRight((kept, setting) => {
    const fewer = kept.filter((each) => each !== setting);
    return curable.filter(heals(fewer)).length >= (1 - LEAST_NEED) * curable.length ? fewer : kept;
  }, all);
  const healed = curable.filter(heals(needed));
  const others = tried.filter((twin) => !curable.includes(twin) && alike.includes(twin));

  const causeOf = (some: readonly Twin<Key>[], how: string, cure: string): Cause[] => {
    const matches = (keys.matchesOf(twins) * some.length) / tried.length;
    return some.length > 0 ? [{ kind: 'spelling', evidence: keys.describe(some[0], how), cure, matches }] : [];
  };
  const steps = ID_NORMALIZATIONS.filter((step) => needed.includes(step));
  const mayBePhones = others.at(0)?.leader.parts.some((text) => PHONE.test(text));
  const aside = mayBePhones ? ' (for phone numbers, with phone in join.normalizeIds and a phoneRegion)' : '';
  return [
    ...causeOf(
      healed,
      `differ in ${listed(steps.map((step) => DIFFERENCES[step]))}`,
      cureOf(needed, inUse, region, key),
    ),
    ...causeOf(others, 'differ in punctuation', `Writing them in the same way${aside}`),
  ];
}

/** The country of most of the phone numbers that say theirs. */
function regionOf({ samples }: KeyComparison): string | undefined {
  const numbers = ROLES.flatMap((role) =>
    samples[role].items.flatMap(({ parts }) => parts.filter((text) => /^\s*\+/.test(text) && PHONE.test(text.trim()))),
  );
  const countries = groupBy(thinned(numbers, TRIED_TWINS), (text) => {
    return library('libphonenumber-js').parsePhoneNumberFromString(text)?.getPossibleCountries().at(0);
  });
  return [...countries].sort(([, a], [, b]) => b.length - a.length).at(0)?.[0];
}

function isHealed(twin: Twin<Key>, settings: readonly Setting[], region: string | undefined): boolean {
  const normalize = ID_NORMALIZATIONS.filter((step) => settings.includes(step));
  const normal = (role: Role, part: number): Uint8Array =>
    normalizeId(Buffer.from(twin[role].parts[part]), {
      normalize,
      phoneRegion: settings.includes(role) ? region : undefined,
    });
  return twin.leader.parts.every((_, part) => Buffer.compare(normal('leader', part), normal('follower', part)) === 0);
}

function cureOf(
  needed: readonly Setting[],
  inUse: readonly IdNormalization[],
  region: string | undefined,
  key?: string,
): string {
  const added = ID_NORMALIZATIONS.filter((step) => needed.includes(step) && !inUse.includes(step));
  const flag = `--normalize-ids ${[...inUse, ...added].map((step) => (key === undefined ? step : `${key}:${step}`)).join()}`;
  const changes = [
    ...(added.length > 0 ? [`both parties add ${listed(added)} to join.normalizeIds (${flag})`] : []),
    ...ROLES.filter((role) => needed.includes(role)).map((role) => `the ${role} set its phoneRegion to ${region}`),
  ];
  return `Having ${listed(changes)}, in a new job,`;
}
