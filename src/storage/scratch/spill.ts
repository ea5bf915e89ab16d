import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writevSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BufferPool, recycle } from '../../base/buffers.ts';
import { ByteWriter } from '../../base/bytes.ts';
import { WORKER_MEMORY } from '../../base/limits.ts';
import { noRoom, unusableFolder } from './faults.ts';

const MIN_BUCKET_BYTES = 1024;

/** Working space for the stages of one worker. Its spills share one allowance of memory, and use the disk beyond it. */
export class Scratch {
  readonly #spills = new Set<Spill>();

  constructor(
    private readonly budgetBytes = WORKER_MEMORY.scratch,
    readonly buffers = new BufferPool(WORKER_MEMORY.spares),
  ) {}

  /** The caller closes it. @param worth How many times as dear as others' its bytes are to read from disk. */
  spill(worth = 1): Spill {
    const spill = new Spill(this, worth);
    this.#spills.add(spill);
    return spill;
  }

  /** Sends the largest spills, for their worth, to disk until the rest fit. */
  rebalance(): void {
    const bySize = [...this.#spills].sort((a, b) => b.heldBytes / b.worth - a.heldBytes / a.worth);
    let held = bySize.reduce((sum, { heldBytes }) => sum + heldBytes, 0);
    for (const spill of bySize) {
      if (held <= this.budgetBytes) return;
      held -= spill.heldBytes;
      spill.flush();
    }
  }

  forget(spill: Spill): void {
    this.#spills.delete(spill);
  }
}

interface Bucket {
  readonly number: number;
  memory: ByteWriter | undefined;
  /** What is on disk: position, length, position, length… */
  readonly extents: number[];
}

/** Bytes sorted into numbered buckets: written in any order, then read one bucket at a time. */
export class Spill {
  readonly #buckets = new Map<number, Bucket>();
  /** The one written last, which is most often the one written next. */
  #last: Bucket | undefined;
  #file: number | undefined;
  #fileBytes = 0;
  /** The memory in use, as of the last `settle`. */
  heldBytes = 0;

  constructor(
    private readonly scratch: Scratch,
    readonly worth: number,
  ) {}

  /** Where to append to a bucket. It is good until the next `await` or `settle`. */
  writer(number: number, expectedBytes = MIN_BUCKET_BYTES): ByteWriter {
    const bucket = this.#last?.number === number ? this.#last : this.#bucket(number);
    this.#last = bucket;
    return (bucket.memory ??= new ByteWriter(expectedBytes, this.scratch.buffers));
  }

  /** Call it after each batch of writes: only here does anything move to disk. */
  settle(): void {
    this.heldBytes = 0;
    for (const { memory } of this.#buckets.values()) this.heldBytes += memory?.bytes.length ?? 0;
    this.scratch.rebalance();
  }

  /** The buckets that hold something, in rising order. */
  numbers(): number[] {
    return [...this.#buckets.keys()].sort((a, b) => a - b);
  }

  /** Removes a bucket, and returns all that was written to it, in order. The caller may recycle that. */
  take(number: number): Buffer {
    const { memory, extents } = this.#buckets.get(number) ?? { extents: [] };
    this.#buckets.delete(number);
    this.#last = undefined;
    this.heldBytes = Math.max(0, this.heldBytes - (memory?.bytes.length ?? 0));
    const recent = memory?.view() ?? Buffer.alloc(0);
    if (extents.length === 0) return recent;

    const whole = this.scratch.buffers.borrow(
      extents.reduce((sum, value, at) => sum + (at % 2) * value, recent.length),
    );
    let filled = 0;
    for (let at = 0; at < extents.length; at += 2) {
      filled += this.#onDisk((file) => readSync(file, whole, filled, extents[at + 1], extents[at]));
    }
    recent.copy(whole, filled);
    recycle(recent);
    return whole;
  }

  /** A copy of part of a bucket, which stays. */
  read(number: number, from: number, to: number): ArrayBuffer {
    const { memory, extents } = this.#buckets.get(number) ?? { extents: [] };
    const part = new Uint8Array(to - from);
    let start = 0;
    for (let at = 0; at < extents.length; start += extents[at + 1], at += 2) {
      const [first, end] = [Math.max(from, start), Math.min(to, start + extents[at + 1])];
      const position = extents[at] + first - start;
      if (first < end) this.#onDisk((file) => readSync(file, part, first - from, end - first, position));
    }
    if (to > start) {
      if (!memory) throw new RangeError('It reads past the end of a bucket.');
      part.set(memory.bytes.subarray(Math.max(0, from - start), to - start), Math.max(0, start - from));
    }
    return part.buffer;
  }

  /** Removes a bucket unread. What it has on disk stays there until the spill is closed. */
  drop(number: number): void {
    this.#buckets.delete(number);
    this.#last = undefined;
  }

  flush(): void {
    const start = this.#fileBytes;
    const pieces: Buffer[] = [];
    for (const bucket of this.#buckets.values()) {
      if (!bucket.memory) continue;
      pieces.push(bucket.memory.view());
      bucket.extents.push(this.#fileBytes, bucket.memory.length);
      this.#fileBytes += bucket.memory.length;
      bucket.memory = undefined;
    }
    this.heldBytes = 0;
    this.#onDisk((file) => {
      if (start + writevSync(file, pieces, start) < this.#fileBytes) throw noRoom();
    });
    pieces.forEach(recycle);
  }

  close(): void {
    this.scratch.forget(this);
    this.#buckets.clear();
    this.#last = undefined;
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #bucket(number: number): Bucket {
    let bucket = this.#buckets.get(number);
    if (!bucket) this.#buckets.set(number, (bucket = { number, memory: undefined, extents: [] }));
    return bucket;
  }

  #onDisk<T>(work: (file: number) => T): T {
    try {
      return work((this.#file ??= namelessFile()));
    } catch (cause) {
      throw unusableFolder(cause);
    }
  }
}

/** It holds users' records, so nobody else can open it, and it goes when the process does, however that ends. */
function namelessFile(): number {
  const path = join(tmpdir(), `blockjoin-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return file;
}
