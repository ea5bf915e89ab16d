import { fileURLToPath } from 'node:url';
import { Child } from '../../bench/rig/child.ts';
import type { TrialJob } from '../../bench/rig/trial-job.ts';
import type { Role } from '../../src/base/roles.ts';

const UNCACHED_WORKER = fileURLToPath(new URL('uncached-worker.mjs', import.meta.url));

/** Runs a command again whenever it is killed, as a service manager would. Any other failure is a finding. */
export class Supervised {
  current!: Child;
  /** Resolves with the standard output of the run that succeeded. */
  readonly done: Promise<string>;
  isDone = false;

  constructor(start: () => Child, mayFail: (child: Child) => boolean) {
    this.done = this.#supervise(start, mayFail).finally(() => (this.isDone = true));
  }

  /** @returns False if it ended by itself first. */
  async kill(): Promise<boolean> {
    return (await this.current.kill()) === 'SIGKILL';
  }

  async #supervise(start: () => Child, mayFail: (child: Child) => boolean): Promise<string> {
    for (;;) {
      this.current = start();
      try {
        return await this.current.output();
      } catch (error) {
        if ((await this.current.exited) !== 'SIGKILL' && !mayFail(this.current)) throw error;
      }
    }
  }
}

/** The workers and producers of a job. */
export class Crew {
  /** Rejects when any of them fails in a way that no fault excuses. */
  readonly failed: Promise<never>;
  #fail!: (error: unknown) => void;
  #isDismissed = false;
  /** When the broker was last known to be down. */
  outageMs = 0;

  constructor(
    private readonly job: TrialJob,
    private readonly hasCache: boolean,
  ) {
    this.failed = new Promise((_, reject) => (this.#fail = reject));
  }

  /** One that has started has to outlast an outage. */
  worker(role: Role): Supervised {
    const { job, hasCache } = this;
    const open = () =>
      hasCache ? job.start(role, 'run') : new Child([process.execPath, UNCACHED_WORKER, job.file, role]);
    return this.#hire(open, ({ stderr }) => !stderr.includes('Worker started'));
  }

  producer(role: Role, file: string): Supervised {
    return this.#hire(
      () => this.job.start(role, 'produce', file),
      () => true,
    );
  }

  /** Starts nothing more. */
  dismiss(): void {
    this.#isDismissed = true;
  }

  #hire(open: () => Child, mayFailInOutage: (child: Child) => boolean): Supervised {
    let startedMs = 0;
    const start = (): Child => {
      if (this.#isDismissed) throw new Error('The run is over.');
      startedMs = Date.now();
      return open();
    };
    const mayFail = (child: Child) =>
      startedMs <= this.outageMs && /^blockjoin: .*Kafka/m.test(child.stderr) && mayFailInOutage(child);
    const supervised = new Supervised(start, mayFail);
    supervised.done.catch(this.#fail);
    return supervised;
  }
}
