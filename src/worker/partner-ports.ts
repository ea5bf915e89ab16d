import type { Logger } from 'pino';
import { BehaviorSubject, combineLatest, map, type Observable, of } from 'rxjs';
import { blockBytesFor, MAX_BLOCK_ID_BYTES } from '../base/limits.ts';
import { byRole } from '../base/roles.ts';
import { attributionOptionsOf, cellsOf, limitsOf } from '../config/attribution.ts';
import { keyFormsOf } from '../config/keys.ts';
import type { ExchangeLink } from '../job/exchange-link.ts';
import type { Job } from '../job/job.ts';
import { loadSavedJoin } from '../job/join-state.ts';
import type { Pairing } from '../job/pairing.ts';
import type { Partition } from '../job/partition.ts';
import { NegativeSample } from '../join/negatives.ts';
import { channelsOf } from '../protocol/channels.ts';
import { joinedFrom } from '../protocol/journals.ts';
import type { Progress } from '../protocol/messages.ts';
import type { ExchangePorts } from '../stages/exchange/exchange.ts';
import type { JoinPorts } from '../stages/join/join.ts';
import { LargeRows } from '../stages/join/large-rows.ts';
import type { WorkerMemory } from './memory.ts';
import { takeIn } from './take-in.ts';

/** With several leaders, this much of `blocks.interval` is for the join with each, and the rest for intersecting. */
export const PAIRING_SHARE = 0.25;

/** What they need of the partition's other ports. */
interface OwnPorts {
  readonly job: Job;
  readonly partition: Partition;
  readonly memory: WorkerMemory;
  readonly logger: Logger;
  readonly partners: readonly PartnerPorts[];
  readonly scannedMs: BehaviorSubject<number>;
  readonly staged: Observable<number>;
}

/** The ports of the stages that run once for each partner. */
export class PartnerPorts {
  readonly pairing: Pairing;
  /** The most that the partner has reported. */
  readonly peer = new BehaviorSubject<Progress>({ wanted: {}, resends: {}, staged: 0, ready: false });
  /** The last time at which all that had reached the exchange had been taken in. */
  readonly #receivedMs = new BehaviorSubject(0);
  /** The last roll call that both parties' input has reached the join for. */
  #confirmedMs = 0;
  #isDone = false;

  constructor(
    private readonly own: OwnPorts,
    readonly link: ExchangeLink,
  ) {
    this.pairing = own.partition.pairing(link.leader);
  }

  exchange(): ExchangePorts {
    const { job, partition, partners, staged, logger } = this.own;
    const { pairing, link, peer } = this;
    // No party may publish a block, or finish, before all the others have got as far.
    const others = slowestOf(partners.filter((other) => other !== this));
    const dumped = combineLatest([staged, partition.checkpoint$, others]).pipe(
      map(([own, { dump }, slowest]) => ({
        staged: Math.min(own, slowest.staged),
        ready: dump.ended && slowest.ready,
      })),
    );
    const done = async (): Promise<void> => {
      this.#isDone = true;
      if (partners.every((each) => each.#isDone)) await job.ledger.add('done', partition.index);
    };
    return {
      slice: pairing,
      // What is sent is the job's decisions, and not those of one leader's join.
      journals: { ...pairing.journals, decisions: partition.journals.decisions },
      link,
      partition: partition.index,
      attempt: partition.checkpoint.owner.attempt,
      channels: channelsOf(job.shape, job.links.indexOf(link)),
      done,
      limits: limitsOf(job.settings),
      dumped,
      peer,
      caughtUp: this.#receivedMs,
      buffers: this.own.memory.buffers,
      rollCall: {
        takeIn: takeIn(job, partition),
        withinMs: Math.min(job.settings.join.reconcileEvery, job.settings.join.reconcileHorizon),
        joinedHead: (side) => pairing.journals[joinedFrom(side, job.shape)].head$,
        confirm: (atMs) => (this.#confirmedMs = atMs),
      },
      logger,
    };
  }

  join(): JoinPorts {
    const { job, memory, scannedMs } = this.own;
    const { pairing, link } = this;
    const { join, blocks } = job.settings;
    const { journals } = pairing;
    return {
      slice: pairing,
      sides: byRole((side) => journals[joinedFrom(side, job.shape)]),
      decisions: journals.decisions,
      leftovers: journals.leftovers,
      loadSaved: () => loadSavedJoin(pairing.home, pairing.index, true),
      comparesFractions: (signal) => job.ledger.isShared('fractionalTimes', signal),
      // A leader on release 0.1.0 answers no roll call, so an empty exchange has to do.
      completeMs: () =>
        this.#confirmedMs > 0 || link.met?.features?.includes('rollCall')
          ? this.#confirmedMs
          : Math.min(scannedMs.value, this.#receivedMs.value),
      confirmedMs: () => this.#confirmedMs,
      rules: { window: join, attribution: attributionOptionsOf(job.settings) },
      blockSize: { rows: blocks.size, idBytes: MAX_BLOCK_ID_BYTES },
      large: new LargeRows(blockBytesFor(blocks.size)),
      blockIntervalMs: (job.shape.leaders ? PAIRING_SHARE : 1) * blocks.interval,
      rounds: join.reconcile ? { everyMs: join.reconcileEvery, horizonMs: join.reconcileHorizon } : undefined,
      horizonMs: join.reconcileHorizon,
      keys: keyFormsOf(join).compared,
      each: join.duplicates === 'each',
      isOneOfSeveral: job.shape.leaders !== undefined,
      negatives: join.negatives && new NegativeSample(join.negatives, cellsOf(join).leader),
      scratch: memory.scratch,
    };
  }
}

/** How far all of these partners have got. */
export function slowestOf(partners: readonly PartnerPorts[]): Observable<Pick<Progress, 'staged' | 'ready'>> {
  return combineLatest([of({ staged: Infinity, ready: true }), ...partners.map(({ peer }) => peer)]).pipe(
    map((all) => ({ staged: Math.min(...all.map(({ staged }) => staged)), ready: all.every(({ ready }) => ready) })),
  );
}
