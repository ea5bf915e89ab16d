import { parentPort, workerData } from 'node:worker_threads';
import { pino } from 'pino';
import type * as z from 'zod';
import { BlockjoinError } from '../base/errors.ts';
import { loadPipeline } from '../config/file.ts';
import { runWorkers, withSides } from './run.ts';
import { type threadNews, threadOrders } from './threads.ts';

const { file, logLevel, metricsAddress, ...options } = threadOrders.parse(workerData);
const tell = (news: z.input<typeof threadNews>): void => parentPort?.postMessage(news);
const logger = pino({ level: logLevel }, { write: (log) => tell({ log }) });
const stop = new AbortController();
parentPort?.once('message', () => stop.abort());

try {
  await withSides(await loadPipeline(file), { ...options, logger }, (sides) =>
    runWorkers(sides, stop.signal, metricsAddress),
  );
} catch (error) {
  if (!(error instanceof BlockjoinError)) throw error;
  tell({ failure: { code: error.code, message: error.message } });
} finally {
  parentPort?.unref();
}
