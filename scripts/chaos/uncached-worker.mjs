// `blockjoin run`, with no memory for records or journals, so that every stage has to go back to the log.
import { pino } from 'pino';
import { WORKER_MEMORY } from '../../dist/base/limits.js';
import { loadPipeline, run } from '../../dist/index.js';

const [file, role] = process.argv.slice(2);
Object.assign(WORKER_MEMORY, { rows: 0, handover: 0 });
try {
  await run(await loadPipeline(file), { role, logger: pino(process.stderr) });
} catch (error) {
  console.error(`blockjoin: ${error.message}`);
  process.exitCode = 1;
}
