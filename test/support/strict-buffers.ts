import { vi } from 'vitest';

/**
 * A real pool leaves small buffers alone, and may take long to lend one again. Here every buffer starts as rubbish and
 * is rubbish again once recycled, so a test of any size shows a view that was kept.
 */
vi.mock('../../src/base/buffers.ts', async (actual) => {
  // This runs again for each test file, while modules that are loaded already keep what it gave before.
  const lent = (globalThis.lentBuffers ??= new WeakSet());
  return {
    ...(await actual()),
    BufferPool: class {
      borrow(size) {
        const bytes = Buffer.alloc(size, 0xcc);
        lent.add(bytes.buffer);
        return bytes;
      }
    },
    recycle({ buffer }) {
      if (lent.delete(buffer)) new Uint8Array(buffer).fill(0xdd);
    },
  };
});
