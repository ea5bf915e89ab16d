import { createHash } from 'node:crypto';
import { byRole, peerOf, ROLES } from '../../src/base/roles.ts';
import { definePipeline } from '../../src/index.ts';
import { produceRows } from '../../src/ingest/produce-rows.ts';
import { Producer } from '../../src/ingest/producer.ts';
import { Job } from '../../src/job/job.ts';
import { finishInput } from '../../src/job/moves.ts';
import { explain } from '../../src/reports/explain/explain.ts';
import { runWorkers } from '../../src/worker/run.ts';
import { inSimulatedTime } from '../simulator/clock.ts';
import { MemoryStore } from '../simulator/memory-store.ts';
import { MemoryLog } from '../support/memory-log.ts';
import { range, seeded, shuffled } from '../support/samples.ts';

/* Seeded jobs, each healthy and then with one fault. What the fault costs is the difference between the two runs. */

const START = 1_717_200_000;
const digest = (name, text) => createHash(name).update(text).digest('hex');
const scattered = (n, modulus) => Number.parseInt(digest('md5', `${n}`).slice(0, 12), 16) % modulus;
const written = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 19).replace('T', ' ');

function dice(seed) {
  const random = seeded(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  return { random, pick, between: (low, high) => low * (high / low) ** random() };
}

const STYLES = {
  counter: (n) => `${n + 1}`,
  padded: (n) => `${n + 1}`.padStart(7, '0'),
  account: (n) => `${1e9 + scattered(n, 9e9)}`,
  labelled: (n) => `visit-${n}`,
  uuid: (n) => digest('md5', `u${n}`).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
  email: (n) => `${['ana', 'bo', 'chen', 'dev'][n % 4]}.${scattered(n, 1e9).toString(36)}@${['a.org', 'b.com'][n % 2]}`,
  name: (n) => `${['josé', 'zoë', 'françois', 'ann'][n % 4]} ${scattered(n, 1e9).toString(36)}`,
  // Short, and upper and lower case are different ids.
  slug: (n) => createHash('md5').update(`${n}`).digest('base64url').slice(0, 4),
  version: (n) => `${n % 97}-${Math.floor(n / 97)}`,
  american: (n) => `+1${[202, 415, 617][n % 3]}${2e6 + scattered(n, 7e6)}`,
  british: (n) => `+4474${1e7 + scattered(n, 8e7)}`,
};
const ANY = Object.keys(STYLES);
const NUMBERS = ['counter', 'account'];
const WORDS = ['labelled', 'uuid', 'email', 'name'];
const PHONES = ['american', 'british'];

/** A fault in how one party writes its keys. `says` is what a right finding has in it. */
const rewriting = (says, styles, rewrites, mayBePartial = true) => ({
  says,
  styles,
  plant({ records, key }, role, { random, pick }) {
    const [rewrite, share] = [pick(rewrites), mayBePartial ? pick([1, 1, 0.5, 0.15]) : 1];
    for (const record of records[role]) if (random() < share) record[key] = rewrite(record[key]);
  },
});
const CASE = rewriting(/add lowercase to/, WORDS, [
  (id) => id.toUpperCase(),
  (id) => id.replace(/[a-z]/, (first) => first.toUpperCase()),
]);
const PREFIXES = ['user_', 'U', 'urn:crm:person:', '2024-'].map((label) => (id) => label + id);
const renamed = (column, rewrites) => ({
  says: new RegExp(`values of "${column}"`),
  plant({ records }, role, { pick }) {
    const rewrite = pick(rewrites);
    for (const record of records[role]) record[column] = rewrite(record[column]);
  },
});
const CODES = [(name) => `${scattered(name, 900)}`, (name) => [...name].reverse().join('')];

export const FAULTS = {
  'Letter case': CASE,
  Spaces: rewriting(/add trim to/, ANY, [(id) => `${id} `, (id) => ` ${id}`, (id) => id.padEnd(40)]),
  'Leading zeros, or `.0`': rewriting(/add integer to/, NUMBERS, [(id) => id.padStart(12, '0'), (id) => `${id}.0`]),
  Accents: rewriting(/add nfc to/, ['name'], [(id) => id.normalize('NFD')]),
  'Phone numbers': rewriting(/add phone to/, PHONES, [
    (id) => id.replace(/(\+1|\+44)(...)(...)/, '$1 ($2) $3-'),
    (id) => id.replace(/^\+1(...)(...)/, '($1) $2-').replace(/^\+44(....)/, '0$1 '),
    (id) => id.replace(/^\+1/, '').replace(/^\+44/, '0'),
  ]),
  'Other punctuation': rewriting(
    /in punctuation/,
    ['uuid', 'labelled'],
    [(id) => id.replaceAll('-', ''), (id) => id.replaceAll('-', '_')],
  ),
  'A prefix or a suffix': rewriting(
    /prefix|suffix/,
    ANY,
    [...PREFIXES, (id) => `${id}@shop`, (id) => `${id}_v2`],
    false,
  ),
  'A prefix on some ids': rewriting(
    /prefix/,
    ANY,
    PREFIXES.map((rewrite) => (id) => (scattered(id, 2) ? rewrite(id) : id)),
    false,
  ),
  'A hash': rewriting(
    /are \S+ hashes/,
    ANY,
    ['md5', 'sha1', 'sha256'].map((name) => (id) => digest(name, id)),
    false,
  ),
  'A salted hash': rewriting(/hashes/, ANY, [(id) => digest('sha256', `pepper${id}`)], false),
  'Another column as the id': {
    says: /\.id \(--\w+-id\) to "key"/,
    plant({ spec }, role, { pick }) {
      spec[role].id = pick(['line', 'session', 'event_time']);
    },
  },
  'One part of an id': {
    shape: 'parts',
    ...renamed('shop', [...CODES, (shop) => `${shop} `, (shop) => `${shop}-store`]),
  },
  'The order of the parts': {
    shape: 'parts',
    says: /another order/,
    plant: ({ spec }, role) => spec[role].id.reverse(),
  },
  '`join.on`: a time zone': {
    shape: 'attribution',
    plant({ records, isWritten }, role, { pick }) {
      const hours = pick([1, 2, 5.5, 8, 9, -3, -5, -8]);
      for (const record of records[role]) record.event_time += 3600 * hours;
      const ahead = role === 'leader' ? hours : -hours;
      return new RegExp(
        `about ${Math.abs(hours)} hours? ${ahead > 0 ? 'ahead' : 'behind'}.*${isWritten ? 'timeZone' : ''}`,
      );
    },
  },
  '`join.on`: too short a delay': {
    shape: 'attribution',
    says: /fail on join.maxConversionDelay/,
    plant({ spec, delay }, _, { between }) {
      spec.join.maxConversionDelay = `${Math.ceil(delay / between(4, 100))}s`;
    },
  },
  '`join.on`: a condition': {
    shape: 'attribution',
    plant({ spec }, _, { pick }) {
      const term = pick(['gt(event_time)', 'et(slot, Feed)', 'gt(amount)']);
      spec.join.on = spec.join.on.replace('lt(event_time)', term);
      return new RegExp(`fail on ${term.replace(/[()]/g, '\\$&')}`);
    },
  },
  '`join.on`: how a column is written': { ...CASE, shape: 'attribution' },
  '`join.on`: one column of several': { shape: 'attribution', hasShop: true, ...renamed('shop', CODES) },
};

const SHOPS = ['lyon', 'oslo', 'porto', 'quito', 'turin'];

/** Two tables that overlap in part. The other columns have values in common by chance. */
function tables({ random, pick, between }, idOf, size, hasParts) {
  const overlap = pick([1, 0.95, 0.8, 0.5, 0.2, 0.05]);
  const [larger, ratio, isStretch] = [pick(ROLES), pick([1, 1, 2, 5]), random() < 0.25];
  const strangers = pick([undefined, undefined, 'only-', 'guest_']);
  const perShop = random() < 0.5;
  const sides = range(0, size).map((n) => {
    const place = isStretch ? n / size : random();
    return place < overlap / ratio ? ROLES : [random() < 0.5 / ratio ? peerOf(larger) : larger];
  });
  const records = byRole((role) => {
    const own = range(0, size).filter((n) => sides[n].includes(role));
    const repeats = pick([0, 0, 0.05]);
    const numbers = own.flatMap((n) => (random() < repeats ? [n, n] : [n]));
    return shuffled(numbers, random, pick([0, 50, Infinity])).map((n, line) => ({
      key:
        strangers && role === 'follower' && sides[n].length === 1
          ? strangers + n
          : idOf(hasParts && perShop ? Math.floor(n / 5) : n),
      shop: SHOPS[n % 5],
      line: line + 1,
      session: digest('sha1', role + n).slice(0, 12),
      amount: Math.round(between(1, 5000)),
      event_time: START + 7 * n,
    }));
  });
  const join = random() < 0.15 ? { duplicates: 'all' } : {};
  return { records, spec: { join, ...byRole(() => ({ id: hasParts ? ['shop', 'key'] : 'key' })) } };
}

/** Impressions, and conversions that follow some of them. The other conversions are organic. */
function attribution({ random, pick, between }, idOf, size, hasShop) {
  const [users, span, delay] = [size / pick([1, 1, 3, 10]), pick([1, 7, 30]) * 86_400, pick([120, 900, 3600])];
  const [converting, organic] = [pick([0.1, 0.3, 0.8]), pick([0, 0.2, 0.6])];
  const visit = (n, id) => ({
    id,
    key: idOf(Math.floor(random() * users)),
    shop: pick(SHOPS),
    slot: pick(['feed', 'feed', 'search']),
    amount: Math.round(between(1, 50)),
    event_time: START + Math.floor((n / size) * span),
  });
  const leader = range(0, size).map((n) => visit(n, `i${n}`));
  const follower = leader
    .flatMap((shown, n) => {
      if (n > 0 && random() > converting) return [];
      const cause = random() < organic ? { ...visit(n, ''), key: idOf(Math.floor(random() * 2 * users)) } : shown;
      const event_time = cause.event_time + Math.ceil(-delay * Math.log(1 - random()));
      return { ...cause, id: `c${n}`, amount: 100 + cause.amount, event_time };
    })
    .sort((a, b) => a.event_time - b.event_time);
  const terms = ['key', ...(hasShop || random() < 0.3 ? ['shop'] : []), ...(random() < 0.2 ? ['et(slot, feed)'] : [])];
  const join = { on: `(${terms.join(', ')}, lt(event_time))`, maxConversionDelay: `${delay * pick([2, 4, 24])}s` };
  const spec = { join, leader: { share: ['key', 'shop', 'slot', 'amount'] }, follower: {} };
  return { records: { leader, follower }, spec, delay, isWritten: random() < 0.7 };
}

/** Runs a job on a log in memory. `both` is what the follower is told where the leader's log can be read too. */
export function explained({ records, spec = {}, isWritten = false }: any) {
  return inSimulatedTime(3_600_000, async () => {
    const pipeline = definePipeline({
      name: 'planted',
      kafka: { brokers: ['none:1'] },
      leader: {},
      follower: {},
      ...spec,
    });
    const log = new MemoryLog();
    const sides = ROLES.map(
      (role) => new Job(pipeline, { role }, { log, exchange: new Map(), store: new MemoryStore() }),
    );
    for (const side of sides) {
      const rows = records[side.role].map((row) => (isWritten ? { ...row, event_time: written(row.event_time) } : row));
      await produceRows(await Producer.open(side), rows);
      await finishInput(side);
    }
    await runWorkers(sides);
    return { leader: await explain(sides[0]), follower: await explain(sides[1]), both: await explain(sides[1], sides) };
  });
}

/** The verdicts on one seed's job, without the fault and with it. A fault that costs under 2% has none. */
export async function trial(name, seed, [fewest, most]) {
  const { shape, styles = ANY, hasShop, plant, says } = FAULTS[name];
  const throws = dice(1000 * seed + Object.keys(FAULTS).indexOf(name));
  const [style, size] = [throws.pick(styles), Math.round(throws.between(fewest, most))];
  const job: any =
    shape === 'attribution'
      ? attribution(throws, STYLES[style], size, hasShop)
      : tables(throws, STYLES[style], size, shape === 'parts');
  job.spec.partitions = throws.pick([1, 1, 2, 4]);
  const healthy = await explained(job);
  const planted = plant({ ...job, key: 'key' }, throws.pick(ROLES), throws);
  const faulty = await explained(job);

  const cost = healthy.follower.counts.joined - faulty.follower.counts.joined;
  const named = ({ findings }) => findings.filter((finding) => /(would|could) add/.test(finding));
  const verdictOf = (explanation) => {
    if (cost <= 0.02 * healthy.follower.counts.joined) return undefined;
    if (explanation.causes.length === 0) return 'unknown';
    return named(explanation).every((finding) => (says ?? planted).test(finding)) ? 'right' : 'wrong';
  };
  return {
    job: { style, size, cost, left: faulty.follower.counts.joined, ...job.spec },
    blamed: Object.values(healthy).flatMap(named),
    verdicts: { leader: verdictOf(faulty.leader), follower: verdictOf(faulty.follower), both: verdictOf(faulty.both) },
    findings: [...new Set(Object.values(faulty).flatMap(named))],
    /** The matches that were promised, for each that the fault cost. */
    estimate: faulty.both.causes.reduce((sum, { matches }) => sum + matches, 0) / cost,
  };
}
