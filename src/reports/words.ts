/* Numbers and times as a report says them. */

export function grouped(count: number): string {
  return String(count).replace(/(?<!\.\d*)\B(?=(\d{3})+(?!\d))/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function percent(share: number): string {
  // 0% means none, and 100% all.
  if (share > 0 && share < 0.001) return '<0.1%';
  return `${Math.floor(share * 1000) / 10}%`;
}

const SPANS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

/** In the largest unit of which there are at least two. */
export function lengthOfTime(ms: number): string {
  const [unit, unitMs] = SPANS.find(([, each]) => ms >= 2 * each) ?? ['millisecond', 1];
  return counted(Number((ms / unitMs).toPrecision(3)), unit);
}

export function moment(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}
