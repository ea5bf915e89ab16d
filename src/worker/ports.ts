import type { Logger } from 'pino';
import { BehaviorSubject, combineLatest, first, map, merge } from 'rxjs';
import { blockBytesFor, largeBytesFor, MAX_BLOCK_ID_BYTES } from '../base/limits.ts';
import { joinColumnsOf } from '../config/attribution.ts';
import { keyFormsOf } from '../config/keys.ts';
import type { Job } from '../job/job.ts';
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
import { completion } from '../operators/completion.ts';
import { TOKENS } from '../protocol/journals.ts';
import type { Schema } from '../records/schema/schema.ts';
import type { BuilderPorts } from '../stages/dump/block-builder.ts';
import type { DumpPorts } from '../stages/dump/dump.ts';
import { rowsTopic } from '../stages/dump/rows-topic.ts';
import type { IntersectPorts } from '../stages/intersect/intersect.ts';
import type { ScanPorts } from '../stages/scan/scan.ts';
import { stagingFolder } from '../storage/blocks/names.ts';
import type { Scratch } from '../storage/scratch/spill.ts';
import type { WorkerMemory } from './memory.ts';
import { PAIRING_SHARE, PartnerPorts, slowestOf } from './partner-ports.ts';

const MAX_REPORT_MS = 60_000;

/** Hands each stage of a partition what it uses, and joins one stage's news to the next one's input. */
export class Ports {
  readonly partners: readonly PartnerPorts[];
  /** The last time at which all that had reached the raw topic had been taken in. */
  readonly scannedMs = new BehaviorSubject(0);
  /** How many blocks this party has staged. */
  readonly staged: BehaviorSubject<number>;
  readonly #cache: RowCache;
  readonly #dropped = new Set<string>();
  #writtenRevision = 0;

  constructor(
    readonly job: Job,
    readonly partition: Partition,
    readonly memory: WorkerMemory,
    readonly logger: Logger,
  ) {
    this.staged = new BehaviorSubject(partition.checkpoint.dump.blocks);
    this.#cache = new RowCache(memory.rows, job.settings.blocks.size);
    this.partners = job.links.map((link) => new PartnerPorts(this, link));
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
        stirs: merge(partition.checkpoint$, ...this.partners.map(({ peer }) => peer)),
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

  intersect(): IntersectPorts {
    const { job, partition, partners } = this;
    const { blocks, join } = job.settings;
    return {
      slice: partition,
      pairings: partners.map(({ pairing }) => pairing.journals),
      keys: partition.journals.keys,
      decisions: partition.journals.decisions,
      block: {
        rows: blocks.size,
        idBytes: MAX_BLOCK_ID_BYTES,
        largeBytes: blockBytesFor(blocks.size),
        intervalMs: (1 - PAIRING_SHARE) * blocks.interval,
      },
      // A row can wait that long for the follower's, and that one as long again for another leader's.
      tellAfterMs: 2 * (join.reconcileHorizon + 2 * join.reconcileEvery),
      reportEveryMs: Math.min(join.reconcileEvery, join.reconcileHorizon, MAX_REPORT_MS),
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
      staged: this.staged,
      peerStaged: slowestOf(this.partners).pipe(map(({ staged }) => staged)),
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
