/** What is left of an estimate after each block. */
const DECAY = 0.9;
const MARGIN_ROWS = 256;
/** How many more rows than the last blocks the next may span. */
const SPAN_MARGIN = 1.25;

/** Which of a party's rows the next block is likely to need, going by the last few. A wrong guess only costs time. */
export class BlockPace {
  /** The lowest. It only rises. */
  firstNeeded = 0;
  #highest: number | undefined;
  /** How many rows a block spans, with those in between that have no partner. */
  #span: number;
  /** How far a block reaches back into the one before, which is the input's disorder. */
  #overlap = 0;

  constructor(private readonly blockRows: number) {
    this.#span = SPAN_MARGIN * blockRows;
  }

  /** The join may have no block until it has the rows below this one. */
  get endOfNextBlock(): number {
    return (this.#highest ?? 0) + SPAN_MARGIN * this.#span + this.#overlap + MARGIN_ROWS;
  }

  observe(lowest: number, highest: number): void {
    const overlap = this.#highest === undefined ? (highest - lowest) / 2 : this.#highest - lowest;
    this.#overlap = Math.max(overlap, DECAY * this.#overlap);
    this.#span = Math.max(highest - lowest, DECAY * this.#span, this.blockRows);
    this.#highest = highest;
    this.firstNeeded = Math.max(this.firstNeeded, lowest, highest - Math.ceil(2 * this.#overlap) - MARGIN_ROWS);
  }
}
