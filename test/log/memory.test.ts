import { expect, onTestFinished, test, vi } from 'vitest';
import { MemoryLog } from '../support/memory-log.ts';
import { keepsTheContract } from './contract.ts';
import { FOREVER_MS, newTopic } from './fixtures.ts';

const shared = new MemoryLog();
keepsTheContract(() => shared.connect());

test('under fake timers, a wait lasts as long as the fake clock says', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const log = new MemoryLog();
  const ended = vi.fn();
  void log.read(await newTopic(log), 0, { waitMs: FOREVER_MS }).then(ended);

  await vi.advanceTimersByTimeAsync(FOREVER_MS - 1);
  expect(ended).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(ended).toHaveBeenCalled();
});
