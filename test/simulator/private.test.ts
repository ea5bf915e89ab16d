import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { sleep } from '../../src/base/waiting.ts';
import { createKeyFile } from '../../src/privacy/key-file.ts';
import perform from '../../src/privacy/perform.ts';
import { keysScenario } from './keys-scenario.ts';
import { LEADER_NAMES, leadersScenario } from './leaders-scenario.ts';
import { testSeeds } from './seeds.ts';
import { windowScenario } from './window-scenario.ts';

const folder = mkdtempSync(join(tmpdir(), 'blockjoin-test-'));
const keyFileOf = (leader) => join(folder, `${leader}.key`);
for (const leader of LEADER_NAMES) createKeyFile(keyFileOf(leader));
afterAll(() => rmSync(folder, { recursive: true }));

function privateScenario(random, plain: any = windowScenario(random, 60)) {
  const records = plain.records.follower.filter((record) => !Buffer.isBuffer(record));
  const { keys } = plain.spec.join;
  const timeGranularity = !keys && random() < 0.5 ? '10s' : undefined;
  // Operations end out of order, as they do on threads.
  const cipher = { lanes: 2, perform: (operation) => sleep(random() * 50).then(() => perform(operation)) };
  // No crash may count an id twice against the cap.
  const maxEvaluations = records.length * (keys?.length ?? 1);
  const sectionOf = (leader) => ({ keyFile: keyFileOf(leader), timeGranularity, maxEvaluations });
  const names = Object.keys(plain.spec.leaders ?? {});
  return {
    ...plain,
    spec: {
      ...plain.spec,
      join: { ...plain.spec.join, private: true },
      ...(names.length > 0
        ? { leaders: Object.fromEntries(names.map((name) => [name, sectionOf(name)])) }
        : { leader: { ...(keys && plain.spec.leader), ...sectionOf('leader') } }),
    },
    surroundings: { cipher },
    async check(result) {
      await plain.check(result);
      const times = result.metas.flatMap(({ startTime, endTime }) => [startTime, endTime]);
      assert(
        times.every((time) => (timeGranularity && names.length < 2 ? time > 0n && time % 10n === 0n : time === 0n)),
      );
    },
  };
}

testSeeds('a private join keeps every promise', privateScenario, 12);

testSeeds(
  'a private join on several keys is a waterfall',
  (random) => privateScenario(random, keysScenario(random, 24)),
  2,
);

testSeeds(
  'a private join of several leaders gives the ids that all have',
  (random) => privateScenario(random, leadersScenario(random, 24)),
  3,
);
