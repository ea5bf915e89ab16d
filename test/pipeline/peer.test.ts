import { describe, expect, test } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { MAX_EXCHANGE_BYTES } from '../../src/base/limits.ts';
import { agreedTerms } from '../../src/config/terms.ts';
import { Decision, idsChecksum, KeyBatch, NOTHING_SETTLED, Status } from '../../src/protocol/messages.ts';
import { blockFiles } from '../support/outputs.ts';
import { bothParties, entriesOf, eventually } from '../support/pipelines.ts';

/** One real party with three records, and a test that plays the other. */
async function against(role, hello = {}) {
  const real = role === 'leader' ? 'follower' : 'leader';
  const pair = await bothParties({ blocks: { size: 2 } });
  const job = pair.jobs[role];
  await pair.add(real, [0, 1, 2]);
  await job.create();
  await job.links[0].log.createTopics(job.topics.allExchange(job.shape, 'leader'));
  await job.links[0].say(0, 'hello', { hello: { protocols: [1], settings: agreedTerms(job.settings), ...hello } });
  const ending = pair.work(real).catch((error) => error);
  const send = (topic, ...values) =>
    job.links[0].log.append(
      job.links[0].at(topic),
      values.map((value) => ({ key: Buffer.from('k'), value })),
    );
  const progress = async () => {
    const statuses = await entriesOf(job.links[0].log, job.topics.exchange(`${real}-status`, 'leader'));
    return statuses.map(({ value }) => Status.decode(value).progress).findLast(Boolean);
  };
  return { ...pair, ending, send, progress };
}

const ids = (sequence, firstRow, values) =>
  KeyBatch.encode({
    sequence,
    last: false,
    firstRow,
    span: null,
    keys: { ids: ByteColumn.of(values), times: new BigInt64Array(values.length) },
  });

describe('a follower', () => {
  test('stops at a message of a later version, and leaves the job for a later release to go on with', async () => {
    const { send, ending, follower } = await against('leader');
    await send('ids', Buffer.concat([ids(0, 0, ['ex0']), Buffer.of(8, 99)]));
    expect(await ending).toMatchObject({
      code: 'UNSUPPORTED_VERSION',
      message: expect.stringMatching(/KeyBatch message has format version 99.* Upgrade/),
    });
    expect(await follower.summary()).toMatchObject({ state: 'Processing' });
  });

  test('passes over what is malformed, oversized or repeated, and asks again after a gap', async () => {
    const { send, progress, jobs } = await against('leader');
    await send('leader-status', Buffer.from('junk'));
    await send('ids', Buffer.from('junk'), null, Buffer.alloc(MAX_EXCHANGE_BYTES + 1), ids(0, 0, ['ex0']));
    await send('ids', ids(0, 0, ['other']), ids(1, 1, ['ex2']).subarray(0, 12), ids(2, 2, ['ex2']));
    await eventually(async () => expect(await progress()).toMatchObject({ wanted: { ids: 1 }, resends: { ids: 1 } }));

    await send('ids', ids(1, 1, ['ex1']), ids(2, 2, ['ex2']));
    await eventually(async () => expect(await progress()).toMatchObject({ wanted: { ids: 3 }, staged: 1 }));
    const copied = await entriesOf(jobs.follower.log, jobs.follower.topics.home('ids'));
    expect(copied.flatMap(({ value }) => [...KeyBatch.decode(value).keys.ids].map(String))).toEqual([
      'ex0',
      'ex1',
      'ex2',
    ]);
  });

  test.each([
    ['rows that skip ahead', ids(0, 5, ['a']), /starts at row 5/],
    ['an empty id', ids(0, 0, ['a', '']), /id of row 1/],
    ['an id that is too long', ids(0, 0, ['a'.repeat(2000)]), /id of row 0/],
  ])('fails the job on %s', async (_, message, reason) => {
    const { send, ending } = await against('leader');
    await send('ids', message);
    expect((await ending).message).toMatch(reason);
  });
});

describe('a leader', () => {
  const checksum = idsChecksum(ByteColumn.of(['ex0', 'ex1']));
  const decision = ({ block = {}, leader = {}, last = false }) =>
    Decision.encode({
      sequence: 0,
      last,
      reconciled: false,
      more: false,
      block: { index: 0, startTime: 1n, endTime: 2n, idsChecksum: checksum, ids: null, ...block },
      leader: { ...NOTHING_SETTLED, joined: [0, 1], ...leader },
      follower: NOTHING_SETTLED,
    });
  const sending = async (change) => {
    const played = await against('follower');
    await eventually(async () =>
      expect(await entriesOf(played.jobs.leader.log, played.jobs.leader.topics.exchange('ids', 'leader'))).not.toEqual(
        [],
      ),
    );
    await played.send('metas', decision(change));
    return played;
  };

  test('stages a sound block, but publishes nothing until the follower has staged too', async () => {
    const { progress, outputs } = await sending({});
    await eventually(async () => expect(await progress()).toMatchObject({ staged: 1 }));
    expect(blockFiles(outputs.leader)).toEqual([]);
  });

  test.each([
    ['a row that it never sent', { leader: { joined: [0, 2 ** 40] } }, /never sent/],
    ['a row twice', { leader: { joined: [1, 1] } }, /not in order/],
    ['a block above the agreed size', { leader: { joined: [0, 1, 2] } }, /has 3 rows/],
    ['a block out of sequence', { block: { index: 7 } }, /block 7/],
    ['a time that would put a sign in a name', { block: { startTime: -1n } }, /not a range/],
    ['other ids than its own', { block: { idsChecksum: 1 } }, /would not hold the ids/],
    ['an end before every row is settled', { last: true }, /before every row/],
  ])('fails the job, and writes no block, on %s', async (_, change, reason) => {
    const { ending, outputs } = await sending(change);
    expect((await ending).message).toMatch(reason);
    expect(blockFiles(outputs.leader)).toEqual([]);
  });
});

describe('the handshake', () => {
  test('picks the highest protocol that both speak', async () => {
    const { jobs } = await against('leader', { protocols: [1, 2, 3] });
    await eventually(async () => expect((await jobs.follower.ledger.refresh()).met).toMatchObject({ protocol: 1 }));
  });

  test('fails where there is none', async () => {
    const { ending } = await against('leader', { protocols: [2, 3] });
    expect((await ending).message).toMatch(/speaks protocol 1 and the leader 2, 3/);
  });

  test("sends no id to a party that disagrees, and keeps that party's text from steering a terminal", async () => {
    const { ending, jobs } = await against('follower', { settings: { 'join.private': 'true', '\u001b[2J': '\u009b' } });
    const { message } = await ending;
    expect(message).toMatch(/join.private is false for the leader and true for the follower/);
    expect(message).not.toMatch(/\p{Cc}/u);
    expect(await entriesOf(jobs.leader.log, jobs.leader.topics.exchange('ids', 'leader'))).toEqual([]);
  });
});
