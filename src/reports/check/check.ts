import { randomUUID } from 'node:crypto';
import { BlockjoinError, hasCode } from '../../base/errors.ts';
import { labelOf, type PartyLabel } from '../../base/roles.ts';
import { agreedTerms, type Terms } from '../../config/terms.ts';
import type { ExchangeLink } from '../../job/exchange-link.ts';
import type { Job } from '../../job/job.ts';
import { throwIfFailed } from '../../job/moves.ts';
import { holderOfOutput, outputTakenFrom } from '../../job/output.ts';
import { keyPathOf } from '../../job/secrets.ts';
import { fingerprintOf, readKeyFile } from '../../privacy/key-file.ts';
import { describeCryptography } from '../../privacy/native-oprf.ts';
import { isOver } from '../../protocol/states.ts';
import { checkPeer } from '../../stages/exchange/handshake.ts';
import type { Log } from '../../storage/log/log.ts';
import type { LogAddress } from '../../storage/log/open.ts';
import { checkRights, checkSettings, checkTopics, type Finding, identityOf } from './cluster.ts';
import { disclosuresOf } from './disclosures.ts';
import { exchangeAddress, exchangeNeeds, homeNeeds, type Needs } from './needs.ts';

export interface Trial {
  readonly name: string;
  /** `untried`: it cannot be tried yet, or depends on one that failed. */
  readonly result: 'ok' | 'failed' | 'untried';
  readonly detail: string;
}

export interface Checkup extends PartyLabel {
  /** No trial has failed. */
  readonly ok: boolean;
  readonly trials: Trial[];
  /** The settings that the partner must have alike, each as JSON. */
  readonly agreed: Terms;
  readonly partnerLearns: string[];
}

/**
 * Tries all that a worker would do, and leaves no trace: it creates no topic and no job, says nothing to the partner,
 * and joins no group. So it is safe beside running workers, and any setting can still be changed afterwards.
 */
export async function check(job: Job): Promise<Checkup> {
  const nameFor = (trial: string, { leader }: ExchangeLink): string =>
    job.links.length > 1 ? `${leader} ${trial}` : trial;
  const [own, ...shared] = await Promise.all([
    tryCluster('log', job.log, job.settings.home, homeNeeds(job)),
    ...job.links.map((link) =>
      tryCluster(nameFor('exchange', link), link.log, exchangeAddress(job, link), exchangeNeeds(job, link)),
    ),
  ]);
  const isUp = ([connection]: Trial[]): boolean => connection.result === 'ok';
  // The rest compares things with this party's ledger.
  const settings = await attempt('job', () => checkJob(job), isUp(own));
  const isKnown = settings.result === 'ok' || job.ledger.facts.created !== undefined;
  const partners = job.links.map(async (link, at) => [
    ...shared[at],
    await attempt(nameFor('handshake', link), () => checkHandshake(job, link), isKnown && isUp(shared[at])),
  ]);
  const trials = [
    ...own,
    settings,
    ...(await Promise.all(partners)).flat(),
    ...(job.role === 'leader' && job.shape.isPrivate ? [await attempt('key', async () => checkKey(job))] : []),
    ...(job.shape.isPrivate ? [await attempt('cryptography', async () => describeCryptography())] : []),
    await attempt('output', () => checkOutput(job, isKnown)),
  ];
  const ok = trials.every(({ result }) => result !== 'failed');
  return {
    ...labelOf(job.partyName),
    ok,
    trials,
    agreed: agreedTerms(job.settings),
    partnerLearns: disclosuresOf(job),
  };
}

async function attempt(name: string, trial: () => Promise<Finding>, isPossible = true): Promise<Trial> {
  try {
    const found = isPossible ? await trial() : { untried: 'It depends on what failed above.' };
    return typeof found === 'string'
      ? { name, result: 'ok', detail: found }
      : { name, result: 'untried', detail: found.untried };
  } catch (error) {
    if (error instanceof BlockjoinError) return { name, result: 'failed', detail: error.message };
    throw error;
  }
}

async function tryCluster(name: string, log: Log, address: LogAddress, needs: Needs): Promise<Trial[]> {
  const connection = await attempt(name, async () => {
    await log.listTopics();
    if ('directory' in address) return `The embedded log is in ${log.address}.`;
    const login = address.sasl ? `, as ${identityOf(address.sasl)}` : '';
    return `Kafka at ${log.address} answers, ${address.ssl ? 'over TLS' : 'without TLS'}${login}.`;
  });
  const isUp = connection.result === 'ok';
  const topics = await attempt(`${name} topics`, () => checkTopics(log, needs), isUp);
  if ('directory' in address) return [connection, topics];
  const rights = await attempt(`${name} rights`, () => checkRights(log, address, needs), isUp);
  return [connection, topics, await attempt(`${name} settings`, () => checkSettings(address, needs), isUp), rights];
}

async function checkJob(job: Job): Promise<Finding> {
  if (!(await job.exists())) return `The job ${job.id.job} has not started, so its settings can still change.`;
  job.checkTerms();
  throwIfFailed(job);
  return `The job ${job.id.job} is ${job.state}, and the file has the settings that it was made with.`;
}

/** Holds what the partner has said to the rules of the real handshake. Answering would tie it to this side. */
async function checkHandshake(job: Job, link: ExchangeLink): Promise<Finding> {
  const ports = { link, terms: agreedTerms(job.settings) };
  let heard: ReturnType<typeof checkPeer>;
  try {
    for await (const status of link.heard(0)) heard = checkPeer(ports, status, heard?.peerInstance) ?? heard;
  } catch (error) {
    if (!hasCode(error, 'NOT_FOUND')) throw error;
  }
  if (heard) return `The ${link.titles.peer} has the same settings, and speaks protocol ${heard.protocol}.`;
  return {
    untried: `No worker of the ${link.titles.peer} has started on this job. Until one does, compare the settings by eye.`,
  };
}

function checkKey(job: Job): Finding {
  const path = keyPathOf(job);
  const secret = readKeyFile(path);
  const { created, keyFingerprint } = job.ledger.facts;
  if (!created || keyFingerprint === undefined) return `${path} holds a key.`;
  const isSame = fingerprintOf({ secret, info: created.instance }) === keyFingerprint;
  if (isSame) return `${path} holds the key that the job began with.`;
  throw new BlockjoinError('KEY_CHANGED', `${path} is not the key that ${job.title} began with.`);
}

/** @param isJobKnown Without the ledger, there is no telling whose the output is. */
async function checkOutput(job: Job, isJobKnown: boolean): Promise<Finding> {
  const { store } = job;
  const address = store.addressOf();
  const holder = await holderOfOutput(job);
  if (holder === 'another' && isJobKnown) throw await outputTakenFrom(job);
  if (holder === 'nobody' && job.ledger.facts.claimed) {
    throw new BlockjoinError('NOT_FOUND', `${address} is not the output that ${job.title} began.`);
  }
  if (isOver(job.state)) return `${address} can be read.`;

  const folder = `.check-${randomUUID()}`;
  const [from, to] = [`${folder}/staged`, `${folder}/published`];
  await store.stage(from, Buffer.from(folder));
  try {
    await store.publish([{ from, to }]);
    if (String(await store.read(to)) === folder) return `${address} can be written, read and cleared.`;
    throw new BlockjoinError('CORRUPT', `${address} did not give back a file that was just written to it.`);
  } finally {
    await store.remove(folder);
  }
}
