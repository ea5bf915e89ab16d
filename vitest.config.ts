import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const SLOW = /test\/(simulator|operations|release|conformance|ui\/page|log\/kafka-(cluster|managed))/;

const MOCKING = ['test/simulator/large-records.test.ts'];
const EACH = {
  setupFiles: ['test/support/strict-buffers.ts', 'test/support/clean-slate.ts'],
  testTimeout: 120_000,
  hookTimeout: 180_000,
};

/** Left to itself, a first run starts with the longest files, and ends waiting for a short one that takes minutes. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // To load and compile the product anew for every file would take minutes. Only a file that mocks a module needs that.
    projects: [
      { test: { ...EACH, name: 'shared', include: ['test/**/*.test.ts'], exclude: MOCKING, isolate: false } },
      { test: { ...EACH, name: 'alone', include: MOCKING } },
    ],
    globalSetup: ['test/support/kafka-setup.ts'],
    // More than two cores have room for, since many tests wait for a broker, a server or a timeout.
    maxWorkers: 4,
    sequence: { sequencer: SlowFirst },
  },
});
