import { test } from 'vitest';
import { range } from '../support/samples.ts';
import { simulate } from './world.ts';

const SEEDS_PER_TEST = 50;

/** Runs a scenario on seeds from 0. `BLOCKJOIN_SEEDS=17` replays one, and `BLOCKJOIN_SEEDS=0-9999` runs many. */
export function testSeeds(title, scenario, count) {
  const [first, last = first] = process.env.BLOCKJOIN_SEEDS?.split('-').map(Number) ?? [0, count - 1];
  for (let from = first; from <= last; from += SEEDS_PER_TEST) {
    const to = Math.min(from + SEEDS_PER_TEST - 1, last);
    test(`${title}, through the faults of seeds ${from} to ${to}`, { timeout: 900_000 }, async () => {
      for (const seed of range(from, to + 1)) await simulate(seed, scenario);
    });
  }
}
