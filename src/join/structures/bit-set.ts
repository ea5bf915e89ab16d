const CHUNK_BITS = 2 ** 16;

/** A set of whole numbers that takes a bit for each, and nothing for a long stretch that has none. */
export class BitSet {
  readonly #chunks = new Map<number, Uint8Array>();

  get isEmpty(): boolean {
    return this.#chunks.size === 0;
  }

  add(value: number): void {
    const number = Math.floor(value / CHUNK_BITS);
    let chunk = this.#chunks.get(number);
    if (!chunk) this.#chunks.set(number, (chunk = new Uint8Array(CHUNK_BITS / 8)));
    const bit = value - number * CHUNK_BITS;
    chunk[bit >> 3] |= 1 << (bit & 7);
  }

  copy(): BitSet {
    const copy = new BitSet();
    for (const [number, chunk] of this.#chunks) copy.#chunks.set(number, chunk.slice());
    return copy;
  }

  /** Frees what it can of the numbers below this one, which are never to be asked for again. */
  forgetBelow(value: number): void {
    for (const number of this.#chunks.keys()) if ((number + 1) * CHUNK_BITS <= value) this.#chunks.delete(number);
  }

  has(value: number): boolean {
    const number = Math.floor(value / CHUNK_BITS);
    const chunk = this.#chunks.get(number);
    const bit = value - number * CHUNK_BITS;
    return chunk !== undefined && (chunk[bit >> 3] & (1 << (bit & 7))) !== 0;
  }
}
