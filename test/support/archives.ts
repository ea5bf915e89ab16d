import { buffer } from 'node:stream/consumers';
import { deflateRawSync } from 'node:zlib';
import { crc32 } from '@node-rs/crc32';
import { pack } from 'tar-stream';
import { loadZstd } from '../../src/storage/log/kafka/batches/compression.ts';

export async function zstdOf(content) {
  const { compress } = await loadZstd();
  return Buffer.from(compress(Buffer.from(content), 1));
}

export function tarOf(files) {
  const archive = pack();
  for (const [name, content] of Object.entries<any>(files)) archive.entry({ name }, Buffer.from(content));
  archive.finalize();
  return buffer(archive as any);
}

/** APPNOTE.TXT, sections 4.3.7, 4.3.12 and 4.3.16. */
export function zipOf(files, flags = 0x800) {
  const word = (size, value) =>
    Buffer.from(Array.from({ length: size }, (_, at) => Math.floor(value / 256 ** at) % 256));
  let [body, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [path, content] of Object.entries<any>(files)) {
    const [name, bytes] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(bytes);
    const sizes = [crc32(bytes), packed.length, bytes.length].map((each) => word(4, each));
    const shared = [word(2, 20), word(2, flags), word(2, 8), word(4, 0), ...sizes, word(4, name.length)];
    directory = Buffer.concat([directory, word(6, 0x02014b50), ...shared, word(10, 0), word(4, body.length), name]);
    body = Buffer.concat([body, word(4, 0x04034b50), ...shared, name, packed]);
  }
  const count = word(2, Object.keys(files).length);
  return Buffer.concat([
    body,
    directory,
    word(8, 0x06054b50),
    count,
    count,
    word(4, directory.length),
    word(6, body.length),
  ]);
}
