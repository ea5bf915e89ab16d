import { allocate, type BufferPool, recycle } from './buffers.ts';

/** A view of a typed array's memory. */
export function asBuffer(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}

let viewed: { source?: Uint8Array; buffer: ArrayBufferLike; byteOffset: number } = {
  buffer: new ArrayBuffer(0),
  byteOffset: 0,
};

/** `subarray` for hot loops. Asking an array for its buffer costs as much as the view, so the last answer is kept. */
function viewOf(source: Uint8Array, start: number, end: number): Uint8Array {
  if (source !== viewed.source) viewed = { source, buffer: source.buffer, byteOffset: source.byteOffset };
  return new Uint8Array(viewed.buffer, viewed.byteOffset + start, end - start);
}

/** Makes a function that gives the view by which a hot loop takes four bytes at a step. It keeps its last answer. */
export function wordViews(): (bytes: Uint8Array) => DataView {
  let last: { bytes?: Uint8Array; words: DataView } = { words: new DataView(new ArrayBuffer(0)) };
  return (bytes) => {
    if (bytes !== last.bytes) last = { bytes, words: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) };
    return last.words;
  };
}

/** Bytes that a hot loop writes again and again, for {@link putWords}. */
export function wordsIn(bytes: Uint8Array): Int32Array {
  const words = new Int32Array(Math.ceil(bytes.length / 4));
  asBuffer(words).set(bytes);
  return words;
}

/** The last word may have up to three bytes too many, which the caller overwrites. */
export function putWords(view: DataView, at: number, words: Int32Array): void {
  for (let word = 0; word < words.length; word++) view.setInt32(at + 4 * word, words[word], true);
}

/** Little-endian, without the checks that make `Buffer`'s own three times slower. */
export function putUint32(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = value;
  bytes[at + 1] = value >>> 8;
  bytes[at + 2] = value >>> 16;
  bytes[at + 3] = value >>> 24;
}

export function getUint32(bytes: Uint8Array, at: number): number {
  return (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) >>> 0;
}

/** Below this length a loop copies faster than a call into the runtime. */
const SHORT_COPY_BYTES = 48;

/** Copies into space that is already claimed, and returns where the copy ends. */
export function putBytes(bytes: Uint8Array, at: number, source: Uint8Array, start: number, end: number): number {
  if (end - start > SHORT_COPY_BYTES) bytes.set(viewOf(source, start, end), at);
  else for (let from = start, to = at; from < end; from++, to++) bytes[to] = source[from];
  return at + end - start;
}

/** Copies many pieces from one array to another. Short ones, such as ids, go four bytes at a step. */
export class Copier {
  readonly #from: DataView;
  readonly #to: DataView;
  /** Where the next piece goes. */
  at = 0;

  constructor(
    private readonly source: Uint8Array,
    private readonly target: Uint8Array,
  ) {
    this.#from = new DataView(source.buffer, source.byteOffset, source.length);
    this.#to = new DataView(target.buffer, target.byteOffset, target.length);
  }

  copy(start: number, end: number): void {
    const moved = this.at - start;
    this.at = end + moved;
    if (end - start < 4 || end - start > 2 * SHORT_COPY_BYTES) {
      putBytes(this.target, start + moved, this.source, start, end);
      return;
    }
    for (let at = start; at < end - 4; at += 4) this.#to.setInt32(at + moved, this.#from.getInt32(at, true), true);
    this.#to.setInt32(end - 4 + moved, this.#from.getInt32(end - 4, true), true);
  }
}

/** Adds to each number in place. It is the one loop for this, since each loop costs the compiler anew. */
export function shift(numbers: Uint32Array, by: number): Uint32Array {
  for (let at = 0; at < numbers.length; at++) numbers[at] += by;
  return numbers;
}

/** A buffer that grows as it is written. */
export class ByteWriter {
  bytes: Buffer;
  length = 0;

  /** @param pool It borrows its buffers there, and recycles those that it outgrows. So no view outlasts a write. */
  constructor(
    capacity = 256,
    private readonly pool?: BufferPool,
  ) {
    this.bytes = allocate(capacity, pool);
  }

  /** Extends the content by `size` bytes and returns where they start. `bytes` may be replaced by this call. */
  claim(size: number): number {
    const start = this.length;
    this.length += size;
    if (this.length > this.bytes.length) this.#grow(start);
    return start;
  }

  write(source: Uint8Array, start = 0, end = source.length): void {
    const at = this.claim(end - start);
    putBytes(this.bytes, at, source, start, end);
  }

  writeText(text: string): void {
    const at = this.claim(text.length * 3);
    this.length = at + this.bytes.write(text, at);
  }

  writeUint32(value: number): void {
    const at = this.claim(4);
    putUint32(this.bytes, at, value);
  }

  writeDouble(value: number): void {
    const at = this.claim(8);
    this.bytes.writeDoubleLE(value, at);
  }

  /** A view of what has been written. */
  view(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  #grow(filled: number): void {
    const outgrown = this.bytes;
    this.bytes = allocate(Math.max(this.length, outgrown.length * 2), this.pool);
    outgrown.copy(this.bytes, 0, 0, filled);
    if (this.pool) recycle(outgrown);
  }
}
