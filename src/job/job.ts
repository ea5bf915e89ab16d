import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { type Logger, pino } from 'pino';
import { BlockjoinError, quote } from '../base/errors.ts';
import { schemeOf } from '../base/paths.ts';
import { labelOf, type PartyName, peerOf, type Role } from '../base/roles.ts';
import { softwareVersion } from '../base/version.ts';
import { storedNames } from '../config/columns.ts';
import { type Pipeline, partyOf, recordRulesOf, type Settings } from '../config/pipeline.ts';
import { NAME_RULE, type PartySettings } from '../config/spec.ts';
import { describeDifferences, fixedTerms, schemaTerms } from '../config/terms.ts';
import type { Cipher } from '../privacy/cipher.ts';
import { threadedCipher } from '../privacy/pool.ts';
import { isOver } from '../protocol/states.ts';
import { DEFAULT_JOB, type JobName, type JobShape, NAME_PATTERN } from '../protocol/topics.ts';
import type { ColumnPolicy } from '../records/admit.ts';
import { blockFormatOf } from '../records/output/formats/list.ts';
import { revise } from '../records/schema/revisions.ts';
import { type Column, EXAMPLE_ID, type RecordRules } from '../records/schema/schema.ts';
import { openStore } from '../storage/blocks/open.ts';
import type { Store } from '../storage/blocks/store.ts';
import type { Log } from '../storage/log/log.ts';
import { openLog } from '../storage/log/open.ts';
import { ExchangeLink } from './exchange-link.ts';
import { JobLog } from './job-log.ts';
import { checkHomeTopics, checkNeverBegun, noteTopicIds } from './lost-topics.ts';

export interface JobOptions {
  /** `leader`, `follower` or the name of one of `leaders`. Needed where the pipeline has more than one party. */
  readonly role?: string;
  /** Default: `main`. */
  readonly job?: string;
  /** Where to log. Default: nowhere. */
  readonly logger?: Logger;
}

/** Everything outside the process that a party touches. */
export interface Surroundings {
  readonly log: Log;
  /** The log of each leader's exchange, by its name. Default: `log`. */
  readonly exchange: ReadonlyMap<PartyName, Log>;
  readonly store: Store;
  /** Default: a pool of threads. */
  readonly cipher?: Cipher;
}

/** One party's side of a job, with the settings and the connections to work on it. */
export class Job extends JobLog {
  readonly settings: Settings;
  readonly party: PartySettings;
  /** One for each partner, in the order of their names. */
  readonly links: readonly ExchangeLink[];
  readonly store: Store;
  readonly cipher: Cipher;
  readonly logger: Logger;

  constructor(pipeline: Pipeline, options: JobOptions, { log, exchange, store, cipher }: Surroundings) {
    const { name, party } = partyOf(pipeline, options.role);
    super(log, nameJob(pipeline, options.job), name);
    this.settings = pipeline.settings();
    this.party = party;
    this.store = store;
    this.cipher = cipher ?? threadedCipher();
    this.logger = (options.logger ?? pino({ enabled: false })).child({
      pipeline: this.id.name,
      job: this.id.job,
      ...labelOf(name),
    });
    this.links = leadersOf(this.settings, name).map(
      (leader) => new ExchangeLink(exchange.get(leader) ?? log, this, leader, this.logger),
    );
    for (const { parts } of this.#logs) if (parts) parts.mayUse = (topic) => this.#mayUseParts(topic);
  }

  /** Neither reads nor writes anything yet. The caller closes it. */
  static async open(pipeline: Pipeline, options: JobOptions = {}): Promise<Job> {
    const { name: role, party } = partyOf(pipeline, options.role);
    const { name, job } = nameJob(pipeline, options.job);
    const { home, exchanges, directory, s3 } = pipeline.settings();
    const output = party.output.replaceAll('{job}', job).replaceAll('{role}', role).replaceAll('{name}', name);
    const store = await openStore(schemeOf(output) ? output : resolve(directory, output), s3);
    const warn = (message: string) => options.logger?.warn(message);
    const log = await openLog(home, warn);
    const exchange = new Map<PartyName, Log>();
    for (const leader of leadersOf(pipeline.settings(), role)) {
      const address = exchanges.get(leader);
      if (address) exchange.set(leader, await openLog(address, warn));
    }
    return new Job(pipeline, options, { log, exchange, store });
  }

  get #logs(): Set<Log> {
    return new Set([this.log, ...this.links.map(({ log }) => log)]);
  }

  /** Where the partners are met: each address once, with a space between two. */
  get exchangeAddresses(): string {
    return [...new Set(this.links.map(({ log }) => log.address))].join(' ');
  }

  get peer(): Role {
    return peerOf(this.role);
  }

  /** As the job was made, or else as the pipeline would make it. */
  get shape(): JobShape {
    const { created } = this.ledger.facts;
    const { partitions, join } = this.settings;
    if (created) return created;
    const several = this.links.length > 1 && { leaders: this.links.map(({ leader }) => leader) };
    return { partitions, isPrivate: join.private, ...(this.party.rowsTopic && { hasRows: true }), ...several };
  }

  get recordRules(): RecordRules {
    return recordRulesOf(this.settings, this.party);
  }

  get columnPolicy(): ColumnPolicy {
    const isEarlier = this.ledger.facts.created && !this.created.addsColumns;
    const declared = this.declaredColumns.map(({ name }) => name);
    return {
      newColumns: this.party.newColumns ?? (isEarlier ? 'reject' : 'add'),
      declared,
      hasNegatives: this.settings.join.negatives !== undefined,
    };
  }

  /** The pipeline may come to declare more, or wider, than the schema was fixed with. */
  get declaredColumns(): Column[] {
    const declared = Object.entries(storedNames(this.party).columns ?? {});
    return declared.flatMap(([name, type]) => (name === EXAMPLE_ID ? [] : [{ name, type }]));
  }

  /** Makes the job unless it exists, and holds the pipeline and the topics to those that the job was made with. */
  async create(): Promise<void> {
    if (!(await this.exists())) await checkNeverBegun(this);
    if (!this.ledger.facts.created) await this.#make();
    this.checkTerms();
    if (isOver(this.state)) return;
    const { schema, finishing } = this.ledger.facts;
    if (schema && !finishing && revise(schema, this.declaredColumns) !== schema)
      await this.ledger.revise(this.declaredColumns);
    await noteTopicIds(this);
    for (const warning of await checkHomeTopics(this)) this.logger.warn(warning);
  }

  async #make(): Promise<void> {
    await this.log.createTopics(this.topics.allHome(this.shape));
    await expectPartitions(this.log, this.topics.home('raw'), this.settings.partitions);
    const needs = [
      blockFormatOf(this.party).feature ?? [],
      this.party.rowsTopic ? 'rowsTopic' : [],
      this.shape.leaders ? 'severalLeaders' : [],
      this.settings.join.keys ? 'severalKeys' : [],
      this.settings.join.on ? 'fractionalTimes' : [],
      this.settings.join.duplicates === 'each' ? 'eachDuplicate' : [],
      this.settings.join.normalizeIds.includes('phone') ? 'phoneIds' : [],
    ].flat();
    await this.ledger.settle(
      'created',
      {
        instance: randomUUID(),
        atMs: Date.now(),
        software: softwareVersion(),
        ...this.shape,
        mayHaveParts: true,
        addsColumns: true,
        terms: fixedTerms(this.settings, this.role, this.party),
      },
      needs.length > 0 ? { needs } : {},
    );
  }

  /** No reader may meet a part that its release would take for a message. */
  async #mayUseParts(topic: string): Promise<boolean> {
    const { created } = this.ledger.facts.created ? this.ledger.facts : await this.ledger.refresh();
    if (!topic.startsWith(this.topics.own(''))) {
      const link = this.links.find((each) => each.topics(this.shape).some(({ name }) => name === topic));
      return link?.met?.features?.includes('parts') ?? false;
    }
    if (!created?.mayHaveParts) return false;
    // A part in the ledger stops such a release by itself, and a fact could not be added ahead of it.
    if (topic !== this.at('job').topic) await this.ledger.need('parts');
    return true;
  }

  checkTerms(): void {
    const settled = this.ledger.facts.schemaTerms;
    const ours = {
      ...fixedTerms(this.settings, this.role, this.party),
      ...(settled && schemaTerms(this.party, this.role)),
    };
    const format = `${this.role}.messageFormat`;
    const fixed = { ...this.created.terms, ...(settled ?? { [format]: ours[format] }) };
    const columns = { [`${this.role}.columns`]: '' };
    const differences =
      describeDifferences({ ...ours, ...columns }, 'now', { ...fixed, ...columns }, 'in the job') ??
      this.#typeDifferences();
    if (differences) {
      const advice = 'Put it back, or start another job with --job.';
      throw new BlockjoinError(
        'SETTINGS_DIFFER',
        `A setting of ${this.title} cannot change: ${differences}. ${advice}`,
      );
    }
  }

  /** Names the declared types that no revision can give. */
  #typeDifferences(): string | undefined {
    const { schema } = this.ledger.facts;
    if (!schema) return undefined;
    const declared = this.declaredColumns;
    const types = new Map(revise(schema, declared).columns.map(({ name, type }) => [name, type]));
    const other = declared.find(({ name, type }) => types.get(name) !== type);
    const found = other && (types.get(other.name) ?? 'in another letter case');
    return other && `${this.role}.columns has ${quote(other.name)} as ${other.type} now and ${found} in the job`;
  }

  async close(): Promise<void> {
    this.store.close();
    await this.cipher.close();
    await Promise.all([...this.#logs].map((log) => log.close()));
  }
}

/** Opens a job for the length of one piece of work. */
export async function withJob<T>(pipeline: Pipeline, options: JobOptions, work: (job: Job) => Promise<T>): Promise<T> {
  const job = await Job.open(pipeline, options);
  try {
    return await work(job);
  } finally {
    await job.close();
  }
}

/** A topic that someone else made first can have any number of partitions. */
export async function expectPartitions(log: Log, topic: string, partitions: number): Promise<void> {
  const found = await log.partitionCount(topic);
  if (found === partitions) return;
  const advice = `Set partitions to ${found}, remove the topic, or start another job with --job.`;
  throw new BlockjoinError(
    'SETTINGS_DIFFER',
    `The topic ${topic} exists with ${found} partitions, and the pipeline's partitions is ${partitions}. ${advice}`,
  );
}

/** The leaders whose exchanges a party uses. */
function leadersOf({ exchanges }: Settings, party: PartyName): PartyName[] {
  return party === 'follower' ? [...exchanges.keys()] : [party];
}

function nameJob({ namespace, name }: Pipeline, job = DEFAULT_JOB): JobName {
  if (!NAME_PATTERN.test(job)) throw new BlockjoinError('USAGE', `The job's name ${quote(job)} ${NAME_RULE}.`);
  return { namespace, name, job };
}
