import { inspect } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { parseDuration } from '../../src/config/duration.ts';
import { loadPipeline } from '../../src/index.ts';
import { workspace } from '../support/cli.ts';

afterEach(() => vi.unstubAllEnvs());

const BOTH = 'name: ads\nleader:\nfollower:\n';
const load = (text) => loadPipeline(workspace().write('pipeline.yaml', text));

test('the defaults are filled in, and paths are relative to the file', async () => {
  const { write, path } = workspace();
  expect((await loadPipeline(write('pipeline.yaml', BOTH))).settings()).toMatchObject({
    namespace: 'blockjoin',
    partitions: 1,
    home: { directory: path('.blockjoin') },
    join: {
      minMatchingWindow: 1024,
      maxMatchingWindow: 4096,
      reconcile: true,
      reconcileEvery: 3_600_000,
      private: false,
    },
    blocks: { size: 4096, interval: 10_000 },
    leader: { messageFormat: 'tfexample', blockFormat: 'tfrecord' },
  });
});

test('an unset minimum window is no more than the maximum', async () => {
  expect((await load(`${BOTH}join: { maxMatchingWindow: 100 }`)).settings().join.minMatchingWindow).toBe(100);
});

test('variables work anywhere, stay one value whatever they hold, and never show', async () => {
  const password = 'p: {"$&#, ${OTHER}';
  for (const [name, value] of Object.entries({ BROKER: 'a:1,b:2', PASSWORD: password, N: '3' }))
    vi.stubEnv(name, value);
  const sasl = '{ mechanism: SCRAM-SHA-512, username: u, password: ${PASSWORD} }';
  const pipeline = await load(
    `${BOTH}partitions: \${N} # not \${UNSET}\nkafka: { brokers: [\${BROKER}], sasl: ${sasl} }`,
  );
  expect(pipeline.settings()).toMatchObject({ partitions: 3, home: { brokers: ['a:1', 'b:2'], sasl: { password } } });
  expect(inspect(pipeline, { depth: 9 }) + JSON.stringify(pipeline)).not.toContain('$&');
});

test('secrets and certificates are read from files', async () => {
  const { write } = workspace();
  write('password', 'hunter2\n');
  write('ca.pem', 'a certificate');
  const kafka =
    '{ brokers: a:1, ssl: { ca: ca.pem }, sasl: { mechanism: plain, username: u, passwordFile: password } }';
  expect((await loadPipeline(write('pipeline.yaml', `${BOTH}kafka: ${kafka}`))).settings().home).toMatchObject({
    ssl: { ca: 'a certificate' },
    sasl: { password: 'hunter2' },
  });
});

test.each([
  ['a byte order mark and CRLF', Buffer.from(`\uFEFF${BOTH.replaceAll('\n', '\r\n')}`)],
  ['carriage returns alone', BOTH.replaceAll('\n', '\r')],
  ['UTF-16', Buffer.from(`\uFEFF${BOTH}`, 'utf16le')],
  [
    'one section that states what it shares',
    'name: ads\nkafka: none\nexchange: none\njoin: { private: false }\nleader:',
  ],
])('a file with %s is read', async (_, content) => {
  expect(await load(content)).toMatchObject({ name: 'ads' });
});

test.each([
  ['', /must be a mapping/],
  ['leader:\nfollower:', /name is missing/],
  ['name: a.b\nleader:\nfollower:', /name must be 1 to 64 letters/],
  ['name: ads', /needs a leader section/],
  ['name: ads\nleader:\nkafka: { brokers: a:1 }', /must state exchange, join.private/],
  [
    `${BOTH}join: { maxMatchingWindw: 5 }`,
    /unknown key "join.maxMatchingWindw". Did you mean join.maxMatchingWindow\?/,
  ],
  [`${BOTH}reconcile: false`, /Did you mean join.reconcile\?/],
  [`${BOTH}log: debug`, /unknown key "log". Did you mean logFolder\?/],
  ['name: ads\nleader: { workers: 2 }\nfollower:', /Did you mean leader.desiredWorkers\?/],
  [`${BOTH}kafka: { broker: a:1 }`, /Did you mean kafka.brokers\?/],
  [`${BOTH}kafka: { brokers: localhost }`, /kafka.brokers must list one or more brokers as host:port/],
  [`${BOTH}kafka: { brokers: a:1, ssl: { cert: missing.pem } }`, /kafka.ssl.cert names cannot be read/],
  [
    `${BOTH}kafka: { brokers: a:1, sasl: { mechanism: gssapi, username: u, password: hunter2 } }`,
    /must be one of plain/,
  ],
  ['name: ads\nleader: { sourceTopic: orders }\nfollower:', /leader.sourceTopic .* needs kafka.brokers/],
  [`${BOTH}partitions: 0`, /partitions must be a whole number from 1/],
  [`${BOTH}partitions: 1.5`, /partitions must be a whole number/],
  [`${BOTH}blocks: { interval: 10 }`, /blocks.interval must be a duration with its unit/],
  [`${BOTH}blocks: 10`, /blocks must be a section/],
  [`${BOTH}join: { reconcile: maybe }`, /must be true or false/],
  [`${BOTH}join: { minMatchingWindow: 5000 }`, /\(5000\) is above join.maxMatchingWindow \(4096\)/],
  [`${BOTH}namespace: \${UNSET_VARIABLE}`, /UNSET_VARIABLE is not set/],
  [`${BOTH}name: again`, /line 4 is not valid YAML \(duplicate key\)/],
  [`${BOTH}s3: { secretAccessKey: "hunter2 }`, /line 4 is not valid YAML/],
  [`${BOTH}s3: { secretAccessKey: *hunter2 }`, /not valid YAML/],
  ['name: ads\nleader: { output: out }\nfollower: { output: ./out }', /each party needs its own/],
  ['name: ads\nleader: { timeFormat: fortnights }\nfollower:', /leader.timeFormat/],
  ['name: ads\nleader: { maxEvaluations: 5 }\nfollower:', /protects nothing unless join.private/],
])('%j is refused with its cause, and without its secrets', async (text, cause) => {
  const error = await load(text).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'BAD_PIPELINE', message: expect.stringMatching(cause) });
  expect(error.message).not.toContain('hunter2');
});

test('a duration needs its unit, and may have several', () => {
  expect(['500ms', '1.5s', '1h30m', '7d', '10', '1 h', '-1s', ''].map(parseDuration)).toEqual([
    500,
    1500,
    5_400_000,
    604_800_000,
    undefined,
    undefined,
    undefined,
    undefined,
  ]);
});
