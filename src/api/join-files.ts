import { createHash, randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { parse, stringify } from 'yaml';
import { BlockjoinError } from '../base/errors.ts';
import { addressIn, refuseUrl, schemeOf } from '../base/paths.ts';
import type { PartyName } from '../base/roles.ts';
import { checkPipeline, type Pipeline, partyOf } from '../config/pipeline.ts';
import { findInputs, type InputFile } from '../ingest/files/inputs.ts';
import { produceFiles, surveyFiles } from '../ingest/produce-files.ts';
import { type Produced, Producer } from '../ingest/producer.ts';
import type { Job } from '../job/job.ts';
import { cutInput } from '../job/moves.ts';
import { createFile, isOutputUsed, outputTaken } from '../job/output.ts';
import { createKeyFile, defaultKeyFile } from '../privacy/key-file.ts';
import { DEFAULT_JOB, Topics } from '../protocol/topics.ts';
import type { Survey } from '../records/schema/survey.ts';
import { FolderStore } from '../storage/blocks/folder-store.ts';
import { STAGING_FOLDER } from '../storage/blocks/names.ts';
import { openStore, STORE_SCHEMES } from '../storage/blocks/open.ts';
import type { Store } from '../storage/blocks/store.ts';
import { openLog } from '../storage/log/open.ts';
import { runWorkers, withSides } from '../worker/run.ts';

export const PIPELINE_FILE = 'pipeline.yaml';

export interface FileJoin {
  /** Each party's files, folders or globs. */
  readonly inputs: Readonly<Record<PartyName, readonly string[]>>;
  /** A folder, or `s3://bucket/prefix`. */
  readonly out: string;
  /** The keys of a pipeline file, not yet checked. Its outputs are those of {@link outputOf}. */
  readonly spec: Readonly<Record<string, unknown>>;
  /** The name is the user's choice, so a job that has it already is not to be stepped around. */
  readonly isNamed: boolean;
  readonly signal: AbortSignal;
  readonly logger: Logger;
  readonly onProduced: (party: PartyName, produced: Produced) => void;
  /** Called once all the inputs are in. */
  readonly onJoining: (sides: readonly Job[]) => void;
}

/** Where a join keeps its pipeline file, its log and its key, none of which can be used from S3. */
export function workFolderOf(out: string): string {
  if (!schemeOf(out)) return out;
  return join('.blockjoin-s3', createHash('sha256').update(addressIn(out, '')).digest('hex').slice(0, 16));
}

/** A party's `output`, as the pipeline file has it. */
export function outputOf(out: string, party: PartyName): string {
  return schemeOf(out) ? addressIn(out, party) : party;
}

/**
 * Joins the parties' files in one process, and hands their sides to `report`. The same call again carries on from
 * wherever it stopped. Nothing is written before all the inputs have been read through once.
 */
export async function joinFiles<T>(
  order: FileJoin,
  report: (sides: readonly Job[]) => Promise<T>,
): Promise<T | undefined> {
  const { out, signal, logger } = order;
  refuseUrl('The output', out, ...STORE_SCHEMES);
  const proposed = checkPipeline(order.spec, workFolderOf(out), 'These options');
  const files: Record<PartyName, InputFile[]> = {};
  for (const party of proposed.parties) files[party] = await findInputs(order.inputs[party]);

  const work = new FolderStore(resolve(workFolderOf(out)));
  const output = schemeOf(out) ? await openStore(out, {}) : work;
  const surveys: Partial<Record<PartyName, Survey>> = {};
  try {
    if (!(await output.read(PIPELINE_FILE))) {
      for (const name of proposed.parties) {
        await refuseIfUsed(output.addressOf(name), out);
        surveys[name] = await surveyFiles(proposed.settings(), partyOf(proposed, name).party, files[name], signal);
      }
      if (signal.aborted) return undefined;
      await begin(proposed, order, work, output);
    }
  } finally {
    output.close();
  }
  const pipeline = checkSameRun(String(await work.read(PIPELINE_FILE)), order);

  return withSides(pipeline, { logger }, async (sides) => {
    for (const side of sides) {
      await side.create();
      const digest = digestOf(files[side.partyName]);
      if ((await side.ledger.settle('inputs', digest)) !== digest) throw outputTaken(out);
    }
    for (const side of sides) {
      if (side.ledger.facts.finishing) continue;
      const producer = await Producer.open(side, {
        signal,
        onProgress: (produced) => order.onProduced(side.partyName, produced),
      });
      await produceFiles(producer, files[side.partyName], surveys[side.partyName]);
      if (signal.aborted) return undefined;
      await cutInput(side);
    }
    order.onJoining(sides);
    await runWorkers(sides, signal);
    return signal.aborted ? undefined : report(sides);
  });
}

async function refuseIfUsed(address: string, out: string): Promise<void> {
  const store = await openStore(address, {});
  if (await isOutputUsed(store).finally(() => store.close())) throw outputTaken(out);
}

/** The pipeline file comes last to the output, where it says that a run has begun. */
async function begin(pipeline: Pipeline, { spec, isNamed }: FileJoin, work: Store, output: Store): Promise<void> {
  // The log of a run whose output has been removed would report blocks that are not there.
  if (work !== output) await work.remove('');
  const namespace = await freeNamespace(pipeline, isNamed);
  const { join, exchanges } = pipeline.settings();
  for (const file of join.private ? Array.from(exchanges.keys(), defaultKeyFile) : []) {
    if (!(await work.read(file))) createKeyFile(work.addressOf(file));
  }
  for (const store of new Set([work, output])) {
    await createFile(store, PIPELINE_FILE, stringify({ namespace, ...spec }));
    await store.remove(STAGING_FOLDER);
  }
}

/** On a shared broker, two joins into different folders must not become one job. */
async function freeNamespace(pipeline: Pipeline, isNamed: boolean): Promise<string> {
  const { home } = pipeline.settings();
  if ('directory' in home) return pipeline.namespace;
  const log = await openLog(home);
  const taken = await log.listTopics().finally(() => log.close());
  const id = { namespace: pipeline.namespace, name: pipeline.name, job: DEFAULT_JOB };
  const ledgers = pipeline.parties.map((party) => new Topics(id, party).home('job'));
  if (!isNamed) return `${pipeline.namespace}-${randomUUID().slice(0, 8)}`;
  if (!ledgers.some((topic) => taken.includes(topic))) return pipeline.namespace;
  const advice = 'Choose another --name, or delete that job.';
  throw new BlockjoinError('OUTPUT_TAKEN', `${log.address} has a pipeline named ${pipeline.name} already. ${advice}`);
}

/** The pipeline in the work folder, provided that it is the one that these options make. */
function checkSameRun(stored: string, { spec, out }: FileJoin): Pipeline {
  let found: unknown;
  try {
    found = parse(stored, { logLevel: 'error' });
  } catch {
    throw outputTaken(out);
  }
  const namespace = found instanceof Object && 'namespace' in found ? found.namespace : undefined;
  if (!isDeepStrictEqual(found, parse(stringify({ namespace, ...spec })))) throw outputTaken(out);
  return checkPipeline(found, workFolderOf(out), PIPELINE_FILE);
}

/** A pipe has no digest, and so is never the same input twice. */
function digestOf(files: readonly InputFile[]): string {
  return createHash('sha256')
    .update(files.map(({ digest }) => digest ?? randomUUID()).join())
    .digest('hex');
}
