/** One figure against its target. */
export interface Verdict {
  readonly measure: string;
  readonly value: number;
  readonly unit: string;
  readonly bound: 'at least' | 'at most' | 'under';
  readonly target: number;
  readonly met: boolean;
}

export function judge(measure: string, value: number, bound: Verdict['bound'], target: number, unit = '×'): Verdict {
  const met = { 'at least': value >= target, 'at most': value <= target, under: value < target }[bound];
  return { measure, value, unit, bound, target, met };
}

/** The promise that a process stays within, whatever the input or the backlog. */
export function judgeMemory(measure: string, peakMb: number): Verdict {
  return judge(measure, peakMb, 'under', 400, 'MB');
}
