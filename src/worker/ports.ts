import type { Logger } from 'pino';
import { BehaviorSubject, combineLatest, first, map, merge } from 'rxjs';
import { blockBytesFor, largeBytesFor, MAX_BLOCK_ID_BYTES } from '../base/limits.ts';
import { byRole } from '../base/roles.ts';
import { attributionOptionsOf, cellsOf, joinColumnsOf, limitsOf } from '../config/attribution.ts';
import { keyFormsOf } from '../config/keys.ts';
import type { Job } from '../job/job.ts';
import { loadSavedJoin } from '../job/join-state.ts';
import { KeyReader } from '../job/key-reader.ts';
import { cutInput } from '../job/moves.ts';
import { writeSchemaFile } from '../job/output.ts';
import type { Partition } from '../job/partition.ts';
import { RowCache } from '../job/row-cache.ts';
import { RowReader } from '../job/row-reader.ts';
import {
  droppedWarnings,
  rawSourceOf,
  reviseSchema,
  schemaAt,
  schemaForBlock,
  schemaOf,
  streamSchema,
} from '../job/schema.ts';
import { NegativeSample } from '../join/negatives.ts';
import { completion } from '../operators/completion.ts';
import { channelsOf } from '../protocol/channels.ts';
import { joinedFrom, TOKENS } from '../protocol/journals.ts';
import { type Progress } from '../protocol/messages.ts';
import type { Schema } from '../records/schema/schema.ts';
import type { BuilderPorts } from '../stages/dump/block-builder.ts';
import type { DumpPorts } from '../stages/dump/dump.ts';
import { rowsTopic } from '../stages/dump/rows-topic.ts';
import type { ExchangePorts } from '../stages/exchange/exchange.ts';
import type { JoinPorts } from '../stages/join/join.ts';
import { LargeRows } from '../stages/join/large-rows.ts';
import type { ScanPorts } from '../stages/scan/scan.ts';
import { stagingFolder } from '../storage/blocks/names.ts';
import type { Scratch } from '../storage/scratch/spill.ts';
import type { WorkerMemory } from './memory.ts';
import { takeIn } from './take-in.ts';

/** Hands each stage of a partition what it uses, and joins one stage's news to the next one's input. */
export class Ports {
  /** The most that the other party has reported. */
  readonly peer = new BehaviorSubject<Progress>({ wanted: {}, resends: {}, staged: 0, ready: false });
  /** The last time at which all that had reached the raw topic, and the exchange, had been taken in. */
  readonly scannedMs = new BehaviorSubject(0);
  readonly #receivedMs = new BehaviorSubject(0);
  /** The last roll call that both parties' input has reached the join for. */
  #confirmedMs = 0;
  readonly #staged: BehaviorSubject<number>;
  readonly #cache: RowCache;
  readonly #dropped = new Set<string>();
  #writtenRevision = 0;

  constructor(
    readonly job: Job,
    readonly partition: Partition,
    readonly memory: WorkerMemory,
    readonly logger: Logger,
  ) {
    this.#staged = new BehaviorSubject(partition.checkpoint.dump.blocks);
    this.#cache = new RowCache(memory.rows);
  }

  get attempt(): number {
    return this.partition.checkpoint.owner.attempt;
  }

  scan(): ScanPorts {
    const { job, partition, logger } = this;
    const { settings, party, log, ledger } = job;
    const cut = async (): Promise<number> => (await cutInput(job))[partition.index];
    return {
      slice: partition,
      input: {
        log,
        at: job.at('raw', partition.index),
        ledger,
        cut,
        blockIntervalMs: settings.blocks.interval,
        stirs: merge(partition.checkpoint$, this.peer),
      },
      rules: {
        messageFormat: party.messageFormat,
        partitions: settings.partitions,
        joinColumns: joinColumnsOf(settings.join, job.role),
        statsBy: party.statsBy ?? [],
        largeBytes: largeBytesFor(settings.blocks.size),
        buffers: this.memory.buffers,
        schemaFor: (records) => {
          // An earlier owner may have known a later revision.
          const { revision } = partition.checkpoint.scan;
          return revision ? schemaOf(job, revision) : streamSchema(job, records);
        },
        policy: job.columnPolicy,
        revise: (wanted) => reviseSchema(job, wanted),
        noteDropped: async (names) => {
          await ledger.need('revisions');
          for (const warning of droppedWarnings(this.#dropped, names)) logger.warn(warning);
        },
      },
      cache: this.#cache,
      maxRejectShare: party.maxRejectShare,
      logger,
    };
  }

  exchange(): ExchangePorts {
    const { job, partition, attempt, peer, logger } = this;
    const dumped = combineLatest([this.#staged, partition.checkpoint$]).pipe(
      map(([staged, { dump }]) => ({ staged, ready: dump.ended })),
    );
    return {
      slice: partition,
      journals: partition.journals,
      link: job.link,
      partition: partition.index,
      attempt,
      channels: channelsOf(job.shape),
      limits: limitsOf(job.settings),
      dumped,
      peer,
      caughtUp: this.#receivedMs,
      rollCall: {
        takeIn: takeIn(job, partition),
        withinMs: Math.min(job.settings.join.reconcileEvery, job.settings.join.reconcileHorizon),
        joinedHead: (side) => partition.journals[joinedFrom(side, job.shape)].head$,
        confirm: (atMs) => (this.#confirmedMs = atMs),
      },
      logger,
    };
  }

  join(): JoinPorts {
    const { job, partition } = this;
    const { join, blocks } = job.settings;
    const { journals } = partition;
    return {
      slice: partition,
      sides: byRole((side) => journals[joinedFrom(side, job.shape)]),
      decisions: journals.decisions,
      leftovers: journals.leftovers,
      loadSaved: () => loadSavedJoin(job, partition.index, true),
      comparesFractions: (signal) => job.ledger.isShared('fractionalTimes', signal),
      // A leader on release 0.1.0 answers no roll call, so an empty exchange has to do.
      completeMs: () =>
        this.#confirmedMs > 0 || job.ledger.facts.met?.features?.includes('rollCall')
          ? this.#confirmedMs
          : Math.min(this.scannedMs.value, this.#receivedMs.value),
      confirmedMs: () => this.#confirmedMs,
      rules: { window: join, attribution: attributionOptionsOf(job.settings) },
      blockSize: { rows: blocks.size, idBytes: MAX_BLOCK_ID_BYTES },
      large: new LargeRows(blockBytesFor(blocks.size)),
      blockIntervalMs: blocks.interval,
      rounds: join.reconcile ? { everyMs: join.reconcileEvery, horizonMs: join.reconcileHorizon } : undefined,
      horizonMs: join.reconcileHorizon,
      keys: keyFormsOf(join).compared,
      each: join.duplicates === 'each',
      negatives: join.negatives && new NegativeSample(join.negatives, cellsOf(join).leader),
      scratch: this.memory.scratch,
    };
  }

  dump(): DumpPorts {
    const { job, partition } = this;
    return {
      ...builderPortsOf(job, partition.index, this.memory.scratch),
      leaderTimeFormat: () => partition.checkpoint.join.leaderTimeFormat,
      cache: this.#cache,
      slice: partition,
      name: job.id.name,
      decisions: partition.journals.decisions,
      schema: (revision, signal) => this.#blockSchema(revision, signal),
      keys: partition.journals.keys.keyReader(),
      scannedRevision: () => partition.checkpoint.scan.revision ?? 1,
      statsBy: job.party.statsBy ?? [],
      readBy: () => partition.checkpoint.scan.readBy,
      store: job.store,
      compression: job.party.blockCompression,
      staging: stagingFolder(partition.index, this.attempt),
      blockSize: job.settings.blocks.size,
      writeSchema: async (revision) => {
        if (revision !== this.#writtenRevision) await writeSchemaFile(job);
        this.#writtenRevision = revision;
      },
      staged: this.#staged,
      peerStaged: this.peer.pipe(map(({ staged }) => staged)),
      companion:
        job.shape.hasRows &&
        rowsTopic({ store: job.store, schema: (revision) => schemaAt(job, revision), logger: this.logger }),
    };
  }

  close(): void {
    this.#cache.close();
  }

  async #blockSchema(revision: number, signal: AbortSignal): Promise<Schema> {
    const { job, partition } = this;
    const known = combineLatest([job.ledger.facts$, partition.journals.keys.head$]);
    await completion(known.pipe(first(([{ schema }, { ended }]) => schema !== undefined || ended)), signal);
    signal.throwIfAborted();
    return schemaForBlock(job, revision);
  }
}

/** What it takes to make a partition's blocks, whoever owns it. */
export function builderPortsOf(job: Job, partition: number, scratch: Scratch): Omit<BuilderPorts, 'leaderTimeFormat'> {
  return {
    role: job.role,
    partition,
    reader: new RowReader(rawSourceOf(job), partition),
    tokens: job.shape.isPrivate ? new KeyReader(job, TOKENS, partition) : undefined,
    scratch,
    keyForms: keyFormsOf(job.settings.join),
    hasNegatives: job.settings.join.negatives !== undefined,
    usesLeadersIds: job.settings.join.on !== undefined,
  };
}
