import { putBytes } from '../../base/bytes.ts';
import { Kernel } from '../../base/kernel.ts';
import type { ExampleBuilder } from '../example/builder.ts';
import { Field, type Fields } from '../fields.ts';
import { CELL_BYTES, CONVERT_LINE, NOT_PLAIN, TARGET_BYTES } from '../kernels/terms.ts';
import type { RowPlan } from '../output/row-encoder.ts';
import type { Shapes } from './shapes.ts';

/** The most that a feature adds to its name and its cell: five tags with their lengths, and a negative integer. */
const FEATURE_OVERHEAD_BYTES = 40;

/** What a column's cells become in a `tf.Example`. */
export interface Target {
  /** One of the `AS_` constants. */
  readonly kind: number;
  readonly name: Uint8Array;
}

let shared: Kernel | undefined;

/**
 * Reads the rows under one header that are plain, as nearly all of a large file's are: no cell has spaces around it, or
 * a quote inside. The kernel's memory holds the targets, their names, the shapes to pass over, the cells, and the row.
 */
export class PlainCells {
  readonly #kernel = (shared ??= new Kernel());
  readonly #plan: Buffer;
  readonly #passedAt: number;
  readonly #cellsAt: number;
  readonly #rowAt: number;
  readonly #cell = new Field();

  /** The arrays go by a cell's position. */
  constructor(
    private readonly header: readonly string[],
    private readonly columns: readonly number[],
    { passed = header.map(() => 0), targets = [] }: { passed?: readonly Shapes[]; targets?: readonly Target[] },
  ) {
    let nameAt = TARGET_BYTES * targets.length;
    const table = targets.flatMap(({ kind, name }) => [kind, (nameAt += name.length) - name.length, name.length]);
    const names = targets.map(({ name }) => name);
    this.#plan = Buffer.concat([new Uint8Array(Int32Array.from(table).buffer), ...names, Uint8Array.from(passed)]);
    this.#passedAt = nameAt;
    this.#cellsAt = CELL_BYTES * Math.ceil(this.#plan.length / CELL_BYTES);
    this.#rowAt = this.#cellsAt + CELL_BYTES * header.length;
  }

  /** For converting many rows in one call. */
  get conversion(): RowPlan {
    const [targets, passed] = [this.#plan.subarray(0, this.#passedAt), this.#plan.subarray(this.#passedAt)];
    return { way: CONVERT_LINE, passed, targets, addedBytes: this.#addedBytes };
  }

  get #addedBytes(): number {
    return this.#passedAt + FEATURE_OVERHEAD_BYTES * this.header.length;
  }

  /** Adds a row's cells to `fields`, but for those of a shape that is passed over. @returns Whether it is plain. */
  scan(bytes: Uint8Array, start: number, end: number, fields: Fields): boolean {
    const count = this.#list(bytes, start, end, 0);
    for (let listed = 0; listed < count; listed++) {
      const index = this.#wordOf(listed, 0);
      this.#hold(fields.add(this.header[index], this.columns[index]), listed, bytes, start);
    }
    return count !== NOT_PLAIN;
  }

  /**
   * Adds a row's cells to `example` as features. @returns Whether it is plain.
   * @param convert Adds a cell that the kernel cannot.
   */
  convert(
    bytes: Uint8Array,
    start: number,
    end: number,
    example: ExampleBuilder,
    convert: (cell: Field) => void,
  ): boolean {
    const { length: width } = this.header;
    const room = this.#addedBytes + end - start;
    if (this.#list(bytes, start, end, room) === NOT_PLAIN) return false;
    const { run, bytes: memory } = this.#kernel;
    const output = this.#rowAt + end - start;
    for (let index = 0; index < width; index++) {
      index = run.writeFeatures(this.#cellsAt, index, width, 0, output);
      example.copyFeatures(memory, output, run.featuresEnd());
      if (index === width) break;
      this.#cell.column = this.columns[index];
      convert(this.#hold(this.#cell, index, bytes, start));
    }
    return true;
  }

  /** @param room What is needed after the row. */
  #list(bytes: Uint8Array, start: number, end: number, room: number): number {
    const kernel = this.#kernel;
    kernel.load(this.#plan, this.#rowAt + end - start + room);
    const rowEnd = putBytes(kernel.bytes, this.#rowAt, bytes, start, end);
    return kernel.run.scanRow(this.#rowAt, rowEnd, this.header.length, this.#passedAt, this.#cellsAt);
  }

  #hold(field: Field, listed: number, bytes: Uint8Array, start: number): Field {
    const shift = start - this.#rowAt;
    return field.hold('cell', bytes, this.#wordOf(listed, 1) + shift, this.#wordOf(listed, 2) + shift);
  }

  #wordOf(listed: number, word: number): number {
    return this.#kernel.words[((this.#cellsAt + CELL_BYTES * listed) >> 2) + word];
  }
}
