import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { definePipeline, loadPipeline, openParty, run } from '../../src/index.ts';
import { Job } from '../../src/job/job.ts';
import { createKeyFile } from '../../src/privacy/key-file.ts';
import { Decision } from '../../src/protocol/messages.ts';
import { workspace } from '../support/cli.ts';
import { brokers } from '../support/kafka.ts';
import { blockFiles, expectAligned } from '../support/outputs.ts';
import { entriesOf, eventually } from '../support/pipelines.ts';
import { idOf, range, recordOf, seeded, shuffled, uniqueName } from '../support/samples.ts';

const PARTIES = ['bank', 'telecom', 'follower'];

/** Two leaders and the follower in a folder of their own, with `numbers` for each one's examples. */
async function threeParties(numbers, keys = {}) {
  const space = workspace();
  const spec = { name: uniqueName(), leaders: { bank: {}, telecom: {} }, follower: {}, ...keys };
  space.write('pipeline.yaml', spec);
  const pipeline = definePipeline(spec, space.dir);
  const [parties, jobs] = [{}, {}];
  for (const role of PARTIES) {
    [parties[role], jobs[role]] = [await openParty(pipeline, { role }), await Job.open(pipeline, { role })];
    onTestFinished(() => parties[role].close().then(() => jobs[role].close()));
  }
  const add = (role, own) => parties[role].produce(own.map((number) => recordOf(role, number)));
  for (const role of PARTIES) await add(role, numbers[role]);
  const output = (role) => space.path('out/main', role);
  return {
    ...space,
    jobs,
    add,
    output,
    finish: () => Promise.all(PARTIES.map((role) => parties[role].finish())),
    aligned: () => ['bank', 'telecom'].map((leader) => expectAligned(output(leader), output('follower')).ids)[0],
  };
}

const csvOf = (header, numbers) => [header, ...numbers.map((number) => `${idOf(number)},${number}`)].join('\n');

test('join takes three files, and the reports show every party', async () => {
  const { write, json, run: command, path, attempt } = workspace();
  write('a.csv', csvOf('id,a', shuffled(range(0, 300), seeded(1))));
  write('b.csv', csvOf('customer,b', range(100, 250)).replace(/^ex1/gm, 'EX1'));
  write('c.csv', csvOf('id,c', range(20, 320)));
  const summary = await json('join', 'a.csv', 'b.csv', 'c.csv', '--leader2-id', 'customer', '--out', 'o');
  expect(summary).toMatchObject({
    pairs: 50,
    leaders: { leader: { read: 300, unmatched: 250 }, leader2: { read: 150, unmatched: 100 } },
    follower: { read: 300, joined: 50 },
  });
  for (const leader of ['leader', 'leader2'])
    expect(expectAligned(path('o', leader), path('o/follower')).ids).toEqual(range(200, 250).map(idOf));

  const file = ['-f', 'o/pipeline.yaml'];
  const [verified, explained, status, lines, checked, record] = await Promise.all([
    json('verify', ...file),
    json('explain', ...file, '--role', 'follower'),
    json('get', ...file, '--role', 'follower'),
    json('list', ...file),
    json('check', ...file),
    command('explain', ...file, '--role', 'follower', '--record', 'ex50'),
  ]);
  expect(verified).toMatchObject({
    aligned: true,
    leaders: { leader2: { role: 'leader', party: 'leader2', rows: 50 } },
  });
  expect(explained).toMatchObject({
    weakest: 'leader2',
    leaders: { leader: { matches: 280, causes: [] }, leader2: { matches: 50, causes: [{ matches: 100 }] } },
  });
  expect(status.partners).toMatchObject([
    { sent: 300, matches: 280 },
    { party: 'leader2', sent: 150, matches: 50 },
  ]);
  expect(lines.map(({ role, party }) => party ?? role)).toEqual(['follower', 'leader', 'leader2']);
  expect(checked.follower.trials).toContainEqual(expect.objectContaining({ name: 'leader2 handshake', result: 'ok' }));
  expect(record).toMatch(/The leader has this id.*\nThe leader2 does not have this id/);

  const nine = await attempt('join', ...Array(9).fill('a.csv'), '--out', 'nine');
  expect(nine).toMatchObject({ code: 2, stderr: expect.stringContaining('at most 8 parties') });
});

test.each([
  [{ leader: {} }, 'both leader and leaders'],
  [{ join: { on: 'example_id' } }, 'join.on works only between two parties'],
  [{ join: { keys: ['email', 'phone'] } }, 'join.keys works only between two parties'],
  [{ join: { duplicates: 'each' } }, 'join.duplicates: each works only between two parties'],
  [{ leaders: Object.fromEntries(range(0, 8).map((at) => [`bank${at}`, {}])) }, 'at most 8 parties'],
  [{ leaders: { bank: {}, Bank: {} } }, 'only in letter case'],
  [{ leaders: { 'a.b': {} } }, 'is no name for a leader'],
  [{ leaders: { bank: { output: 'x' }, telecom: { output: 'x' } } }, 'each party needs its own'],
])('a pipeline with %j is refused', (keys, message) => {
  expect(() => definePipeline({ name: 'n', leaders: { bank: {}, telecom: {} }, follower: {}, ...keys })).toThrow(
    message,
  );
});

test('a leader with an empty section is run from the file, and one with only an exchange is not', async () => {
  const file = 'name: n\nleaders:\n  bank:\n  telecom:\n    exchange: none\nfollower:\n';
  const pipeline = await loadPipeline(workspace().write('pipeline.yaml', file));
  expect(pipeline.parties).toEqual(['bank', 'follower']);
  await expect(openParty(pipeline, { role: 'telecom' })).rejects.toThrow('leaders.telecom says only how to reach it');
});

test.each([false, true])('with private %s, a leader cannot tell who lacks its ids', async (isPrivate) => {
  // The bank's examples from 20 to 39 are lacked by the follower in one job, and by the telecom in the other.
  const seenByBank = async (lacking) => {
    const numbers = { bank: range(0, 40), telecom: [...range(0, 40), 777], follower: [...range(0, 40), 777, 888] };
    numbers[lacking] = numbers[lacking].map((number) => (number >= 20 && number < 40 ? number + 500 : number));
    const trio = await threeParties(numbers, { name: 'ads', join: { private: isPrivate } });
    for (const leader of ['bank', 'telecom']) createKeyFile(trio.path(`${leader}.key`));
    await trio.finish();
    await trio.run('run');
    expect(trio.aligned()).toEqual(range(0, 20).map(idOf));

    const [{ links, shape }, output] = [trio.jobs.bank, trio.output('bank')];
    const [link] = links;
    const crossed = await Promise.all(link.topics(shape).map(({ name }) => entriesOf(link.log, name)));
    const files = blockFiles(output).map((path) => readFileSync(`${output}/data_block/${path}`));
    const bytes = Buffer.concat([...crossed.flat().map(({ value }) => value), ...files]);
    expect(['telecom', 'follower-secret', 'ex777', 'ex888', 'ex520'].filter((text) => bytes.includes(text))).toEqual(
      [],
    );
    expect(Buffer.concat(crossed.flat().map(({ value }) => value)).includes('ex15')).toBe(!isPrivate);

    const decisions = (await entriesOf(link.log, link.at('metas').topic)).map(({ value }) => Decision.decode(value));
    const telling = decisions.filter(({ block, leader }) => block ?? leader.unmatched.length > 0);
    return { files, told: telling.map((decision) => ({ ...decision, sequence: 0 })) };
  };
  const [one, other] = [await seenByBank('follower'), await seenByBank('telecom')];
  expect(one.told.flatMap(({ leader }) => leader.unmatched)).toEqual(range(20, 40));
  expect(one).toEqual(other);
});

test.each([
  ['an abort', /Aborted by the leader bank: wrong file/],
  ['a disagreement', /blocks.size/],
])('%s by one leader fails the job for all, with the reason', async (what, reason) => {
  const space = workspace();
  const spec = { name: 'ads', leaders: { bank: {}, telecom: {} }, follower: {} };
  const own = (role) =>
    definePipeline(role === 'bank' && what !== 'an abort' ? { ...spec, blocks: { size: 7 } } : spec, space.dir);
  const ends = Promise.allSettled(PARTIES.map((role) => run(own(role), { role })));
  if (what === 'an abort') {
    const bank = await openParty(own('bank'), { role: 'bank' });
    await eventually(async () => expect((await bank.summary()).state).toBe('Processing'));
    await bank.abort('wrong file').finally(() => bank.close());
  }
  for (const { reason: error } of await ends) expect(error.message).toMatch(reason);
});

test.skipIf(!brokers)('three parties on Kafka survive kills, and wait for a leader that is down', async () => {
  const random = seeded(3);
  const numbers = {
    bank: shuffled(range(0, 3000), random, 500),
    telecom: shuffled(
      range(500, 3000).filter((number) => number % 7 > 0),
      random,
    ),
    follower: range(0, 2800),
  };
  const common = range(500, 2800).filter((number) => number % 7 > 0);
  const half = (role, which) => numbers[role].filter((_, at) => at < 1500 === (which === 'first'));
  const trio = await threeParties(Object.fromEntries(PARTIES.map((role) => [role, half(role, 'first')])), {
    partitions: 2,
    kafka: { brokers },
    workerTimeout: '6s',
    blocks: { size: 50, interval: '200ms' },
    join: { maxMatchingWindow: 256, reconcileEvery: '1s' },
  });
  const work = (role) => trio.start('run', '--role', role);
  const workers = Object.fromEntries(PARTIES.map((role) => [role, work(role)]));
  await eventually(() => expect(blockFiles(trio.output('bank'))).not.toEqual([]));

  workers.telecom.child.kill('SIGKILL');
  await Promise.all(PARTIES.map((role) => trio.add(role, half(role, 'second'))));
  await eventually(() => expect(workers.bank.output.stderr).toContain('The job waits for another leader.'));
  const attention = async (role) => (await trio.json('get', '--role', role)).attention.map(({ summary }) => summary);
  await eventually(async () =>
    expect(await Promise.all(['bank', 'follower'].map(attention))).toEqual([
      ['Waiting for another leader'],
      ['The leader telecom is silent'],
    ]),
  );
  expect(await trio.run('explain', '--role', 'bank')).toContain('another leader is down');

  workers.telecom = work('telecom');
  const published = blockFiles(trio.output('follower')).length;
  await eventually(() => expect(blockFiles(trio.output('follower')).length).toBeGreaterThan(published));
  for (const role of ['follower', 'bank']) {
    workers[role].child.kill('SIGKILL');
    workers[role] = work(role);
  }
  await trio.finish();
  for (const { exited } of Object.values(workers)) expect(await exited).toMatchObject({ code: 0 });
  expect(
    trio
      .aligned()
      .map((id) => Number(id.slice(2)))
      .sort((a, b) => a - b),
  ).toEqual(common);
});
