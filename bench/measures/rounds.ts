import { openParty } from '../../src/api/party.ts';
import { ROLES, type Role } from '../../src/base/roles.ts';
import { loadPipeline } from '../../src/config/file.ts';
import type { PipelineSpec } from '../../src/config/spec.ts';
import { JobLog } from '../../src/job/job-log.ts';
import { sizeOf } from '../../src/storage/log/rules.ts';
import { type Child, until } from '../rig/child.ts';
import { type Cost, costOf, median, medianCost, startMeter } from '../rig/meter.ts';
import type { Rig } from '../rig/rig.ts';
import { pagesOf, placesOf, type TrialJob } from '../rig/trial-job.ts';
import { judge, type Verdict } from './verdict.ts';

const ROUNDS = 100;
/** A round's figure is the median of this many, up to it. */
const NEIGHBOURS = 5;
const EVERY = '2s';
/** Retention keeps the window's last 16,384 records at any age, so they must have come well before half of the rounds. */
const TRIMMED_ROUND = 1000;

/** An endless job, in rounds of equal size: first with a horizon that none of them reaches, then with `retention`. */
export async function rounds(rig: Rig): Promise<Verdict[]> {
  const size = rig.size.records / ROUNDS;
  const compare = (what: string, unit: string, early: number, late: number, target = 1.5): Verdict => {
    rig.tell(`${what}: ${early.toPrecision(3)} ${unit}, then ${late.toPrecision(3)} ${unit}.`);
    return judge(what, late / early, 'at most', target);
  };

  const growing = new EndlessJob(await rig.newJob(specOf('7d')), size);
  const trimmed = new EndlessJob(await rig.newJob({ ...specOf('10s'), retention: '10s' }), TRIMMED_ROUND);
  const [[tenth, last], [half, whole]] = await Promise.all([
    growing.run([10, ROUNDS], (job) => job.probe(rig.size.runs)),
    trimmed.run([ROUNDS / 2, ROUNDS], (job) => job.topicsMb()),
  ]);
  const against = (what: string, unit: string, figure: (probe: Probe) => number): Verdict =>
    compare(`Round ${ROUNDS} against round 10: ${what}`, unit, figure(tenth), figure(last));
  return [
    against('CPU', 's', ({ round }) => round.cpuSeconds),
    against('bytes read', 'MB', ({ round }) => round.readMb),
    against('a restart', 's', ({ restart }) => restart.seconds),
    against('CPU of a restart', 's', ({ restart }) => restart.cpuSeconds),
    against('CPU of get', 's', ({ get }) => get.cpuSeconds),
    against("the dashboard's data", 's', ({ dashboardSeconds }) => dashboardSeconds),
    compare(`With retention, round ${ROUNDS} against round ${ROUNDS / 2}: the topics' size`, 'MB', half, whole, 1.25),
  ];
}

function specOf(reconcileHorizon: string): Partial<PipelineSpec> {
  return { partitions: 1, blocks: { interval: '200ms' }, join: { reconcileEvery: EVERY, reconcileHorizon } };
}

interface Probe {
  readonly round: Cost;
  /** From starting the follower's worker to the block of a new pair. */
  readonly restart: Cost;
  readonly get: Cost;
  readonly dashboardSeconds: number;
}

class EndlessJob {
  readonly #follower: JobLog;
  readonly #costs: Cost[] = [];
  #workers: Child[] = [];
  #probes = 0;

  constructor(
    private readonly job: TrialJob,
    private readonly size: number,
  ) {
    this.#follower = new JobLog(job.log, { namespace: 'blockjoin', name: job.name, job: 'main' }, 'follower');
  }

  /** @returns What `look` finds after each of some rounds. */
  async run<T>(stops: readonly number[], look: (job: EndlessJob) => Promise<T>): Promise<T[]> {
    const found: T[] = [];
    this.#workers = await this.job.startWorkers();
    for (let round = 1; round <= ROUNDS; round++) {
      if (stops.includes(round - 1) || round === 1) await this.#nextRound();
      const stop = startMeter(this.#workers);
      await this.#produce((role) => idsOf(role, round, this.size));
      await this.#nextRound();
      this.#costs.push(stop());
      if (stops.includes(round)) found.push(await look(this));
    }
    await Promise.all(
      [...ROLES.map((role) => this.job.start(role, 'finish')), ...this.#workers].map((each) => each.output()),
    );
    await this.#checkPairs();
    await this.job.remove();
    return found;
  }

  async probe(runs: number): Promise<Probe> {
    const [gets, dashboards, restarts]: [Cost[], number[], Cost[]] = [[], [], []];
    for (let run = 0; run < runs; run++) {
      gets.push(await costOf([this.job.start('follower', 'get')]));
      dashboards.push(await this.#loadDashboard());
      restarts.push(await this.#restart());
    }
    return {
      round: medianCost(this.#costs.slice(-NEIGHBOURS)),
      restart: medianCost(restarts),
      get: medianCost(gets),
      dashboardSeconds: median(dashboards),
    };
  }

  /** Retention keeps the announcements of blocks whole, and the broker compacts other topics in its own time. */
  async topicsMb(): Promise<number> {
    const shape = { partitions: 1, isPrivate: false };
    const topics = [
      ...ROLES.flatMap((role) => this.job.topics(role).allHome(shape)),
      ...this.job.topics('leader').allExchange(shape, 'leader'),
    ].filter(({ name, compacted }) => !compacted && !name.endsWith('.blocks'));
    let bytes = 0;
    for (const { name } of topics) {
      // Retention can overtake the reader.
      await until(`${name} has been read`, () =>
        bytesIn(this.job, name).then(
          (found) => (bytes += found) >= 0,
          () => false,
        ),
      );
    }
    return bytes / 1e6;
  }

  /** What a page that has just been opened asks for. */
  async #loadDashboard(): Promise<number> {
    const server = this.job.start('follower', 'ui', '--port', '0');
    try {
      for await (const line of server.lines()) {
        return await secondsOf(async () => {
          const reply = await fetch(`${line.split(' ').at(-1)}api/jobs/blockjoin/${this.job.name}/main/follower`);
          const text = await reply.text();
          if (!reply.ok) throw new Error(`The dashboard says: ${text}`);
        });
      }
      throw await server.failure();
    } finally {
      await server.kill();
    }
  }

  async #restart(): Promise<Cost> {
    await this.#workers[1].kill('SIGTERM');
    const id = `probe-${this.#probes++}`;
    const { dump } = await this.#follower.checkpoint(0);
    await this.#produce(() => [id]);
    this.#workers[1] = this.job.start('follower', 'run');
    const stop = startMeter([this.#workers[1]]);
    await until('the pair is in a block', async () => (await this.#follower.checkpoint(0)).dump.pairs > dump.pairs, 50);
    return stop();
  }

  async #produce(ids: (role: Role) => string[]): Promise<void> {
    const pipeline = await loadPipeline(this.job.file);
    await Promise.all(
      ROLES.map(async (role) => {
        const party = await openParty(pipeline, { role });
        await party.produce(ids(role).map((id, at) => ({ id, [role]: at }))).finally(() => party.close());
      }),
    );
  }

  async #nextRound(): Promise<void> {
    const sinceMs = Date.now();
    const hasEnded = async () => ((await this.#follower.checkpoint(0)).join.mark?.atMs ?? 0) > sinceMs;
    await until('a round has ended', hasEnded, 50);
  }

  async #checkPairs(): Promise<void> {
    const [leader, follower] = ROLES.map(
      (role) => new Set(Array.from({ length: ROUNDS }, (_, at) => idsOf(role, at + 1, this.size)).flat()),
    );
    const due = [...leader].filter((id) => follower.has(id)).length + this.#probes;
    const { pairs } = await this.job.summary();
    if (pairs !== due) throw new Error(`The job has ${pairs} pairs, and should have ${due}.`);
  }
}

/**
 * Of 20 records, 14 have their partner at once, 2 have it a round later, and 3 never. The last is on the follower's side
 * a repeat of an id from any earlier round.
 */
function idsOf(role: Role, round: number, size: number): string[] {
  return Array.from({ length: size }, (_, at) => {
    const kind = at % 20;
    if (kind < 14) return `${round}-${at}`;
    if (kind < 16) return `${role === 'leader' ? round : round - 1}-${at}`;
    if (kind < 19 || role === 'leader') return `${role}-${round}-${at}`;
    return `${1 + (((at * 7919) % 9973) % round)}-${at - kind}`;
  });
}

async function bytesIn({ log }: TrialJob, topic: string): Promise<number> {
  let bytes = 0;
  for await (const entries of pagesOf(log, placesOf(topic, 1))) for (const entry of entries) bytes += sizeOf(entry);
  return bytes;
}

async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}
