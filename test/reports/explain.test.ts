import { describe, expect, it, vi } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { findBlock } from '../../src/consume/blocks.ts';
import { abortJob } from '../../src/job/moves.ts';
import { KEYS } from '../../src/protocol/journals.ts';
import { check } from '../../src/reports/check/check.ts';
import { explain } from '../../src/reports/explain/explain.ts';
import { explainRecord } from '../../src/reports/explain/record.ts';
import { sampleKeys } from '../../src/reports/explain/samples.ts';
import { exportUnmatched } from '../../src/reports/export/unmatched.ts';
import { verify } from '../../src/reports/verify/verify.ts';
import { workspace } from '../support/cli.ts';
import { csvOf, idOf, range, seeded, shuffled } from '../support/samples.ts';
import { finishedJob, newJob, openJob } from './jobs.ts';
import { explained, FAULTS, trial } from './planted.ts';

const ids = (from, to) => range(from, to).map(idOf);
const timed = (numbers, timeOf) => numbers.map((n) => ({ id: idOf(n), event_time: timeOf(1_700_000_000 + n) }));
const said = async (side) => (await explain(side)).findings.join('\n');

describe('explain', () => {
  it('measures the offset between clocks that count in different units', async () => {
    const job = await finishedJob(
      timed(range(0, 500), Number),
      timed(range(0, 500), (time) => (time + 7200) * 1000),
    );
    const { clocks, findings, distances } = await explain(job.follower);
    expect(clocks).toEqual({ scale: 1000, offset: 7200 });
    expect(distances).toEqual([{ upToRows: 0, found: 500, missed: 0 }]);
    expect(findings.join('\n')).toMatch(/leader counts seconds and the follower milliseconds\.\n.*2 hours later/);
  });

  it('estimates what the window missed, and names a window that then misses next to nothing', async () => {
    const inputs = [ids(0, 12_000), shuffled(ids(0, 12_000), seeded(1), 2000)] as const;
    const narrow = await finishedJob(...inputs, { join: { maxMatchingWindow: 128, reconcile: false } });
    const { missed, counts, windowNeeded, findings } = await explain(narrow.follower);
    expect(missed / counts.unmatched).toBeGreaterThan(0.8);
    expect(missed / counts.unmatched).toBeLessThan(1.2);
    expect(findings.join('\n')).toMatch(/window of 128 missed about .* they are lost.* would hold 99\.9%/);
    expect(findings.join('\n')).not.toMatch(/ids look like/);

    const wide = await finishedJob(...inputs, { join: { maxMatchingWindow: windowNeeded, reconcile: false } });
    expect((await explain(wide.follower)).counts.joined).toBeGreaterThanOrEqual(0.999 * 12_000);
  });

  it('tells both parties exactly how many misses reconciliation made good', async () => {
    const job = await finishedJob(ids(0, 2000), shuffled(ids(0, 2000), seeded(2)), { join: { maxMatchingWindow: 16 } });
    const { recovered } = await job.work();
    expect(recovered).toBeGreaterThan(1000);
    for (const side of [job.leader, job.follower]) {
      expect((await explain(side)).missed).toBe(recovered);
      expect(await said(side)).toContain('Reconciliation found them all');
    }
  });

  it('shows the follower how the ids differ, and the leader none of the follower’s', async () => {
    const job = await finishedJob(
      range(0, 300).map((n) => `EX${n}`),
      ids(0, 300),
      { partitions: 3 },
    );
    expect(await said(job.follower)).toMatch(/leader has "EX(\d+)" where the follower has "ex\1".*lowercase/);
    expect(await said(job.leader)).toMatch(/100% have upper-case letters.*never sees the follower's records/);
    expect(await said(job.leader)).not.toMatch(/"ex\d/);
  });

  it('shows the leader what sets its unmatched ids apart', async () => {
    const job = await finishedJob(
      range(1, 401).map((n) => (n % 4 ? `${n}` : `00${n}`)),
      range(1, 401).map(String),
    );
    expect(await said(job.leader)).toMatch(
      /25% of the leader's ids have leading zeros.*none of 300 sampled ids that joined/,
    );
  });

  it('shows the leader the stretch of its input that joined, and the follower a short input', async () => {
    const job = await finishedJob(ids(0, 1000), ids(700, 3000));
    expect(await said(job.leader)).toContain("between the leader's records 701 and 1,000 of 1,000");
    expect(await said(job.follower)).toContain('The leader has sent only 1,000 ids');
  });

  it('notices time ranges that do not overlap', async () => {
    const job = await finishedJob(
      timed(range(0, 200), Number),
      timed(range(900_000, 900_200), (time) => time * 1000),
    );
    expect(await said(job.follower)).toMatch(/cause is not known[^]*do not overlap.*2023-11-14.*2023-11-25/);
  });

  it('counts duplicates and rejects, and repeats the warnings about the input', async () => {
    const job = await finishedJob('id,x\n1.0,a\n1.0,b\n,c\n', ['1.0']);
    expect(await said(job.leader)).toMatch(
      /1 record repeated[^]*1 record could not be read[^]*add integer to normalizeIds/,
    );
  });

  it('says that no worker runs and that the parties have not met', async () => {
    const job = await newJob();
    await job.produce('leader', ids(0, 5), { finish: false });
    expect(await said(job.leader)).toMatch(/No worker of the leader[^]*have not met since[^]*input is open/);
    await expect(explain(job.follower)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  it("does not blame the leader's ids while none of its records has a verdict", async () => {
    const job = await openJob(ids(0, 50), ids(0, 1), 1);
    expect(await said(job.leader)).toContain('Whether the records that await a verdict have a partner cannot be told');
    expect(await said(job.leader)).not.toMatch(/did not match|Check the id column/);
  });

  it('says which side the join waits for and since when, with a worker and without', async () => {
    const startedMs = Date.now();
    const job = await openJob(ids(0, 10), ids(0, 5), 5);
    await job.produce('leader', []);
    for (const side of [job.follower, job.leader]) {
      await expect
        .poll(async () => (await explain(side)).waiting, { timeout: 10_000 })
        .toMatchObject([{ for: 'follower', partitions: [0] }]);
      expect(Date.parse((await explain(side)).waiting[0].since)).toBeGreaterThanOrEqual(startedMs);
    }
    expect(await said(job.follower)).not.toContain('No worker');
    await job.stop();
    expect(await said(job.follower)).toMatch(/No worker[^]*waiting for the follower's records since/);

    await abortJob(job.leader, 'wrong day');
    expect(await said(job.leader)).toMatch(/The job failed at .*wrong day/);
  });

  it('samples both ends of a long journal, and reads little else', async () => {
    const { leader } = await newJob();
    await leader.create();
    const batches = range(0, 400).map((sequence) => {
      const keys = { ids: ByteColumn.of(ids(500 * sequence, 500 * sequence + 500)), times: new BigInt64Array(500) };
      return {
        key: null,
        value: KEYS.codec.encode({ sequence, last: false, firstRow: 500 * sequence, keys, span: null }),
      };
    });
    await leader.log.append(leader.at('keys'), batches);
    const read = vi.spyOn(leader.log, 'read');
    const { items, share } = await sampleKeys(leader, KEYS, 200_000);
    expect([items[0].id, items.at(-1)?.id, share]).toEqual(['ex0', 'ex199999', items.length / 200_000]);
    expect(read.mock.settledResults.flatMap(({ value }) => value.entries).length).toBeLessThan(250);
  });

  it('compares no ids across the parties of a private join, and says why', async () => {
    const job = await finishedJob(
      range(0, 20).map((n) => `EX${n}`),
      ids(0, 20),
      { join: { private: true } },
    );
    expect(await said(job.follower)).toMatch(
      /The follower's ids, from "id", look like "ex0"\. In a private join neither party sees/,
    );
    expect(await said(job.follower)).not.toMatch(/EX|hashes/);
    // Whoever can read both logs, as `join` can, has both parties' ids anyway.
    const { causes } = await explain(job.follower, [job.leader, job.follower]);
    expect(causes).toEqual([{ kind: 'spelling', matches: 20, isGuess: false }]);
    expect((await explainRecord(job.follower, 'ex3')).records).toMatchObject([{ fate: 'unmatched', reason: 'absent' }]);
  });
});

describe('the cause that explain names', () => {
  const rows = (values) => values.map((id) => ({ id }));
  const told = async (leader, follower, spec = {}) => await explained({ records: { leader, follower }, spec });

  it.each(Object.keys(FAULTS))('is right, and none without the fault: %s', async (name) => {
    // The first job in which the fault costs enough to be told from chance, and from a condition's own work.
    for (let seed = 0; ; seed++) {
      const { job, blamed, verdicts } = await trial(name, seed, [150, 300]);
      expect(blamed).toEqual([]);
      if (job.cost < 20 || (name.includes('delay') && job.cost < 5 * job.left)) continue;
      return expect(verdicts.both).toBe(name === 'A salted hash' ? 'unknown' : 'right');
    }
  });

  it('is none where a fifth of the ids are of another kind', async () => {
    const mixed = range(0, 200).map((n) => (n % 5 ? `v-${n}` : `only-${n}`));
    const { leader, follower } = await told(rows(range(0, 200).map((n) => `v-${n}`)), rows(mixed));
    expect([leader.causes, follower.causes]).toEqual([[], []]);
    expect(follower.findings[1]).toMatch(/^No cause was found/);
  });

  it('is no part of an id where a few unmatched records share a shop', async () => {
    const orders = (numbers) => numbers.map((n) => ({ shop: `s${n % 5}`, order: `o${n}` }));
    const spec = { leader: { id: ['shop', 'order'] }, follower: { id: ['shop', 'order'] } };
    for (const strangers of [3, 13]) {
      const { both } = await told(orders(range(0, 23)), orders([...range(0, 20), ...range(50, 50 + strangers)]), spec);
      expect(both.causes).toEqual([]);
    }
  });

  it('is a suffix on some ids, unless what is left is a number that any table has', async () => {
    const causesOf = async (write) => {
      const marked = range(0, 100).map((n) => write(n) + (n % 4 ? '' : '_old'));
      return (await told(rows(range(0, 100).map(write)), rows(marked))).follower.causes;
    };
    expect(await causesOf((n) => `${1e6 + 7919 * n}`)).toEqual([{ kind: 'affix', matches: 25, isGuess: false }]);
    expect(await causesOf(String)).toEqual([]);
  });

  /** What the follower is told of sixty conversions, the first `firstDelay` seconds after its show and the rest later. */
  const toldOfConversions = async (join, firstDelay) => {
    const events = (delayOf) =>
      range(0, 60).map((n) => ({ id: n, user: `u${n}`, event_time: 1.7e9 + 500 * n + delayOf(n) }));
    const shows = events(() => 0);
    const conversions = events((n) => firstDelay + 3 * n);
    return (await told(shows, conversions, { join, leader: { share: ['user'] } })).follower;
  };

  it('is gt written for lt, and no time zone', async () => {
    const { findings } = await toldOfConversions({ on: '(user, gt(event_time))', maxConversionDelay: '2h' }, 5);
    expect(findings[1]).toMatch(/fail on gt\(event_time\).*Writing lt\(event_time\).*about 60 matches/);
  });

  it('is too short a delay where no clock that is moved, and no other order, adds a pair', async () => {
    const { findings } = await toldOfConversions({ on: '(user, lt(event_time))', maxConversionDelay: '5s' }, 100);
    expect(findings[1]).toMatch(/fail on join\.maxConversionDelay.*about 60 matches/);
  });

  it('is a wrong id column for whoever can read that party, and otherwise not known', async () => {
    const visits = range(0, 30).map((n) => ({ id: `visit-${n}`, seen: 1_700_000_000 + 9 * n }));
    const own = await told(visits, visits, { follower: { id: 'seen' } });
    expect(own.follower.findings[1]).toMatch(/^Check the id column.*follower\.id .* to "id".*about 30 matches/);
    const other = await told(visits, rows(visits.map(({ id }) => id)), { leader: { id: 'seen' } });
    expect(other.follower.findings[1]).toMatch(/^The cause is not known.*Check the id column/);
    expect(other.both.causes).toEqual([{ kind: 'column', matches: 30, isGuess: false }]);
  });

  it('is only the missing phoneRegion where the job has the phone step', async () => {
    const spec = { join: { normalizeIds: ['phone'] } };
    const { follower } = await told(rows(['030 1234567', '030 7654321']), rows(['+49301234567', '+49307654321']), spec);
    expect(follower.findings[1]).toMatch(
      /Having the leader set its phoneRegion to DE, in a new job, would add about 2/,
    );
  });

  it('comes with the gain of each cure where there are two', async () => {
    const spoiled = range(0, 100).map((n) => (n < 60 ? `AB-${n}x` : n < 80 ? `ab_${n}x` : `ab-${n}x`));
    const { follower } = await told(rows(range(0, 100).map((n) => `ab-${n}x`)), rows(spoiled));
    expect(follower.findings.slice(1, 3).join()).toMatch(
      /letter case.*about 60 matches.*punctuation.*about 20 matches/,
    );
  });
});

describe('explain --record', () => {
  it('says what became of each record with an id', async () => {
    const job = await finishedJob(
      `${csvOf('leader', [...range(0, 50), 7])}ex99,never,x\n`,
      csvOf('follower', range(5, 60)),
      {
        partitions: 2,
        blocks: { size: 8 },
      },
    );
    const {
      records: [joined, repeat],
    }: any = await explainRecord(job.leader, 'ex7');
    expect(joined).toMatchObject({ fate: 'joined', time: '1700000007', published: true });
    expect((await (await findBlock(job.leader, joined.blockId)).rows())[joined.blockRow].example_id).toBe('ex7');
    expect(repeat.fate).toBe('duplicate');
    expect((await explainRecord(job.follower, 'ex55')).records).toMatchObject([
      { fate: 'unmatched', reason: 'absent' },
    ]);
    expect(await explainRecord(job.leader, 'ex99')).toMatchObject({
      records: [],
      rejects: [{ origin: expect.stringContaining('53') }],
    });
    expect(await explainRecord(job.leader, 'x9')).toMatchObject({ records: [], rejects: [] });
  });

  it('takes an id as it was written, in several parts and before normalising', async () => {
    const records = [{ shop: 'A|b', n: '007' }];
    const party = { id: ['shop', 'n'] };
    const job = await finishedJob(records, records, {
      join: { normalizeIds: ['lowercase', 'integer'] },
      leader: party,
      follower: party,
    });
    expect(await explainRecord(job.leader, 'A\\|B|07')).toMatchObject({ id: 'a\\|b|7', records: [{ fate: 'joined' }] });
    await expect(explainRecord(job.leader, 'a')).rejects.toThrow('"shop|n"');
  });

  it('tells the follower when the window missed a partner that the leader has', async () => {
    const job = await finishedJob(ids(0, 200), [...ids(1, 200), 'ex0'], {
      join: { maxMatchingWindow: 4, reconcile: false },
    });
    const { findings } = await explainRecord(job.follower, 'ex0');
    expect(findings).toEqual([
      expect.stringContaining('join.reconcile is off'),
      'The leader has this id, as its record 0.',
    ]);
  });

  it('calls a record pending while its partner may still come', async () => {
    const job = await openJob(ids(0, 2), ids(1, 3), 1);
    const { records, findings } = await explainRecord(job.follower, 'ex2');
    expect(records).toMatchObject([{ fate: 'pending' }]);
    expect(findings).toContain('The leader has not sent this id so far.');
  });
});

describe('with join.on and negatives', () => {
  it('finds a record on any partition, at its row among the negatives, and blames no id', async () => {
    const shown = range(0, 40).map((n) => ({ id: `shown${n}`, user: `u${n}`, event_time: 1_700_000_000 + n }));
    const bought = range(0, 20).map((n) => ({ id: `BOUGHT${n}`, user: `u${4 * n + 3}`, event_time: 1_700_000_100 }));
    const join = { on: 'user', maxConversionDelay: '2h', negatives: { rate: 1 } };
    const job = await finishedJob(shown, bought, { partitions: 3, join, leader: { share: ['user'] } });
    for (const [at, { id }] of shown.entries()) {
      const [record]: any = (await explainRecord(job.leader, id)).records;
      expect(record.fate).toBe(at % 4 === 3 ? 'joined' : 'unmatched');
      expect(String((await findBlock(job.leader, record.blockId)).meta.exampleIds[record.blockRow])).toBe(id);
    }
    expect(await said(job.follower)).toMatch(/No cause was found.*maxConversionDelay, 2 hours/);
    expect(await said(job.follower)).not.toMatch(/window|upper-case|start with/);

    expect(await verify(job.follower)).toMatchObject({ ok: true, rows: 40 });
    expect(await exportUnmatched(job.leader, job.path('left.csv'))).toMatchObject({ rows: 30, deleted: 0 });
    expect((await check(job.leader)).partnerLearns.join('\n')).toMatch(/leader\.share that the join uses: "user"/);
  });
});

it('prints the diagnosis when a join matches nothing, and explains both parties of its pipeline', async () => {
  const space = workspace();
  space.write('a.csv', 'id\n007\n"\u001b[2J"\n');
  space.write('b.csv', 'id\n7\n');
  const { code, stdout, stderr } = await space.attempt('join', 'a.csv', 'b.csv', '--out', 'out', '-o', 'json');
  expect([code, JSON.parse(stdout).pairs]).toEqual([0, 0]);
  expect(stderr).toMatch(/Nothing matched[^]*"007" where the follower has "7"/);

  const both = await space.json('explain', '-f', 'out/pipeline.yaml');
  expect(both).toMatchObject({ leader: { counts: { read: 2 } }, follower: { counts: { read: 1 } } });
  const text = await space.run('explain', '-f', 'out/pipeline.yaml', '--role', 'leader', '--record', '\u001b[2J');
  expect(text).toContain('"\\u001b[2J", record 1 of partition 0, is unmatched');
});
