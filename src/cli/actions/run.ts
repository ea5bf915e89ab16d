import { loadPipeline } from '../../config/file.ts';
import { summarize } from '../../reports/summary.ts';
import { runWorkers, together, withSides } from '../../worker/run.ts';
import { runThread } from '../../worker/threads.ts';
import type { FormatFlag, JobFlags } from '../flags.ts';
import { openLogger, writeLog } from '../logging.ts';
import { printReport } from '../print.ts';
import { stopSignal } from '../signals.ts';
import { summaryLines } from '../summary-text.ts';

interface RunFlags extends JobFlags, FormatFlag {
  readonly threads: number;
  readonly logLevel: string;
}

export async function run(flags: RunFlags): Promise<void> {
  const { file, role, job, logLevel } = flags;
  const signal = stopSignal('interrupts');
  const pipeline = await loadPipeline(file);
  await withSides(pipeline, { role, job, logger: openLogger(logLevel) }, async (sides) => {
    const threads = Math.min(flags.threads, pipeline.partitions);
    const others = Array.from(
      { length: threads - 1 },
      () => (stop: AbortSignal) => runThread({ file, role, job, logLevel }, writeLog, stop),
    );
    await together([(stop) => runWorkers(sides, stop), ...others], signal);
    if (signal.aborted) return;
    const summary = await summarize(sides);
    await printReport(summary, flags, () => [
      ...summaryLines(summary),
      '',
      ...sides.map((side) => `The ${side.role}'s blocks are in ${side.store.addressOf()}`),
    ]);
  });
}
