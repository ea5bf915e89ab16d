import { quote } from '../../base/errors.ts';
import { peerOf, type Role } from '../../base/roles.ts';
import { counted, percent } from '../words.ts';
import type { Cause } from './twins.ts';

/* What can be said of a party's ids without the other's. */

type Ids = readonly string[];

/** A way of writing an id that one party may have and the other not. */
interface Habit {
  /** Completes "ids that …". */
  readonly does: string;
  readonly shows: RegExp;
  readonly undo: (id: string) => string;
  /** The step of `join.normalizeIds` that does the same. */
  readonly step: string;
}

const HABITS: readonly Habit[] = [
  { does: 'have spaces around them', shows: /^\s|\s$/, undo: (id) => id.trim(), step: 'trim' },
  { does: 'end in .0', shows: /^-?\d+\.0+$/, undo: (id) => id.replace(/\.0+$/, ''), step: 'integer' },
  { does: 'have leading zeros', shows: /^0\d+$/, undo: (id) => id.replace(/^0+\B/, ''), step: 'integer' },
  { does: 'have upper-case letters', shows: /\p{Lu}/u, undo: (id) => id.toLowerCase(), step: 'lowercase' },
  {
    does: 'have accents as separate characters',
    shows: /\p{Script=Latin}\p{Mn}/u,
    undo: (id) => id.normalize('NFC'),
    step: 'nfc',
  },
];

/** By the length of the digest in hexadecimal. */
const HASHES = new Map([
  [32, 'MD5'],
  [40, 'SHA-1'],
  [64, 'SHA-256'],
  [128, 'SHA-512'],
]);

/** A habit of fewer ids than this explains no low join rate. */
const NOTABLE_SHARE = 0.05;
/** So many joined ids must lack a habit before that counts against it. */
const LEAST_WITNESSES = 50;

/**
 * The habits that no joined id has, of ids that would look like the joined ones without it.
 * @param total How many records the party has.
 */
export function compareWithJoined(role: Role, own: Ids, joined: Ids, total: number): Cause[] {
  if (joined.length < LEAST_WITNESSES) return [];
  const [label = ''] = /^\D*/.exec(joined.reduce(commonStart)) ?? [];
  const usual = new Set(joined.join(''));
  const lengths = new Set(joined.map(({ length }) => length));
  const fitsIn = (id: string): boolean =>
    id.startsWith(label) && lengths.has(id.length) && Array.from(id).every((each) => usual.has(each));
  return HABITS.flatMap(({ does, shows, undo, step }) => {
    const odd = own.filter((id) => shows.test(id) && fitsIn(undo(id)));
    const share = odd.length / own.length;
    if (share < NOTABLE_SHARE || joined.some((id) => shows.test(id))) return [];
    const contrast = `and none of ${counted(joined.length, 'sampled id')} that joined does`;
    return {
      kind: 'spelling',
      evidence: `${percent(share)} of the ${role}'s ids ${does}, as in ${quote(odd[0])}, ${contrast}.`,
      cure: `If the ${peerOf(role)} has those examples, having both parties add ${step} to join.normalizeIds, in a new job,`,
      matches: share * total,
      isGuess: true,
    };
  });
}

export function commonStart(a: string, b: string): string {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return a.slice(0, length);
}

/** What a person should compare with the other party's. */
export function describeIds(role: Role, own: Ids, columns: readonly string[] = []): string {
  const hash = hashOf(own);
  const habits = HABITS.flatMap(({ does, shows }) => {
    const share = own.filter((id) => shows.test(id)).length / own.length;
    return share < NOTABLE_SHARE ? [] : `${percent(share)} ${does}`;
  });
  const notes = [...(hash ? [`they look like ${hash} hashes`] : []), ...habits];
  const source = columns.length > 0 ? `, from ${columns.map((column) => quote(column)).join(' and ')},` : '';
  return `The ${role}'s ids${source} look like ${quote(own[0])}${notes.length > 0 ? `: ${notes.join('; ')}` : ''}.`;
}

export function hashOf(ids: Ids): string | undefined {
  const { length } = ids.at(0) ?? '';
  const digests = ids.filter((id) => id.length === length && /^(?=.*[a-f])[\da-f]+$/i.test(id));
  return digests.length >= 0.9 * ids.length ? HASHES.get(length) : undefined;
}
