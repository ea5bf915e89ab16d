const UNITS_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

/** Fedlearner's units, in capitals: years of 360 days, months of 30, days, hours, minutes (`N`) and seconds. */
const FEDLEARNER = /^(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:(\d+)H)?(?:(\d+)N)?(?:(\d+)S)?$/;
const FEDLEARNER_UNITS_MS = [360 * UNITS_MS.d, 30 * UNITS_MS.d, UNITS_MS.d, UNITS_MS.h, UNITS_MS.m, UNITS_MS.s];

/** Reads `7D` or `1N20S` as milliseconds. */
export function parseFedlearnerDuration(text: string): number | undefined {
  const amounts = FEDLEARNER.exec(text)?.slice(1);
  return amounts?.reduce((sum, amount, unit) => sum + Number(amount ?? 0) * FEDLEARNER_UNITS_MS[unit], 0);
}

/** Reads `500ms`, `10s`, `1h30m` or `7d` as milliseconds. A bare number is no duration: its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|[smhdw])/g)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== text) return undefined;
  return Math.round(parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNITS_MS[unit], 0));
}
