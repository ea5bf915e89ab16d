import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import type { JobQuery } from '../reports/status/jobs.ts';
import type { Log } from '../storage/log/log.ts';
import { type LogAddress, openLog } from '../storage/log/open.ts';
import type { LookFlags } from './flags.ts';

export interface NamedLookFlags extends LookFlags {
  readonly name?: string;
}

/** Where a command looks, and for what. */
export interface Look {
  readonly log: Log;
  /** The jobs that the flags name, in the file's namespace and for its parties. */
  readonly many: JobQuery;
  /** The same, kept to the file's own pipeline unless another is named. */
  readonly one: JobQuery;
}

/** Opens the log that the flags name for the length of one piece of work. */
export async function looking(flags: NamedLookFlags, work: (look: Look) => Promise<void>): Promise<void> {
  const { address, many, one } = await whereToLook(flags);
  const log = await openLog(address);
  try {
    await work({ log, many, one });
  } finally {
    await log.close();
  }
}

export async function whereToLook(flags: NamedLookFlags): Promise<Omit<Look, 'log'> & { address: LogAddress }> {
  const { address, defaults } = await placeOf(flags);
  const many = {
    namespace: flags.namespace ?? defaults?.namespace,
    name: flags.name,
    job: flags.job,
    parties: flags.role ? [flags.role] : defaults?.parties,
  };
  return { address, many, one: { ...many, name: flags.name ?? defaults?.name } };
}

async function placeOf({ brokers, file }: LookFlags): Promise<{ address: LogAddress; defaults?: JobQuery }> {
  if (brokers) return { address: { brokers } };
  const { loadPipeline } = await import('../config/file.ts');
  try {
    const pipeline = await loadPipeline(file);
    return { address: pipeline.settings().home, defaults: pipeline };
  } catch (error) {
    if (!hasCode(error, 'NOT_FOUND')) throw error;
    throw new BlockjoinError('NOT_FOUND', `${messageOf(error)} Name one with -f, or a cluster with --brokers.`);
  }
}
