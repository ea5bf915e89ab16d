import { BlockjoinError } from '../../src/base/errors.ts';
import { sleep } from '../../src/base/waiting.ts';
import { Assignments } from '../../src/storage/log/assignments.ts';

const GROUP_TIMEOUT_MS = 2000;

class Killed extends Error {}

/**
 * One process of a party. Everything that it does to a log or a store takes time, and may be where it is killed,
 * freezes, or loses the request or the reply.
 */
export class Process {
  readonly #stop = new AbortController();
  readonly #seats: any[] = [];
  isKilled = false;
  #frozenUntilMs = 0;

  constructor(private readonly world) {}

  get signal() {
    return this.#stop.signal;
  }

  /** As on SIGTERM. */
  stop() {
    this.#stop.abort();
  }

  /** From here on nothing that the process does has any effect. Its group only notices after a while. */
  kill() {
    this.isKilled = true;
    this.stop();
    for (const seat of this.#seats) void sleep(this.world.random() * GROUP_TIMEOUT_MS).then(() => seat.leave());
  }

  surroundings({ log, exchange, store }) {
    const exchanges = new Map(Array.from(exchange, ([leader, each]) => [leader, this.#log(each)]));
    return { log: this.#log(log), exchange: exchanges, store: this.#store(store) };
  }

  #log(log) {
    const harmless = ['bounds', 'end', 'members', 'listTopics', 'topicIds', 'partitionCount'];
    return {
      address: log.address,
      ...this.#guarded(log, harmless, false),
      ...this.#guarded(log, ['createTopics', 'trim'], true),
      read: (at, from, options) => {
        const { world } = this;
        if (world.strikes('election')) log.elect(at, Math.ceil(world.random() * 8), world.random() * 1000);
        return this.#act(log, false, () => log.read(at, from, options));
      },
      append: (at, messages) =>
        this.#act(log, true, async () => {
          await log.append(at, messages);
          if (this.world.strikes('repeated message')) await log.append(at, messages);
        }),
      writer: async (id) => {
        const writer = await this.#act(log, true, () => log.writer(id));
        const commit = async (writes) => {
          await writer.commit(writes);
          this.world.committed(writes);
        };
        return { commit: (writes) => this.#act(log, true, () => commit(writes)), close: async () => {} };
      },
      share: (group, options) => this.#act(log, false, () => this.#share(log, group, options)),
      close: async () => {},
    };
  }

  #store(store) {
    return {
      addressOf: (path) => store.addressOf(path),
      ...this.#guarded(store, ['read', 'list'], false),
      ...this.#guarded(store, ['stage', 'remove'], true),
      publish: async (moves) => {
        for (const move of moves) await this.#act(store, true, () => store.publish([move]));
      },
      close() {},
    };
  }

  #guarded(target, methods, changes) {
    const guard = (method) => [method, (...args) => this.#act(target, changes, () => target[method](...args))];
    return Object.fromEntries(methods.map(guard));
  }

  async #act(target, changes, action) {
    await this.#hazard(target, changes, 'lost request');
    const result = await action();
    await this.#hazard(target, changes, 'lost reply');
    return result;
  }

  async #hazard(target, changes, loss) {
    const { world } = this;
    await sleep(world.strikes('delay') ? world.random() * 1500 : world.random() * 3);
    if (changes && !this.isKilled && world.strikes('kill')) this.kill();
    if (changes && !this.isKilled && this.#seats.length > 0 && world.strikes('freeze')) void this.#freeze();
    while (Date.now() < this.#frozenUntilMs) await sleep(this.#frozenUntilMs - Date.now());
    if (this.isKilled) throw new Killed();
    if (world.isDown(target) || (changes && world.strikes(loss))) throw new BlockjoinError('UNREACHABLE', 'No answer.');
  }

  /** The group gives its partitions away, and it wakes up believing that it still has them. */
  async #freeze() {
    if (Date.now() < this.#frozenUntilMs) return;
    const lengthMs = GROUP_TIMEOUT_MS * (1 + 2 * this.world.random());
    this.#frozenUntilMs = Date.now() + lengthMs;
    await sleep(GROUP_TIMEOUT_MS / 2);
    for (const seat of this.#seats) await seat.leave();
    await sleep(lengthMs);
    for (const seat of this.#seats) if (!this.signal.aborted) await seat.join();
  }

  async #share(log, group, options) {
    const assignments = new Assignments();
    let membership;
    let hasLeft = false;
    const seat = {
      leave: () => membership.leave(),
      join: async () => {
        if (hasLeft) return;
        await membership?.leave();
        membership = await log.share(group, options);
        void forward(membership);
      },
    };
    const forward = async (from) => {
      for await (const partitions of from.assignments) {
        // News of a rebalance is late, so two members can believe that a partition is theirs.
        await sleep(this.world.random() * 200);
        if (from === membership && Date.now() >= this.#frozenUntilMs) assignments.set(partitions);
      }
    };
    await seat.join();
    this.#seats.push(seat);
    if (this.isKilled) await seat.leave();
    return {
      assignments,
      notePosition: async () => {},
      owns: (partition) => this.#act(log, false, () => membership.owns(partition)).catch(() => false),
      leave: async () => {
        hasLeft = true;
        assignments.end();
        if (!this.isKilled) await seat.leave();
      },
    };
  }
}
