import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { canStartBroker } from '../support/kafka.ts';

function runKafka(args: string[], env = {}) {
  const options = { env: { ...process.env, ...env }, encoding: 'utf8' } as const;
  const { status, stderr } = spawnSync(process.execPath, ['--import', 'tsx', 'scripts/kafka.ts', ...args], options);
  return { status, stderr };
}

test('npm run kafka says what to install when there is no Java', () => {
  expect(runKafka([], { JAVA_HOME: 'nowhere' })).toEqual({
    status: 1,
    stderr: expect.stringMatching(/^.*Install a JDK.*\n$/),
  });
});

test.skipIf(!canStartBroker)('npm run kafka says so when its port is taken', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');

  const port = String(server.address().port);
  expect(runKafka(['--port', port])).toEqual({
    status: 1,
    stderr: `Port ${port} is taken. Is Kafka running already?\n`,
  });
});
