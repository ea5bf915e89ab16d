import { createHmac, randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { BlockjoinError } from '../base/errors.ts';
import type { PartyName } from '../base/roles.ts';
import type { JobKey } from '../privacy/cipher.ts';
import { defaultKeyFile, fingerprintOf, readKeyFile } from '../privacy/key-file.ts';
import type { Job } from './job.ts';

/* The secrets of a private join. With another key or another seed, nothing would match and nothing would say why. */

export function keyPathOf({ settings, party, partyName }: Job): string {
  return resolve(settings.directory, party.keyFile ?? defaultKeyFile(partyName));
}

/** The leader's key, which must be the one that the job began with. Only a fingerprint of it enters the log. */
export async function jobKeyOf(job: Job): Promise<JobKey> {
  const path = keyPathOf(job);
  const key = { secret: readKeyFile(path), info: job.created.instance };
  const fingerprint = fingerprintOf(key);
  if ((await job.ledger.settle('keyFingerprint', fingerprint)) === fingerprint) return key;
  const advice = 'Put that key back, or start another job with --job.';
  throw new BlockjoinError(
    'KEY_CHANGED',
    `leader.keyFile, ${path}, is not the key that ${job.title} began with. ${advice}`,
  );
}

/** The seed of the follower's blinds. It is durable at home before anything is blinded with it. */
export async function blindSeedOf(job: Job, leader: PartyName): Promise<Buffer> {
  const seed = Buffer.from(await job.ledger.settle('blindSeed', randomBytes(32).toString('hex')), 'hex');
  // No two leaders get the same elements.
  return job.shape.leaders ? createHmac('sha256', seed).update(leader).digest() : seed;
}
