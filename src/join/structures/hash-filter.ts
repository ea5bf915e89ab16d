const MAX_WORDS = 2 ** 22;

/** Bits for each hash. About one other hash in a hundred passes a rough filter, and one in 20,000 a fine one. */
const BITS = { rough: 16, fine: 256 };
export type Grade = keyof typeof BITS;

/** A Bloom filter of 32-bit hashes. The four bits of a hash share a word, so a question costs one cache miss at most. */
export class HashFilter {
  /** About what share of other hashes will pass, once all have been added. */
  readonly passRate: number;
  readonly #words: Int32Array;

  /** @param count How many hashes will be added. More only make it pass more. */
  constructor(count: number, grade: Grade = 'rough') {
    const words = Math.min(2 ** Math.ceil(Math.log2(1 + (count * BITS[grade]) / 32)), MAX_WORDS);
    this.#words = new Int32Array(words);
    this.passRate = Math.min(1, count / (16 * words)) ** 2;
  }

  add(hash: number): void {
    this.#words[hash & (this.#words.length - 1)] |= bitsOf(hash);
  }

  mayHave(hash: number): boolean {
    const bits = bitsOf(hash);
    return (this.#words[hash & (this.#words.length - 1)] & bits) === bits;
  }
}

/** The low bits choose the word, so the hash is mixed again. A shift takes only the low five bits of its count. */
function bitsOf(hash: number): number {
  const mixed = Math.imul(hash ^ (hash >>> 15), 0x9e3779b1);
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17)) | (1 << (mixed >>> 12));
}
