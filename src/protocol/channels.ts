import { MAX_ID_BYTES, type Role } from '../batch.ts';
import { ELEMENT_BYTES } from '../privacy/cipher.ts';
import type { Checkpoint } from './checkpoint.ts';
import { BLINDED, DECISIONS, EVALUATED, IDS, type Journal, KEYS, settledBy, TOKENS } from './journals.ts';
import { type Decision, type KeyBatch, NOTHING_SETTLED, type Numbered } from './messages.ts';
import type { JobShape } from './topics.ts';

/** Copies a journal of one party into a journal of the other, through an exchange topic. */
export interface Channel<T extends Numbered> {
  readonly topic: keyof Checkpoint['inboxes'];
  readonly sender: Role;
  readonly outbox: Journal<T>;
  readonly inbox: Journal<T>;
  /** The message without what stays home. This is the only way for data to leave a party. */
  crossing(message: T): T;
  /** What is wrong with the message that is next in sequence, given the receiver's checkpoint. */
  findFault(message: T, checkpoint: Checkpoint, blockSize: number): string | undefined;
}

const ids: Channel<KeyBatch> = {
  topic: 'ids',
  sender: 'leader',
  outbox: KEYS,
  inbox: IDS,
  crossing: ({ sequence, last, firstRow, keys }) => ({ sequence, last, firstRow, keys, span: null }),
  findFault({ firstRow, keys: { ids } }, { heads }) {
    if (firstRow !== heads.ids.rows) return `it starts at row ${firstRow}, and row ${heads.ids.rows} is next`;
    const misfit = ids.ends.findIndex((end, row) => end === ids.start(row) || end - ids.start(row) > MAX_ID_BYTES);
    return misfit < 0 ? undefined : `the id of row ${firstRow + misfit} is empty or over ${MAX_ID_BYTES} bytes`;
  },
};

const metas: Channel<Decision> = {
  topic: 'metas',
  sender: 'follower',
  outbox: DECISIONS,
  inbox: DECISIONS,
  crossing: ({ sequence, last, block, leader, reconciled, more }) => ({
    sequence,
    last,
    block: block && { ...block, ids: null },
    leader,
    follower: NOTHING_SETTLED,
    reconciled,
    more,
  }),
  findFault({ last, block, leader }, { heads: { keys, decisions } }, blockSize) {
    const { joined, unmatched, duplicates, settledBefore } = leader;
    const settled = decisions.rows + settledBy(leader);
    const isUnknown = (row: number): boolean => row >= keys.rows;
    if ([joined, unmatched, duplicates].some((rows) => rows.some(isUnknown)))
      return 'it names a row that was never sent';
    if (settled > keys.rows || settledBefore > settled) return 'it settles more rows than there are';
    if (last && !(keys.ended && settled === keys.rows)) return 'it ends the join before every row is settled';
    if (!block) return joined.length > 0 ? 'it joins rows without a block' : undefined;
    if (block.index !== decisions.blocks) return `it plans block ${block.index}, and block ${decisions.blocks} is next`;
    if (joined.length === 0 || joined.length > blockSize) return `its block has ${joined.length} rows`;
    if (joined.some((row, at) => at > 0 && row <= joined[at - 1])) return "its block's rows are not in order";
    return block.startTime < 0n || block.startTime > block.endTime ? "its block's times are not a range" : undefined;
  },
};

/** Carries group elements, row for row, and no times. */
function elements(topic: 'blinded' | 'evaluated', sender: Role, journal: Journal<KeyBatch>): Channel<KeyBatch> {
  return {
    topic,
    sender,
    outbox: journal,
    inbox: journal,
    crossing: ({ sequence, last, firstRow, keys }) => ({ sequence, last, firstRow, keys, span: null }),
    findFault({ firstRow, last, keys: { ids } }, { heads }) {
      const [due, end] = [heads[topic].rows, firstRow + ids.length];
      if (firstRow !== due) return `it starts at row ${firstRow}, and row ${due} is next`;
      if (ids.ends.some((each, row) => each !== (row + 1) * ELEMENT_BYTES))
        return `an element is not ${ELEMENT_BYTES} bytes`;
      if (topic === 'blinded') return undefined;
      const isWhole = heads.blinded.ended && end === heads.blinded.rows;
      return end > heads.blinded.rows || (last && !isWhole) ? 'it does not answer the rows that were sent' : undefined;
    },
  };
}

const PLAIN: readonly Channel<Numbered>[] = [ids, metas];
const PRIVATE: readonly Channel<Numbered>[] = [
  { ...ids, outbox: TOKENS },
  metas,
  elements('blinded', 'follower', BLINDED),
  elements('evaluated', 'leader', EVALUATED),
];

export function channelsOf({ isPrivate }: JobShape): readonly Channel<Numbered>[] {
  return isPrivate ? PRIVATE : PLAIN;
}
