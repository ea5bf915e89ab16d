import type { Logger } from 'pino';
import { hasCode, messageOf } from '../base/errors.ts';
import type { Partition } from '../job/partition.ts';
import type { Checkpoint } from '../protocol/checkpoint.ts';
import type { Kept } from '../protocol/events.ts';
import { countsOf } from '../protocol/manifest.ts';
import { Catalog } from './catalog.ts';

type AttemptEvent = Kept<'attempt'>;
export type StagePlan = AttemptEvent['stages'][number];
export type Standing = AttemptEvent['from'];

/** How far a partition has come, in the task table's terms. */
export function standingOf(checkpoint: Checkpoint, committedMs = checkpoint.committedMs): Standing {
  const { heads, dump } = checkpoint;
  const ended = { scan: heads.keys.ended, join: heads.decisions.ended, dump: dump.ended };
  return {
    read: countsOf(checkpoint).read,
    blocks: dump.blocks,
    finished: Object.entries(ended).flatMap(([stage, hasEnded]) => (hasEnded ? [stage] : [])),
    committedAt: committedMs > 0 ? new Date(committedMs).toISOString() : null,
  };
}

/**
 * One worker's turn at a partition, as the task table records it.
 *
 * It records where it starts, and does so before any work. What it did is then the difference to the next attempt's
 * start, or to the checkpoint, which is exact even if it never lives to report.
 */
export class Attempt {
  readonly #event: AttemptEvent;
  #failedStage: string | null = null;

  /** @param partition One that has just been taken. */
  constructor(
    private readonly partition: Partition,
    stages: readonly StagePlan[],
    private readonly logger: Logger,
  ) {
    const { checkpoint, inheritedMs } = partition;
    const { worker, attempt, sinceMs } = checkpoint.owner;
    this.#event = {
      type: 'attempt',
      partition: partition.index,
      attempt,
      worker,
      startedAt: new Date(sinceMs).toISOString(),
      from: standingOf(checkpoint, inheritedMs),
      stages: stages.map((plan) => ({ stage: plan.stage, needs: plan.needs, arguments: plan.arguments })),
      end: null,
    };
  }

  begin(): Promise<void> {
    return Catalog.of(this.partition.home).write([this.#event]);
  }

  /** Names the stage whose error is about to end the attempt. */
  blame(stage: string): void {
    this.#failedStage ??= stage;
  }

  /** Never fails: an attempt whose end is not recorded shows as lost. */
  async end(error?: unknown): Promise<void> {
    const status = error === undefined ? 'Stopped' : hasCode(error, 'FENCED') ? 'Lost' : 'Failed';
    const end = {
      at: new Date(Date.now()).toISOString(),
      status,
      error: error === undefined ? null : messageOf(error),
      stage: status === 'Failed' ? this.#failedStage : null,
    } as const;
    await Catalog.of(this.partition.home)
      .write([{ ...this.#event, end }])
      .catch((cause: unknown) => this.logger.debug(`The attempt's end was not recorded. ${messageOf(cause)}`));
  }
}
