import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { MAX_MESSAGE_BYTES } from '../../src/base/limits.ts';
import type { Log } from '../../src/storage/log/log.ts';
import {
  awaitTexts,
  closeAfterTest,
  eventually,
  FOREVER_MS,
  follow,
  message,
  messages,
  newTopic,
  readAll,
  readTexts,
  textsOf,
  uniqueName,
  withCode,
} from './fixtures.ts';

/** What every log promises. Each call of `connect` gives another client of the same log. */
export function keepsTheContract(connect: () => Log | Promise<Log>): void {
  const open = async () => closeAfterTest(await connect());
  const openWithTopic = async (topic = {}) => {
    const log = await open();
    return { log, at: await newTopic(log, topic) };
  };

  describe('topics', () => {
    test('a new topic is listed, has its partitions and is empty', async () => {
      const { log, at } = await openWithTopic({ partitions: 3 });

      expect(await log.listTopics()).toContain(at.topic);
      expect(await log.partitionCount(at.topic)).toBe(3);
      expect(await log.bounds({ ...at, partition: 2 })).toEqual({ start: 0, end: 0 });
      expect(await log.read(at, 0)).toEqual({ entries: [], next: 0, end: 0 });
    });

    test('creating a topic again changes nothing', async () => {
      const { log, at } = await openWithTopic();
      await log.append(at, messages('kept'));
      await log.createTopics([{ name: at.topic, partitions: 5 }]);

      expect(await log.partitionCount(at.topic)).toBe(1);
      expect(await readTexts(log, at)).toEqual(['kept']);
    });

    test('clients that race to create a topic can all use it', async () => {
      const name = uniqueName();
      const logs = await Promise.all([open(), open(), open()]);
      await Promise.all(logs.map(async (log) => log.append(await newTopic(log, { name }), messages('x'))));

      expect(await readTexts(logs[0], { topic: name, partition: 0 })).toEqual(['x', 'x', 'x']);
    });

    test('a missing topic or partition is NOT_FOUND, and asking does not create it', async () => {
      const { log, at } = await openWithTopic();
      const missing = { topic: uniqueName(), partition: 0 };
      const notFound = withCode('NOT_FOUND', missing.topic);

      await expect(log.partitionCount(missing.topic)).rejects.toMatchObject(notFound);
      await expect(log.read(missing, 0, { waitMs: FOREVER_MS })).rejects.toMatchObject(notFound);
      await expect(log.bounds(missing)).rejects.toMatchObject(notFound);
      await expect(log.append(missing, messages('x'))).rejects.toMatchObject(notFound);
      await expect(log.trim(missing, 1)).rejects.toMatchObject(notFound);
      await expect(log.read({ ...at, partition: 1 }, 0)).rejects.toMatchObject(withCode('NOT_FOUND', 'partition 1'));
      expect(await log.listTopics()).not.toContain(missing.topic);
    });

    test('a removed topic is gone, and comes back empty', async () => {
      const { log, at } = await openWithTopic({ compacted: true });
      await log.append(at, [message('old', 'key')]);
      await log.removeTopics([at.topic, uniqueName()]);

      expect(await log.listTopics()).not.toContain(at.topic);
      await expect(log.read(at, 0)).rejects.toMatchObject(withCode('NOT_FOUND'));

      await newTopic(log, { name: at.topic, compacted: true });
      await log.append(at, [message('first', 'other'), message('second', 'key')]);
      expect(await readTexts(log, at)).toEqual(['first', 'second']);
    });

    test('a topic keeps its id, and one that is made in its place has another', async () => {
      const { log, at } = await openWithTopic({ partitions: 2 });
      const idOf = async () => (await log.topicIds([uniqueName(), at.topic])).get(at.topic);
      const first = await idOf();
      await log.append(at, messages('one'));
      expect([...(await log.topicIds([uniqueName(), at.topic]))]).toEqual([[at.topic, expect.stringMatching(/./)]]);
      expect([await idOf(), await log.end(at)]).toEqual([first, 1]);

      await log.removeTopics([at.topic]);
      expect(await idOf()).toBeUndefined();
      await log.createTopics([{ name: at.topic, partitions: 2 }]);
      expect([undefined, '', first]).not.toContain(await idOf());
    });

    test('a compacted topic keeps the latest message of each key, and refuses one with no key', async () => {
      const { log, at } = await openWithTopic({ compacted: true });
      await log.append(at, [message('a1', 'a'), message('b1', 'b')]);
      await log.append(at, [message('a2', 'a')]);

      const latest = Object.fromEntries((await readAll(log, at)).map(({ key, value }) => [String(key), String(value)]));
      expect(latest).toEqual({ a: 'a2', b: 'b1' });
      await expect(log.append(at, messages('keyless'))).rejects.toThrow(/key/);
    });
  });

  describe('reading', () => {
    test('messages come back as they went in, stamped with their arrival', async () => {
      const { log, at } = await openWithTopic();
      const sent = [
        { key: Buffer.from('k'), value: Buffer.from('v'), contentType: 'application/json' },
        { key: null, value: null },
        { key: Buffer.alloc(0), value: Buffer.alloc(0), contentType: '' },
        { key: Buffer.alloc(4), value: randomBytes(40_000), contentType: 'tëxt/ünusual' },
        { key: randomBytes(5000), value: randomBytes(300) },
      ];
      const beforeMs = Date.now();
      await log.append(at, sent);
      const entries = await readAll(log, at);

      expect(entries.map(({ key, value, contentType }) => ({ key, value, contentType }))).toEqual(sent);
      expect(entries.map(({ offset }) => offset)).toEqual([0, 1, 2, 3, 4]);
      expect(entries.every(({ timestampMs }) => timestampMs >= beforeMs && timestampMs <= Date.now())).toBe(true);
    });

    test('partitions are apart, and a read can start at any offset', async () => {
      const { log, at } = await openWithTopic({ partitions: 2 });
      await log.append(at, messages('a', 'b', 'c'));
      await log.append({ ...at, partition: 1 }, messages('other'));

      expect(await readTexts(log, at, 1)).toEqual(['b', 'c']);
      expect(await readTexts(log, { ...at, partition: 1 })).toEqual(['other']);
    });

    test('a page keeps near its limit, but always holds something', async () => {
      const { log, at } = await openWithTopic();
      for (let count = 0; count < 10; count++) await log.append(at, messages('x'.repeat(1000)));

      expect(await log.read(at, 0, { maxBytes: 1 })).toMatchObject({ entries: { length: 1 }, next: 1, end: 10 });
      expect([3, 4]).toContain((await log.read(at, 0, { maxBytes: 3500 })).entries.length);
    });

    test('a page is unharmed by later reads', async () => {
      const { log, at } = await openWithTopic();
      const sent = [100, 100, 200_000, 200_000].map((size) => ({ key: randomBytes(20), value: randomBytes(size) }));
      for (const each of sent) await log.append(at, [each]);
      const pages = [];
      for (const { offset } of await readAll(log, at)) pages.push(await log.read(at, offset, { maxBytes: 1 }));

      const intact = pages.map(
        ({ entries: [{ key, value }] }, i) => sent[i].key.equals(key) && sent[i].value.equals(value),
      );
      expect(intact).toEqual([true, true, true, true]);
    });

    test('the largest message is carried, and a larger one is TOO_LARGE', async () => {
      const { log, at } = await openWithTopic();
      const tooLarge = Buffer.alloc(MAX_MESSAGE_BYTES + 1, 'pattern');
      const largest = tooLarge.subarray(1);

      await expect(log.append(at, [{ key: null, value: tooLarge }])).rejects.toMatchObject(withCode('TOO_LARGE'));
      await log.append(at, [message('before'), { key: null, value: largest }, message('after')]);
      expect((await readAll(log, at)).map(({ value }) => value.equals(largest))).toEqual([false, true, false]);
    });

    test('appends that overlap land in the order of the calls', async () => {
      const { log, at } = await openWithTopic();
      const texts = Array.from({ length: 30 }, (_, index) => String(index));
      await Promise.all(texts.map((text) => log.append(at, messages(text))));

      expect(await readTexts(log, at)).toEqual(texts);
    });

    test('reading what was trimmed, or past the end, is TRUNCATED and names the offsets', async () => {
      const { log, at } = await openWithTopic();
      await log.append(at, messages('a', 'b', 'c', 'd'));
      await log.trim(at, 3);
      await log.trim(at, 1);

      expect(await log.bounds(at)).toEqual({ start: 3, end: 4 });
      expect(await readTexts(log, at, 3)).toEqual(['d']);
      await expect(log.read(at, 1)).rejects.toMatchObject(withCode('TRUNCATED', 'offsets 1 to 2'));
      await expect(log.read(at, 9)).rejects.toMatchObject(withCode('TRUNCATED', 'ends at offset 4'));

      await log.trim(at, 100);
      expect(await log.bounds(at)).toEqual({ start: 4, end: 4 });
    });
  });

  describe('waiting', () => {
    test('a wait in which nothing arrives ends with an empty page', async () => {
      const { log, at } = await openWithTopic();
      expect(await log.read(at, 0, { waitMs: 20 })).toEqual({ entries: [], next: 0, end: 0 });
    });

    test('a waiting read gets what another client commits', async () => {
      const { log, at } = await openWithTopic();
      const waiting = awaitTexts(log, at, 0);
      const writer = await (await open()).writer(uniqueName());
      await writer.commit([{ at, messages: messages('news') }]);

      expect(await waiting).toEqual(['news']);
    });

    test('many waiting reads hold up neither each other nor anything else', async () => {
      const { log, at } = await openWithTopic({ partitions: 12 });
      const places = Array.from({ length: 12 }, (_, partition) => ({ ...at, partition }));
      const waiting = places.map((place) => [awaitTexts(log, place, 0), awaitTexts(log, place, 0)]);
      const writer = await log.writer(uniqueName());

      for (const place of places.toReversed()) {
        expect((await log.read(place, 0)).entries).toEqual([]);
        await writer.commit([{ at: place, messages: messages(`to ${place.partition}`) }]);
        expect((await Promise.all(waiting[place.partition])).flat()).toEqual(Array(2).fill(`to ${place.partition}`));
      }
    });

    test('a signal ends a wait with an empty page, and the log reads on', async () => {
      const { log, at } = await openWithTopic();
      const stop = new AbortController();
      const read = () => log.read(at, 0, { waitMs: FOREVER_MS, signal: stop.signal });
      const waiting = read();
      await log.bounds(at);
      stop.abort();

      expect(await waiting).toEqual({ entries: [], next: 0, end: 0 });
      expect(await read()).toEqual({ entries: [], next: 0, end: 0 });
      await log.append(at, messages('later'));
      expect(await awaitTexts(log, at, 0)).toEqual(['later']);
    });

    test('a wait that is ended early never claims to have caught up when it has not', async () => {
      const { log, at } = await openWithTopic();
      await log.append(at, messages('there'));
      const stop = new AbortController();
      const reading = log.read(at, 0, { waitMs: FOREVER_MS, signal: stop.signal });
      stop.abort();

      expect((await reading).end).toBe(1);
    });

    test('closing ends a wait with an empty page', async () => {
      const { log, at } = await openWithTopic();
      const waiting = log.read(at, 0, { waitMs: FOREVER_MS });
      await log.bounds(at);
      await log.close();

      expect(await waiting).toMatchObject({ entries: [], next: 0 });
    });
  });

  describe('writers', () => {
    test('commits reach several topics, in order, back to back', async () => {
      const { log, at } = await openWithTopic();
      const other = await newTopic(log);
      const writer = await log.writer(uniqueName());
      const rounds = Array.from({ length: 20 }, (_, round) => String(round));
      for (const round of rounds) {
        await writer.commit([
          { at, messages: messages(`${round}a`) },
          { at: other, messages: messages(round) },
          { at, messages: messages(`${round}b`) },
        ]);
      }

      expect(await readTexts(log, other)).toEqual(rounds);
      expect(await readTexts(log, at)).toEqual(rounds.flatMap((round) => [`${round}a`, `${round}b`]));
    });

    test('a commit of nothing does nothing', async () => {
      const { log, at } = await openWithTopic();
      const writer = await log.writer(uniqueName());
      await writer.commit([]);
      await writer.commit([{ at, messages: [] }]);
      await log.append(at, []);

      expect(await log.bounds(at)).toEqual({ start: 0, end: 0 });
    });

    test('a commit that fails in part leaves nothing, and spends the writer', async () => {
      const { log, at } = await openWithTopic();
      const compacted = await newTopic(log, { compacted: true });
      const id = uniqueName();
      const writer = await log.writer(id);
      const lost = { at, messages: messages('lost') };

      await expect(writer.commit([lost, { at: compacted, messages: messages('keyless') }])).rejects.toThrow();
      await expect(writer.commit([lost])).rejects.toThrow();
      await (await log.writer(id)).commit([{ at, messages: messages('kept') }]);
      expect(await readTexts(log, at)).toEqual(['kept']);
    });

    test('taking an id fences its earlier holder at once, and no other writer', async () => {
      const { log, at } = await openWithTopic();
      const id = uniqueName();
      const [earlier, bystander] = await Promise.all([log.writer(id), log.writer(uniqueName())]);
      await earlier.commit([{ at, messages: messages('earlier') }]);
      const later = await (await open()).writer(id);

      await expect(earlier.commit([{ at, messages: messages('zombie') }])).rejects.toMatchObject(
        withCode('FENCED', id),
      );
      await earlier.close();
      await later.commit([{ at, messages: messages('later') }]);
      await bystander.commit([{ at, messages: messages('bystander') }]);
      expect(await readTexts(log, at)).toEqual(['earlier', 'later', 'bystander']);
    });

    test('a new holder reads all that the last one committed, in its first page', async () => {
      const { log, at } = await openWithTopic();
      const id = uniqueName();
      for (const count of [1, 2, 3, 4, 5]) {
        await (await log.writer(id)).commit([{ at, messages: messages('x') }]);
        await log.writer(id);
        expect(textsOf((await log.read(at, 0)).entries)).toHaveLength(count);
      }
    });
  });

  describe('groups', () => {
    const join = async (group: string, member: string, partitions = 4) => {
      const log = await open();
      const membership = await log.share(group, { member, partitions, timeoutMs: 6000 });
      return { log, membership, seen: follow(membership) };
    };

    test('a group that nobody has joined has no members', async () => {
      expect(await (await open()).members(uniqueName())).toEqual([]);
    });

    test('members split the partitions, and one takes over when the other leaves', async () => {
      const group = uniqueName();
      const ann = await join(group, 'ann');
      await eventually(() => expect(ann.seen.partitions).toEqual([0, 1, 2, 3]));
      expect(await ann.membership.owns(3)).toBe(true);

      const bob = await join(group, 'bob');
      await eventually(() => expect([ann.seen.partitions?.length, bob.seen.partitions?.length]).toEqual([2, 2]));
      expect(new Set([...ann.seen.partitions, ...bob.seen.partitions]).size).toBe(4);
      expect(await ann.membership.owns(bob.seen.partitions[0])).toBe(false);
      expect(await bob.membership.owns(bob.seen.partitions[0])).toBe(true);
      expect((await ann.log.members(group)).toSorted((a, b) => a.member.localeCompare(b.member))).toEqual([
        { member: 'ann', partitions: ann.seen.partitions },
        { member: 'bob', partitions: bob.seen.partitions },
      ]);

      await ann.membership.leave();
      await ann.seen.ended;
      expect(await ann.membership.owns(ann.seen.partitions[0])).toBe(false);
      expect((await ann.log.members(group)).map(({ member }) => member)).toEqual(['bob']);
      await eventually(() => expect(bob.seen.partitions).toEqual([0, 1, 2, 3]));
    });

    test('a member too many is told that it has nothing', async () => {
      const group = uniqueName();
      const members = [await join(group, 'ann', 1), await join(group, 'bob', 1)];

      await eventually(() =>
        expect(members.map(({ seen }) => seen.partitions)).toEqual(expect.arrayContaining([[], [0]])),
      );
    });

    test('closing a log leaves its groups', async () => {
      const group = uniqueName();
      const { log, seen } = await join(group, 'ann');
      await log.close();
      await seen.ended;

      expect(await (await open()).members(group)).toEqual([]);
    });
  });
}
