import * as z from 'zod';

/** A time this far from the latest is wild, unless so many in a row are that the stream must have moved. */
const WILD_US = 366 * 86_400e6;
const STRAYS_BELIEVED = 16;
/** Disorder is remembered for between one and two spells of this many rows. */
const SPELL_ROWS = 2 ** 20;
/** What has been seen is only a sample of what may come. */
const DISORDER_MARGIN = 2;

export const watermarkState = z.object({
  latestUs: z.number().nullable(),
  /** How far the worst straggler lay behind the latest time: in this spell, and in the one before. */
  disorderUs: z.tuple([z.number(), z.number()]),
  spellRows: z.int(),
  strays: z.int(),
});
export type WatermarkState = z.infer<typeof watermarkState>;

/**
 * The event time below which a side is expected to bring no more records: its latest time, less twice its measured
 * disorder. A new latest time is only trusted after a grace, in which stragglers can show up and be measured.
 */
export class Watermark {
  readonly #state: WatermarkState;
  #trustedUs = -Infinity;
  #onTrial: { readonly timeUs: number; readonly untilMs: number } | undefined;

  constructor(
    private readonly graceMs: number,
    state: WatermarkState = { latestUs: null, disorderUs: [0, 0], spellRows: 0, strays: 0 },
  ) {
    this.#state = structuredClone(state);
  }

  get timeUs(): number {
    const { disorderUs, strays } = this.#state;
    return strays > 0 ? -Infinity : this.#trustedUs - DISORDER_MARGIN * Math.max(disorderUs[0], disorderUs[1]);
  }

  /** When `tick` will next move it. */
  get movesAtMs(): number {
    return this.#onTrial?.untilMs ?? Infinity;
  }

  observe(timeUs: number): void {
    const state = this.#state;
    if (!Number.isFinite(timeUs)) return;
    if (state.latestUs !== null && Math.abs(timeUs - state.latestUs) > WILD_US) {
      if (++state.strays < STRAYS_BELIEVED) return;
      state.latestUs = null;
      this.#trustedUs = -Infinity;
      this.#onTrial = undefined;
    }
    state.strays = 0;
    state.latestUs = Math.max(state.latestUs ?? timeUs, timeUs);
    state.disorderUs[0] = Math.max(state.disorderUs[0], state.latestUs - timeUs);
    if (++state.spellRows === SPELL_ROWS) Object.assign(state, { spellRows: 0, disorderUs: [0, state.disorderUs[0]] });
  }

  /** Call it only while every record that is known of has been observed. */
  tick(nowMs: number): void {
    if (this.#onTrial && nowMs >= this.#onTrial.untilMs) {
      this.#trustedUs = this.#onTrial.timeUs;
      this.#onTrial = undefined;
    }
    const { latestUs } = this.#state;
    if (latestUs !== null && latestUs > this.#trustedUs) {
      this.#onTrial ??= { timeUs: latestUs, untilMs: nowMs + this.graceMs };
    }
  }

  state(): WatermarkState {
    return structuredClone(this.#state);
  }
}
