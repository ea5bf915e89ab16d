import type { Metadata } from 'kafkajs/src/protocol/requests/index.js';
import { hasCode } from '../../../base/errors.ts';
import { type Endpoint, formatEndpoint } from './connection/endpoint.ts';
import type { Pool } from './connection/pool.ts';
import { metadataWithEpochs, type Wanted } from './metadata.ts';
import { type Call, metadata } from './requests.ts';
import { bestOpinion, type Opinion } from './routes.ts';
import { Setback } from './setback.ts';

/** A broker that is cut off from its cluster still answers, with old news. Of two, one is right. */
const OPINIONS = 2;

/** Asks the questions that any broker can answer. */
export class Survey {
  #brokers: readonly Endpoint[] = [];
  /** One that the last survey found to be sound. */
  #informant: Endpoint | undefined;
  #turn = 0;
  /** Some services that speak Kafka's protocol have only its older versions. */
  #hasEpochs = true;

  constructor(
    private readonly pool: Pool,
    private readonly seeds: readonly Endpoint[],
  ) {}

  /** As of the last `describe`. */
  get brokers(): readonly Endpoint[] {
    return this.#brokers;
  }

  async sendToAny<Reply>(call: Call<Reply>): Promise<Reply> {
    if (!this.#informant) await this.describe([]);
    const informant = this.#informant ?? this.seeds[0];
    try {
      return await this.pool.send(informant, call);
    } catch (error) {
      this.distrust();
      throw error instanceof Setback && this.#brokers.length > 1
        ? new Setback('lost', error.message, { cause: error.cause })
        : error;
    }
  }

  /** Has the next question start with a survey. */
  distrust(): void {
    this.#informant = undefined;
  }

  async describe(topics: Wanted): Promise<Metadata> {
    const wasAlone = this.#brokers.length <= 1;
    let { broker, view } = await this.#poll(topics);
    this.#brokers = view.brokers;
    if (wasAlone && view.brokers.length > 1) ({ broker, view } = await this.#poll(topics));
    this.#brokers = view.brokers;
    this.#informant = broker;
    return view;
  }

  /** Asks a few of the brokers in turn. If none answers, any address that was ever given will do. */
  async #poll(topics: Wanted): Promise<Opinion> {
    const first = this.#turn++ % Math.max(1, this.#brokers.length);
    const inTurn = [...this.#brokers.slice(first), ...this.#brokers.slice(0, first)];
    const few = inTurn.length > 1 ? inTurn.slice(0, OPINIONS + 1) : [];
    const failures: unknown[] = [];
    const opinions = await this.#ask(few, topics, OPINIONS, failures);
    if (opinions.length > 0) return bestOpinion(opinions);

    const others = new Map([...this.seeds, ...inTurn].map((each) => [formatEndpoint(each), each]));
    for (const asked of few) others.delete(formatEndpoint(asked));
    const opinion = (await this.#ask([...others.values()], topics, 1, failures)).at(0);
    if (opinion) return opinion;
    const setbacks = failures.filter((failure) => failure instanceof Setback);
    if (setbacks.length < failures.length) throw failures.find((failure) => !(failure instanceof Setback));
    const reasons = new Set(setbacks.map(({ message }) => message).sort());
    throw new Setback('down', [...reasons].join(' '), { cause: setbacks[0].cause });
  }

  /** Resolves as soon as enough have answered, or all have ended. */
  #ask(brokers: readonly Endpoint[], topics: Wanted, enough: number, failures: unknown[]): Promise<Opinion[]> {
    return new Promise((resolve) => {
      const opinions: Opinion[] = [];
      const asking = brokers.map(async (broker) => {
        try {
          if (opinions.push({ broker, view: await this.#viewOf(broker, topics) }) === enough) resolve([...opinions]);
        } catch (error) {
          failures.push(error);
        }
      });
      void Promise.all(asking).then(() => resolve(opinions));
    });
  }

  async #viewOf(broker: Endpoint, topics: Wanted): Promise<Metadata> {
    try {
      if (this.#hasEpochs) return await this.pool.send(broker, metadataWithEpochs(topics));
    } catch (error) {
      if (!hasCode(error, 'UNSUPPORTED_VERSION')) throw error;
      this.#hasEpochs = false;
    }
    // To kafkajs an empty list means all, which is more than was wanted but no harm.
    return this.pool.send(broker, metadata({ topics: topics === 'all' ? [] : topics, allowAutoTopicCreation: false }));
  }
}
