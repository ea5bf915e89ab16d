import { stat } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { asBuffer } from '../../base/bytes.ts';
import { BlockjoinError } from '../../base/errors.ts';
import { MAX_ARCHIVE_DEPTH } from '../../base/limits.ts';
import { isCompressed } from '../../records/output/compression.ts';
import type { Records } from '../../records/records.ts';
import { EDITION } from '../../records/schema/schema.ts';
import { tar } from '../formats/tar.ts';
import { type Chunks, fileChunks, peek, withPauses } from './chunks.ts';
import { decompress } from './decompress.ts';
import { encodingOf, transcode } from './encodings.ts';
import { explainFileError } from './find.ts';
import type { Input, Reading } from './format.ts';
import { binaryFormatOf, formatOf, isRecognizable } from './recognize.ts';
import { Unpacking } from './unpacking.ts';
import { decompressZstd, isZstd } from './zstd.ts';

/** How much of an input its format and dialect are told from. A CSV header has to end within it. */
const HEAD_BYTES = 1 << 20;

const LATEST: Reading = { edition: EDITION };

interface Source {
  readonly name: string;
  readonly path?: string;
  readonly isPipe?: boolean;
  /** How many archives it is inside. */
  readonly depth?: number;
}

/** The records of a file, in stretches of about 1 MB. The same content always gives the same stretches. */
export async function* readFile(path: string, reading = LATEST): AsyncIterable<Records> {
  const chunks = fileChunks(path);
  try {
    const found = await stat(path);
    const source = { name: path, path: found.isFile() ? path : undefined };
    yield* readInput(chunks, source, reading, new Unpacking(path, found.size));
  } catch (error) {
    throw explainFileError(error, path);
  } finally {
    await chunks.return();
  }
}

/** Like {@link readFile}, for a file that is not on this machine. */
export function readChunks(chunks: Chunks, name: string, size: number, reading: Reading): AsyncIterable<Records> {
  return readInput(chunks, { name }, reading, new Unpacking(name, size));
}

/** Like {@link readFile}, for a pipe. What has come is handed on within a moment, whether or not more follows. */
export async function* readStream(
  stream: AsyncIterable<Uint8Array | string>,
  name: string,
  reading = LATEST,
): AsyncIterable<Records> {
  async function* buffers(): Chunks {
    for await (const chunk of stream) yield typeof chunk === 'string' ? Buffer.from(chunk) : asBuffer(chunk);
  }
  try {
    yield* readInput(withPauses(buffers()), { name, isPipe: true }, reading, new Unpacking(name));
  } finally {
    if (stream instanceof Readable) stream.destroy();
  }
}

async function* readInput(
  bytes: Chunks,
  source: Source,
  reading: Reading,
  unpacking: Unpacking,
): AsyncIterable<Records> {
  const { name, path, isPipe, depth = 0 } = source;
  const isEnough = (head: Buffer) => isCompressed(head) || isRecognizable(head);
  const raw: Input = {
    ...reading,
    ...(await peek(depth === 0 ? unpacking.packed(bytes) : bytes, HEAD_BYTES, isEnough)),
    name,
    path,
    unpacked: (chunks) => unpacking.unpacked(chunks),
    readMember(member, chunks) {
      if (depth < MAX_ARCHIVE_DEPTH) return readInput(chunks, { name: member, depth: depth + 1 }, reading, unpacking);
      throw new BlockjoinError('TOO_LARGE', `${name} is an archive inside ${depth} others. Unpack it first.`);
    },
  };
  const through = async (chunks: Chunks): Promise<Input> => ({
    ...raw,
    // Decompressing takes the pauses out.
    ...(await peek(isPipe ? withPauses(chunks) : chunks, HEAD_BYTES, isRecognizable)),
    path: undefined,
  });
  let input = raw;
  if (isZstd(raw.head)) {
    input = await through(raw.unpacked(decompressZstd(raw.chunks, name)));
  } else if (isCompressed(raw.head)) {
    input = await through(decompress(raw.chunks, name));
    // On its own, gzip cannot expand much more than a thousand times, and has no other limit.
    if (depth > 0 || tar.recognizes(input)) input = { ...input, chunks: raw.unpacked(input.chunks) };
  }
  const binary = binaryFormatOf(input);
  const encoding = binary ? undefined : encodingOf(input.head, reading.encoding);
  const plain = encoding ? await through(transcode(input.chunks, encoding, name)) : input;
  yield* (binary ?? formatOf(plain)).read(plain);
}
