import * as z from 'zod';
import { type ByteColumn, ByteColumnBuilder, type Layout } from '../base/batch.ts';
import type { BufferPool } from '../base/buffers.ts';
import type { StatedType } from './schema/stated-types.ts';

/** Checks a {@link Layout} that comes back from the log. */
export const layout: z.ZodType<Layout> = z.discriminatedUnion('format', [
  z.object({ format: z.literal('tfexample') }),
  z.object({ format: z.literal('json') }),
  z.object({ format: z.literal('csv'), columns: z.array(z.string()), decimalComma: z.boolean() }),
]);

/** Consecutive records of one input, split apart but not yet looked into. */
export interface Records {
  readonly layout: Layout;
  readonly payloads: ByteColumn;
  /** Where a payload came from, for people: `a.csv line 7`, `a.rd byte 1234`. */
  origin(index: number): string;
  /** The key of the message that a payload came in, if it did. */
  readonly key?: (index: number) => Buffer | null | undefined;
  /** What could not even be split into a payload. */
  readonly rejects: Reject[];
  /** The input's name, for messages about the whole of it. */
  readonly source?: string;
  /** What the reader had to assume about the input, such as its encoding. */
  readonly warnings?: readonly string[];
  /** They were exported from a job, which added `example_id` unless that was their id. */
  readonly isExported?: boolean;
  /** By column, where the input states types that its payloads cannot show. */
  readonly statedTypes?: ReadonlyMap<string, StatedType>;
}

/** Where a rejected record can be taken up again: as a message to decode, before the `transform`, or as it is stored. */
export const resumption = z.discriminatedUnion('at', [
  z.object({ at: z.literal('message'), timestampMs: z.number() }),
  z.object({ at: z.enum(['transform', 'schema']), layout }),
]);

export interface Reject {
  readonly record: Buffer;
  readonly origin: string;
  readonly reason: string;
  readonly key?: Buffer | null;
  /** None for what is damaged. */
  readonly replay?: z.output<typeof resumption>;
}

export function rejectOf(records: Records, index: number, reason: string): Reject {
  return { record: records.payloads.at(index), origin: records.origin(index), key: records.key?.(index), reason };
}

/** Thrown on one record, and caught by whoever turns that record into a {@link Reject}. The message is the reason. */
export class BadRecord extends Error {
  override readonly name = 'BadRecord';
}

/** The reason that a {@link BadRecord} gives. Any other error is a bug, and goes on its way. */
export function reasonOf(error: unknown): string {
  if (error instanceof BadRecord) return error.message;
  throw error;
}

/** About what a reject costs beside its bytes, so that a run of tiny ones fills a builder too. */
const REJECT_OVERHEAD_BYTES = 128;

export type PositionUnit = 'line' | 'byte' | 'row';

export class RecordsBuilder {
  readonly #payloads: ByteColumnBuilder;
  readonly #positions: number[] = [];
  readonly #rejects: Reject[] = [];
  readonly #warnings: string[] = [];
  #rejectedBytes = 0;

  constructor(
    private readonly layout: Layout,
    private readonly source: string,
    /** What a position counts. */
    private readonly unit: PositionUnit,
    capacityBytes?: number,
    pool?: BufferPool,
  ) {
    this.#payloads = new ByteColumnBuilder(capacityBytes, pool);
  }

  get isEmpty(): boolean {
    return this.#positions.length + this.#rejects.length + this.#warnings.length === 0;
  }

  /** Roughly the memory held. It grows with every record, even an empty one. */
  get size(): number {
    return this.#payloads.byteLength + this.#positions.length + this.#rejectedBytes;
  }

  add(position: number, bytes: Uint8Array, start?: number, end?: number): void {
    this.#payloads.push(bytes, start, end);
    this.#positions.push(position);
  }

  reject(position: number, record: Uint8Array, reason: string): void {
    this.#rejects.push({ record: Buffer.from(record), origin: this.#originAt(position), reason });
    this.#rejectedBytes += record.length + REJECT_OVERHEAD_BYTES;
  }

  warn(warning: string): void {
    this.#warnings.push(warning);
  }

  build(): Records {
    return {
      layout: this.layout,
      payloads: this.#payloads.build(),
      origin: (index) => this.#originAt(this.#positions[index]),
      rejects: this.#rejects,
      source: this.source,
      warnings: this.#warnings,
    };
  }

  #originAt(position: number): string {
    return `${this.source} ${this.unit} ${position}`;
  }
}
