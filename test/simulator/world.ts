import assert from 'node:assert/strict';
import { BlockjoinError, hasCode } from '../../src/base/errors.ts';
import { WORKER_MEMORY } from '../../src/base/limits.ts';
import { sleep } from '../../src/base/waiting.ts';
import { definePipeline } from '../../src/config/pipeline.ts';
import { Producer } from '../../src/ingest/producer.ts';
import { produceTopic } from '../../src/ingest/topics/produce-topic.ts';
import { Job } from '../../src/job/job.ts';
import { finishInput } from '../../src/job/moves.ts';
import { parquet } from '../../src/records/output/formats/parquet.ts';
import { PartedLog } from '../../src/storage/log/parts/parted-log.ts';
import { WorkerMemory } from '../../src/worker/memory.ts';
import { Worker } from '../../src/worker/worker.ts';
import { MemoryLog } from '../support/memory-log.ts';
import { range, seeded } from '../support/samples.ts';
import { inSimulatedTime } from './clock.ts';
import { MemoryStore } from './memory-store.ts';
import { Process } from './process.ts';
import { checkPromises, Witness } from './promises.ts';

// Its libraries are loaded on first use, which takes real time: a run would not replay.
await parquet.unpack(Buffer.of()).catch(() => {});

/** How likely each fault is, each time that it could happen. A run draws a weight for each, which may be 0. */
const ODDS = {
  kill: 0.01,
  freeze: 0.004,
  'lost request': 0.005,
  'lost reply': 0.005,
  'repeated message': 0.1,
  delay: 0.01,
  stop: 0.03,
  outage: 0.04,
  'wiped exchange': 0.03,
  junk: 0.05,
  election: 0.01,
  'lost exchange topic': 0.02,
  'lost output': 0.03,
};
/** So that every run can end. */
const MOST_FAULTS = 40;
const INPUT = { topic: 'input', partition: 0 };

/**
 * Runs every party's real producers and workers through faults drawn from `seed`, and checks the promises.
 *
 * `scenario(random)` returns:
 * - `spec`: keys of the pipeline. Each of its `leaders` has an exchange of its own;
 * - `records`: for each role, the objects to produce, in order, with a Buffer for a record that is to be rejected;
 * - `check({ rows, metas, counts, totals, exchange, jobs })`: holds the result against a naive join;
 * - `pairsBeforeFinish`, optionally: how many pairs must appear while the job is still open;
 * - `settlesBeforeFinish`, optionally: every record must get its verdict while the job is still open;
 * - `absence`, optionally: the `role` whose workers are down while all the input comes, and for `ms` after;
 * - `days`, in place of `records`: those of each day, with `afterDay(world)`;
 * - `produce(role, { job, supervise })`, in place of `records`: adds a party's input itself, and may replay its rejects;
 * - `surroundings`, optionally: more for each `Job`;
 * - `hasSourceTopic`, optionally: the workers take the records in themselves, from several partitions;
 * - `losesHomeTopic`, optionally: one is deleted, and the run has to end in an error that names it.
 */
export function simulate(seed, scenario) {
  return inSimulatedTime(30 * 60_000, (skip) => new World(seed, scenario, skip).run()).catch((error) => {
    error.message = `Seed ${seed}: ${error.message}`;
    throw error;
  });
}

/** A log whose messages are so small that most batches and checkpoints go in parts. */
function inParts(log) {
  return Object.assign(new PartedLog(log, { usual: 600, of: () => 600 }), { elect: log.elect.bind(log) });
}

class World {
  readonly random;
  readonly plan;
  readonly pipeline;
  readonly names;
  readonly exchanges;
  readonly parties;
  readonly witness;
  /** The faults that have struck, in order. */
  readonly faults: string[] = [];
  readonly #weights;
  readonly #downUntilMs = new Map();
  readonly #processes = new Set<Process>();
  #started = 0;
  #isOver = false;
  #lost;
  #absent;
  #mostFaults = MOST_FAULTS;

  constructor(
    seed,
    scenario,
    private readonly skip,
  ) {
    const newLog = (name) => (seed % 20 === 7 ? inParts(new MemoryLog(name)) : new MemoryLog(name));
    this.random = seeded(seed);
    this.plan = scenario(this.random);
    const { leaders } = this.plan.spec;
    const leaderNames = Object.keys(leaders ?? { leader: {} });
    this.names = [...leaderNames, 'follower'];
    this.exchanges = new Map(leaderNames.map((name) => [name, newLog(`${name}'s exchange`)]));
    this.parties = this.#byParty((name) => ({ log: newLog(name), exchange: this.exchanges, store: new MemoryStore() }));
    this.witness = new Witness(this.parties);
    const sourceTopic = this.plan.hasSourceTopic ? INPUT.topic : undefined;
    const { follower, ...sections } = this.#byParty((name) => ({
      messageFormat: 'json',
      sourceTopic,
      ...(leaders?.[name] ?? this.plan.spec[name]),
    }));
    this.pipeline = definePipeline({
      name: 'simulated',
      kafka: { brokers: ['simulated:1'] },
      ...this.plan.spec,
      ...(leaders ? { leaders: sections } : sections),
      follower,
    });
    this.#weights = Object.fromEntries(Object.keys(ODDS).map((fault) => [fault, [0, 1, 1, 3][this.#below(4)]]));
  }

  strikes(fault) {
    const isHarmless = ['delay', 'repeated message', 'election'].includes(fault);
    if (this.random() >= ODDS[fault] * this.#weights[fault]) return false;
    if (isHarmless) return true;
    return this.faults.length < this.#mostFaults && this.faults.push(fault) > 0;
  }

  isDown(target) {
    return Date.now() < (this.#downUntilMs.get(target) ?? 0);
  }

  committed(writes) {
    this.witness.committed(writes);
  }

  async run() {
    const workers = this.names.flatMap((role) => range(0, 1 + this.#below(2)).map(() => this.#work(role)));
    const producers = this.#input();
    try {
      void this.#weather();
      await Promise.all([...workers, this.#finish(producers)]);
      const jobs = this.#byParty((role) => new Job(this.pipeline, { role }, this.parties[role]));
      // A reject that is replayed leaves the counts of its partition.
      const isExcused = (violation) => this.plan.produce && /^(read|rejected) went down/.test(violation);
      const violations = this.witness.violations.filter((each) => !isExcused(each));
      const result = await checkPromises(jobs, { states: this.witness.states, violations });
      await this.plan.check({ ...result, jobs });
      assert(!this.#lost, 'the job has finished without one of its topics');
      return { faults: this.faults, digest: result.digest, endedMs: Date.now() };
    } catch (error) {
      if (!this.#lost || !(error instanceof BlockjoinError) || !error.message.includes(this.#lost.topic)) throw error;
      const { store } = this.parties[this.#lost.role];
      assert.deepEqual([this.witness.violations, store.conflicts, store.files.has('_SUCCESS')], [[], [], false]);
      return { faults: this.faults, endedMs: Date.now() };
    } finally {
      this.#isOver = true;
      for (const process of this.#processes) process.kill();
    }
  }

  /** Runs a command again and again, as a supervisor would, until it succeeds. */
  async #supervise(role, command, isWorker = false) {
    while (!this.#isOver) {
      while (isWorker && this.#absent === role) await sleep(500);
      const process = Object.assign(new Process(this), { worksFor: isWorker && role });
      const surroundings = { ...process.surroundings(this.parties[role]), ...this.plan.surroundings };
      this.#processes.add(process);
      try {
        await command(new Job(this.pipeline, { role }, surroundings), process.signal);
        if (!process.signal.aborted) return;
      } catch (error) {
        if (!process.isKilled && !hasCode(error, 'UNREACHABLE')) throw error;
      } finally {
        process.kill();
        this.#processes.delete(process);
      }
      await sleep(this.random() * 1500);
    }
  }

  async #work(role) {
    await sleep(this.random() ** 4 * 8000);
    await this.#supervise(
      role,
      (job, signal) => {
        // Any of them may be too small for anything, or for more than a little.
        const sized = ([kind, bytes]) => [kind, [0, 400, bytes, bytes][this.#below(4)]];
        const memory = new WorkerMemory(Object.fromEntries(Object.entries(WORKER_MEMORY).map(sized)));
        return new Worker(job, { name: `worker-${this.#started++}`, signal, memory }).run();
      },
      true,
    );
  }

  async #input() {
    const { records, days, absence } = this.plan;
    const partitions = this.plan.hasSourceTopic ? 3 : 1;
    for (const role of this.names) await this.parties[role].log.createTopics([{ name: INPUT.topic, partitions }]);
    if (absence) {
      while (this.names.some((role) => !this.witness.states[role].includes('Processing'))) await sleep(250);
      this.#absent = absence.role;
      for (const process of this.#processes) if (process.worksFor === absence.role) process.kill();
    }
    for (const day of days ?? [records]) {
      await Promise.all(this.names.map((role) => (day ? this.#produce(role, day[role]) : this.#leaveInput(role))));
      if (days) await this.#endDay();
    }
    if (absence) await sleep(absence.ms);
    this.#absent = undefined;
  }

  #leaveInput(role) {
    const job = new Job(this.pipeline, { role }, this.parties[role]);
    return this.plan.produce(role, { job, supervise: (command) => this.#supervise(role, command) });
  }

  /** It waits for a round, so that the job has had a turn each day, whatever has struck. */
  async #endDay() {
    await this.plan.afterDay(this);
    this.#mostFaults = this.faults.length + 2;
    this.skip(86_400_000);
    for (const sinceMs = Date.now(); this.witness.roundMs < sinceMs; ) await sleep(250);
    await sleep(1500);
  }

  async #produce(role, records) {
    const { log } = this.parties[role];
    const partitions = this.plan.hasSourceTopic ? 3 : 1;
    const rest = [...records];
    while (rest.length > 0) {
      const values = rest
        .splice(0, 1 + this.#below(40))
        .map((each) => (Buffer.isBuffer(each) ? each : JSON.stringify(each)));
      await log.append(
        { ...INPUT, partition: partitions > 1 ? this.#below(partitions) : 0 },
        values.map((value) => ({ key: null, value: Buffer.from(value) })),
      );
      if (!this.plan.hasSourceTopic)
        await this.#supervise(role, async (job, signal) =>
          produceTopic(await Producer.open(job, { signal }), INPUT.topic),
        );
      await sleep(this.random() ** 3 * 2500);
    }
  }

  async #finish(producers) {
    await producers;
    while (this.names.some((role) => this.witness.pairs(role) < (this.plan.pairsBeforeFinish ?? 0))) await sleep(250);
    const isSettled = (role) =>
      this.witness.read(role) === this.plan.records[role].length && !this.witness.pending(role);
    while (this.plan.settlesBeforeFinish && !this.names.every(isSettled)) await sleep(250);
    const finish = async (role) => {
      await sleep(this.random() ** 2 * 3000);
      await this.#supervise(role, finishInput);
    };
    await Promise.all(this.names.map(finish));
  }

  /** The faults that come from outside any process. */
  async #weather() {
    while (!this.#isOver) {
      await sleep(400);
      if (this.strikes('stop')) [...this.#processes].at(this.#below(this.#processes.size))?.stop();
      if (this.strikes('outage')) {
        const party = this.parties[this.#pick(this.names)];
        this.#downUntilMs.set(
          [this.#pickExchange(), party.log, party.store][this.#below(3)],
          Date.now() + this.random() * 6000,
        );
      }
      // A party that has finished says so again only if it is run again.
      if (!this.names.some((role) => this.witness.hasPublishedAll(role))) await this.#loseState();
      const exchange = this.#pickExchange();
      const topics = (await exchange.listTopics()).filter((topic) => !topic.endsWith('-status'));
      if (topics.length === 0) continue;
      const at = { topic: topics[this.#below(topics.length)], partition: this.#below(this.pipeline.partitions) };
      if (this.strikes('wiped exchange')) await exchange.trim(at, Infinity);
      if (this.strikes('junk')) {
        const [old] = (await exchange.read(at, (await exchange.bounds(at)).start)).entries;
        await exchange.append(at, [{ key: null, value: Buffer.from([255, this.#below(256)]) }, ...(old ? [old] : [])]);
      }
    }
  }

  async #loseState() {
    const role = this.#pick(this.names);
    const { log, store } = this.parties[role];
    const exchange = this.#pickExchange();
    if (this.strikes('lost exchange topic')) await exchange.removeTopics([this.#pick(await exchange.listTopics())]);
    // Retention takes what blocks would be written again from. A worker that takes over may seal before it says Ready.
    if (!this.plan.spec.retention && !store.files.has('_SUCCESS') && this.strikes('lost output')) {
      for (const path of this.random() < 0.5 ? await store.list('') : [this.#pick([...store.files.keys()])])
        await store.remove(path);
    }
    if (!this.plan.losesHomeTopic || this.#lost || this.witness.pairs(role) === 0) return;
    const job = new Job(this.pipeline, { role }, this.parties[role]);
    const topic = this.#pick(
      job.topics.allHome(job.shape).filter(({ dispensable, name }) => !dispensable && !/sources|cursors/.test(name)),
    );
    this.#lost = { role, topic: topic.name };
    this.faults.push('lost home topic');
    await log.removeTopics([topic.name]);
    // As a broker that creates topics by itself would.
    if (this.random() < 0.5) await log.createTopics([topic]);
  }

  #byParty(make) {
    return Object.fromEntries(this.names.map((name) => [name, make(name)]));
  }

  #pickExchange() {
    const all = [...this.exchanges.values()];
    return all.length === 1 ? all[0] : this.#pick(all);
  }

  #pick(choices) {
    return choices[this.#below(choices.length)];
  }

  #below(limit) {
    return Math.floor(this.random() * limit);
  }
}
