import { randomUUID } from 'node:crypto';

/** A seeded generator of numbers in [0, 1). */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

export function range(from, to) {
  return Array.from({ length: Math.max(0, to - from) }, (_, at) => from + at);
}

/** Each item moves by up to `reach` places. */
export function shuffled(items, random, reach = Infinity) {
  const spread = Math.min(reach, 1000 * items.length);
  return items
    .map((item, at) => ({ item, place: at + random() * spread }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);
}

export const idOf = (number) => `ex${number}`;

/** A record whose one feature names its party and its example, so a misplaced row shows. */
export function recordOf(role, number) {
  return { example_id: idOf(number), event_time: 1_700_000_000 + number, note: `${role}-secret-${number}` };
}

export function csvOf(role, numbers) {
  const lines = numbers.map((number) => Object.values(recordOf(role, number)).join(','));
  return ['example_id,event_time,note', ...lines, ''].join('\n');
}

/** Tests share a broker, so each needs a pipeline name of its own. */
export function uniqueName() {
  return `t${randomUUID().slice(0, 8)}`;
}

/** Makes a function that draws one of its arguments. */
export function picker(random) {
  return (...choices) => choices[Math.floor(random() * choices.length)];
}
