// Runs a job on three real brokers through kills, a freeze, elections and an outage, and checks that it kept its promises.
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { messageOf } from '../src/base/errors.ts';
import { wholeNumber } from '../src/cli/flags.ts';
import { runStorm } from './chaos/storm.ts';
import { Broker } from './kafka/broker.ts';

const { seed, records, kills, elections, cache } = new Command('npm run chaos --')
  .option('--seed <n>', 'fixes the input and the faults', wholeNumber(0, 2 ** 31), randomInt(1_000_000))
  .option('--records <n>', 'for each party: a multiple of 5', wholeNumber(5000, 20_000_000), 1_000_000)
  .option('--kills <n>', 'of workers and producers', wholeNumber(1, 200), 50)
  .option('--elections <n>', 'how often one broker is lost', wholeNumber(0, 50), 5)
  .option('--no-cache', 'the workers keep nothing between their stages')
  .parse()
  .opts();

const startedMs = Date.now();
const tell = (news: string) => console.error(`${((Date.now() - startedMs) / 1000).toFixed(0).padStart(4)} s  ${news}`);
const directory = mkdtempSync(join(tmpdir(), 'blockjoin-chaos-'));
const cluster = await Broker.createCluster(3, (index) => ({ directory: join(directory, `kafka-${index + 1}`) }));
tell(`Seed ${seed}. Starting Kafka in ${directory}`);
try {
  await Promise.all(cluster.map((broker) => broker.start()));
  const options = { cluster, directory, seed, records, kills, elections, cache, outages: 1, tell };
  const { killed, blocks, pairs, isCheckedIndependently } = await runStorm(options);
  console.log(
    `Seed ${seed} passed: ${killed.workers} workers and ${killed.producers} producers killed, a freeze, ` +
      `${elections} brokers lost and an outage. All ${pairs} pairs are aligned in ${blocks} blocks, each announced once and never changed.` +
      (isCheckedIndependently ? ' check-blocks agrees.' : ''),
  );
} catch (error) {
  console.error(`Seed ${seed} failed. The blocks and the brokers' data stay in ${directory}.\n${messageOf(error)}`);
  process.exitCode = 1;
}
await Promise.all(cluster.map((broker) => broker.stop('SIGKILL')));
if (!process.exitCode) rmSync(directory, { recursive: true });
process.exit();
