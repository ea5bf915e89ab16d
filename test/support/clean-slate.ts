import { afterAll, vi } from 'vitest';

// Test files share a process, so none may leave it changed.
afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});
