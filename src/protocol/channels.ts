import { MAX_ID_BYTES } from '../base/limits.ts';
import type { Role } from '../base/roles.ts';
import { highestOf } from '../base/rows.ts';
import { ELEMENT_BYTES } from '../privacy/cipher.ts';
import { holdsCells } from '../records/cells.ts';
import type { Checkpoint } from './checkpoint.ts';
import { BLINDED, DECISIONS, EVALUATED, IDS, type Journal, KEYS, settledBy, TOKENS } from './journals.ts';
import { largeBetween, rowOfLarge } from './large-rows.ts';
import { type Decision, type KeyBatch, NOTHING_SETTLED, type Numbered, type Settlement } from './messages.ts';
import type { JobShape } from './topics.ts';

/** What the agreed settings allow in the other party's messages. */
export interface Limits {
  readonly blockSize: number;
  /** How many cells each of the leader's rows has. None where its rows have no attributes at all. */
  readonly cells: number | undefined;
  readonly keys: number;
  readonly allowsRepeats: boolean;
  readonly allowsNegatives: boolean;
}

/** Copies a journal of one party into a journal of the other, through an exchange topic. */
export interface Channel<T extends Numbered> {
  readonly topic: keyof Checkpoint['inboxes'];
  readonly sender: Role;
  readonly outbox: Journal<T>;
  readonly inbox: Journal<T>;
  /** The message without what stays home. This is the only way for data to leave a party. */
  crossing(message: T): T;
  /** What is wrong with the message that is next in sequence, given the receiver's checkpoint. */
  findFault(message: T, checkpoint: Pick<Checkpoint, 'heads'>, limits: Limits): string | undefined;
}

const ids: Channel<KeyBatch> = {
  topic: 'ids',
  sender: 'leader',
  outbox: KEYS,
  inbox: IDS,
  crossing: ({ sequence, last, firstRow, keys, attributes, large }) => ({
    sequence,
    last,
    firstRow,
    keys,
    span: null,
    attributes,
    large,
  }),
  findFault({ firstRow, keys: { ids }, attributes, large = [] }, { heads }, { cells }) {
    if (firstRow !== heads.ids.rows) return `it starts at row ${firstRow}, and row ${heads.ids.rows} is next`;
    if (cells === undefined) {
      if (attributes) return 'it has columns, and this job shares none';
    } else if ((attributes?.cells.length ?? 0) !== ids.length || (attributes && !holdsCells(attributes.cells, cells))) {
      return 'its rows do not have the columns that the join needs';
    }
    if (![0, ids.length].includes(attributes?.fractionsUs.length ?? 0)) return 'only some of its times have fractions';
    const isOwn = largeBetween({ large }, firstRow, firstRow + ids.length).length === large.length;
    if (!isOwn || !isRising(large.map(rowOfLarge))) return 'its large records are not among its rows';
    const misfit = ids.ends.findIndex((end, row) => end === ids.start(row) || end - ids.start(row) > MAX_ID_BYTES);
    return misfit < 0 ? undefined : `the id of row ${firstRow + misfit} is empty or over ${MAX_ID_BYTES} bytes`;
  },
};

const metasTo = (place: number): Channel<Decision> => ({
  topic: 'metas',
  sender: 'follower',
  outbox: DECISIONS,
  inbox: DECISIONS,
  crossing: ({ sequence, last, block, leader, leaders, reconciled, more }) => ({
    sequence,
    last,
    block: block && { ...block, ids: null, negatives: null },
    leader: leaders?.at(place) ?? leader,
    follower: NOTHING_SETTLED,
    reconciled,
    more,
  }),
  findFault(decision, { heads: { keys, decisions } }, limits) {
    const { last, block, leader } = decision;
    const { joined, unmatched, duplicates, repeats, settledBefore } = leader;
    const settled = decisions.rows + settledBy(leader);
    if ([joined, unmatched, duplicates].some((rows) => highestOf(rows) >= keys.rows))
      return 'it names a row that was never sent';
    if (repeats.length > 0 && !limits.allowsRepeats) return 'it joins a row again, and in this job each joins once';
    if (!isRising(repeats) || repeats.some((at) => at >= joined.length)) return 'its repeats are not among its pairs';
    if (settled > keys.rows || settledBefore > settled) return 'it settles more rows than there are';
    if (last && !(keys.ended && settled === keys.rows)) return 'it ends the join before every row is settled';
    if (!block) return joined.length > 0 ? 'it joins rows without a block' : undefined;
    if (block.index !== decisions.blocks) return `it plans block ${block.index}, and block ${decisions.blocks} is next`;
    if ((block.key ?? 0) >= limits.keys) return 'its block is matched on a key that this job does not have';
    if (block.startTime < 0n || block.startTime > block.endTime) return "its block's times are not a range";
    return findFaultInRows(block.ofSeveral ? { ...leader, joined: joined.toSorted((a, b) => a - b) } : leader, limits);
  },
});

function findFaultInRows({ joined, unmatched: negatives, repeats }: Settlement, limits: Limits): string | undefined {
  const rows = joined.length + negatives.length;
  if (rows === 0 || rows > limits.blockSize) return `its block has ${rows} rows`;
  const repeated = new Set(repeats);
  const isOutOfOrder = (row: number, at: number): boolean =>
    at > 0 && (row < joined[at - 1] || (row === joined[at - 1] && !repeated.has(at)));
  if ((!isRising(joined) && joined.some(isOutOfOrder)) || !isRising(negatives))
    return "its block's rows are not in order";
  if (negatives.length === 0) return undefined;
  if (!limits.allowsNegatives) return 'its block has negatives, and this job has none';
  const negative = new Set(negatives);
  return joined.some((row) => negative.has(row)) ? 'its block has a row both as a match and as a negative' : undefined;
}

function isRising(numbers: readonly number[]): boolean {
  for (let at = 1; at < numbers.length; at++) if (numbers[at] <= numbers[at - 1]) return false;
  return true;
}

/** Carries a group element for each key, row for row, and no times. */
function elements(topic: 'blinded' | 'evaluated', sender: Role, journal: Journal<KeyBatch>): Channel<KeyBatch> {
  return {
    topic,
    sender,
    outbox: journal,
    inbox: journal,
    crossing: ({ sequence, last, firstRow, keys }) => ({ sequence, last, firstRow, keys, span: null }),
    findFault({ firstRow, last, keys: { ids } }, { heads }, { keys }) {
      const [due, end] = [heads[topic].rows, firstRow + ids.length];
      if (firstRow !== due) return `it starts at row ${firstRow}, and row ${due} is next`;
      if (ids.ends.some((each, row) => each !== (row + 1) * keys * ELEMENT_BYTES))
        return `an element is not ${ELEMENT_BYTES} bytes`;
      if (topic === 'blinded') return undefined;
      const isWhole = heads.blinded.ended && end === heads.blinded.rows;
      return end > heads.blinded.rows || (last && !isWhole) ? 'it does not answer the rows that were sent' : undefined;
    },
  };
}

/** @param place The leader's, where the follower has several. */
export function channelsOf({ isPrivate }: JobShape, place = 0): readonly Channel<Numbered>[] {
  if (!isPrivate) return [ids, metasTo(place)];
  return [
    { ...ids, outbox: TOKENS },
    metasTo(place),
    elements('blinded', 'follower', BLINDED),
    elements('evaluated', 'leader', EVALUATED),
  ];
}
