import { randomUUID } from 'node:crypto';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import { labelOf, titleOf } from '../base/roles.ts';
import type { Job } from '../job/job.ts';
import { JournalReader } from '../job/journal-reader.ts';
import { checkHomeTopics, START_OVER } from '../job/lost-topics.ts';
import { claimOutput, createFile, markRevision, writeSchemaFile } from '../job/output.ts';
import { readRange } from '../job/reading.ts';
import { schemaAt } from '../job/schema.ts';
import { readAnnouncement } from '../protocol/blocks.ts';
import type { Checkpoint } from '../protocol/checkpoint.ts';
import { DECISIONS } from '../protocol/journals.ts';
import { countsOf, totalsOf } from '../protocol/manifest.ts';
import { LATEST_VERSIONS } from '../protocol/versions.ts';
import { type MissingBlock, rewrite } from '../stages/dump/rewrite.ts';
import { listPartition } from '../storage/blocks/listing.ts';
import { jobDigest } from '../storage/blocks/meta.ts';
import { blockIdOf, dataPath, metaPath, parseBlockId, STAGING_FOLDER, SUCCESS_FILE } from '../storage/blocks/names.ts';
import { nameOf } from '../storage/log/rules.ts';
import type { Scratch } from '../storage/scratch/spill.ts';
import { builderPortsOf } from './ports.ts';

const BLOCKS_NAMED = 10;

/** One partition's blocks, as they were announced, against the output. */
interface Audit {
  readonly blockIds: readonly string[];
  readonly missing: readonly MissingBlock[];
}

/**
 * For a job whose every block has been published: makes sure that the output has them all and no others, writing again
 * any that have gone, and only then writes `_SUCCESS`.
 * @returns Why `_SUCCESS` is withheld from an output that is whole, if it is.
 */
export async function sealOutput(job: Job, scratch: Scratch, signal: AbortSignal): Promise<string | undefined> {
  if (job.state !== 'Finished') await checkHomeTopics(job);
  await claimOutput(job);
  const checkpoints = await job.checkpoints(true);
  const auditAll = async (): Promise<Audit[]> => {
    const audits: Audit[] = [];
    for (const partition of job.partitions) audits.push(await audit(job, partition, checkpoints[partition]));
    return audits;
  };

  let audits = await auditAll();
  // The output can be removed again while it is being mended.
  while (audits.some(({ missing }) => missing.length > 0)) {
    await job.store.remove(SUCCESS_FILE);
    for (const [partition, { missing }] of audits.entries()) {
      if (missing.length > 0) await mend(job, missing, checkpoints[partition], scratch, signal);
    }
    await claimOutput(job);
    audits = await auditAll();
  }
  await writeSchemaFile(job);
  for (const [partition, { dump }] of checkpoints.entries())
    for (const start of dump.revisions ?? []) await markRevision(job.store, partition, start);
  if (await job.store.read(SUCCESS_FILE)) return undefined;

  const reason = tooManyRejects(job, checkpoints);
  if (!reason) await createFile(job.store, SUCCESS_FILE, successFile(job, checkpoints, audits));
  return reason;
}

/** `produce` answers for the records that it rejects. For those that other clients wrote, or workers took in, the job does. */
export function tooManyRejects({ partyName, party }: Job, checkpoints: readonly Checkpoint[]): string | undefined {
  const { read, rejected } = countsOf(...checkpoints);
  // `replay` may have taken some of them back.
  const unfit = Math.min(
    rejected,
    party.sourceTopic ? Infinity : checkpoints.reduce((sum, { scan }) => sum + scan.unfit, 0),
  );
  if (unfit <= party.maxRejectShare * read) return undefined;
  return (
    `${unfit} of the ${titleOf(partyName)}'s ${read} records were rejected, and maxRejectShare is ${party.maxRejectShare}, so its ` +
    'output has no _SUCCESS. `blockjoin consume --rejects` prints them with the reasons. To accept the blocks as they ' +
    'are, raise maxRejectShare and run again.'
  );
}

async function audit(job: Job, partition: number, { dump }: Checkpoint): Promise<Audit> {
  const listing = await listPartition(job.store, job.id.name, partition);
  const [unclaimed, others] = [
    new Map(listing.blocks.map((block) => [blockIdOf(block), block])),
    new Set(listing.others),
  ];
  const at = job.at('blocks', partition);
  const [blockIds, missing]: [string[], MissingBlock[]] = [[], []];
  for await (const { key, value } of readRange(job.log, at, { patient: true, skimming: true })) {
    const block = parseBlockId(String(key));
    if (block?.index !== blockIds.length) break;
    blockIds.push(String(key));
    if (unclaimed.delete(String(key)) && others.has(metaPath(block))) continue;
    const { meta, revision } = readAnnouncement(value);
    missing.push({ ...block, rowsSoFar: meta.joinerStatsInfo.actualCumJoinNum, revision });
  }
  if (blockIds.length !== dump.blocks) {
    const found = `Of the ${dump.blocks} blocks that were announced in ${nameOf(at)}, block ${blockIds.length} is no longer there.`;
    throw new BlockjoinError('TRUNCATED', `${found} The topic has lost messages. ${START_OVER}`);
  }
  const [stray] = unclaimed.values();
  if (stray) {
    const found = `${job.store.addressOf(dataPath(stray))} is no block of ${job.title}, and blocks are never mixed.`;
    throw new BlockjoinError('OUTPUT_TAKEN', `${found} Remove it and any others like it, and run again.`);
  }
  return { blockIds, missing };
}

async function mend(
  job: Job,
  missing: readonly MissingBlock[],
  { heads, join }: Checkpoint,
  scratch: Scratch,
  signal: AbortSignal,
): Promise<void> {
  const [{ partition }] = missing;
  const more = missing.length > BLOCKS_NAMED ? ` and ${missing.length - BLOCKS_NAMED} more` : '';
  const found = `${job.store.addressOf()} has lost ${missing.slice(0, BLOCKS_NAMED).map(blockIdOf).join(', ')}${more}.`;
  job.logger.warn(`${found} Writing them again.`);
  const ports = {
    ...builderPortsOf(job, partition, scratch),
    leaderTimeFormat: () => join.leaderTimeFormat,
    store: job.store,
    compression: job.party.blockCompression,
    staging: `${STAGING_FOLDER}/${randomUUID()}`,
    schema: (revision: number) => schemaAt(job, revision),
    readDecisions: () => new JournalReader(job, DECISIONS, partition),
    decided: heads.decisions.next,
  };
  try {
    await rewrite(ports, missing, signal);
  } catch (cause) {
    if (!hasCode(cause, 'TRUNCATED', 'NOT_FOUND')) throw cause;
    const advice = 'Put them back and run again, or start another job with --job.';
    throw new BlockjoinError('NOT_FOUND', `${found} They cannot be written again. ${messageOf(cause)} ${advice}`, {
      cause,
    });
  }
}

function successFile(job: Job, checkpoints: readonly Checkpoint[], audits: readonly Audit[]): string {
  const { pairs, recovered, negatives } = totalsOf(...checkpoints);
  const success = {
    version: LATEST_VERSIONS.Success,
    ...job.id,
    ...labelOf(job.partyName),
    digest: jobDigest(checkpoints.map(({ dump }) => dump.digest)),
    pairs,
    recovered,
    negatives,
    counts: countsOf(...checkpoints),
    blocks: audits.flatMap(({ blockIds }) => blockIds),
  };
  return `${JSON.stringify(success, null, 2)}\n`;
}
