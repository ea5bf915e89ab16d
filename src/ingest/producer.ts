import { randomUUID } from 'node:crypto';
import { catchError, EMPTY, identity, mergeMap, type Observable, type OperatorFunction } from 'rxjs';
import { BufferPool } from '../base/buffers.ts';
import { BlockjoinError, hasCode } from '../base/errors.ts';
import { SPARE_BYTES } from '../base/limits.ts';
import { titleOf } from '../base/roles.ts';
import { sleep } from '../base/waiting.ts';
import { joinColumnsOf, partitioningWarning } from '../config/attribution.ts';
import { Bookmarks } from '../job/bookmarks.ts';
import { GroupCommit } from '../job/group-commit.ts';
import type { Job } from '../job/job.ts';
import { checkHomeTopics } from '../job/lost-topics.ts';
import { throwIfFailed } from '../job/moves.ts';
import { droppedWarnings, fixSchema, reviseSchema } from '../job/schema.ts';
import { completion } from '../operators/completion.ts';
import { drain } from '../operators/drain.ts';
import { type Paced, paced } from '../operators/paced.ts';
import { step } from '../operators/step.ts';
import { InputMark } from '../protocol/bookmarks.ts';
import { schemaChecksum } from '../protocol/raw.ts';
import { type Admitted, admit } from '../records/admit.ts';
import { readJoinColumns } from '../records/join-columns.ts';
import type { Records, Reject } from '../records/records.ts';
import { ChangeSurvey } from '../records/schema/change-survey.ts';
import { describeRevision, revise, revisionOf } from '../records/schema/revisions.ts';
import type { Schema } from '../records/schema/schema.ts';
import { Survey } from '../records/schema/survey.ts';
import type { Message, Write, Writer } from '../storage/log/log.ts';
import { pack, recyclePacked } from './pack.ts';
import { Shaper } from './shaper.ts';

export const STRETCHES_IN_FLIGHT = 8;
/** A commit costs the same syncs or requests whatever it carries, so those of a long file wait for more. */
const GATHERING = { afterCommits: 2, ms: 25 };
const REJECTS_SHOWN = 5;

/** What a `produce` did, or in a dry run would do. */
export interface Produced {
  readonly added: number;
  readonly rejected: number;
  /** Records of the input that an earlier `produce` had added. */
  readonly skipped: number;
  /** Tombstones, deletes, and records that the `transform` made nothing of. */
  readonly passedOver: number;
  readonly warnings: readonly string[];
  /** The first few. All are on the rejects topic. */
  readonly rejects: readonly { readonly origin: string; readonly reason: string }[];
}

export interface ProduceOptions {
  /** Stops reading. What has been committed stays. */
  readonly signal?: AbortSignal;
  /** Change nothing, and only report. */
  readonly dryRun?: boolean;
  /** Called after each commit, with the totals so far. */
  readonly onProgress?: (produced: Produced) => void;
}

/** A file has been surveyed before it is added. A file and a topic can be resumed. */
type InputKind = 'file' | 'topic' | 'stream';

/** Some records of an input. */
export interface Stretch {
  readonly records: readonly Records[];
  readonly passedOver?: number;
  /** What says, on `ROLE.sources`, that the input has been taken up to the end of this stretch. */
  readonly bookmarks?: (rejected: number) => Message[];
  /** What else is to be committed with it. */
  readonly along?: Write;
  /** Reads the whole input again, where it can be, so that a new column's type fits its last value as well as its first. */
  readonly whole?: () => AsyncIterable<Records>;
  /** Lets the records' memory be used again. */
  readonly release?: () => void;
}

/** Adds records to a job's raw topic. Those that do not fit its schema go to the rejects topic, in the same commit. */
export class Producer {
  readonly sources: Bookmarks<InputMark>;
  /** Where the job has no schema yet, what is to fix it. */
  survey: Survey;
  #produced: Produced = { added: 0, rejected: 0, skipped: 0, passedOver: 0, warnings: [], rejects: [] };
  readonly #buffers = new BufferPool(SPARE_BYTES);
  readonly #dropped = new Set<string>();
  #trialSchema: Schema | undefined;

  private constructor(
    readonly job: Job,
    readonly options: ProduceOptions,
    readonly shaper: Shaper,
  ) {
    this.sources = new Bookmarks(job.log, job.at('sources'), InputMark);
    this.survey = new Survey(job.recordRules, true);
  }

  static async open(job: Job, options: ProduceOptions = {}): Promise<Producer> {
    const shaper = await Shaper.open(job.party, job.settings.directory);
    if (!options.dryRun) await job.create();
    else if (await job.exists()) job.checkTerms();
    throwIfFailed(job);
    const producer = new Producer(job, options, shaper);
    if (options.dryRun && producer.schema) producer.#trialSchema = revise(producer.schema, job.declaredColumns);
    if (!job.ledger.facts.created) return producer;
    await checkHomeTopics(job, ['raw', 'sources']);
    await producer.sources.refresh();
    return producer;
  }

  get produced(): Produced {
    return this.#produced;
  }

  /** None until a record has fixed it. */
  get schema(): Schema | undefined {
    return this.#trialSchema ?? this.job.ledger.facts.schema;
  }

  count({
    added = 0,
    rejected = 0,
    skipped = 0,
    passedOver = 0,
    warnings = [],
    rejects = [],
  }: Partial<Produced>): void {
    const sum = this.#produced;
    const shown = rejects
      .slice(0, REJECTS_SHOWN - sum.rejects.length)
      .map(({ origin, reason }) => ({ origin, reason }));
    this.#produced = {
      added: sum.added + added,
      rejected: sum.rejected + rejected,
      skipped: sum.skipped + skipped,
      passedOver: sum.passedOver + passedOver,
      warnings: [...new Set([...sum.warnings, ...warnings])],
      rejects: [...sum.rejects, ...shown],
    };
    this.options.onProgress?.(this.#produced);
  }

  /** Adds an input that cannot be read twice, and so cannot be resumed. Its first records fix the schema. */
  addStream(stream: (signal: AbortSignal) => AsyncIterable<Records>): Promise<void> {
    return this.addObserved(paced(stream, STRETCHES_IN_FLIGHT), identity);
  }

  /** The same, for a source whose values `gather` has yet to put into batches. */
  async addObserved<T>(source: Observable<T>, gather: OperatorFunction<T, Paced<Records>>): Promise<void> {
    // What came before a fault cannot be read again either, so it is committed before the fault is thrown.
    const faults: unknown[] = [];
    const open = () =>
      source.pipe(
        catchError((error: unknown) => {
          faults.push(error);
          return EMPTY;
        }),
        gather,
        step(async (given) => {
          const { records, passedOver } = await this.shaper.shape(given, false);
          return { records: [records], passedOver };
        }),
      );
    await this.add(randomUUID(), open, 'stream');
    if (faults.length > 0) throw faults[0];
  }

  /**
   * Adds one input, under a writer that fences any earlier producer of the same input.
   * @param open Called once that producer's bookmarks are final and loaded.
   */
  async add(
    input: string,
    open: () => Observable<Paced<Stretch>>,
    kind: InputKind,
    signal = this.options.signal,
  ): Promise<void> {
    const { job, options } = this;
    await this.#refuseIfOver('nothing was added');
    const writer = options.dryRun
      ? undefined
      : await job.log.writer(job.topics.own(`produce-${input}`), { unshared: kind === 'stream' });
    let commitCount = 0;
    const commits = new GroupCommit<Write[]>(
      (writes) => this.#commit(writer, writes.flat()),
      () => (writer && kind === 'file' && ++commitCount > GATHERING.afterCommits ? sleep(GATHERING.ms) : undefined),
    );
    try {
      if (writer && kind !== 'stream') await this.sources.refresh(true);
      const adding = open().pipe(
        step((stretch) => this.#prepare(stretch, kind !== 'file')),
        mergeMap(async (item) => {
          await commits.add(item.value.writes);
          this.count(item.value.counts);
          return item;
        }),
        drain(),
      );
      await completion(adding, signal);
    } catch (cause) {
      if (!hasCode(cause, 'FENCED')) throw cause;
      throw new BlockjoinError('FENCED', 'Another produce of the same input has taken over, and carries on from here.');
    } finally {
      await commits.settled();
      await writer?.close();
    }
  }

  async fixSchema(survey: Pick<Survey, 'schema' | 'warnings'>): Promise<void> {
    this.count({ warnings: survey.warnings() });
    if (this.options.dryRun) this.#trialSchema = survey.schema();
    else await fixSchema(this.job, survey);
  }

  async #prepare(
    { records, passedOver, bookmarks, along, whole, release }: Stretch,
    mustSurvey: boolean,
  ): Promise<{ writes: Write[]; counts: Partial<Produced> }> {
    const { job } = this;
    const writes: Write[] = along ? [along] : [];
    let added = 0;
    let rejects: Reject[] = [];
    for (const each of records) {
      const { admitted, schema } = await this.#admit(each, mustSurvey, whole);
      const warnings = droppedWarnings(this.#dropped, admitted.dropped, each.source);
      if (warnings.length > 0) this.count({ warnings });
      // A topic may have no end, and so no report.
      if (mustSurvey) for (const warning of warnings) job.logger.warn(warning);
      const joinable = readJoinColumns(schema, joinColumnsOf(job.settings.join, job.role), each, admitted);
      const replay = { at: 'schema', layout: each.layout } as const;
      const unfit = joinable.rejects.map((reject, at) => (at < each.rejects.length ? reject : { ...reject, replay }));
      if (!this.options.dryRun)
        writes.push(...pack(job, { ...joinable, rejects: unfit }, schemaChecksum(schema), this.#buffers));
      added += joinable.kept.length;
      rejects = rejects.concat(joinable.rejects);
    }
    // A packed batch is a copy, and a reject is a view.
    if (rejects.length === 0) release?.();
    if (bookmarks) writes.push({ at: this.sources.at, messages: bookmarks(rejects.length) });
    const warnings = records
      .flatMap((each) => each.warnings ?? [])
      .concat(partitioningWarning(job.settings.join) ?? []);
    return { writes, counts: { added, passedOver, rejected: rejects.length, rejects, warnings } };
  }

  /** The schema is fixed by the first record that fits it, so an empty or a worthless input commits the job to none. */
  async #admit(
    records: Records,
    mustSurvey: boolean,
    whole?: Stretch['whole'],
  ): Promise<{ admitted: Admitted; schema: Schema }> {
    while (this.schema) {
      const { schema } = this;
      const admitted = admit(schema, records, this.job.columnPolicy);
      if (!admitted.needsRevision) return { admitted, schema };
      await this.#revise(schema, records, whole);
    }
    if (mustSurvey) {
      this.shaper.checkNames(records.source);
      this.survey.add(records);
    }
    const schema = this.survey.schema();
    const admitted = admit(schema, records, this.job.columnPolicy);
    if (admitted.kept.length === 0) return { admitted, schema };
    await this.fixSchema(this.survey);
    return this.#admit(records, false, whole);
  }

  async #revise(schema: Schema, records: Records, whole: Stretch['whole']): Promise<void> {
    const { job } = this;
    const changes = new ChangeSurvey(schema, job.columnPolicy).add(records);
    for await (const each of whole?.() ?? []) {
      this.options.signal?.throwIfAborted();
      changes.add(each);
    }
    const revised = this.options.dryRun
      ? (this.#trialSchema = revise(schema, changes.columns()))
      : await reviseSchema(job, changes.columns());
    const made = revised.revisions?.slice(revisionOf(schema) - 1) ?? [];
    this.count({ warnings: [...made.map(describeRevision), ...changes.warnings()] });
  }

  async #commit(writer: Writer | undefined, writes: readonly Write[]): Promise<void> {
    if (!writer) return;
    await writer.commit(writes);
    recyclePacked(this.job, writes);
    await this.#refuseIfOver('whatever landed after that is rejected');
  }

  async #refuseIfOver(consequence: string): Promise<void> {
    const { job } = this;
    if (!(await job.exists())) return;
    throwIfFailed(job);
    if (!job.ledger.facts.finishing) return;
    const advice = 'Produce further data to another job, with --job.';
    throw new BlockjoinError(
      'ILLEGAL_MOVE',
      `The input of ${job.title} was ended by finish, so ${consequence}. ${advice}`,
    );
  }
}

/** @throws `TOO_MANY_REJECTS` past the party's `maxRejectShare`. */
export function checkRejectShare(job: Job, rejected: number, read: number): void {
  const { maxRejectShare } = job.party;
  if (rejected <= maxRejectShare * read) return;
  const share = `${rejected} of the ${titleOf(job.partyName)}'s ${read} records`;
  const advice = '`blockjoin consume --rejects` prints them with the reasons.';
  throw new BlockjoinError(
    'TOO_MANY_REJECTS',
    `${share} were rejected, and maxRejectShare is ${maxRejectShare}. ${advice}`,
  );
}
