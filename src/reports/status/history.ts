import type { JobLog } from '../../job/job-log.ts';
import { jsonCodec } from '../../protocol/codec.ts';
import { pointsEvent } from '../../protocol/events.ts';
import type { Entry } from '../../storage/log/log.ts';
import { PROGRESS_COMPONENT, progressOf, SAMPLE_MS } from '../../tracking/progress.ts';
import { type History, resample, type Sample } from './resample.ts';
import type { Look } from './status.ts';
import { Tail } from './tail.ts';

/** How far back a history reaches: this many samples of all partitions together, or the least of each. */
const SAMPLES = { all: 4000, least: 30 };
const MAX_STEPS = 240;

const Points = jsonCodec('Event', pointsEvent);
/** The key of the workers' points. A program may have a component of the same name, but not these namespaces too. */
const PROGRESS_KEY = new RegExp(String.raw`,"${PROGRESS_COMPONENT}",null,0,"partition-(\d+)"]$`);

/** A job's past, from the workers' samples. It ends with the figures of the look that it is given. */
export class HistoryReader {
  readonly #tail;

  constructor(partitions: number) {
    this.#tail = new Tail('metrics', Math.max(SAMPLES.all, SAMPLES.least * partitions), sampleIn);
  }

  async read(job: JobLog, { status, checkpoints, roster }: Look): Promise<History> {
    const { items, cut, isCaughtUp } = await this.#tail.refresh(job);
    const all = items.flat().sort((a, b) => a.atMs - b.atMs);
    if (all.length === 0 || !isCaughtUp) return resample([], []);
    const fromMs = Math.max(all[0].atMs, ...cut.flatMap((index) => items[index].at(0)?.atMs ?? []));
    const lastMs = Math.max(...checkpoints.map(({ committedMs }) => committedMs), all[all.length - 1].atMs);
    const toMs = status.endedAt ? lastMs : Math.max(lastMs, Date.now());

    const partitions = checkpoints.map((): Sample[] => []);
    for (const sample of all) partitions.at(sample.of)?.push(sample);
    const upToNow = checkpoints.map((checkpoint, index) => {
      const { committedMs } = checkpoint;
      const earlier = partitions[index].filter(({ atMs }) => atMs <= committedMs);
      const values = { ...earlier.at(-1)?.values, ...progressOf(job.role, checkpoint) };
      const now = { atMs: toMs, values: { ...values, lag: status.partitions[index].lag } };
      return [...earlier, { atMs: committedMs, values }, now];
    });
    const watches = roster.map(({ status: fate, startedAt, heartbeatAt }) => ({
      fromMs: Date.parse(startedAt),
      toMs: fate === 'Running' ? Infinity : Date.parse(heartbeatAt),
    }));
    return resample(upToNow, stepsBetween(fromMs, toMs), watches);
  }
}

function sampleIn({ key, value }: Entry): (Sample & { readonly of: number }) | undefined {
  const [, partition] = PROGRESS_KEY.exec(String(key)) ?? [];
  const series = partition ? Points.decode(value).series.filter(({ points }) => points.length > 0) : [];
  if (series.length === 0) return undefined;
  const values = Object.fromEntries(series.map(({ name, points: [[, y]] }) => [name, Number(y)]));
  return { of: Number(partition), atMs: series[0].points[0][0], values };
}

function stepsBetween(fromMs: number, toMs: number): number[] {
  const steps = Math.min(Math.max(2, Math.round((toMs - fromMs) / SAMPLE_MS)), MAX_STEPS, toMs - fromMs);
  return Array.from({ length: steps + 1 }, (_, step) => fromMs + ((toMs - fromMs) * step) / (steps || 1));
}
