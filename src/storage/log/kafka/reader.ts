import { type At, DEFAULT_PAGE_BYTES, type Page, type ReadOptions } from '../log.ts';
import { nameOf, truncated } from '../rules.ts';
import { decodePage } from './batches/decode.ts';
import type { Cluster } from './cluster.ts';
import { bounds } from './offsets.ts';
import { Polls } from './polls.ts';
import { check, OFFSET_OUT_OF_RANGE, type Subject } from './refusals.ts';
import { type FetchRange, type FetchReply, fetch } from './requests.ts';
import type { Leader } from './routes.ts';
import { Setback } from './setback.ts';

/** Reads by offset, with no consumer group. */
export class Reader {
  readonly #cluster: Cluster;
  readonly #polls: Polls;
  /** Where each partition ended when it was last fetched. */
  readonly #ends = new Map<string, number>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    // Several reads may get a poll's reply, so it is not for any of them to release.
    this.#polls = new Polls(cluster, (reply, range, leader) => this.#pageOf(reply, range, leader, false));
  }

  async read(at: At, from: number, options: ReadOptions = {}): Promise<Page> {
    const { waitMs = 0, maxBytes = DEFAULT_PAGE_BYTES, signal } = options;
    const readNow = () => this.#cluster.persist(() => this.#fetch({ at, from, maxBytes }), signal);
    // Only a wait that was under way at `close` ends quietly. Were later ones to, a loop of reads would spin for ever.
    if (waitMs <= 0 || this.#cluster.isClosed) return readNow();

    try {
      // A long poll says nothing until it ends. So a read that stops waiting asks where the end is, before or after.
      const page = this.#ends.get(nameOf(at)) === from && !signal?.aborted ? undefined : await readNow();
      if (page && (page.next > from || signal?.aborted)) return page;
      const watch = this.#polls.watch({ at, from, maxBytes });
      await watch.waiters.wait(() => watch.outcome !== undefined, waitMs, signal);
      if (watch.outcome === 'failed') return await readNow();
      if (watch.outcome && watch.outcome.next > from) return watch.outcome;
      return page ?? (signal?.aborted ? { entries: [], next: from, end: from } : await readNow());
    } catch (error) {
      if (this.#cluster.isClosed) return { entries: [], next: from, end: from };
      throw error;
    }
  }

  async #fetch(range: FetchRange): Promise<Page> {
    const leader = await this.#cluster.leader(range.at);
    const reply = await this.#cluster.send(leader, fetch([{ ...range, leaderEpoch: leader.epoch }]));
    return this.#pageOf(reply, range, leader, true);
  }

  async #pageOf(
    { errorCode, partitions }: FetchReply,
    { at, from, maxBytes }: FetchRange,
    leader: Leader,
    ownsFetch: boolean,
  ): Promise<Page> {
    const cluster = this.#cluster;
    const partition = partitions.get(nameOf(at));
    const subject: Subject = { address: cluster.address, right: 'Read', topic: at.topic };

    check(errorCode, subject);
    if (!partition)
      throw new Setback('throttled', `A quota of Kafka at ${cluster.address} holds back reads of ${nameOf(at)}.`);
    if (partition.errorCode === OFFSET_OUT_OF_RANGE) {
      const held = await bounds(cluster, at);
      if (from < held.start || from > held.end) throw truncated(at, from, held);
      throw new Setback('moved', `Kafka at ${cluster.address} is changing the leader of ${nameOf(at)}.`);
    }
    check(partition.errorCode, subject);
    cluster.routes.checkEnd(at, leader, partition.highWatermark);
    this.#ends.set(nameOf(at), partition.highWatermark);
    return decodePage(at, from, maxBytes, partition, { pool: cluster.buffers, ownsFetch });
  }
}
