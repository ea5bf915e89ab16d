import { createHmac, randomBytes } from 'node:crypto';
import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import type { JobKey } from './cipher.ts';

/** Beside the pipeline file, unless `leader.keyFile` says otherwise. */
export const defaultKeyFile = (leader: string): string => `${leader}.key`;
export const DEFAULT_KEY_FILE = defaultKeyFile('leader');

const SECRET_BYTES = 32;
const LABEL = 'blockjoin-key-1';
const KEY_FILE = new RegExp(`^${LABEL} ([0-9a-f]{${2 * SECRET_BYTES}})$`);

/** Makes a key that only its owner can read. A file that exists is never replaced. */
export function createKeyFile(path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  let file: number;
  try {
    file = openSync(path, 'wx', 0o600);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
    throw new BlockjoinError('OUTPUT_TAKEN', `${path} exists, and jobs may depend on it. Choose another file.`);
  }
  try {
    writeSync(file, `${LABEL} ${randomBytes(SECRET_BYTES).toString('hex')}\n`);
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

export function readKeyFile(path: string): Buffer {
  const advice = 'Make one with `blockjoin keygen`, or point leader.keyFile at the one that the job began with.';
  let text: string;
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) {
      throw new BlockjoinError('ACCESS_DENIED', `leader.keyFile, ${path}, cannot be read: ${messageOf(error)}.`);
    }
    throw new BlockjoinError('NOT_FOUND', `The private join needs a key, and there is none at ${path}. ${advice}`);
  }
  const [, hex] = KEY_FILE.exec(text.trim()) ?? [];
  if (!hex) throw new BlockjoinError('BAD_INPUT', `${path} is not a blockjoin key. ${advice}`);
  return Buffer.from(hex, 'hex');
}

/** Tells one key from another, and gives away nothing of either. */
export function fingerprintOf({ secret, info }: JobKey): string {
  return createHmac('sha256', secret).update(`fingerprint ${info}`).digest('hex').slice(0, 32);
}
