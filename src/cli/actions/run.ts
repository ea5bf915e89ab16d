import { merge } from 'rxjs';
import { hasCode } from '../../base/errors.ts';
import { titleOf } from '../../base/roles.ts';
import { loadPipeline } from '../../config/file.ts';
import type { Job } from '../../job/job.ts';
import { summarize } from '../../reports/status/summary.ts';
import type { Listening } from '../../ui/listen.ts';
import { giveUpOnPartner } from '../../worker/partner-timeout.ts';
import { logBlinding, runWorkers, together, withSides } from '../../worker/run.ts';
import { runThread } from '../../worker/threads.ts';
import { tuneEngine } from '../engine.ts';
import type { FormatFlag, JobFlags } from '../flags.ts';
import { openLogger, writeLog } from '../logging.ts';
import { printReport } from '../print.ts';
import { stopSignal } from '../signals.ts';
import { summaryLines } from '../summary-text.ts';

interface RunFlags extends JobFlags, FormatFlag {
  readonly threads: number;
  readonly partnerTimeout?: number;
  readonly logLevel: string;
  readonly metricsPort?: number;
  readonly metricsHost: string;
}

export async function run(flags: RunFlags): Promise<void> {
  const { file, role, job, logLevel, partnerTimeout } = flags;
  tuneEngine();
  const signal = stopSignal('interrupts');
  const pipeline = await loadPipeline(file);
  await withSides(pipeline, { role, job, logger: openLogger(logLevel) }, async (sides) => {
    const metrics = await serveMetrics(sides, flags);
    const metricsAddress = metrics?.address;
    const threads = Math.min(flags.threads, pipeline.partitions);
    const others = Array.from(
      { length: threads - 1 },
      () => (stop: AbortSignal) => runThread({ file, role, job, logLevel, metricsAddress }, writeLog, stop),
    );
    const deadlines = partnerTimeout ? sides.map((side) => giveUpOnPartner(side, partnerTimeout)) : [];
    const meanwhile = merge(logBlinding(sides), ...deadlines);
    const shortfall = await together([(stop) => runWorkers(sides, stop, metricsAddress), ...others], signal, meanwhile)
      // The job has finished all the same, so it has a summary.
      .catch((error: unknown) => (hasCode(error, 'TOO_MANY_REJECTS') ? error : Promise.reject(error)))
      .finally(() => metrics?.close());
    if (signal.aborted) return;
    const summary = await summarize(sides);
    await printReport(summary, flags, () => [
      ...summaryLines(summary),
      '',
      ...sides.map((side) => `The ${titleOf(side.partyName)}'s blocks are in ${side.store.addressOf()}`),
    ]);
    if (shortfall) throw shortfall;
  });
}

async function serveMetrics(sides: readonly Job[], flags: RunFlags): Promise<Listening | undefined> {
  if (flags.metricsPort === undefined) return undefined;
  const { servePrometheus } = await import('../../ui/prometheus.ts');
  const server = await servePrometheus(sides, { host: flags.metricsHost, port: flags.metricsPort });
  sides[0].logger.info({ metricsAddress: server.address }, `Metrics are at http://${server.address}/metrics`);
  return server;
}
