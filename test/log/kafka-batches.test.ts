import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { crc32c } from '@node-rs/crc32';
import fc from 'fast-check';
import { compressFrameSync } from 'lz4-napi';
import { describe, expect, test } from 'vitest';
import { BufferPool } from '../../src/base/buffers.ts';
import { MAX_BATCH_BYTES } from '../../src/base/limits.ts';
import { FIELD } from '../../src/storage/log/kafka/batches/batch-layout.ts';
import { DECOMPRESSORS, loadZstd } from '../../src/storage/log/kafka/batches/compression.ts';
import { decodePage } from '../../src/storage/log/kafka/batches/decode.ts';
import { encodeBatch } from '../../src/storage/log/kafka/batches/encode.ts';
import { message, messages, textsOf, withCode } from './fixtures.ts';

const [GZIP, SNAPPY, LZ4, ZSTD] = [1, 2, 3, 4];
const at = { topic: 'raw', partition: 0 };
const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

function batchOf(sent, baseOffset = 0): Buffer {
  const batch = encodeBatch(sent, { producerId: 1n, producerEpoch: 0, baseSequence: 0, transactional: false });
  batch.writeBigInt64BE(BigInt(baseOffset), FIELD.baseOffset);
  return batch;
}

/** The batch's header over other records, with a CRC that passes. */
function withRecords(batch: Buffer, records: Uint8Array, codec = 0): Buffer {
  const changed = Buffer.concat([batch.subarray(0, FIELD.records), records]);
  changed.writeInt32BE(changed.length - FIELD.leaderEpoch, FIELD.length);
  changed.writeInt16BE(codec, FIELD.attributes);
  changed.writeUInt32BE(crc32c(changed.subarray(FIELD.attributes)), FIELD.crc);
  return changed;
}

const gzipped = (batch: Buffer) => withRecords(batch, gzipSync(batch.subarray(FIELD.records)), GZIP);

const decode = (batches: Buffer[], from = 0, maxBytes = 1 << 20) =>
  decodePage(at, from, maxBytes, { batches: Buffer.concat(batches), aborted: [], highWatermark: 1e12 });

describe('record batches', () => {
  test('any messages survive encoding and decoding, at offsets beyond 32 bits', async () => {
    const bytes = fc.option(fc.uint8Array({ maxLength: 300, size: 'max' }).map((array) => Buffer.from(array)));
    const contentType = fc.option(fc.string({ unit: 'grapheme', maxLength: 2 }), { nil: undefined });
    const anyMessages = fc.array(fc.record({ key: bytes, value: bytes, contentType }), { minLength: 1 });

    await fc.assert(
      fc.asyncProperty(anyMessages, async (sent) => {
        const { entries, next } = await decode([batchOf(sent, 2 ** 35)], 2 ** 35);
        const expected = sent.map((each, index) => ({
          ...each,
          offset: 2 ** 35 + index,
          timestampMs: entries[0].timestampMs,
        }));
        assert.deepEqual(entries, expected);
        expect(next).toBe(2 ** 35 + sent.length);
      }),
    );
  });

  test('many messages of one content type are offered in columns too, from any offset and with any compression', async () => {
    const sent = Array.from({ length: 300 }, (_, at) => ({
      key: at % 2 ? Buffer.from('key') : null,
      value: at % 7 ? Buffer.from(`value ${at}`) : null,
      contentType: 'application/json',
    }));
    const batches = [batchOf(sent.slice(0, 100)), gzipped(batchOf(sent.slice(100), 100))];
    const { uniform, entries } = await decode(batches, 30);
    expect(uniform).toMatchObject({ contentType: 'application/json', offsets: entries.map(({ offset }) => offset) });
    const { values } = uniform.take();
    expect(Array.from(values, String)).toEqual(sent.slice(30).map(({ value }) => String(value ?? '')));
    // The keys take no room beside the values, which the row cache counts.
    expect(values.bytes.length).toBe(uniform.bytes);
    expect(uniform.bytes).toBe(entries.reduce((sum, { value }) => sum + (value?.length ?? 0), 0));
    expect((await decode([...batches, batchOf(messages('another type'), 300)])).uniform).toBeUndefined();
  });

  test('columns are the same whether or not they overwrite the fetch, and only a page that owns it does', async () => {
    const bytes = (minLength, maxLength) =>
      fc.option(fc.uint8Array({ minLength, maxLength, size: 'max' }).map((array) => Buffer.from(array)));
    const anyMessages = fc
      .constantFrom(8, 100, 1000)
      .chain((most) => fc.array(fc.record({ key: bytes(1, 12), value: bytes(0, most) }), { minLength: 70 }));
    const places = new Set();

    await fc.assert(
      fc.asyncProperty(anyMessages, fc.boolean(), fc.boolean(), async (sent, ownsFetch, isCompressed) => {
        const [pool, first] = [new BufferPool(1 << 20), batchOf(sent.slice(0, 40))];
        const whole = Buffer.concat([isCompressed ? gzipped(first) : first, batchOf(sent.slice(40), 40)]);
        const batches = pool.borrow(whole.length).fill(whole);
        const page = await decodePage(at, 2, 1 << 20, { batches, aborted: [], highWatermark: 1e12 }, { ownsFetch });

        const { keys, values } = page.uniform.take();
        const isOverwritten = !batches.equals(whole);
        page.release?.();
        pool.borrow(whole.length).fill(0);

        const expected = (field) => sent.slice(2).map((each) => each[field] ?? Buffer.alloc(0));
        assert.deepEqual([[...keys], [...values]], [expected('key'), expected('value')]);
        assert(!isOverwritten || (ownsFetch && !isCompressed));
        places.add(isOverwritten);
      }),
    );
    expect(places).toEqual(new Set([true, false]));
  });

  test('a key that is empty is not taken for none', async () => {
    const sent = Array.from({ length: 100 }, (_, at) => ({
      key: at === 50 ? Buffer.alloc(0) : null,
      value: hex('01'),
    }));

    const { uniform, entries } = await decode([batchOf(sent)]);

    expect([uniform, entries[49].key, entries[50].key]).toEqual([undefined, null, Buffer.alloc(0)]);
  });

  test('a last batch that is cut short is left for the next read', async () => {
    const [whole, cut] = [batchOf(messages('a')), batchOf(messages('b'), 1)];
    for (let length = 0; length < cut.length; length++) {
      expect(await decode([whole, cut.subarray(0, length)])).toMatchObject({ entries: { length: 1 }, next: 1 });
    }
  });

  test('a reader gets all that precedes a damaged batch, and then CORRUPT', async () => {
    const damaged = batchOf(messages('b'), 1);
    damaged[damaged.length - 2] ^= 1;

    expect(textsOf((await decode([batchOf(messages('a')), damaged])).entries)).toEqual(['a']);
    await expect(decode([damaged], 1)).rejects.toMatchObject(
      withCode('CORRUPT', 'offset 1 of partition 0 of topic raw'),
    );
  });

  test('whatever a batch holds, and however it claims to be compressed, it is read or refused with a code', async () => {
    const header = batchOf(messages('a', 'b'));
    const openings = ['', '1f8b0800000000000003', '82534e41505059000000000100000001', '04224d18604082', '28b52ffd'];
    const records = fc
      .tuple(fc.constantFrom(...openings), fc.uint8Array())
      .map(([opening, rest]) => Buffer.concat([hex(opening), rest]));

    await fc.assert(
      fc.asyncProperty(records, fc.nat(7), async (bytes, codec) => {
        const outcome = await decode([withRecords(header, bytes, codec)]).then(
          () => 'read',
          ({ code }) => code,
        );
        expect(['read', 'CORRUPT', 'TOO_LARGE']).toContain(outcome);
      }),
      { numRuns: 1000 },
    );
  });

  test('a batch of countless tiny records is served over several pages', async () => {
    const batch = batchOf(Array(100_000).fill({ key: null, value: null }));
    const first = await decode([batch]);
    const second = await decode([batch], first.next);

    expect([first.entries.length, first.next, second.entries.length, second.next]).toEqual([
      65_536, 65_536, 34_464, 100_000,
    ]);
  });

  test('a page stops growing once decompression has taken it well past its limit', async () => {
    const batches = Array.from({ length: 100 }, (_, offset) =>
      gzipped(batchOf([message('x'.repeat(100_000))], offset)),
    );
    expect(await decode(batches, 0, 100_000)).toMatchObject({ entries: { length: 4 }, next: 4 });
  });

  test('a batch that decompresses beyond the largest message is TOO_LARGE', async () => {
    const bomb = withRecords(batchOf(messages('a')), gzipSync(Buffer.alloc(MAX_BATCH_BYTES + 1), { level: 1 }), GZIP);
    await expect(decode([bomb])).rejects.toMatchObject(withCode('TOO_LARGE', 'decompresses'));
  });
});

describe('decompression', async () => {
  const zstd = await loadZstd();
  const text = 'a'.repeat(70_000);
  const snappy = `f0a204 0061 ${'fe0100'.repeat(1093)} ba0100`;

  test.each([
    ['gzip', GZIP, gzipSync(text)],
    ['bare snappy', SNAPPY, hex(snappy)],
    ['framed snappy', SNAPPY, hex(`82534e4150505900 00000001 00000001 00000cd7 ${snappy}`)],
    ['lz4', LZ4, compressFrameSync(text)],
    ['lz4 with checksums', LZ4, compressFrameSync(text, { blockChecksums: true, contentChecksum: true })],
    ['zstd that declares its size', ZSTD, Buffer.from(zstd.compress(Buffer.from(text)))],
    ['zstd that does not', ZSTD, hex('28b52ffd 0058 838b08 61')],
  ])('%s gives all that fits the limit, and nothing that is a byte over it', async (_, codec, data) => {
    expect(String(await DECOMPRESSORS[codec](data, text.length))).toBe(text);
    expect(await DECOMPRESSORS[codec](data, text.length - 1)).toBeUndefined();
  });

  test('an lz4 frame of a gigabyte is refused by its headers', async () => {
    const one = compressFrameSync(Buffer.alloc(4 << 20));
    const blocks = Array(256).fill(one.subarray(7, -4));
    const frame = Buffer.concat([one.subarray(0, 7), ...blocks, hex('01000000 ff 00000000')]);
    // Its last block is malformed, so decompressing it would throw.
    expect(await DECOMPRESSORS[LZ4](frame, MAX_BATCH_BYTES)).toBeUndefined();
  });
});
