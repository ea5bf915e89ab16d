import { expect, test, vi } from 'vitest';
import { Cluster } from '../../src/storage/log/kafka/cluster.ts';
import { openLog } from '../../src/storage/log/open.ts';
import { notFound } from '../../src/storage/log/rules.ts';
import { brokers } from '../support/kafka.ts';
import { uniqueName } from '../support/samples.ts';
import { closeAfterTest } from './fixtures.ts';

test.skipIf(!brokers)('making a topic outlasts a broker that has yet to hear of it', async () => {
  const [log, name] = [closeAfterTest(await openLog({ brokers })), uniqueName()];
  const lagging = vi.spyOn(Cluster.prototype, 'leader').mockRejectedValueOnce(notFound(`topic ${name}`, log.address));
  await log.createTopics([{ name, partitions: 2 }]).finally(() => lagging.mockRestore());
  expect(await log.partitionCount(name)).toBe(2);
});
