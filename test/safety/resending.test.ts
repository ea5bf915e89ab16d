import { BehaviorSubject } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BlockjoinError } from '../../src/base/errors.ts';
import { send } from '../../src/stages/exchange/send.ts';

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
