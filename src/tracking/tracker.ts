import { isDeepStrictEqual } from 'node:util';
import { BlockjoinError } from '../base/errors.ts';
import { MAX_SAVED_BYTES } from '../base/limits.ts';
import type { Pipeline } from '../config/pipeline.ts';
import { Job, type JobOptions } from '../job/job.ts';
import { JobLog } from '../job/job-log.ts';
import type { JsonObject, Kept, SavedType, Source } from '../protocol/events.ts';
import { Catalog } from './catalog.ts';
import { checkKey, checkPoints, checkSaved } from './checks.ts';
import { jsonBytes, jsonOf } from './json.ts';
import { listSeries, logPoints, type Point, readPoints, type Series } from './series.ts';
import { makeTaskFolder, removeTaskFolders } from './task-files.ts';
import { latestOnly, supersedes } from './versions.ts';
import { viewOf } from './view.ts';

export const PREVIEW_ROWS = 100;
const MAX_PREVIEW_BYTES = MAX_SAVED_BYTES / 2;

/** Who is saving, within one party's job. With no component, a tracker speaks for the job as a whole. */
export interface TrackerKey {
  /** Default: the party's `partyId`, or else its role. */
  readonly partyId?: string;
  readonly component?: string;
  readonly taskId?: string;
  /** The task's attempt number. Default: 0. */
  readonly taskVersion?: number;
}

/** Something that was saved, with the key of the tracker that saved it. */
export type Tracked<T> = T & Source;

export interface Metric {
  readonly namespace: string;
  readonly name: string;
  readonly meta: JsonObject;
}

/** An output or a cache. */
export interface Artefact<Meta = JsonObject> {
  readonly name: string;
  readonly address: string;
  readonly meta?: Meta;
}

export interface TableMeta<Fields = JsonObject> {
  readonly name: string;
  readonly address: string;
  readonly schema: Fields;
  readonly rows: number;
  readonly blocks: number;
  /** The first 100 rows, or as many of them as fit in 2 MB. */
  readonly preview: readonly Fields[];
}

/**
 * Saves and reads what a job's components have to tell, on the party's own log.
 *
 * A `list` method gives all that lies under this tracker's key: the whole job, one component or one task. A `read`
 * method gives what was saved under this key or, for a component that saved none itself, by one of its tasks. Both
 * give only the latest version of each task, whichever version this tracker has.
 *
 * @example
 * const tracker = await Tracker.open(pipeline, { role: 'leader', component: 'train', taskId: 'fold-1' });
 * await tracker.logMetrics('train', { loss: [[epoch, loss]] });
 * await tracker.close();
 */
export class Tracker {
  readonly #connection: Job;
  readonly #source: Source;
  /** The tracker whose connection this one borrows. */
  readonly #parent: Tracker | undefined;
  #isClosed = false;

  private constructor(job: Job, source: Source, parent?: Tracker) {
    this.#connection = job;
    this.#source = source;
    this.#parent = parent;
  }

  /** The caller closes it. The first thing that it saves makes the job, if nothing else has. */
  static async open(pipeline: Pipeline, options: JobOptions & TrackerKey = {}): Promise<Tracker> {
    checkKey(options);
    return Tracker.of(await Job.open(pipeline, options), options);
  }

  /** @internal */
  static of(job: Job, key: TrackerKey = {}): Tracker {
    return new Tracker(job, sourceOf(key, job.party.partyId ?? job.partyName));
  }

  /** A tracker for another component or task of this job. It borrows this one's connection, and needs no closing. */
  for(key: TrackerKey): Tracker {
    checkKey(key);
    return new Tracker(this.#job, sourceOf(key, this.#source.partyId), this);
  }

  /** Adds points to series, given by name. A point replaces an earlier one with the same x. */
  async logMetrics<ByName extends Record<keyof ByName, readonly Point[]>>(
    namespace: string,
    series: ByName,
  ): Promise<void> {
    const points = checkPoints(namespace, series);
    await this.#create();
    await logPoints(this.#job, this.#source, namespace, points);
  }

  async setMetricMeta(namespace: string, name: string, meta: object): Promise<void> {
    await this.#save({ type: 'meta', source: this.#source, metric: { namespace, name }, meta: jsonOf(meta) });
  }

  async listMetrics(): Promise<Tracked<Metric>[]> {
    return listSeries(await this.#load())
      .filter(({ source }) => this.#covers(source))
      .map(metricOf);
  }

  /** @param options `last` keeps to that many points from its end, which is quick on a series of any length. */
  async readMetric(
    namespace: string,
    name: string,
    options: { readonly last?: number } = {},
  ): Promise<Tracked<Metric & { readonly points: Point[] }> | undefined> {
    const named = listSeries(await this.#load()).filter((each) => each.namespace === namespace && each.name === name);
    const series = this.#nearest(named);
    if (!series) return undefined;
    const [points] = await readPoints(this.#job, [series], options.last);
    return { ...metricOf(series), points };
  }

  /** Removes the series of this task, this component, or the job's own level, in every version. */
  async cleanMetrics(): Promise<void> {
    const catalog = await this.#load();
    const ours = [...catalog.all('series'), ...catalog.all('meta')].filter(({ source }) => this.#owns(source));
    await catalog.write([], ours);
  }

  /** Copies what another job of this pipeline has for the same task, component or job level: points and meta. */
  async copyMetrics(fromJob: string): Promise<void> {
    const { log, id, partyName } = this.#job;
    const other = new JobLog(log, { ...id, job: fromJob }, partyName);
    await other.load();
    for (const series of listSeries(await Catalog.of(other).refresh()).filter(({ source }) => this.#owns(source))) {
      const isOwnTask = series.source.taskId === this.#source.taskId;
      const target = isOwnTask ? this : new Tracker(this.#job, series.source, this);
      const [points] = await readPoints(other, [series]);
      await target.logMetrics(series.namespace, { [series.name]: points });
      await target.setMetricMeta(series.namespace, series.name, series.meta);
    }
  }

  /** Sets these fields of the job's view, and leaves its others. Every tracker of a party has the same view. */
  async saveJobView(view: object): Promise<void> {
    const source = { partyId: this.#source.partyId, component: null, taskId: null, taskVersion: 0 };
    const fields = Object.entries(jsonOf(view));
    await this.#save(...fields.map(([field, value]) => ({ type: 'view', source, field, value }) as const));
  }

  async readJobView(): Promise<JsonObject> {
    return viewOf(await this.#load(), this.#source.partyId);
  }

  async saveSummary(summary: object): Promise<void> {
    await this.#save({ type: 'summary', source: this.#source, summary: jsonOf(summary) });
  }

  async readSummary(): Promise<JsonObject | undefined> {
    return this.#nearest(await this.#list('summary'))?.summary;
  }

  async saveOutput({ name, address, meta = {} }: Artefact<object>): Promise<void> {
    await this.#save({ type: 'output', source: this.#source, output: { name, address, meta: jsonOf(meta) } });
  }

  async listOutputs(): Promise<Tracked<Required<Artefact>>[]> {
    return (await this.#list('output')).map(({ source, output }) => ({ ...source, ...output }));
  }

  /** Without a `preview`, the one that this version of the task saved before stays. */
  async saveTable(table: Omit<TableMeta<object>, 'preview'> & { readonly preview?: readonly object[] }): Promise<void> {
    const { name, address, schema, rows, blocks, preview } = table;
    const source = this.#source;
    await this.#save(
      { type: 'table', source, table: { name, address, schema: jsonOf(schema), rows, blocks } },
      // Apart, so that new counts do not write the rows again.
      ...(preview ? [{ type: 'preview', source, table: name, rows: previewOf(preview) } as const] : []),
    );
  }

  async readTable(name: string): Promise<Tracked<TableMeta> | undefined> {
    const found = this.#nearest((await this.#list('table')).filter(({ table }) => table.name === name));
    if (!found) return undefined;
    const { source, table } = found;
    const preview = Catalog.of(this.#job).find({ type: 'preview', source, table: name, rows: [] });
    return { ...source, ...table, preview: preview?.type === 'preview' ? preview.rows : [] };
  }

  async saveCache({ name, address, meta = {} }: Artefact<object>): Promise<void> {
    await this.#save({ type: 'cache', source: this.#source, cache: { name, address, meta: jsonOf(meta) } });
  }

  async listCaches(): Promise<Tracked<Required<Artefact>>[]> {
    return (await this.#list('cache')).map(({ source, cache }) => ({ ...source, ...cache }));
  }

  async readCache(name: string): Promise<Tracked<Required<Artefact>> | undefined> {
    const found = this.#nearest((await this.#list('cache')).filter(({ cache }) => cache.name === name));
    return found && { ...found.source, ...found.cache };
  }

  /** Makes a folder for this task's temporary files, and returns its path. */
  async temporaryFolder(): Promise<string> {
    await this.#create();
    return makeTaskFolder(this.#job, this.#source);
  }

  /** Frees this task's temporary folders on this machine, with those that its earlier versions left behind. */
  async cleanTask(): Promise<void> {
    await this.#job.load();
    await removeTaskFolders(this.#job, this.#source);
  }

  /** Closes this tracker and those that its `for` made. Only the one from `open` closes the connection. */
  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    if (!this.#parent) await this.#connection.close();
  }

  /** @throws `USAGE` once this tracker, or one that it came from, is closed. */
  get #job(): Job {
    if (this.#isClosed) throw new BlockjoinError('USAGE', 'This tracker is closed. Open another with Tracker.open.');
    return this.#parent ? this.#parent.#job : this.#connection;
  }

  async #create(): Promise<void> {
    if (!this.#job.ledger.facts.created) await this.#job.create();
  }

  /** @throws `NOT_FOUND` if there is no such job. */
  async #load(): Promise<Catalog> {
    if (!this.#job.ledger.facts.created) await this.#job.load();
    return Catalog.of(this.#job).refresh();
  }

  /** Writes what has changed, and removes what it replaces of earlier versions. */
  async #save(...events: Kept<SavedType>[]): Promise<void> {
    for (const event of events) checkSaved(event);
    await this.#create();
    const catalog = await Catalog.of(this.#job).refresh();
    const changed = events.filter((event) => !isDeepStrictEqual(catalog.find(event), event));
    const replaced = changed.flatMap((event) => catalog.all(event.type).filter((old) => supersedes(event, old)));
    await catalog.write(changed, replaced);
  }

  async #list<Type extends SavedType>(type: Type): Promise<Kept<Type>[]> {
    return latestOnly((await this.#load()).all(type)).filter(({ source }) => this.#covers(source));
  }

  #nearest<T extends { readonly source: Source }>(saved: readonly T[]): T | undefined {
    const owned = saved.filter(({ source }) => this.#owns(source));
    return owned.find(({ source }) => source.taskId === this.#source.taskId) ?? owned.at(-1);
  }

  #covers({ partyId, component, taskId }: Source): boolean {
    const own = this.#source;
    return partyId === own.partyId && (own.component ?? component) === component && (own.taskId ?? taskId) === taskId;
  }

  /** As `#covers`, but the job's level does not reach into its components. */
  #owns(source: Source): boolean {
    return this.#covers(source) && source.component === this.#source.component;
  }
}

function sourceOf(key: TrackerKey, defaultPartyId: string): Source {
  const { partyId = defaultPartyId, component = null, taskId = null, taskVersion = 0 } = key;
  return { partyId, component, taskId, taskVersion };
}

function metricOf({ source, namespace, name, meta }: Series): Tracked<Metric> {
  return { ...source, namespace, name, meta };
}

function previewOf(rows: readonly object[]): JsonObject[] {
  let bytes = 0;
  return rows
    .slice(0, PREVIEW_ROWS)
    .map(jsonOf)
    .filter((row) => (bytes += jsonBytes(row)) <= MAX_PREVIEW_BYTES);
}
