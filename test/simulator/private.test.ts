import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { sleep } from '../../src/base/waiting.ts';
import { createKeyFile } from '../../src/privacy/key-file.ts';
import perform from '../../src/privacy/perform.ts';
import { keysScenario } from './keys-scenario.ts';
import { testSeeds } from './seeds.ts';
import { windowScenario } from './window-scenario.ts';

const folder = mkdtempSync(join(tmpdir(), 'blockjoin-test-'));
const keyFile = join(folder, 'leader.key');
createKeyFile(keyFile);
afterAll(() => rmSync(folder, { recursive: true }));

function privateScenario(random, plain: any = windowScenario(random, 60)) {
  const records = plain.records.follower.filter((record) => !Buffer.isBuffer(record));
  const { keys } = plain.spec.join;
  const timeGranularity = !keys && random() < 0.5 ? '10s' : undefined;
  // Operations end out of order, as they do on threads.
  const cipher = { lanes: 2, perform: (operation) => sleep(random() * 50).then(() => perform(operation)) };
  return {
    ...plain,
    spec: {
      ...plain.spec,
      join: { ...plain.spec.join, private: true },
      // No crash may count an id twice against the cap.
      leader: {
        ...(keys && plain.spec.leader),
        keyFile,
        timeGranularity,
        maxEvaluations: records.length * (keys?.length ?? 1),
      },
    },
    surroundings: { cipher },
    check(result) {
      plain.check(result);
      const times = result.metas.flatMap(({ startTime, endTime }) => [startTime, endTime]);
      assert(times.every((time) => (timeGranularity ? time > 0n && time % 10n === 0n : time === 0n)));
    },
  };
}

testSeeds('a private join keeps every promise', privateScenario, 12);

testSeeds(
  'a private join on several keys is a waterfall',
  (random) => privateScenario(random, keysScenario(random, 24)),
  2,
);
