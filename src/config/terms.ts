import * as z from 'zod';
import { printable, shortened } from '../base/errors.ts';
import type { Role } from '../base/roles.ts';
import { formatExpression } from '../join/attribution/expression.ts';
import type { Settings } from './pipeline.ts';
import type { PartySettings } from './spec.ts';

/** Settings by pipeline key, each as JSON, in a form that can be stored, sent and compared. */
export type Terms = Readonly<Record<string, string>>;

/** What both parties must have alike. It crosses in the handshake. */
export function agreedTerms({ partitions, join, blocks }: Settings): Terms {
  return termsOf({
    partitions,
    'join.minMatchingWindow': join.minMatchingWindow,
    'join.maxMatchingWindow': join.maxMatchingWindow,
    'join.reconcile': join.reconcile,
    'join.reconcileHorizon': `${join.reconcileHorizon / 1000}s`,
    'join.duplicates': join.duplicates,
    'join.on': join.on && formatExpression(join.on),
    'join.maxConversionDelay': join.maxConversionDelay && `${join.maxConversionDelay / 1000}s`,
    'join.partitionBy': join.partitionBy,
    'join.negatives.rate': join.negatives?.rate,
    'join.negatives.filter': join.negatives?.filter && formatExpression(join.negatives.filter),
    'join.private': join.private,
    'join.keys': join.keys?.map(({ name }) => name),
    'join.normalizeIds': join.keys?.map(({ normalize }) => normalize) ?? join.normalizeIds.toSorted(),
    'blocks.size': blocks.size,
  });
}

/** What decides a party's schema. It can be corrected until the first record has fixed that, and not after. */
export function schemaTerms(party: PartySettings, role: Role): Terms {
  return termsOf({
    [`${role}.id`]: party.id,
    [`${role}.time`]: party.time,
    [`${role}.timeFormat`]: party.timeFormat,
    [`${role}.timeZone`]: party.timeZone,
    [`${role}.phoneRegion`]: party.phoneRegion,
    [`${role}.sheet`]: party.sheet,
    [`${role}.columns`]: sorted(party.columns),
    [`${role}.sourceTopic`]: party.sourceTopic,
    [`${role}.messageFormat`]: party.messageFormat,
    [`${role}.unwrap`]: party.unwrap,
    [`${role}.keyColumn`]: party.keyColumn,
    [`${role}.timestampColumn`]: party.timestampColumn,
    [`${role}.select`]: party.select,
    [`${role}.drop`]: party.drop?.toSorted(),
    [`${role}.rename`]: sorted(party.rename),
  });
}

function sorted(byName: Readonly<Record<string, string>> | undefined): [string, string][] | undefined {
  return byName && Object.entries(byName).toSorted(([a], [b]) => (a < b ? -1 : 1));
}

/** What cannot change once a job exists: all that is agreed, and how this party's records are read and written. */
export function fixedTerms(settings: Settings, role: Role, party: PartySettings): Terms {
  const leaders = [...settings.exchanges.keys()];
  return {
    ...agreedTerms(settings),
    ...termsOf({
      // Release 0.1.0 looks for it here. The one among the schema's terms is the one that holds.
      [`${role}.messageFormat`]: party.messageFormat,
      [`${role}.blockFormat`]: party.blockFormat,
      [`${role}.blockCompression`]: party.blockCompression,
      [`${role}.rowsTopic`]: party.rowsTopic || undefined,
      [`${role}.statsBy`]: party.statsBy?.length ? party.statsBy.toSorted() : undefined,
      leaders: role === 'follower' && leaders.join() !== 'leader' ? leaders : undefined,
      'leader.timeGranularity': party.timeGranularity && `${party.timeGranularity / 1000}s`,
    }),
  };
}

/** A key that is not set is left out, so a release that adds a key still agrees with one that lacks it. */
function termsOf(values: Record<string, unknown>): Terms {
  const stated = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(stated.map(([key, value]) => [key, JSON.stringify(value)]));
}

/** Names each key on which two sets of terms differ, as in `partitions is 4 here and 2 there`. */
export function describeDifferences(ours: Terms, here: string, theirs: Terms, there: string): string | undefined {
  // Their text comes from the other party.
  const show = (text = 'not set'): string => printable(shortened(text, 200));
  const keys = [...new Set([...Object.keys(ours), ...Object.keys(theirs)])].filter((key) => ours[key] !== theirs[key]);
  const differences = keys.map((key) => `${show(key)} is ${show(ours[key])} ${here} and ${show(theirs[key])} ${there}`);
  return differences.slice(0, 10).join('; ') || undefined;
}

/** A term that lists names, where it is set. */
export function namesIn(terms: Terms, key: 'leaders' | 'join.keys'): string[] | undefined {
  return key in terms ? z.array(z.string()).parse(JSON.parse(terms[key])) : undefined;
}
