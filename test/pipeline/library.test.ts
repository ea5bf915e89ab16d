import { readdirSync, readFileSync } from 'node:fs';
import protobuf from 'protobufjs';
import { firstValueFrom, from, map, toArray } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { openParty, run, Tracker } from '../../src/index.ts';
import { manifestOf } from '../../src/protocol/manifest.ts';
import { encodeExample } from '../support/examples.ts';
import { bothParties, collect, entriesOf, eventually, exchangeBytes, LOGS } from '../support/pipelines.ts';
import { idOf, range, recordOf, seeded, shuffled } from '../support/samples.ts';

const T0 = 1_700_000_000;

describe.each(LOGS)('on $log', ({ keys }) => {
  test('both parties get the same rows in the same order, and no feature crosses', async () => {
    const pair = await bothParties({ ...keys, partitions: 3, blocks: { size: 100 }, join: { maxMatchingWindow: 64 } });
    await pair.add('leader', range(0, 1000));
    await pair.add('follower', shuffled(range(200, 1300), seeded(1)));
    await pair.finish();
    const summary = await pair.work();

    expect(summary).toMatchObject({ state: 'Finished', pairs: 800, negatives: 0 });
    expect(summary.recovered).toBeGreaterThan(0);
    expect(summary.leader).toEqual({ read: 1000, joined: 800, unmatched: 200, duplicates: 0, rejected: 0, pending: 0 });
    expect(summary.follower).toEqual({
      read: 1100,
      joined: 800,
      unmatched: 300,
      duplicates: 0,
      rejected: 0,
      pending: 0,
    });
    const rows = pair.aligned();
    expect(rows.ids.toSorted((a, b) => a.slice(2) - b.slice(2))).toEqual(range(200, 1000).map(idOf));

    const crossed = await exchangeBytes(pair.jobs.leader);
    expect(crossed.includes('ex999')).toBe(true);
    expect(crossed.includes('-secret-')).toBe(false);
    expect(crossed.includes('ex1299')).toBe(false);
    for (const [role, peer] of [
      ['leader', 'follower'],
      ['follower', 'leader'],
    ]) {
      expect(rows[role]).toEqual(rows.ids.map((id) => recordOf(role, Number(id.slice(2)))));
      const files = readdirSync(pair.outputs[role], { recursive: true, withFileTypes: true }).filter((each) =>
        each.isFile(),
      );
      const bytes = Buffer.concat(files.map(({ parentPath, name }) => readFileSync(`${parentPath}/${name}`)));
      expect([bytes.includes(`${role}-secret-`), bytes.includes(`${peer}-secret-`)]).toEqual([true, false]);
    }
  });

  test('blocks appear while the input is open: full ones at once, and a short one after the interval', async () => {
    const pair = await bothParties({ ...keys, blocks: { size: 10, interval: '300ms' } });
    const blocks = pair.follower.blocks({ follow: true })[Symbol.asyncIterator]();
    const nextSize = async () => (await blocks.next()).value?.meta.exampleIds.length;
    const first = nextSize();
    const working = pair.work();
    await pair.add('leader', range(0, 25));
    await pair.add('follower', range(0, 23));

    expect([await first, await nextSize(), await nextSize()]).toEqual([10, 10, 3]);
    expect(await pair.leader.summary()).toMatchObject({ state: 'Processing' });
    expect(
      manifestOf(await pair.jobs.leader.load().then(() => pair.jobs.leader.checkpoint(0)), 'leader'),
    ).toMatchObject({ sync: 'Syncing', join: 'Joining' });
    await pair.add('follower', [24]);
    await pair.finish();
    expect([await nextSize(), await nextSize()]).toEqual([1, undefined]);
    expect(await working).toMatchObject({ state: 'Finished', pairs: 24 });
    expect(manifestOf(await pair.jobs.leader.checkpoint(0), 'leader')).toMatchObject({
      sync: 'Synced',
      join: 'Joined',
    });
  });

  test('an open job is reconciled, and its leftovers pass the horizon', async () => {
    const join = { maxMatchingWindow: 8, reconcileEvery: '200ms', reconcileHorizon: '1s' };
    const pair = await bothParties({ ...keys, join, blocks: { interval: '100ms' } });
    await pair.add('leader', range(0, 400));
    await pair.add('follower', shuffled(range(100, 500), seeded(2)));
    void pair.work();

    await eventually(async () => {
      const { state, pairs, leader } = await pair.leader.summary();
      expect({ state, pairs }).toEqual({ state: 'Processing', pairs: 300 });
      // The last few wait in the window, where no horizon applies.
      expect(leader?.unmatched).toBeGreaterThanOrEqual(100 - 8);
    });
  });

  test('a stock protobuf reader and JSON.parse can read the output topics', async () => {
    const pair = await bothParties({ ...keys, blocks: { size: 2 } });
    await Promise.all([pair.add('leader', [1, 2, 3, 4]), pair.add('follower', [2, 3, 4])]);
    await pair.finish();
    await pair.work();
    const { log, topics } = pair.jobs.leader;

    const Block = protobuf.loadSync('proto/blockjoin.proto').lookupType('blockjoin.Block');
    const [first] = await entriesOf(log, topics.home('blocks'));
    const blockId = `${pair.spec.name}.partition_0000.00000000.${T0 + 2}-${T0 + 3}`;
    expect(String(first.key)).toBe(blockId);
    expect(Block.toObject(Block.decode(first.value), { longs: Number })).toMatchObject({
      address: `${pair.outputs.leader}/data_block/partition_0000/${blockId}.data`,
      meta: { blockId, exampleIds: [Buffer.from('ex2'), Buffer.from('ex3')], indices: [1, 2], joined: [1, 1] },
    });

    const events = (await entriesOf(log, topics.home('tracking'))).map(({ value }) => JSON.parse(value));
    const ofType = (type) => events.filter((event) => event.type === type);
    expect(ofType('state').map(({ state }) => state)).toEqual(['Init', 'Processing', 'Ready', 'Finished']);
    expect(ofType('block').map(({ rows }) => rows)).toEqual([2, 1]);
    expect(ofType('counts').at(-1)).toMatchObject({ version: 1, role: 'leader', read: 4, joined: 3, joinRate: 0.75 });
  });
});

test.each([0, 1, 1023, 1025, 4097])('%i rows join fully: the last window is never lost', async (count) => {
  const pair = await bothParties({ join: { reconcile: false } });
  await Promise.all([pair.add('leader', range(0, count)), pair.add('follower', range(0, count))]);
  await pair.finish();
  expect(await pair.work()).toMatchObject({ state: 'Finished', pairs: count });
  expect(pair.aligned().ids).toEqual(range(0, count).map(idOf));
});

test('a repeat is a duplicate however far away it lies, and the first record is the one that joins', async () => {
  const pair = await bothParties({ join: { maxMatchingWindow: 4 } });
  const again = (number) => ({ ...recordOf('leader', number), note: 'again' });
  await pair.leader.produce([
    ...range(0, 300).map((number) => recordOf('leader', number)),
    again(299),
    again(0),
    again(5),
  ]);
  await pair.add('follower', range(1, 300));
  await pair.finish();
  expect((await pair.work()).leader).toMatchObject({ joined: 299, duplicates: 3, unmatched: 1 });
  expect(pair.aligned().leader.filter(({ note }) => note === 'again')).toEqual([]);
});

test('records come from an Observable, an async iterable or as tf.Examples', async () => {
  const pair = await bothParties();
  async function* examples() {
    for (const number of range(0, 5000))
      yield encodeExample({ example_id: { kind: 'bytes_list', values: [Buffer.from(idOf(number))] } });
  }
  expect(
    await pair.leader.produce(from(range(0, 5000)).pipe(map((number) => recordOf('leader', number)))),
  ).toMatchObject({ added: 5000 });
  expect(await pair.follower.produce(examples())).toMatchObject({ added: 5000, rejected: 0 });
  await pair.finish();
  expect(await pair.work()).toMatchObject({ pairs: 5000 });
});

test('a source may fill the same object, instance, Map or list again for each record', async () => {
  const pair = await bothParties();
  class Click {}
  const list = [0, 0];
  const map = new Map();
  const fillers = [
    ...[{}, new Click(), Object.create(null)].map((record) => (id) => Object.assign(record, { id, list })),
    (id) => map.set('id', id).set('list', list),
  ];
  function* reusing() {
    for (const id of range(0, 12)) {
      list.fill(id);
      yield fillers[id % fillers.length](id);
    }
  }
  await pair.leader.produce(reusing());
  await pair.follower.produce(from(reusing()));
  await pair.finish();
  await pair.work();
  const { leader, follower } = pair.aligned();
  const expected = range(0, 12).map((id) => ({ example_id: String(id), list: [id, id] }));
  expect([leader, follower]).toMatchObject([expected, expected]);
});

test('what a failing source gave before it failed is kept', async () => {
  const pair = await bothParties();
  function* failing() {
    yield recordOf('leader', 1);
    throw new Error('The source broke.');
  }
  await expect(pair.leader.produce(failing())).rejects.toThrow('The source broke.');
  await pair.finish();
  expect((await pair.work()).leader).toMatchObject({ read: 1 });
});

test('a party takes one path without a list, and nothing once it is closed', async () => {
  const { leader, write } = await bothParties();
  expect(await leader.produceFiles(write('a.csv', 'id\n1\n2\n'))).toMatchObject({ added: 2 });

  await leader.close();
  const calls = await Promise.allSettled([
    leader.produce([{ id: 3 }]),
    leader.finish(),
    leader.summary(),
    collect(leader.blocks()),
    firstValueFrom(leader.blocks$()),
  ]);
  expect(calls.map(({ reason }) => reason?.code)).toEqual(calls.map(() => 'USAGE'));
});

test('an unknown role, and a copy of a pipeline, are refused by name', async () => {
  const { pipeline } = await bothParties();
  const refusal = (text) => ({ code: 'USAGE', message: expect.stringContaining(text) });
  for (const open of [openParty, run, (...args) => Tracker.open(...args)]) {
    for (const role of ['Leader', 'name', '', null]) {
      await expect(open(pipeline, { role })).rejects.toMatchObject(refusal('Choose leader or follower'));
    }
    const copy = Object.assign({}, pipeline, { partitions: 4 });
    await expect(open(copy, { role: 'leader' })).rejects.toMatchObject(refusal('not a pipeline'));
  }
  expect(() => Object.assign(pipeline, { partitions: 4 })).toThrow(TypeError);
});

describe('reading a finished job', () => {
  async function finished() {
    const pair = await bothParties({ blocks: { size: 10 } });
    await Promise.all([pair.add('leader', range(0, 50)), pair.add('follower', range(0, 50))]);
    await pair.finish();
    await pair.work();
    const indices = async (query) => (await collect(pair.leader.blocks(query))).map(({ meta }) => meta.dataBlockIndex);
    return { ...pair, indices };
  }

  test('blocks are picked by time, by place or by id, and a record by its index', async () => {
    const { leader, indices, spec } = await finished();
    expect(await indices({ fromTime: T0 + 19, toTime: T0 + 30 })).toEqual([1, 2, 3]);
    expect(await indices({ partition: 0, fromIndex: 3 })).toEqual([3, 4]);
    expect(await firstValueFrom(leader.blocks$().pipe(toArray()))).toHaveLength(5);

    const block = await leader.block({ partition: 0, index: 2 });
    expect((await leader.block(block.meta.blockId)).address).toBe(block.address);
    expect((await block.rows())[3]).toEqual(recordOf('leader', 23));
    expect(await leader.record(0, block.meta.indices[3])).toEqual({
      id: Buffer.from('ex23'),
      time: BigInt(T0 + 23),
      values: recordOf('leader', 23),
    });

    const misses = await Promise.allSettled([
      leader.block({ partition: 0, index: 5 }),
      leader.block({ partition: 1, index: 0 }),
      leader.block(`${spec.name}.partition_0000.00000002.1-2`),
      leader.block('../x'),
      leader.block({ partition: 0, index: Number.NaN }),
      leader.block(block.meta as any),
      leader.record(0, 50),
    ]);
    expect(misses.map(({ reason }) => reason?.code)).toEqual(misses.map(() => 'NOT_FOUND'));
  });

  test('a group goes on after the last block that it had finished with, and takes no filter that would skip one', async () => {
    const { leader, indices } = await finished();
    for await (const { meta } of leader.blocks({ group: 'trainer' })) if (meta.dataBlockIndex === 2) break;
    expect(await indices({ group: 'trainer' })).toEqual([2, 3, 4]);
    expect(await indices({ group: 'trainer' })).toEqual([]);

    for (const filter of [{ fromIndex: 2 }, { fromTime: T0 + 20 }, { toTime: T0 + 20 }]) {
      await expect(indices({ group: 'another', ...filter })).rejects.toMatchObject({ code: 'USAGE' });
    }
    expect(await indices({ group: 'another', partition: 0, toIndex: 1 })).toEqual([0, 1]);
    expect(await indices({ group: 'another' })).toEqual([2, 3, 4]);
  });
});
