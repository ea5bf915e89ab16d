import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { BlockjoinError, hasCode } from '../base/errors.ts';
import { schemeOf } from '../base/paths.ts';
import { labelOf } from '../base/roles.ts';
import { DEFAULT_OUTPUT } from '../config/spec.ts';
import { revisionOf } from '../records/schema/revisions.ts';
import {
  BLOCKS_FOLDER,
  CLAIM_FILE,
  type RevisionStart,
  revisionPath,
  SCHEMA_FILE,
  STAGING_FOLDER,
  SUCCESS_FILE,
} from '../storage/blocks/names.ts';
import type { Store } from '../storage/blocks/store.ts';
import type { Job } from './job.ts';
import { schemaOf } from './schema.ts';

/* The files of an output that are not blocks. */

/** Writes a whole file at once, unless it exists and is not to be replaced. */
export async function createFile(store: Store, path: string, text: string, replaces = false): Promise<void> {
  const staged = `${STAGING_FOLDER}/${randomUUID()}`;
  await store.stage(staged, Buffer.from(text));
  await store.publish([{ from: staged, to: path, replaces }]).catch((error: unknown) => {
    // The output has been removed in between.
    if (hasCode(error, 'NOT_FOUND')) return createFile(store, path, text, replaces);
    throw error;
  });
}

/** Brings `schema.json` up to the ledger's revision. It looks again after writing, since another worker's may be later. */
export async function writeSchemaFile(job: Job): Promise<void> {
  const found = (await job.store.read(SCHEMA_FILE))?.toString();
  const schema = await schemaOf(job, Infinity);
  const described = { ...schema, revision: revisionOf(schema), blockCompression: job.party.blockCompression };
  const text = `${JSON.stringify(described, null, 2)}
`;
  if (found === text || (found !== undefined && !schema.revisions && !found.includes('"untyped": ['))) return;
  await createFile(job.store, SCHEMA_FILE, text, found !== undefined);
  await writeSchemaFile(job);
}

/** Says, for readers that have only the output, where a revision starts. The file's name says it all. */
export async function markRevision(store: Store, partition: number, start: RevisionStart): Promise<void> {
  await createFile(
    store,
    revisionPath(partition, start),
    `${start[1]}
`,
  );
}

export async function isOutputUsed(store: Store): Promise<boolean> {
  return (await store.list('')).some((name) => [BLOCKS_FOLDER, SUCCESS_FILE, CLAIM_FILE].includes(name));
}

/** Whose the output is. Blocks without a claim are someone else's. */
export async function holderOfOutput(job: Job): Promise<'this job' | 'another' | 'nobody'> {
  // Blocks only ever follow a claim, so with the reads in this order a worker cannot mistake a colleague's for foreign.
  const isUsed = await isOutputUsed(job.store);
  const claim = await job.store.read(CLAIM_FILE);
  if (!claim) return isUsed ? 'another' : 'nobody';
  const instance = job.ledger.facts.created?.instance;
  return instance && claim.includes(instance) ? 'this job' : 'another';
}

/**
 * Makes sure that the output holds this job's blocks and no others. A claim that has been removed is made again only
 * where it was first made: anywhere else, the output is more likely a wrong path, or another machine's disk.
 */
export async function claimOutput(job: Job): Promise<void> {
  const { store, ledger } = job;
  const here = schemeOf(store.addressOf()) ? store.addressOf() : `${hostname()}:${store.addressOf()}`;
  const holder = await holderOfOutput(job);
  const hasLostClaim = holder !== 'this job' && ledger.facts.claimedAt === here && !(await store.read(CLAIM_FILE));
  if (hasLostClaim)
    job.logger.warn(`${store.addressOf()} has been removed. Its blocks are written again when the job ends.`);
  else if (holder === 'nobody' && ledger.facts.claimed && ledger.facts.claimedAt !== here) {
    const advice = 'Every worker of a party needs the same output. To write the blocks anew, start another job.';
    throw new BlockjoinError('NOT_FOUND', `${store.addressOf()} is not the output that ${job.title} began. ${advice}`);
  }
  if (hasLostClaim || holder === 'nobody') {
    const claim = { ...job.id, ...labelOf(job.partyName), instance: job.created.instance };
    await createFile(store, CLAIM_FILE, `${JSON.stringify(claim)}\n`);
  }
  if (holder !== 'this job' && (await holderOfOutput(job)) !== 'this job') {
    // With no claim there, nobody has won the output: ours has been removed as soon as it was made.
    if ((hasLostClaim || holder === 'nobody') && !(await store.read(CLAIM_FILE))) return claimOutput(job);
    throw await outputTakenFrom(job);
  }
  await ledger.settle('claimedAt', here, { claimed: true });
}

/** The default output lacks the pipeline's name, so two pipelines in one folder meet there. */
export async function outputTakenFrom({ store, party, partyName, id }: Job): Promise<BlockjoinError> {
  const claim = await store.read(CLAIM_FILE);
  const isOthers = party.output === DEFAULT_OUTPUT && !claim?.includes(`"name":"${id.name}"`);
  const advice = `To give each pipeline its own, add this line under "${partyName}:" in the file: output: out/{name}/{job}/{role}`;
  return outputTaken(store.addressOf(), isOthers ? advice : undefined);
}

export function outputTaken(address: string, advice = 'Choose another output, or remove this one.'): BlockjoinError {
  return new BlockjoinError('OUTPUT_TAKEN', `${address} belongs to another run, and blocks are never mixed. ${advice}`);
}
