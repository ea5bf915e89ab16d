import fc from 'fast-check';
import protobuf from 'protobufjs';
import { describe, expect, test } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { announcementMessage, readAnnouncement } from '../../src/protocol/blocks.ts';
import { Decision, JoinState, KeyBatch, Leftovers, Status } from '../../src/protocol/messages.ts';
import { packedMessage, unpack } from '../../src/protocol/raw.ts';
import { failure, SEEDED } from '../support/records.ts';

/* The codecs know their fields by number. protobufjs, which knows them from the `.proto` files, is the judge. */

const root = protobuf.loadSync(new URL('../../proto/blockjoin.proto', import.meta.url).pathname);
const typeOf = (name) => root.lookupType(`blockjoin.${name}`);
const PROPERTY = { ...SEEDED, numRuns: 60 };

const count = fc.oneof(fc.nat(300), fc.maxSafeNat());
const small = fc.nat(2 ** 31 - 1);
const text = fc.string({ unit: 'grapheme', maxLength: 4 });
const rows = fc.array(count, { maxLength: 3 });
const nullable = (arbitrary) => fc.option(arbitrary);
const record = (shape) => fc.record(shape, { noNullPrototype: true });
const mapOf = (values) => fc.dictionary(fc.constantFrom('ids', '', 'é'), values, { noNullPrototype: true });
const column = fc.array(fc.uint8Array({ maxLength: 200 }), { maxLength: 3 }).map((values) => ByteColumn.of(values));
const keys = fc
  .tuple(column, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n))
  .map(([ids, time]) => ({ ids, times: new BigInt64Array(ids.length).fill(time) }));
const keyedRows = fc.tuple(keys, count).map(([keys, row]) => ({ rows: Array(keys.ids.length).fill(row), keys }));
const numbered = { sequence: count, last: fc.boolean() };
const int64 = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
const settlement = record({
  joined: rows,
  unmatched: rows,
  duplicates: rows,
  settledBefore: count,
  unmatchedReason: fc.constantFrom('absent', 'window', 'horizon'),
  repeats: rows,
  large: rows,
});

const MESSAGES = {
  KeyBatch: [
    KeyBatch,
    record({
      ...numbered,
      firstRow: count,
      keys,
      span: nullable(record({ from: count, to: count, skipped: rows, revision: small })),
      attributes: nullable(
        record({
          cells: column,
          timeFormat: text,
          more: fc.boolean(),
          fractionsUs: fc.array(fc.integer({ min: -1e6, max: 1e6 })),
        }),
      ),
      large: rows,
    }),
  ],
  Decision: [
    Decision,
    record({
      ...numbered,
      block: nullable(
        record({
          index: count,
          startTime: int64,
          endTime: int64,
          idsChecksum: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
          ids: nullable(column),
          negatives: nullable(keys),
          key: small,
          ofSeveral: fc.boolean(),
        }),
      ),
      leader: settlement,
      follower: settlement,
      reconciled: fc.boolean(),
      more: fc.boolean(),
      leaders: fc.array(settlement, { maxLength: 2 }),
    }),
  ],
  Leftovers: [
    Leftovers,
    record({
      ...numbered,
      side: fc.constantFrom('leader', 'follower'),
      left: keyedRows,
      nextDecision: count,
      sampled: rows,
      sinceMs: count,
    }),
  ],
  JoinState: [JoinState, record({ snapshot: text, openLeader: keyedRows, openFollower: rows, openedMs: count })],
  Status: [
    Status,
    record({
      instance: fc.constant('one'),
      peerInstance: text,
      hello: nullable(
        record({
          protocols: fc.array(small),
          settings: mapOf(text),
          features: fc.array(text),
          severalLeaders: fc.boolean(),
        }),
      ),
      progress: nullable(
        record({
          wanted: mapOf(count),
          resends: mapOf(count),
          staged: count,
          ready: fc.boolean(),
          calledMs: count,
          rowsAtCall: count,
        }),
      ),
      failure: text,
      paused: fc.boolean(),
    }),
  ],
};

const bytesOf = (view) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

/** A value as protobufjs has it, going by the field's type in the `.proto` file. */
function plain(value, field) {
  if (value === null) return null;
  if (field.map)
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, plain(each, { type: field.type })]));
  if (field.repeated) return value.map((each) => plain(each, { type: field.type, resolvedType: field.resolvedType }));
  if (field.type === 'bytes') return bytesOf(Array.isArray(value) ? BigUint64Array.from(value, BigInt) : value);
  if (field.type.endsWith('int64')) return String(value);
  return field.resolvedType?.fields ? plainMessage(value, field.resolvedType) : value;
}

function plainMessage(value, type) {
  return Object.fromEntries(type.fieldsArray.map((field) => [field.name, plain(value[field.name], field.resolve())]));
}

const readBy = (type, bytes) => type.toObject(type.decode(bytes), { longs: String, enums: String, defaults: true });

describe.each(Object.entries(MESSAGES))('a %s', (name, [codec, messages]) => {
  const type = typeOf(name);

  test('is written as its definition says, and read as protobufjs writes it', () => {
    fc.assert(
      fc.property(messages, (message) => {
        const fields = plainMessage({ ...message, version: 1 }, type);
        const theirs = Buffer.from(type.encode(type.fromObject(fields)).finish());
        expect(readBy(type, codec.encode(message))).toEqual(readBy(type, theirs));
        expect(codec.decode(theirs)).toEqual(message);
        expect(codec.decode(codec.encode(message))).toEqual(message);
      }),
      PROPERTY,
    );
  });

  test('is read whatever fields a later release has added', () => {
    const added = protobuf.Writer.create()
      .uint32(800)
      .uint64(-1)
      .uint32(801)
      .double(1)
      .uint32(802)
      .string('a')
      .uint32(805)
      .float(1);
    const [message] = fc.sample(messages, { ...SEEDED, numRuns: 1 });
    expect(codec.decode(Buffer.concat([codec.encode(message), added.finish()]))).toEqual(message);
  });

  test('that is damaged is read, or refused as such', () => {
    fc.assert(
      fc.property(messages, fc.nat(), fc.nat(255), fc.boolean(), (message, place, byte, isCut) => {
        const bytes = codec.encode(message);
        bytes[place % bytes.length] = byte;
        try {
          codec.decode(isCut ? bytes.subarray(0, place % bytes.length) : bytes);
        } catch (error) {
          expect(error.code).toMatch(/^(CORRUPT|UNSUPPORTED_VERSION)$/);
        }
      }),
      SEEDED,
    );
  });
});

test('a fault is named with the path to its field', () => {
  const read = (fields) => () =>
    KeyBatch.decode(
      Buffer.from(
        typeOf('KeyBatch')
          .encode({ version: 1, ...fields })
          .finish(),
      ),
    );
  const refused = (fault) => expect.objectContaining(failure('CORRUPT', fault));
  const ids = { bytes: Buffer.from('ab'), ends: bytesOf(Uint32Array.of(2)) };
  expect(read({})).toThrow(refused('keys: it is missing'));
  expect(read({ keys: { ids } })).toThrow(refused('keys: there is not one time for each id'));
  expect(read({ keys: { ids: { ...ids, ends: Buffer.alloc(3) } } })).toThrow(
    refused('keys.ids.ends: a column is cut short'),
  );
  expect(read({ keys: { ids: { ...ids, ends: bytesOf(Uint32Array.of(3, 2)) } } })).toThrow(
    refused('do not fit its bytes'),
  );
  expect(() => KeyBatch.decode(Buffer.alloc(32 << 20, Buffer.of(0x72, 0)))).toThrow(refused('more than 4096 fields'));
  expect(read({ sequence: 2 ** 53 })).toThrow(refused('sequence: it is too large'));
});

test('a packed batch and an announcement are as their definitions say', () => {
  const batch = {
    layout: { format: 'json' },
    ids: ByteColumn.of(['a', 'é'.repeat(70)]),
    times: BigInt64Array.of(1n, -1n),
  };
  const message = packedMessage({ ...batch, payloads: ByteColumn.of(['{}', '{ }']) }, 2 ** 32 - 1, 3);
  expect(readBy(typeOf('PackedBatch'), message.value)).toMatchObject({
    layout: '{"format":"json"}',
    keys: { ids: { bytes: batch.ids.bytes } },
    payloads: { bytes: Buffer.from('{}{ }') },
    schemaChecksum: 2 ** 32 - 1,
    rejected: '3',
  });
  expect(unpack([{ ...message, offset: 0 }], 'json')[0].packed.keys).toEqual({ ids: batch.ids, times: batch.times });

  const name = { name: 'n', partition: 1, index: 2, startTime: 3n, endTime: 2n ** 62n };
  const { value } = announcementMessage(
    { ...name, ids: batch.ids, indices: [5, 2 ** 40], joined: [1, 0], rowsSoFar: 7 },
    '/a',
    4,
  );
  const meta = {
    exampleIds: [...batch.ids],
    partitionId: 1,
    dataBlockIndex: 2,
    leaderStartIndex: 5,
    leaderEndIndex: 2 ** 40,
  };
  const rest = { indices: [5, 2 ** 40], joined: [1, 0], joinerStatsInfo: { actualCumJoinNum: 7 } };
  expect(typeOf('Block').toObject(typeOf('Block').decode(value), { longs: Number })).toMatchObject({
    version: 1,
    meta: { ...meta, ...rest, startTime: 3, endTime: 2 ** 62 },
    address: '/a',
    revision: 4,
  });
  expect(readAnnouncement(value)).toMatchObject({
    meta: { ...meta, ...rest, endTime: 2n ** 62n },
    address: '/a',
    revision: 4,
  });
});
