import { Worker as Thread } from 'node:worker_threads';
import * as z from 'zod';
import { BlockjoinError, type ErrorCode } from '../base/errors.ts';

/** What a thread needs to be one more worker. It reads the pipeline file itself. */
export const threadOrders = z.object({
  file: z.string(),
  role: z.string().optional(),
  job: z.string().optional(),
  logLevel: z.string(),
  metricsAddress: z.string().optional(),
});

export const threadNews = z.union([
  z.object({ log: z.string() }),
  z.object({ failure: z.object({ code: z.custom<ErrorCode>(), message: z.string() }) }),
]);

/** Runs a worker on a thread of its own. To its group it is a member like any other. */
export function runThread(
  orders: z.input<typeof threadOrders>,
  writeLog: (line: string) => void,
  signal: AbortSignal,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const thread = new Thread(new URL('./thread-main.js', import.meta.url), { workerData: orders });
    const stop = (): void => thread.postMessage('stop');
    let failure: unknown;
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop);
    thread.on('message', (message) => {
      const news = threadNews.parse(message);
      if ('log' in news) writeLog(news.log);
      else failure = new BlockjoinError(news.failure.code, news.failure.message);
    });
    thread.on('error', (error) => (failure = error));
    thread.on('exit', () => {
      signal.removeEventListener('abort', stop);
      if (failure) reject(failure);
      else resolve();
    });
  });
}
