import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, vi } from 'vitest';
import { ROLES } from '../../src/base/roles.ts';
import { createKeyFile } from '../../src/privacy/key-file.ts';
import perform from '../../src/privacy/perform.ts';
import { testSeeds } from './seeds.ts';
import { windowScenario } from './window-scenario.ts';

const { BLOCK_BYTES } = vi.hoisted(() => ({ BLOCK_BYTES: 4096 }));
vi.mock('../../src/base/limits.ts', async (original) => ({
  ...(await original()),
  blockBytesFor: () => BLOCK_BYTES,
  largeBytesFor: () => 500,
}));

const folder = mkdtempSync(join(tmpdir(), 'blockjoin-test-'));
const keyFile = join(folder, 'leader.key');
createKeyFile(keyFile);
afterAll(() => rmSync(folder, { recursive: true }));

/** Some records of either party have a long `pad`. */
function largeScenario(random) {
  const plan = windowScenario(random, 60);
  const isPrivate = random() < 0.3;
  for (const role of ROLES) {
    const share = [0, 0.1, 0.9][Math.floor(random() * 3)];
    for (const record of plan.records[role].filter((each) => !Buffer.isBuffer(each)))
      record.pad = 'x'.repeat(random() < share ? 600 + 4000 * random() ** 2 : 1);
  }
  return {
    ...plan,
    spec: { ...plan.spec, join: { ...plan.spec.join, private: isPrivate }, leader: isPrivate ? { keyFile } : {} },
    surroundings: { cipher: { lanes: 1, perform: async (operation) => perform(operation) } },
    check(result) {
      for (const role of ROLES) {
        const pads = result.rows[role].map(({ pad }) => (pad.length > 1 ? pad.length : 0));
        for (const { exampleIds, blockId } of result.metas) {
          const large = pads.splice(0, exampleIds.length).filter(Boolean);
          assert(
            large.length === 1 || large.reduce((sum, bytes) => sum + bytes, 0) <= BLOCK_BYTES,
            `${blockId} is too large`,
          );
        }
        for (const row of result.rows[role]) delete row.pad;
      }
      plan.check(result);
    },
  };
}

testSeeds("blocks are cut by the bytes of both parties' records", largeScenario, 6);
