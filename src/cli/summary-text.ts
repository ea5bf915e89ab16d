import { type PartyName, partyEntries } from '../base/roles.ts';
import type { Produced } from '../ingest/producer.ts';
import type { ValueStats } from '../protocol/breakdowns.ts';
import { joinRateOf } from '../protocol/manifest.ts';
import type { KeyCounts } from '../reports/status/by-key.ts';
import type { Summary } from '../reports/status/summary.ts';
import { counted, grouped, percent } from '../reports/words.ts';
import { table } from './print.ts';

export function summaryLines(summary: Summary): string[] {
  const { name, state, pairs, blocks, recovered, negatives } = summary;
  const extras = [
    recovered > 0 ? `, ${grouped(recovered)} of them found by reconciliation` : '',
    negatives > 0 ? `, and ${counted(negatives, 'negative')}` : '',
  ].join('');
  const parties = partyEntries(summary);
  const rows = parties.map(([party, counts]) => {
    const { read, joined, unmatched, duplicates, rejected, pending } = counts;
    return [party, read, joined, unmatched, duplicates, rejected, pending, percent(joinRateOf(counts))];
  });
  return [
    `${name} is ${state}: ${counted(pairs, 'pair')}${extras}${extras ? ',' : ''} in ${counted(blocks, 'block')}.`,
    ...byKeyLines(summary),
    '',
    ...table([['', 'read', 'joined', 'unmatched', 'duplicates', 'rejected', 'pending', 'join rate'], ...rows]),
    ...parties.flatMap(([party, { statsBy }]) => breakdownLines(party, statsBy)),
    ...(summary.evaluations === undefined ? [] : ['', evaluationsLine(summary.evaluations, parties.length)]),
  ];
}

/** One party's summary does not say how many leaders there are. */
function evaluationsLine(evaluations: number, parties: number): string {
  const ids = counted(evaluations, 'blinded id');
  if (parties === 1) return `${ids} of the follower ${evaluations === 1 ? 'was' : 'were'} evaluated.`;
  return `${parties > 2 ? 'Each' : 'The'} leader evaluated ${ids}.`;
}

function byKeyLines({ pairsByKey }: KeyCounts): string[] {
  return pairsByKey ? ['', ...table([['matched on', 'pairs'], ...Object.entries(pairsByKey)])] : [];
}

/** A table for each column of a party's `statsBy`. */
export function breakdownLines(party: PartyName, statsBy: Record<string, ValueStats[]> = {}): string[] {
  return Object.entries(statsBy).flatMap(([column, stats]) => {
    const rows = stats.map(({ value, read, joined, joinRate }) => [
      value === null ? '(all others)' : value || '(missing)',
      read,
      joined,
      percent(joinRate),
    ]);
    return ['', ...table([[`${party}'s ${column}`, 'read', 'joined', 'join rate'], ...rows])];
  });
}

/** What the user should hear of an input, beyond its counts. */
export function noticeLines({ warnings, rejects, rejected }: Produced): string[] {
  const more =
    rejects.length > 0 && rejected > rejects.length
      ? [`… and ${counted(rejected - rejects.length, 'more reject')}.`]
      : [];
  return [
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...rejects.map(({ origin, reason }) => `Rejected ${origin}: ${reason}`),
    ...more,
  ];
}
