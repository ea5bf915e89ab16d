import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { killChildren, until } from '../../bench/rig/child.ts';
import { TrialJob } from '../../bench/rig/trial-job.ts';
import { hash, Workload } from '../../bench/rig/workload.ts';
import { hasCode } from '../../src/base/errors.ts';
import { ROLES, type Role } from '../../src/base/roles.ts';
import { openLog } from '../../src/storage/log/open.ts';
import type { Broker } from '../kafka/broker.ts';
import { audit, auditIndependently, witness } from './audit.ts';
import { Crew, type Supervised } from './crew.ts';

const PARTITIONS = 8;
const WORKERS = 2;
/** How long after input has begun to land a fault may come: about as long as the work on it lasts. */
const MAX_DELAY_MS = { worker: 400, producer: 20 };
/** Kills beyond those asked for, while the job reconciles and finishes, if it lasts that long. */
const LAST_KILLS = 2;

export interface StormOptions {
  readonly cluster: readonly Broker[];
  readonly directory: string;
  readonly seed: number;
  /** For each party. */
  readonly records: number;
  readonly kills: number;
  /** How often one broker is lost, for others to be elected, and how often all are. */
  readonly elections: number;
  readonly outages: number;
  /** Whether the workers keep anything between their stages. Default: they do. */
  readonly cache?: boolean;
  readonly tell?: (news: string) => void;
}

type Fault = 'worker' | 'producer' | 'freeze' | 'election' | 'outage';

/** Runs a job through faults, and throws unless it kept its promises. The seed fixes the input and the faults. */
export async function runStorm(options: StormOptions) {
  const { cluster, directory, records } = options;
  const brokers = cluster.flatMap((broker) => broker.brokers);
  const log = await openLog({ brokers });
  const job = new TrialJob(log, directory, {
    partitions: PARTITIONS,
    kafka: { brokers },
    workerTimeout: '2s',
    join: { maxMatchingWindow: Math.min(4096, Math.ceil(records / 100)), reconcileEvery: '15s' },
    blocks: { size: 1024, interval: '500ms' },
    leader: { output: 'leader', rowsTopic: true },
  });
  const crew = new Crew(job, options.cache ?? true);
  try {
    return await Promise.race([new Storm(job, crew, options).run(), crew.failed]);
  } finally {
    crew.dismiss();
    await killChildren();
    await log.close();
  }
}

/** The input goes in a slice at a time, with one fault for each, so that every fault meets work under way. */
class Storm {
  readonly #workload: Workload;
  readonly #workers: Record<Role, Supervised[]>;
  readonly #killed = { workers: 0, producers: 0 };
  #draws = 0;

  constructor(
    private readonly job: TrialJob,
    private readonly crew: Crew,
    private readonly options: StormOptions,
  ) {
    this.#workload = new Workload(options.records, { seed: options.seed, stragglers: 0.02 });
    const hire = (role: Role) => Array.from({ length: WORKERS }, () => crew.worker(role));
    this.#workers = { leader: hire('leader'), follower: hire('follower') };
  }

  async run() {
    const [, ...sightings] = await Promise.all([this.#rage(), ...ROLES.map((role) => witness(this.job, role))]);
    this.options.tell?.('The job has finished. Checking it.');
    const blocks = await audit(this.job, this.#workload, sightings);
    const isCheckedIndependently = await auditIndependently(this.job, this.#workload);
    return { killed: this.#killed, blocks, pairs: this.#workload.pairs, isCheckedIndependently };
  }

  async #rage(): Promise<void> {
    const faults = this.#plan();
    const orders = ROLES.map((role) => this.#workload.order(role));
    for (const [slice, fault] of faults.entries()) {
      const [from, to] = [slice, slice + 1].map((edge) => Math.floor((edge * this.options.records) / faults.length));
      const files = ROLES.map((role, at) => {
        const path = join(this.job.out, `${role}-${slice}.tfrecord`);
        return this.#workload.writeTfRecords(path, role, orders[at].subarray(from, to));
      });
      const role = ROLES[this.#draw(2)];
      this.options.tell?.(`${slice + 1}/${faults.length}: ${describe(fault, role)}`);
      await this.#strike(fault, role, files);
    }

    await Promise.all(ROLES.map((role) => this.job.start(role, 'finish').output()));
    for (let kill = 0; kill < LAST_KILLS; kill++) {
      const victim = await this.#busyWorker(ROLES[(kill + 1) % 2]);
      await sleep(this.#draw(MAX_DELAY_MS.worker));
      if (await victim.kill()) this.#killed.workers++;
    }
    await Promise.all(ROLES.flatMap((role) => this.#workers[role].map(({ done }) => done)));
  }

  #plan(): Fault[] {
    const faults = Array.from({ length: this.options.kills }, (_, at): Fault => (at % 4 === 1 ? 'producer' : 'worker'));
    // Not first: a consumer that has yet to connect is right to give up on a broker that is down.
    const { elections, outages } = this.options;
    const others: Fault[] = [
      'freeze',
      ...Array<Fault>(outages).fill('outage'),
      ...Array<Fault>(elections).fill('election'),
    ];
    for (const fault of others) faults.splice(1 + this.#draw(faults.length), 0, fault);
    return faults;
  }

  async #strike(fault: Fault, role: Role, files: readonly string[]): Promise<void> {
    const worker = await this.#busyWorker(role);
    const delayMs = this.#draw(MAX_DELAY_MS[fault === 'producer' ? fault : 'worker']);
    const before = await this.#rawEnd(role);
    const producers = ROLES.map((each, at) => this.crew.producer(each, files[at]));
    await until('input lands', async () => (await this.#rawEnd(role)) > before, 5);
    await sleep(delayMs);

    if (fault === 'outage') await this.#restartCluster();
    else if (fault === 'election') await this.#loseBroker(producers);
    else if (fault === 'freeze') await this.#freeze(role, worker);
    else if (fault === 'producer' && (await producers[ROLES.indexOf(role)].kill())) this.#killed.producers++;
    // A worker also stands in for a producer that was done before it could be killed.
    else if (await worker.kill()) this.#killed.workers++;
    await Promise.all(producers.map(({ done }) => done));
  }

  async #restartCluster(): Promise<void> {
    this.crew.outageMs = Infinity;
    await Promise.all(this.options.cluster.map((broker) => broker.restart('SIGKILL')));
    this.crew.outageMs = Date.now();
  }

  /** No process may fail for it, and the input has to land while the broker is still away. */
  async #loseBroker(producers: readonly Supervised[]): Promise<void> {
    const spares = this.options.cluster.filter(({ isSpare }) => isSpare);
    const broker = spares[this.#draw(spares.length)];
    await broker.stop(this.#draw(3) === 0 ? 'SIGTERM' : 'SIGKILL');
    await Promise.all(producers.map(({ done }) => done));
    await broker.start();
  }

  /** The worker wakes in the middle of its work, after a colleague has taken its partitions. */
  async #freeze(role: Role, { current: frozen }: Supervised): Promise<void> {
    const colleagues = this.#workers[role].filter(({ current }) => current !== frozen);
    const takeovers = () => colleagues.flatMap(({ current }) => current.stderr.match(/Took the partition/g) ?? []);
    await until('the group has dealt to every worker', async () => (await this.#owners(role)).length === WORKERS);
    const before = takeovers().length;
    frozen.process.kill('SIGSTOP');
    await until('its partitions are taken', () => takeovers().length >= before + PARTITIONS / WORKERS);
    await sleep(this.#draw(MAX_DELAY_MS.worker));
    frozen.process.kill('SIGCONT');
  }

  async #busyWorker(role: Role): Promise<Supervised> {
    const worker = this.#workers[role][this.#draw(WORKERS)];
    await until('a worker has partitions', () => worker.isDone || worker.current.stderr.includes('Took the partition'));
    return worker;
  }

  /** The live workers to which the group has dealt partitions. */
  async #owners(role: Role): Promise<Supervised[]> {
    const members = await this.job.log.members(this.job.topics(role).workers);
    return this.#workers[role].filter(({ current }) =>
      members.some(({ member, partitions }) => member.includes(`-${current.process.pid}-`) && partitions.length > 0),
    );
  }

  /** It moves as soon as a producer has sent something, committed or not. */
  async #rawEnd(role: Role): Promise<number> {
    for (;;) {
      try {
        return (await this.job.log.bounds(this.job.places(role, 'raw')[0])).end;
      } catch (error) {
        if (!hasCode(error, 'UNREACHABLE')) throw error;
      }
    }
  }

  #draw(below: number): number {
    return hash(this.#draws++, this.options.seed) % below;
  }
}

function describe(fault: Fault, role: Role): string {
  if (fault === 'outage') return 'killing and restarting every broker';
  if (fault === 'election') return 'stopping one broker, for others to be elected';
  return fault === 'freeze' ? `freezing a worker of the ${role}` : `killing a ${fault} of the ${role}`;
}
