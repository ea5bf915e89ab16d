import { byRole } from '../../src/base/roles.ts';
import { range, seeded, shuffled } from '../support/samples.ts';

/* The jobs of a stored fixture, and their input. A fixture has had the first file of each party, and awaits the second. */

/** The fixtures outlive any usual horizon. */
const PATIENT = { maxMatchingWindow: 8, reconcileHorizon: '5200w', reconcileEvery: '5200w' };
const party = (more = {}) => ({ output: 'out/{name}/{role}', ...more });
const pipeline = (name, keys) => ({
  name,
  blocks: { size: 10, interval: '5200w' },
  leader: party(),
  follower: party(),
  ...keys,
});

export const PIPELINES = [
  pipeline('plain', { partitions: 2, join: PATIENT, follower: party({ blockFormat: 'csv' }) }),
  pipeline('private', {
    join: { ...PATIENT, private: true },
    leader: party({ keyFile: 'key.txt', maxEvaluations: 1000 }),
  }),
  pipeline('attributed', {
    blocks: { size: 10, interval: '1s' },
    join: { ...PATIENT, on: 'example_id', maxConversionDelay: '10s' },
  }),
];

/** Those that release 0.1.0 could not make. */
export const LATER_PIPELINES = [
  pipeline('each', { join: { ...PATIENT, duplicates: 'each' } }),
  pipeline('three', { join: PATIENT, leader: undefined, leaders: { leader: party(), bank: party() } }),
  pipeline('keyed', {
    join: { ...PATIENT, keys: ['email', 'phone'] },
    ...byRole(() => party({ rename: { example_id: 'email' }, columns: { phone: 'string' } })),
  }),
];

/** Each has 100 examples. Ten of the follower's come only in its second file, long after their partners. */
export const HALVES = {
  leader: [range(0, 55), range(55, 100)],
  follower: [shuffled(range(10, 55), seeded(1), 3), shuffled([...range(0, 10), ...range(55, 100)], seeded(2), 3)],
};
