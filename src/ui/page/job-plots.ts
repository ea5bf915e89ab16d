import type { JobPage } from '../api.ts';
import type { Line, Plotted } from './chart.tsx';

/* What each chart of a job's page plots, or why it cannot. */

const ROUNDED = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 0 });

function overTime({ timesMs }: JobPage['history'], ...lines: Line[]): Plotted | string {
  return timesMs.length > 1 ? { timesMs, lines } : 'Nothing yet. This fills in once a worker runs.';
}

export function throughput({ history }: JobPage): Plotted | string {
  return overTime(
    history,
    { label: 'Read', tone: 'blue', values: history.readPerSecond },
    { label: 'Joined', tone: 'green', values: history.joinedPerSecond },
  );
}

export function joinRate({ history }: JobPage): Plotted | string {
  return overTime(history, { label: 'Joined', tone: 'green', values: history.joinRate });
}

export function lag({ history }: JobPage): Plotted | string {
  const lines: Line[] = [{ label: 'Pending', tone: 'amber', values: history.pending }];
  if (history.backlog) lines.push({ label: 'Backlog', tone: 'violet', values: history.backlog });
  return overTime(history, ...lines, { label: 'Raw', tone: 'blue', values: history.lag });
}

export function windowSize({ history }: JobPage): Plotted | string {
  return overTime(
    history,
    { label: 'Leader', tone: 'blue', values: history.windows?.leader ?? [] },
    { label: 'Follower', tone: 'violet', values: history.windows?.follower ?? [] },
  );
}

/** Of several leaders, the chart has the one with the fewest matches, which the explanation lists first. */
export function distancesSubtitle({ explanation: { leaders = {} } }: JobPage): string {
  const leader = Object.keys(leaders).at(0);
  return `Matches${leader ? ` with ${leader}` : ''}, by records out of order`;
}

export function distances({ explanation: { distances: buckets }, status }: JobPage): Plotted | string {
  if (buckets.length === 0) return status.pairs > 0 ? 'This join does not measure it.' : 'Nothing has matched.';
  const lines: Line[] = [{ label: 'Found', tone: 'green', values: buckets.map(({ found }) => found) }];
  if (buckets.some(({ missed }) => missed > 0)) {
    lines.push({ label: 'Missed by the window', tone: 'red', values: buckets.map(({ missed }) => missed) });
  }
  return { labels: buckets.map(({ upToRows }) => ROUNDED.format(upToRows)), lines };
}
