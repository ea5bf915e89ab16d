import { BehaviorSubject } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BlockjoinError } from '../../src/base/errors.ts';
import { Status } from '../../src/protocol/messages.ts';
import { send } from '../../src/stages/exchange/send.ts';
import { bothParties, entriesOf, eventually } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';

/** A sender whose journal retention has trimmed up to message 3, and whose partner has said nothing. */
function sender() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const outbox = {
    head: { next: 4 },
    async *follow(from) {
      if (from < 3) throw new BlockjoinError('TRUNCATED', 'It is gone.');
      yield { message: from, bytes: 1 };
    },
  };
  const channel = { topic: 'ids', crossing: (message) => message, outbox: { codec: { encode: String } } };
  const peer = new BehaviorSubject({ wanted: {}, resends: {} });
  const [append, error] = [vi.fn(async () => {}), vi.fn()];
  send({ channel, outbox, log: { append }, at: {}, peer }).subscribe({ error });
  const hear = async (ids) => {
    await vi.advanceTimersByTimeAsync(60_000);
    peer.next({ wanted: { ids }, resends: {} });
    await vi.advanceTimersByTimeAsync(60_000);
  };
  return { append, error, hear };
}

test("a sender waits for a silent partner's word on what retention has trimmed", async () => {
  const { append, error, hear } = sender();
  await hear(3);
  expect([append.mock.calls, error.mock.calls]).toEqual([[[{}, [{ key: null, value: '3' }]]], []]);
});

test('it fails if the partner does want that', async () => {
  const { error, hear } = sender();
  await hear(1);
  expect(error.mock.calls).toMatchObject([[{ code: 'TRUNCATED' }]]);
});

test("an earlier report that arrives late cannot, through compaction, replace a party's word that it is ready", async () => {
  const pair = await bothParties({ partitions: 1 });
  const working = pair.work();
  const [{ log }] = pair.jobs.leader.links;
  const at = pair.jobs.leader.links[0].at('follower-status');
  const reports = async () =>
    (await entriesOf(log, at.topic)).filter(({ value }) => Status.decode(value).progress !== null);
  const early = await eventually(async () => {
    const found = await reports();
    expect(found).not.toEqual([]);
    return found;
  });
  await pair.finish();
  await working;
  await log.append(at, early);
  expect((await reports()).map(({ value }) => Status.decode(value).progress.ready)).toContain(true);
});

test('junk on the exchange does not keep retention from trimming it', async () => {
  const pair = await bothParties({ partitions: 1, retention: '1s', blocks: { interval: '100ms' } });
  const [link] = pair.jobs.leader.links;
  void pair.work();
  await pair.add('follower', range(0, 5));
  await eventually(async () => expect((await pair.jobs.leader.ledger.refresh()).met).toBeDefined());
  const at = link.at('ids');
  for (const count of [1, 2]) {
    await pair.add('leader', [count]);
    await eventually(async () => expect(await link.log.end(at)).toBeGreaterThanOrEqual(count));
  }
  await link.log.append(at, Array(20).fill({ key: null, value: Buffer.of(255) }));
  await eventually(async () => expect((await link.log.bounds(at)).start).toBeGreaterThan(0));
});
