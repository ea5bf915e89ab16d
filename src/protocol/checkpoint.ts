import * as z from 'zod';
import { jsonCodec } from './codec.ts';
import { JOB_STATES } from './states.ts';

/** It keeps the keys that it does not know, so a worker that is rolled back loses nothing that a later release noted. */
const section = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> => z.object(shape).loose();
const count = z.int().nonnegative().default(0);
const eachRole = <T extends z.ZodType>(value: T) => section({ leader: value, follower: value });

/** How far a journal has been written. */
const head = section({
  /** The sequence number of its next message. */
  next: count,
  /** How many rows its messages have covered. */
  rows: count,
  /** How many blocks they have planned. */
  blocks: count,
  ended: z.boolean().default(false),
});
export type Head = z.output<typeof head>;

/** For `statsBy`: how many records have each value. Null stands for all values that have no place of their own. */
const tally = z.array(section({ column: z.string(), value: z.string().nullable(), count }));
export type Tally = z.output<typeof tally>;

/** How far an exchange topic has been read, and which topic of that name it was. */
const inbox = section({ offset: count, resends: count, topicId: z.string().optional() });

/** What the follower's join stage keeps beside its `JoinState`. */
const join = section({
  /** The rows that the joiner has taken in, and of those, how many it holds unmatched. */
  position: eachRole(count).prefault({}),
  held: eachRole(count).prefault({}),
  /** The first row that a restart loads again. */
  reloadFrom: eachRole(count).prefault({}),
  /** The adaptive window's present size. */
  window: eachRole(count).prefault({}),
  /** The side without whose records the join cannot go on. */
  waiting: section({ for: z.array(z.enum(['leader', 'follower'])), sinceMs: count }).optional(),
  /** The leftovers that await a verdict: how many, none below which row, none in a message below `from`. */
  pending: section({
    count: eachRole(count).prefault({}),
    lowestRow: eachRole(count).prefault({}),
    from: count,
    /** No decision from this one on has settled a leftover. Release 0.1.0 does not note it. */
    decidedBefore: z.int().nonnegative().optional(),
  }).prefault({}),
  /** When the last reconciliation ended, the rows known then, and the time up to which those were all that had arrived. That time has kept pace since `steadySinceMs`. */
  mark: section({
    atMs: count,
    rows: eachRole(count),
    completeMs: count,
    steadySinceMs: z.int().optional(),
  }).optional(),
  /** The pairs that it has decided on, and the part that reconciliation found. Release 0.1.0 does not count them. */
  found: section({ pairs: count, recovered: count }).optional(),
  /** The first large record that a block may still name. */
  largeFrom: eachRole(z.int().optional()).optional(),
  /**
   * Once there has been a periodic round: the first decision whose ids are remembered, and the first message of each
   * journal that no round has looked at.
   */
  history: section({ joinedFrom: count, seen: section({ leftovers: count, decisions: count }) }).optional(),
  /** How to read the leader's times, in a job whose rows have attributes. */
  leaderTimeFormat: z.string().optional(),
  /**
   * Where rows can repeat, the first decision that a restart reads again. It moves on to `next.from` once all the rows
   * below `next.rows` are settled for good.
   */
  recall: section({ from: count, next: section({ from: count, rows: eachRole(count) }) }).optional(),
});

/** What has been published. */
const dump = section({
  /** The sequence number of the next decision. */
  next: count,
  blocks: count,
  /** Chains the ids of every block, so the parties can compare theirs. */
  digest: z.string().default(''),
  pairs: count,
  recovered: count,
  /** The parts of `pairs` that agree on the second key, the third and so on. */
  laterPairs: z.array(count).optional(),
  negatives: count,
  joined: count,
  joinedBy: tally.optional(),
  /** Each block whose revision of the schema is not that of the one before: its index, and that revision. */
  revisions: z.array(z.tuple([z.int(), z.int()])).optional(),
  unmatched: count,
  duplicates: count,
  settledBefore: count,
  ended: z.boolean().default(false),
});
export type Dumped = z.output<typeof dump>;

/** What has to do with one partner. */
const pairing = section({
  heads: section({
    keys: head.prefault({}),
    ids: head.prefault({}),
    decisions: head.prefault({}),
    leftovers: head.prefault({}),
    tokens: head.prefault({}),
    blinded: head.prefault({}),
    evaluated: head.prefault({}),
  }).prefault({}),
  inboxes: section({
    ids: inbox.prefault({}),
    metas: inbox.prefault({}),
    blinded: inbox.prefault({}),
    evaluated: inbox.prefault({}),
  }).prefault({}),
  join: join.prefault({}),
});

/** Where the stage that intersects several leaders' joins starts again. */
const intersect = section({
  /** A decision names every row of the follower below this one. */
  floor: count,
  /** The first of those decisions to read again. */
  from: count,
  /** For each leader: the first decision of its join to read again, and the row below which it has been told all. */
  leaders: z.array(section({ from: count, toldBefore: count })),
});
export type Intersected = z.output<typeof intersect>;

const checkpoint = section({
  /** The worker that last took the partition. `attempt` counts how often it has been taken. */
  owner: section({ worker: z.string().default(''), attempt: count, sinceMs: count }).prefault({}),
  committedMs: count,
  ...pairing.shape,
  scan: section({
    offset: count,
    rejected: count,
    /** The part of `rejected` that other clients wrote before the input ended. No `produce` has answered for these. */
    unfit: count,
    readBy: tally.optional(),
    /** The revision of the schema that the latest rows were held to, from 2 on. */
    revision: z.int().optional(),
  }).prefault({}),
  /** For a follower with several leaders, by name. */
  pairings: z.record(z.string(), pairing).optional(),
  intersect: intersect.optional(),
  dump: dump.prefault({}),
  /** On partition 0: the last state of the job that has gone to the tracking topic. */
  announced: z.enum(JOB_STATES).optional(),
  /** And the last revision of the schema. */
  announcedRevision: z.int().optional(),
});

/** Where every stage of one partition stands. Each commit writes it whole, with what the stages produced. */
export type Checkpoint = z.output<typeof checkpoint>;
export const Checkpoint = jsonCodec('Checkpoint', checkpoint);

/** The keys on `ROLE.manifests`. */
export const CHECKPOINT_KEY = Buffer.from('checkpoint');
export const JOIN_STATE_KEY = Buffer.from('join');
export const TAKING_KEY = Buffer.from('taking');

export function emptyCheckpoint(): Checkpoint {
  return checkpoint.parse({});
}

export function addPairing(whole: Checkpoint, leader: string): void {
  whole.pairings = { [leader]: pairing.parse({}), ...whole.pairings };
}

/** The checkpoint as it is for one of several leaders. It shares its sections with the whole. */
export function checkpointFor(whole: Checkpoint, leader: string): Checkpoint {
  return { ...whole, ...whole.pairings?.[leader] };
}

/** The checkpoint as it is for each partner. */
export function pairingsOf(whole: Checkpoint): Checkpoint[] {
  return whole.pairings ? Object.keys(whole.pairings).map((leader) => checkpointFor(whole, leader)) : [whole];
}
