import { PassThrough } from 'node:stream';
import { createGzip, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { BlockjoinError } from '../../../src/base/errors.ts';
import { readFile, readStream } from '../../../src/ingest/files/read.ts';
import { formatOf } from '../../../src/ingest/files/recognize.ts';
import { crc32c } from '../../../src/records/example/crc32c.ts';
import { frameRecord } from '../../support/examples.ts';
import {
  collect,
  example,
  failure,
  fileOf,
  SEEDED,
  stretchesOf,
  take,
  takeFile,
  takeText,
} from '../../support/records.ts';

const tfrecordOf = (...ids) => Buffer.concat(ids.map((id) => frameRecord(example({ id }))));
const CONTENTS = {
  csv: Buffer.from('\uFEFFid,x\r\n"a",é\r\n"b","""\r\n😀"\r\nc,"'),
  jsonl: Buffer.from('\uFEFF{"id":"a"}\r\n\n{"id":"b","x":"😀"}'),
  json: Buffer.from('\uFEFF[\n {"id":"a","x":"]\\"}"},\n {"id":\n"b"}, 12\n]\n'),
  tfrecord: tfrecordOf('a', 'b'),
};

/** All that can be seen of some stretches. */
const described = (stretches) =>
  stretches.map((records) => ({
    payloads: Array.from(records.payloads, (payload, index) => `${records.origin(index)} ${payload.toString('hex')}`),
    rejects: records.rejects,
  }));

describe.each(Object.entries(CONTENTS))('%s', (_, content) => {
  it('is recognised by content under any name, compressed or not', async () => {
    const twoMembers = Buffer.concat([gzipSync(content.subarray(0, 9)), gzipSync(content.subarray(9))]);
    for (const bytes of [
      content,
      gzipSync(content),
      deflateSync(content),
      deflateSync(content, { level: 3 }),
      twoMembers,
    ]) {
      expect((await takeFile(fileOf(bytes, 'data.txt'))).ids).toEqual(['a', 'b']);
    }
  });

  it('splits the same wherever a chunk ends', async () => {
    const splitAs = (...chunks) => {
      const input = { head: content, isWhole: true, chunks, name: 'in', edition: 2 };
      return collect(formatOf(input).read(input)).then(described);
    };
    const whole = await splitAs(content);
    for (let at = 1; at < content.length; at++) {
      expect(await splitAs(content.subarray(0, at), content.subarray(at))).toEqual(whole);
    }
  });

  it('gives records, rejects or a plain message when damaged, and never a crash', async () => {
    const edits = fc.array(fc.tuple(fc.nat(content.length), fc.nat(3), fc.uint8Array({ maxLength: 2 })), {
      maxLength: 4,
    });
    await fc.assert(
      fc.asyncProperty(edits, async (changes) => {
        const bytes = [...content];
        for (const [at, removed, added] of changes) bytes.splice(at, removed, ...added);
        const outcome = await takeText(Buffer.from(bytes)).catch((error) => error);
        expect(outcome instanceof BlockjoinError || outcome.rows.length === outcome.ids.length).toBe(true);
      }),
      SEEDED,
    );
  });
});

describe('a file', () => {
  it('comes in the same stretches of about 1 MB, compressed or not', async () => {
    const text = `id,x\n${Array.from({ length: 25_000 }, (_, id) => `${id},${'é'.repeat(50)}\n`).join('')}`;
    const lengths = async (content) =>
      (await collect(readFile(fileOf(content)))).map(({ payloads }) => payloads.length);
    const plain = await lengths(text);
    expect([plain.length, plain[0] + plain[1] + plain[2]]).toEqual([3, 25_000]);
    expect(await lengths(gzipSync(text))).toEqual(plain);
    expect(await lengths(Buffer.from(`\uFEFF${text}`, 'utf16le'))).toEqual(plain);
  });

  it.each([[''], ['\n \n'], ['\uFEFF'], [gzipSync('')], [deflateSync('')]])('may be empty: %j', async (content) => {
    expect(await collect(readFile(fileOf(content)))).toEqual([]);
  });

  it('is named when it is missing', async () => {
    await expect(collect(readFile('no/such.csv'))).rejects.toMatchObject(failure('NOT_FOUND', 'no/such.csv'));
  });

  it.each([
    ['d0cf11e0a1b11ae1', 'Save it as .xlsx'],
    ['fd377a585a00', 'xz'],
    ['00010203040506070809', 'TFRecord, Parquet, JSON Lines or CSV'],
  ])('that starts with %s is refused with advice', async (hex, advice) => {
    await expect(takeText(Buffer.from(hex, 'hex'))).rejects.toMatchObject(failure('BAD_INPUT', advice));
  });

  it('is refused when its compressed data is cut, or goes on after its end', async () => {
    const cut = gzipSync(CONTENTS.jsonl).subarray(0, -5);
    const doubled = Buffer.concat([deflateSync(CONTENTS.jsonl), deflateSync(CONTENTS.jsonl)]);
    for (const bytes of [cut, doubled]) {
      await expect(takeFile(fileOf(bytes))).rejects.toMatchObject(failure('BAD_INPUT', 'compressed data is damaged'));
    }
  });
});

describe('JSON', () => {
  it('loses only the lines that are broken, even the first', async () => {
    const { ids, rejects } = await takeText('// export\n{"id":1}\n{"id":2,\n{"id":3}\n');
    expect([ids, rejects.map((reject) => reject.split(':')[0])]).toEqual([
      ['1', '3'],
      ['in line 1', 'in line 3'],
    ]);
  });

  it('may be indented objects, one after another', async () => {
    expect((await takeText('{\n  "id": 1\n}\n{\n  "id": 2\n}\n')).ids).toEqual(['1', '2']);
  });

  it('is not taken for CSV when something stands before its array', async () => {
    const path = fileOf('// export\n[{"id":1}]\n', 'a.json');
    await expect(takeFile(path)).rejects.toMatchObject(failure('BAD_INPUT', 'starts with "// export"'));
  });

  it('is refused when its array never closes', async () => {
    await expect(takeText('[{"id":1},')).rejects.toMatchObject(failure('BAD_INPUT', 'ends before its array'));
  });
});

describe('TFRecord', () => {
  const { length: size } = tfrecordOf('a');
  const flipped = (at) => tfrecordOf('a', 'b', 'c').map((byte, index) => (index === at ? byte ^ 1 : byte));

  it('loses one record to a damaged payload', async () => {
    const { ids, rejects } = await takeText(flipped(size + 14));
    expect([ids, rejects]).toEqual([['a', 'c'], [expect.stringMatching(`in byte ${size}: .*checksum`)]]);
  });

  it('names the byte where it is cut short, or where a length is damaged', async () => {
    for (const bytes of [tfrecordOf('a', 'b').subarray(0, -1), flipped(size)]) {
      await expect(takeText(bytes)).rejects.toMatchObject(failure('BAD_INPUT', `in byte ${size}:`));
    }
    await expect(takeFile(fileOf(flipped(0), 'a.rd'))).rejects.toMatchObject(failure('BAD_INPUT', 'a.rd byte 0:'));
  });

  it('of SequenceExamples is rejected by that name', async () => {
    const lists = Buffer.from('120c0a0a0a016312050a031a0100', 'hex');
    const { rejects } = await takeText(frameRecord(Buffer.concat([example({ id: 'a' }), lists])));
    expect(rejects).toEqual([expect.stringContaining('it is a tf.SequenceExample')]);
  });

  it('is not taken for gzip when its first length looks like it', async () => {
    const payload = example({ id: 'a', x: 'x'.repeat(0x8b1f - 36) });
    expect(frameRecord(payload).toString('hex', 0, 2)).toBe('1f8b');
    expect((await takeText(frameRecord(payload))).ids).toEqual(['a']);
  });

  it('refuses a length that lies, without waiting for the bytes', async () => {
    const header = Buffer.alloc(12);
    header.writeBigUInt64LE(2n ** 40n);
    const crc = crc32c(header.subarray(0, 8));
    header.writeUInt32LE((((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0, 8);
    await expect(takeText(header)).rejects.toMatchObject(failure('TOO_LARGE', 'byte 0'));
  });
});

describe('a stream', () => {
  it.each([
    ['CSV', 'id\n1\n', '2\n'],
    ['JSON Lines', '{"id":1}\n{"id"', ':2}\n'],
    ['TFRecord', tfrecordOf('1'), tfrecordOf('2')],
  ])('of %s hands on what it has at each pause', async (_, ...parts) => {
    const stream = new PassThrough();
    const stretches = readStream(stream, 'stdin')[Symbol.asyncIterator]();
    for (const [index, part] of parts.entries()) {
      stream.write(part);
      expect(take([(await stretches.next()).value]).ids).toEqual([String(index + 1)]);
    }
    await stretches.return();
    expect(stream.destroyed).toBe(true);
  });

  it('does so through gzip too', async () => {
    const stream = createGzip();
    const stretches = readStream(stream, 'stdin')[Symbol.asyncIterator]();
    stream.write('{"id":1}\n');
    stream.flush();
    expect(take([(await stretches.next()).value]).ids).toEqual(['1']);
    await stretches.return();
  });

  it.each([['id\n1\n'], ['{"id":1}\n'], ['[{"id":"']])(
    'is refused when a record after %j never ends',
    async (start) => {
      const member = gzipSync(Buffer.alloc(1 << 20, 'a'));
      async function* endless() {
        yield gzipSync(start);
        for (;;) yield member;
      }
      await expect(collect(readStream(endless(), 'in'))).rejects.toMatchObject(failure('TOO_LARGE', '16 MiB'));
    },
  );

  it('is recognised when it comes a byte at a time', async () => {
    expect(take(await stretchesOf(gzipSync(CONTENTS.tfrecord), 1)).ids).toEqual(['a', 'b']);
  });
});
