import { describe, expect, test } from 'vitest';
import { drive, ROUGH } from '../join/drive.ts';
import { readRecallTable, readWorkload } from './recall-table.ts';

const folder = process.env.BLOCKJOIN_CONFORMANCE_DIR;

describe('the window alone reaches its target recall', () => {
  if (!folder) {
    test.skip('on the reference workloads: set BLOCKJOIN_CONFORMANCE_DIR to the folder that holds them');
    return;
  }
  const table = readRecallTable(folder);

  test.each([...new Set(table.map(({ workload }) => workload))])('on %s, from files and from a live log', (name) => {
    const input = readWorkload(folder, name);
    for (const { window, common, target } of table.filter(({ workload }) => workload === name)) {
      for (const conditions of [{}, { ...ROUGH, late: 'leader' }, { ...ROUGH, late: 'follower', seed: 2 }]) {
        const { pairs, mostHeld } = drive(input, window, conditions);
        expect(pairs.leader.length / common).toBeGreaterThanOrEqual(target);
        expect(mostHeld).toBeLessThanOrEqual(window.maxMatchingWindow);
      }
    }
  });
});
