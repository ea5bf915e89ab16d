import { concatKeys } from '../../base/batch.ts';
import { byRole, peerOf, type Role } from '../../base/roles.ts';
import { concatRows, lowestOf } from '../../base/rows.ts';
import { joinStateMessage } from '../../job/join-state.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { Change, Draft, Sections } from '../../job/transaction.ts';
import type { Fed, Joiner, Pairs, UnmatchedReason } from '../../join/joiner.ts';
import type { Matched, PolicyOptions } from '../../join/policy.ts';
import type { Cut } from '../../operators/cut-blocks.ts';
import type { KeyBatch } from '../../protocol/messages.ts';
import { decideBlock, decideProgress, decideVerdicts } from './decisions.ts';
import type { LargeRows } from './large-rows.ts';
import { keepLeftovers } from './leftovers.ts';
import type { Paired } from './paired.ts';

/** How often to tell the parties how far their rows are settled. Only retention waits for it. On its own, that word
 * costs each party two commits. */
const PROGRESS_EVERY_MS = { alongside: 1000, alone: 10_000 };

/** Turns the join's results into commits: the decisions, the leftovers, and the state that a restart needs. */
export class Recorder {
  #leaderTimeFormat: string | undefined;
  #progressMs = Date.now();

  /** @param paired Where rows can repeat. */
  constructor(
    private readonly joiner: Joiner,
    private readonly options: Pick<PolicyOptions, 'rounds' | 'negatives'>,
    private readonly sides: Record<Role, Pick<JournalTail<KeyBatch>, 'head'>>,
    private readonly paired: Paired | undefined,
    private readonly large: LargeRows,
  ) {}

  noteLeader({ attributes }: Fed): void {
    this.#leaderTimeFormat = attributes?.timeFormat;
  }

  /** Call it before the joiner moves on. */
  changeFor({ blocks, open, verdicts, state, closes }: Matched & Cut): Change<'join'> {
    const { joiner, paired } = this;
    const openedMs = open.ids.length > 0 ? state.open.sinceMs : 0;
    const saved = joinStateMessage({ snapshot: joiner.snapshot(), open, openedMs });
    const standing = {
      position: byRole((role) => joiner.position(role)),
      reloadFrom: byRole((role) => joiner.reloadFrom(role)),
      held: byRole((role) => joiner.held(role)),
      window: byRole((role) => joiner.window?.(role) ?? 0),
      mark: state.mark,
      waiting: state.waiting,
      ...(this.#leaderTimeFormat && { leaderTimeFormat: this.#leaderTimeFormat }),
    };
    return (draft) => {
      const { checkpoint } = draft;
      const decidedBefore = checkpoint.heads.decisions.next;
      for (const block of blocks.flatMap((each) => this.large.split(each)))
        decideBlock(draft, 'window', block, this.#reasonFor('leader'), paired);
      if (verdicts.length > 0) this.#settle(draft, verdicts);
      draft.write('manifests', [saved]);
      Object.assign(checkpoint.join, standing);

      const needed = lowestNeeded(checkpoint, open);
      this.options.negatives?.forgetBelow(standing.reloadFrom.leader);
      paired?.forgetBelow(needed, checkpoint);
      const largeFrom = this.large.forgetBelow(needed);
      if (largeFrom ?? checkpoint.join.largeFrom) checkpoint.join.largeFrom = largeFrom;
      const everyMs = PROGRESS_EVERY_MS[checkpoint.heads.decisions.next > decidedBefore ? 'alongside' : 'alone'];
      if (!closes && Date.now() < this.#progressMs + everyMs) return;
      decideProgress(draft, closes === 'join' ? standing.position : needed, closes === 'join');
      this.#progressMs = Date.now();
    };
  }

  #settle(draft: Draft<'join'>, outcomes: Matched['verdicts']): void {
    const { rounds, negatives } = this.options;
    const verdicts = byRole((role) => {
      const sample = role === 'leader' ? negatives : undefined;
      const parts = outcomes.flatMap(({ leftovers, sinceMs }) => (rounds && sinceMs?.[role] ? [] : leftovers[role]));
      const rows = concatRows(parts.map((part) => part.rows));
      if (rounds) {
        keepLeftovers(draft, role, { ...concatKeys(parts), rows }, sample);
        for (const { leftovers, sinceMs } of outcomes) {
          if (sinceMs?.[role]) keepLeftovers(draft, role, { ...leftovers[role], sinceMs: sinceMs[role] }, sample);
        }
      }
      return {
        unmatched: rounds ? [] : rows,
        unmatchedReason: this.#reasonFor(role),
        duplicates: outcomes.flatMap(({ duplicates }) => duplicates[role]),
      };
    });
    decideVerdicts(draft, 'window', verdicts);
  }

  #reasonFor(role: Role): UnmatchedReason {
    return this.joiner.unmatchedReason(this.sides[peerOf(role)].head.ended);
  }
}

/** No later decision names a row below these. */
function lowestNeeded({ join: { reloadFrom, pending } }: Sections<'join'>, open: Pairs): Record<Role, number> {
  return byRole((role) => {
    const leftover = pending.count[role] > 0 ? pending.lowestRow[role] : Infinity;
    return Math.min(lowestOf(open.rows[role]), leftover, reloadFrom[role]);
  });
}
