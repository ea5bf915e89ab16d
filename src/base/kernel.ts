import { readFileSync } from 'node:fs';
import type { ByteColumn } from './batch.ts';
import { asBuffer } from './bytes.ts';

const PAGE_BYTES = 1 << 16;
/** A kernel takes 16 bytes at a step, and so may touch that many beyond its data. Places are this far apart. */
const OVERRUN_BYTES = 32;

/** What `kernels/index.ts` exports. Positions are in its memory. */
interface Exports {
  readonly memory: { readonly buffer: ArrayBuffer; grow(pages: number): void };
  endOfLine(start: number, limit: number, width: number): number;
  scanRow(start: number, end: number, width: number, passed: number, cells: number): number;
  writeFeatures(cells: number, from: number, width: number, targets: number, output: number): number;
  featuresEnd(): number;
  exampleKeys(rules: number, records: number, count: number, keys: number): void;
  objectKeys(rules: number, scratch: number, records: number, count: number, keys: number): void;
  lineKeys(plan: number, width: number, cells: number, records: number, count: number, keys: number): void;
  writeRows(job: number, base: number, from: number, count: number): number;
  rowsEnd(): number;
  shift(numbers: number, count: number, by: number): void;
  sizeOfPicks(bounds: number, picks: number, count: number, base: number): number;
  gather(bounds: number, picks: number, count: number, base: number, ends: number, output: number): number;
  printIds(ids: number, count: number, opening: number, openingSize: number, output: number): number;
  printNumbers(numbers: number, count: number, opening: number, openingSize: number, output: number): number;
  encodeIds(ids: number, count: number, tag: number, output: number): number;
  encodeNumbers(numbers: number, count: number, output: number): number;
}

declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Instance: new (module: object) => { readonly exports: Exports };
};

let compiled: object | undefined;

/** The WebAssembly loops over bytes, with a memory of their own. Its user either `load`s that, or `clear`s it and lays it out. */
export class Kernel {
  readonly run: Exports;
  bytes = new Uint8Array(0);
  words = new Int32Array(0);
  #loaded: Uint8Array | undefined;
  #free = 0;

  constructor() {
    compiled ??= new WebAssembly.Module(readFileSync(new URL('../../kernels/built/kernels.wasm', import.meta.url)));
    this.run = new WebAssembly.Instance(compiled).exports;
  }

  /** Copies `data` in, unless this very array was the last, and sees to it that the memory has `size` bytes. */
  load(data: Uint8Array, size = data.length): void {
    if (size + OVERRUN_BYTES > this.bytes.length) this.#grow(size + OVERRUN_BYTES);
    if (data !== this.#loaded) this.bytes.set((this.#loaded = data));
  }

  /** Starts laying the memory out anew. Each `reserve` and `put` takes the next place in it, and returns that. */
  clear(): void {
    [this.#free, this.#loaded] = [0, undefined];
  }

  reserve(size: number): number {
    const at = this.#free;
    this.#free += OVERRUN_BYTES * Math.ceil(1 + size / OVERRUN_BYTES);
    if (this.#free > this.bytes.length) this.#grow(this.#free);
    return at;
  }

  put(data: ArrayBufferView): number {
    const at = this.reserve(data.byteLength);
    this.bytes.set(asBuffer(data), at);
    return at;
  }

  /** Copies columns in, as one. The place holds where each value starts, and where the last ends. */
  putColumn(parts: readonly ByteColumn[]): number {
    const bounds = this.reserve(parts.reduce((sum, { length }) => sum + 4 * length, 4));
    let at = this.reserve(parts.reduce((sum, { bytes }) => sum + bytes.length, 0));
    let word = bounds >> 2;
    this.words[word++] = at;
    for (const { bytes, ends } of parts) {
      this.bytes.set(bytes, at);
      this.bytes.set(asBuffer(ends), 4 * word);
      this.run.shift(4 * word, ends.length, at);
      [at, word] = [at + bytes.length, word + ends.length];
    }
    return bounds;
  }

  /** Whole numbers of any size that a double holds. */
  putNumbers(numbers: readonly number[]): number {
    const at = this.reserve(8 * numbers.length);
    new Float64Array(this.bytes.buffer, at, numbers.length).set(numbers);
    return at;
  }

  /** A view, which is good until the memory is cleared or grows. */
  view(start: number, end: number): Uint8Array {
    return this.bytes.subarray(start, end);
  }

  #grow(size: number): void {
    const { memory } = this.run;
    memory.grow(Math.ceil(size / PAGE_BYTES) - memory.buffer.byteLength / PAGE_BYTES);
    this.bytes = new Uint8Array(memory.buffer);
    this.words = new Int32Array(memory.buffer);
  }
}

let shared: Kernel | undefined;

/** One for all whose work with it is over before another's can begin. It comes cleared. */
export function sharedKernel(): Kernel {
  (shared ??= new Kernel()).clear();
  return shared;
}
