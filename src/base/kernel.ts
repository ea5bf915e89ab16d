import { readFileSync } from 'node:fs';

const PAGE_BYTES = 1 << 16;
/** A kernel takes 16 bytes at a step, and so may touch that many beyond its data. */
const OVERRUN_BYTES = 32;

/** What `kernels/index.ts` exports. Positions are in its memory. */
interface Exports {
  readonly memory: { readonly buffer: ArrayBuffer; grow(pages: number): void };
  endOfLine(start: number, limit: number, width: number): number;
  scanRow(start: number, end: number, width: number, passed: number, cells: number): number;
  writeFeatures(cells: number, from: number, width: number, targets: number, output: number): number;
  featuresEnd(): number;
}

declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Instance: new (module: object) => { readonly exports: Exports };
};

let compiled: object | undefined;

/** The WebAssembly loops over bytes, with a memory of their own. It starts with what was last loaded. */
export class Kernel {
  readonly run: Exports;
  bytes = new Uint8Array(0);
  words = new Int32Array(0);
  #loaded: Uint8Array | undefined;

  constructor() {
    compiled ??= new WebAssembly.Module(readFileSync(new URL('../../kernels/built/kernels.wasm', import.meta.url)));
    this.run = new WebAssembly.Instance(compiled).exports;
  }

  /** Copies `data` in, unless this very array was the last, and sees to it that the memory has `size` bytes. */
  load(data: Uint8Array, size = data.length): void {
    if (size + OVERRUN_BYTES > this.bytes.length) this.#grow(size + OVERRUN_BYTES);
    if (data !== this.#loaded) this.bytes.set((this.#loaded = data));
  }

  #grow(size: number): void {
    const { memory } = this.run;
    memory.grow(Math.ceil(size / PAGE_BYTES) - memory.buffer.byteLength / PAGE_BYTES);
    this.bytes = new Uint8Array(memory.buffer);
    this.words = new Int32Array(memory.buffer);
  }
}
