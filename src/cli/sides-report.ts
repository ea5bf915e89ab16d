import { byParty, type PartyLabel, partyIn, ROLES } from '../base/roles.ts';
import type { FormatFlag } from './flags.ts';
import { printReport } from './print.ts';

/**
 * Prints one party's report as it is, and several under the keys `leader` or `leaders`, and `follower`.
 * @param together What only the reports together say.
 */
export function printSides<T extends PartyLabel>(
  reports: readonly T[],
  flags: FormatFlag,
  linesOf: (report: T) => readonly string[],
  together: { readonly fields: object; readonly lines: readonly string[] } = { fields: {}, lines: [] },
): Promise<void> {
  if (reports.length === 1) return printReport(reports[0], flags, () => linesOf(reports[0]));
  const inOrder = reports.toSorted((a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role));
  const all = { ...together.fields, ...byParty(inOrder.map((report) => [partyIn(report), report] as const)) };
  const sections = [...inOrder.map(linesOf), together.lines].filter(({ length }) => length > 0);
  return printReport(all, flags, () => sections.flatMap((lines) => ['', ...lines]).slice(1));
}
