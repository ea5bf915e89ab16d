import { Waiters } from '../../waiters.ts';

const WARNING_EVERY_MS = 30_000;
/** Shorter pauses are a quota's way of pacing, and not worth a word until they add up to this. */
const NOTICEABLE_MS = 1000;

/**
 * A broker that throttles answers at once, says for how long the client is to keep quiet, and ignores that connection
 * meanwhile (KIP-219). Reads and writes have quotas of their own, so only the same kind of request waits.
 */
export class Quotas {
  readonly #untilMs = new Map<string, number>();
  readonly #waiters = new Waiters();
  #unreportedMs = 0;
  #warnedMs = -Infinity;

  constructor(private readonly warn: (message: string) => void) {}

  async wait(broker: string, apiName: string): Promise<void> {
    const waitMs = (this.#untilMs.get(`${broker} ${apiName}`) ?? 0) - performance.now();
    await this.#waiters.wait(() => false, waitMs);
  }

  /** @returns For how long the reply says to keep quiet. */
  heed(broker: string, apiName: string, reply: unknown): number {
    const pauseMs =
      reply instanceof Object && 'clientSideThrottleTime' in reply && Number(reply.clientSideThrottleTime);
    if (!pauseMs) return 0;
    const nowMs = performance.now();
    this.#untilMs.set(`${broker} ${apiName}`, nowMs + pauseMs);
    this.#unreportedMs += pauseMs;
    if (this.#unreportedMs >= NOTICEABLE_MS && nowMs - this.#warnedMs > WARNING_EVERY_MS) {
      const pause = `${(this.#unreportedMs / 1000).toFixed(1)} s`;
      this.warn(`A quota of Kafka at ${broker} has held this client back for ${pause} (${apiName}). Work goes on.`);
      [this.#unreportedMs, this.#warnedMs] = [0, nowMs];
    }
    return pauseMs;
  }

  close(): void {
    this.#untilMs.clear();
    this.#waiters.releaseAll();
  }
}
