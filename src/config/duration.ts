const UNITS_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

/** Reads `500ms`, `10s`, `1h30m` or `7d` as milliseconds. A bare number is no duration: its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|[smhdw])/g)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== text) return undefined;
  return Math.round(parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNITS_MS[unit], 0));
}

/** The largest unit that fits, rounded down, as `kubectl` shows an age. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNITS_MS).findLast(([name, each]) => name !== 'w' && ms >= 2 * each) ?? ['ms', 1];
  return `${Math.floor(Math.max(0, ms) / size)}${unit}`;
}
