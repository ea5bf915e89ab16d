import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { BlockjoinError, hasCode, messageOf, quote } from '../../base/errors.ts';
import { labelOf, type PartyLabel, partyIn, ROLES, titleOf } from '../../base/roles.ts';
import type { Job } from '../../job/job.ts';
import { schemaOf } from '../../job/schema.ts';
import type { Dumped } from '../../protocol/checkpoint.ts';
import { atRevision, revisionOf } from '../../records/schema/revisions.ts';
import { type Schema, schema as schemaFile } from '../../records/schema/schema.ts';
import { jobDigest } from '../../storage/blocks/meta.ts';
import {
  BLOCKS_FOLDER,
  partitionName,
  REVISIONS_FOLDER,
  revisionOfBlock,
  revisionStartsIn,
  SCHEMA_FILE,
  SUCCESS_FILE,
} from '../../storage/blocks/names.ts';
import type { Store } from '../../storage/blocks/store.ts';
import { strayFaults, type VerifiedPartition, verifyPartition } from './partition.ts';

const FAULTS_SHOWN = 20;

const successFile = z.object({
  job: z.string(),
  role: z.enum(ROLES),
  party: z.string().optional(),
  digest: z.string(),
  blocks: z.array(z.string()),
});

export interface Verification extends PartyLabel {
  readonly output: string;
  readonly ok: boolean;
  /** The output has its `_SUCCESS`. Until then the parties can be a few blocks apart, and their digests differ. */
  readonly finished: boolean;
  /** The blocks that are sound, and their rows. */
  readonly blocks: number;
  readonly rows: number;
  /** Computed from the files. Parties with the same digest have the same blocks. Null where there is a fault. */
  readonly digest: string | null;
  /** The first few, each after the path that it is about, and how many there are. */
  readonly faults: string[];
  readonly faultCount: number;
  /** What could not be checked. */
  readonly notes: string[];
}

/** Reads every block of a party's output, one at a time. It uses the log where it can, and does without it. */
export async function verify(job: Job, onProgress?: (rows: number) => void): Promise<Verification> {
  const { store } = job;
  // The log first: whatever it calls published is then sure to be there, even while workers run.
  const { published, notes } = await askLog(job);
  const top = await store.list('');
  const finished = top.includes(SUCCESS_FILE);
  const hasBlocks = finished || top.includes(BLOCKS_FOLDER);
  if (!published && !hasBlocks) {
    throw new BlockjoinError('NOT_FOUND', `There are no blocks in ${store.addressOf()}. ${notes[0]}`);
  }

  const success = await readJson(store, SUCCESS_FILE, successFile, finished || job.state === 'Finished');
  const written = await readJson(store, SCHEMA_FILE, schemaFile, hasBlocks);
  const schema = published ? await schemaOf(job, Infinity) : written.value;
  const isForeign = written.value && schema && job.ledger.facts.schema && !isRevisionOf(written.value, schema);
  const marks = await store.list(REVISIONS_FOLDER);
  const folders = Array.from({ length: published?.length ?? job.settings.partitions }, (_, at) => partitionName(at));
  const strays = (await store.list(BLOCKS_FOLDER)).filter((name) => !folders.includes(name));

  const sound = { blocks: 0, rows: 0 };
  const count = (rows: number): void => {
    sound.blocks++;
    sound.rows += rows;
    onProgress?.(sound.rows);
  };
  const partitions: VerifiedPartition[] = [];
  for (let partition = 0; schema && partition < folders.length; partition++) {
    const dumped = published?.[partition];
    // The job may have finished since its checkpoint was read.
    const isStale = finished && !dumped?.ended;
    const expected = {
      schema,
      marked: revisionStartsIn(marks, partition),
      published: isStale ? undefined : dumped,
      isGrowing: !finished && !dumped?.ended,
    };
    partitions.push(await verifyPartition(job, partition, expected, count));
  }

  const usedRevision = Math.max(1, ...(published ?? []).map(({ revisions }) => revisionOfBlock(revisions)));
  const faults = [
    ...success.faults,
    ...(success.value ? findOtherOwner(job, success.value) : []),
    ...written.faults,
    ...(isForeign ? [`${SCHEMA_FILE}: it is not this job's schema.`] : []),
    ...(written.value && revisionOf(written.value) < usedRevision
      ? [`${SCHEMA_FILE}: it lacks revision ${usedRevision}.`]
      : []),
    ...partitions.flatMap((each) => each.faults),
    ...strayFaults(strays.map((name) => `${BLOCKS_FOLDER}/${name}`)),
  ];
  const digest = jobDigest(partitions.map((each) => each.digest));
  if (finished && success.value && faults.length === 0) faults.push(...compare(success.value, partitions, digest));
  const ok = faults.length === 0;
  const found = { digest: ok ? digest : null, faults: faults.slice(0, FAULTS_SHOWN), faultCount: faults.length };
  return { ...labelOf(job.partyName), output: store.addressOf(), ok, finished, ...sound, ...found, notes };
}

/** A stored `schema.json` need not state the edition that its job has. */
function isRevisionOf(written: Schema, latest: Schema): boolean {
  return isDeepStrictEqual({ ...written, edition: 0 }, { ...atRevision(latest, revisionOf(written)), edition: 0 });
}

/** Blocks outlive their job's topics, and are read on machines that reach no broker. */
async function askLog(job: Job): Promise<{ published?: Dumped[]; notes: string[] }> {
  const without = (why: string) => ({
    notes: [why, 'The files were checked against each other, not against the log.'],
  });
  try {
    if (!(await job.exists())) return without(`There is no sign of ${job.title} at ${job.log.address}.`);
    return { published: (await job.checkpoints(job.state === 'Finished')).map(({ dump }) => dump), notes: [] };
  } catch (error) {
    if (hasCode(error, 'UNREACHABLE', 'ACCESS_DENIED')) return without(messageOf(error));
    throw error;
  }
}

async function readJson<T>(
  store: Store,
  path: string,
  shape: z.ZodType<T>,
  isDue: boolean,
): Promise<{ value?: T; faults: string[] }> {
  const file = await store.read(path);
  if (!file) return { faults: isDue ? [`${path}: it is missing.`] : [] };
  try {
    return { value: shape.parse(JSON.parse(String(file))), faults: [] };
  } catch {
    return { faults: [`${path}: it is not the JSON that blockjoin writes.`] };
  }
}

/** Without the log, nothing else would show that an output is another job's or the partner's. */
function findOtherOwner({ id, partyName }: Job, success: z.output<typeof successFile>): string[] {
  if (success.job === id.job && partyIn(success) === partyName) return [];
  return [`${SUCCESS_FILE}: it is that of the ${titleOf(partyIn(success))}'s job ${quote(success.job)}.`];
}

/** For blocks that are each sound, and in sequence. */
function compare(
  success: z.output<typeof successFile>,
  partitions: readonly VerifiedPartition[],
  digest: string,
): string[] {
  const [found, listed] = [new Set(partitions.flatMap(({ blockIds }) => blockIds)), new Set(success.blocks)];
  const faults = [
    ...[...listed].filter((id) => !found.has(id)).map((id) => `it lists the block ${quote(id, 200)}, which is missing`),
    ...[...found].filter((id) => !listed.has(id)).map((id) => `it does not list the block ${quote(id, 200)}`),
  ];
  if (faults.length === 0 && digest !== success.digest) faults.push('its digest is not that of these blocks');
  return faults.map((fault) => `${SUCCESS_FILE}: ${fault}.`);
}
