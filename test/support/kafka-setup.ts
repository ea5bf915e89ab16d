import { classPath, MissingTool } from '../../scripts/kafka/java.ts';
import { startBroker } from './kafka.ts';

/** Vitest's global setup: one broker for all test files, which find it in `BLOCKJOIN_BROKERS`. */
export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  const given = process.env.BLOCKJOIN_BROKERS;
  if (given === 'none') return undefined;

  try {
    await classPath();
  } catch (error) {
    if (!(error instanceof MissingTool) || process.env.CI === 'true') throw error;
    console.warn(`Skipping the tests that ${given ? 'start their own broker' : 'need Kafka'}. ${error.message}`);
    return undefined;
  }
  process.env.BLOCKJOIN_CAN_START_BROKER = 'true';
  if (given) return undefined;

  const broker = await startBroker();
  process.env.BLOCKJOIN_BROKERS = broker.brokers.join();
  return () => broker.close();
}
