import { byRole, concatKeys, ROLES, type Role } from '../batch.ts';
import type { Settings } from '../config/pipeline.ts';
import { joinStateMessage, type SavedJoin } from '../job/join-state.ts';
import type { Change, Transaction } from '../job/transaction.ts';
import { BlockCutter } from '../join/block-cutter.ts';
import type { Outcome, Pairs } from '../join/joiner.ts';
import type { WindowJoiner } from '../join/window-joiner.ts';
import { MAX_BLOCK_ID_BYTES } from '../protocol/messages.ts';
import { decideBlock, decideProgress, decideVerdicts } from './decisions.ts';
import { keepLeftovers } from './leftovers.ts';

/** How often to tell the parties how far their rows are settled. Only retention waits for it. */
const PROGRESS_EVERY_MS = 1000;

/** What the joiner has decided since the last commit, and the block that is being filled. */
export class Harvest {
  readonly #cutter: BlockCutter;
  #blocks: Pairs[] = [];
  #outcomes: Omit<Outcome, 'pairs'>[] = [];
  #openedMs: number;
  #progressMs = 0;

  constructor(
    private readonly joiner: WindowJoiner,
    private readonly settings: Settings,
    saved: SavedJoin | undefined,
  ) {
    this.#cutter = new BlockCutter(settings.blocks.size, MAX_BLOCK_ID_BYTES);
    if (saved) this.#cutter.add(saved.open);
    this.#openedMs = saved?.openedMs ?? 0;
  }

  get hasBlocks(): boolean {
    return this.#blocks.length > 0;
  }

  /** When the open block is to be cut, full or not. */
  get cutAtMs(): number {
    return this.#cutter.length === 0 ? Infinity : this.#openedMs + this.settings.blocks.interval;
  }

  /** Takes what the joiner has decided. */
  gather(): void {
    const { pairs, ...rest } = this.joiner.take();
    const wasEmpty = this.#cutter.length === 0;
    const full = this.#cutter.add(pairs);
    if (wasEmpty || full.length > 0) this.#openedMs = Date.now();
    this.#blocks = this.#blocks.concat(full);
    if (ROLES.some((role) => rest.leftovers[role].rows.length + rest.duplicates[role].length > 0))
      this.#outcomes.push(rest);
    if (Date.now() >= this.cutAtMs) this.cut();
  }

  cut(): void {
    this.#blocks.push(...this.#cutter.cut());
  }

  /** Hands over all that has been gathered, with the joiner's state to match. */
  change(): Change {
    this.gather();
    const { joiner } = this;
    const [blocks, outcomes] = [this.#blocks, this.#outcomes];
    [this.#blocks, this.#outcomes] = [[], []];
    const snapshot = joiner.snapshot();
    const saved = joinStateMessage({ snapshot, open: this.#cutter.open, openedMs: this.#openedMs });
    const sizes = {
      position: byRole((role) => joiner.position(role)),
      reloadFrom: byRole((role) => snapshot[role].start),
      held: byRole((role) => joiner.held(role)),
      window: byRole((role) => joiner.window(role)),
    };
    return (transaction) => {
      for (const block of blocks) decideBlock(transaction, 'window', block);
      this.#settle(transaction, outcomes);
      transaction.write('manifests', [saved]);
      Object.assign(transaction.checkpoint.join, sizes);
      if (Date.now() >= this.#progressMs + PROGRESS_EVERY_MS) this.sayProgress(transaction);
    };
  }

  /** Call it only in or after the latest `change`. */
  sayProgress(transaction: Transaction, last = false): void {
    const { position, reloadFrom, pending } = transaction.checkpoint.join;
    const { rows: open } = this.#cutter.open;
    const lowestNeeded = (role: Role): number => {
      const leftover = pending.count[role] > 0 ? pending.lowestRow[role] : Infinity;
      return open[role].reduce((low, row) => Math.min(low, row), Math.min(leftover, reloadFrom[role]));
    };
    decideProgress(transaction, last ? position : byRole(lowestNeeded), last);
    this.#progressMs = Date.now();
  }

  #settle(transaction: Transaction, outcomes: readonly Omit<Outcome, 'pairs'>[]): void {
    if (outcomes.length === 0) return;
    const { reconcile } = this.settings.join;
    const verdicts = byRole((role) => {
      const parts = outcomes.map(({ leftovers }) => leftovers[role]);
      const rows = parts.flatMap((part) => part.rows);
      if (reconcile) keepLeftovers(transaction, role, { ...concatKeys(parts), rows });
      return { unmatched: reconcile ? [] : rows, duplicates: outcomes.flatMap(({ duplicates }) => duplicates[role]) };
    });
    decideVerdicts(transaction, 'window', verdicts, 'window');
  }
}
