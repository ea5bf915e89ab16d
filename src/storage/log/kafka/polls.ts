import type { Page } from '../log.ts';
import { nameOf } from '../rules.ts';
import { Waiters } from '../waiters.ts';
import type { Cluster } from './cluster.ts';
import { formatEndpoint } from './connection/endpoint.ts';
import { type FetchRange, type FetchReply, fetch } from './requests.ts';
import type { Leader } from './routes.ts';

/**
 * Kafka cannot add a partition to a poll that is under way, or cancel it. So a broker has a few at a time, and the last
 * of them is brief: whoever comes meanwhile waits for that one, and then shares the next.
 */
const POLLS_PER_BROKER = 6;
const HELD_MS = { long: 10_000, brief: 20 };

/** A wait at the end of a partition. It outlives the read that began it, and the next read there takes it up. */
export interface Watch {
  readonly range: FetchRange;
  readonly waiters: Waiters;
  outcome?: Page | 'failed';
}

interface Broker {
  /** The watches that are in no poll. */
  readonly due: Map<Watch, Leader>;
  polls: number;
  isPollingBriefly: boolean;
}

/** One partition's page of a reply. */
export type PageOf = (reply: FetchReply, range: FetchRange, leader: Leader) => Promise<Page>;

/** Waits on any number of partitions, with a few long polls for each broker. */
export class Polls {
  readonly #watches = new Map<string, Watch>();
  readonly #brokers = new Map<string, Broker>();

  constructor(
    private readonly cluster: Cluster,
    private readonly pageOf: PageOf,
  ) {}

  watch(range: FetchRange): Watch {
    let watch = this.#watches.get(keyOf(range));
    if (!watch) {
      this.#watches.set(keyOf(range), (watch = { range, waiters: new Waiters() }));
      void this.#enqueue(watch);
    }
    return watch;
  }

  async #enqueue(watch: Watch): Promise<void> {
    const leader = await this.cluster.leader(watch.range.at).catch(() => this.#settle(watch, 'failed'));
    if (!leader) return;
    const broker = this.#brokers.get(formatEndpoint(leader)) ?? { due: new Map(), polls: 0, isPollingBriefly: false };
    this.#brokers.set(formatEndpoint(leader), broker);
    if (broker.due.set(watch, leader).size === 1) setImmediate(() => this.#pollDue(broker));
  }

  #pollDue(broker: Broker): void {
    while (broker.due.size > 0 && !broker.isPollingBriefly) {
      // A fetch names a partition only once.
      const share = new Map([...broker.due].reverse().map((due) => [nameOf(due[0].range.at), due]));
      for (const [watch] of share.values()) broker.due.delete(watch);
      void this.#poll(broker, [...share.values()].reverse());
    }
  }

  async #poll(broker: Broker, share: readonly [Watch, Leader][]): Promise<void> {
    const isBrief = ++broker.polls === POLLS_PER_BROKER;
    broker.isPollingBriefly = isBrief;
    const ranges = share.map(([{ range }, { epoch }]) => ({ ...range, leaderEpoch: epoch }));
    const call = fetch(ranges, isBrief ? HELD_MS.brief : HELD_MS.long);
    const reply = await this.cluster.send(share[0][1], call).catch(() => undefined);
    const take = async ([watch, leader]: [Watch, Leader]): Promise<void> => {
      const page = reply && (await this.pageOf(reply, watch.range, leader).catch(() => undefined));
      if (page?.next === watch.range.from && watch.waiters.size > 0) void this.#enqueue(watch);
      else this.#settle(watch, page ?? 'failed');
    };
    await Promise.all(share.map(take));
    broker.polls--;
    if (isBrief) broker.isPollingBriefly = false;
    setImmediate(() => this.#pollDue(broker));
  }

  #settle(watch: Watch, outcome: Watch['outcome']): undefined {
    this.#watches.delete(keyOf(watch.range));
    watch.outcome = outcome;
    watch.waiters.releaseAll();
  }
}

function keyOf({ at, from, maxBytes }: FetchRange): string {
  return `${nameOf(at)}/${from}/${maxBytes}`;
}
