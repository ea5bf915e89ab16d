/* Release 0.1.0 knows no parts. */
import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { fixedTerms } from '../../src/config/terms.ts';
import { KafkaLog } from '../../src/storage/log/kafka/kafka-log.ts';
import { partOf } from '../../src/storage/log/parts/part.ts';
import { closeAfterTest, message } from '../log/fixtures.ts';
import { brokers } from '../support/kafka.ts';
import { bothParties, entriesOf } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';

describe.skipIf(!brokers)('beside release 0.1.0', () => {
  test('a job that it began, with a partner that runs it, has whole messages and no fact that would stop it', async () => {
    const pair = await bothParties({ kafka: { brokers } });
    for (const job of Object.values(pair.jobs)) {
      const topics = job.topics.allHome(job.shape);
      await job.log.createTopics(topics);
      await job.log.parts.widen(topics.map(({ name }) => name));
      const terms = fixedTerms(job.settings, job.role, job.party);
      await job.ledger.settle('created', { instance: job.role, atMs: 0, software: '0.1.0', ...job.shape, terms });
      await job.ledger.settle('met', { peerInstance: job.peer, protocol: 1 });
    }
    const records = range(0, 1500).map(() => ({ id: randomBytes(500).toString('hex') }));
    const asMessage = (record) => ({ ...message(JSON.stringify(record)), contentType: 'application/json' });
    await pair.jobs.leader.log.append(pair.jobs.leader.at('raw'), records.map(asMessage));
    await pair.follower.produce(records.map((each, at) => ({ ...each, note: at ? '' : 'x'.repeat(2_000_000) })));
    await pair.finish();
    expect(await pair.work()).toMatchObject({ state: 'Finished', pairs: 1500 });

    const { topics, ledger } = pair.jobs.follower;
    const bare = closeAfterTest(new KafkaLog({ brokers }, () => {}));
    for (const topic of [topics.home('raw'), topics.exchange('ids', 'leader')]) {
      const entries = await entriesOf(bare, topic);
      expect(entries.filter(partOf)).toEqual([]);
      expect(Math.max(...entries.map(({ value }) => value.length))).toBeGreaterThan(1 << 20);
    }
    expect((await ledger.refresh()).needs).not.toContain('parts');
  });
});
