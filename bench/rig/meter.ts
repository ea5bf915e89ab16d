import { readFileSync } from 'node:fs';
import type { Child } from './child.ts';

/** Linux reports CPU time in hundredths of a second, whatever the kernel's own tick. */
const TICKS_PER_SECOND = 100;
const SAMPLE_MS = 20;

export interface Cost {
  readonly seconds: number;
  /** Of all the contender's processes and threads, in user and in system mode. */
  readonly cpuSeconds: number;
  readonly brokerCpuSeconds: number;
  /** The highest `RssAnon` of any one process. */
  readonly peakMb: number;
}

/** Starts measuring. The processes may exit before the returned function stops it, but no other child may. */
export function startMeter(children: readonly Child[], brokerPid?: number): () => Cost {
  const read = () => ({
    seconds: performance.now() / 1000,
    cpuSeconds: children.reduce(
      (sum, child) => sum + (child.hasExited ? 0 : cpuSecondsOf(child.process.pid)),
      cpuSecondsOf(process.pid, 'ended children'),
    ),
    brokerCpuSeconds: brokerPid ? cpuSecondsOf(brokerPid) : 0,
  });
  let peakMb = 0;
  const sample = () => (peakMb = Math.max(peakMb, ...children.map((child) => anonymousMbOf(child.process.pid))));
  const sampling = setInterval(sample, SAMPLE_MS).unref();
  const before = read();
  return () => {
    clearInterval(sampling);
    const after = read();
    return {
      seconds: after.seconds - before.seconds,
      cpuSeconds: after.cpuSeconds - before.cpuSeconds,
      brokerCpuSeconds: after.brokerCpuSeconds - before.brokerCpuSeconds,
      peakMb: sample(),
    };
  };
}

/** What processes that have just been started cost, up to their successful end. */
export async function costOf(children: readonly Child[], brokerPid?: number): Promise<Cost> {
  const stop = startMeter(children, brokerPid);
  await Promise.all(children.map((child) => child.output()));
  return stop();
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function medianCost(costs: readonly Cost[]): Cost {
  const of = (key: keyof Cost) => median(costs.map((cost) => cost[key]));
  return {
    seconds: of('seconds'),
    cpuSeconds: of('cpuSeconds'),
    brokerCpuSeconds: of('brokerCpuSeconds'),
    peakMb: of('peakMb'),
  };
}

function cpuSecondsOf(pid: number | undefined, whose: 'own' | 'ended children' = 'own'): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  // After the program's name, utime is the twelfth field. Then come stime, cutime and cstime.
  const [user, system] = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(whose === 'own' ? 11 : 13);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

function anonymousMbOf(pid: number | undefined): number {
  try {
    const kibibytes = /RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1] ?? 0;
    return (Number(kibibytes) * 1024) / 1e6;
  } catch {
    // It has exited.
    return 0;
  }
}
