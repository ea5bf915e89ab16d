import * as z from 'zod';
import { jsonCodec } from './codec.ts';

const count = z.int().nonnegative().default(0);

const inputMark = z.object({
  /** Under `path:PATH`: the digest of the content that was produced from there. */
  digest: z.string().optional(),
  /** Under `content:DIGEST`: how many records, and how many unreadable pieces, have been taken from that content, */
  records: count,
  unreadable: count,
  /** how many of those were rejected, and whether that is all of it. */
  rejected: count,
  complete: z.boolean().default(false),
  /** Under `topic:NAME:PARTITION`, with `:SINCE:UNTIL` for a period: the next offset to read. */
  offset: count,
  /** Under `table:NAME`, likewise: where each partition ended when it was first read as a table. */
  ends: z.array(z.int()).optional(),
  /** Under `job:INSTANCE:PARTITION`, `offset` is the next decision. The rows below `row` have been taken from those before `to`. */
  pass: z.object({ to: z.int(), row: z.int() }).optional(),
});

/** A message on `ROLE.sources`: how far `produce` has got with one input. It is committed with the records. */
export type InputMark = z.output<typeof inputMark>;
export const InputMark = jsonCodec('InputMark', inputMark);
export const UNTOUCHED: InputMark = inputMark.parse({});

/** A message on `ROLE.cursors`, under `GROUP:PARTITION`: where a group of consumers goes on reading `ROLE.blocks`. */
export const Cursor = jsonCodec('Cursor', z.object({ offset: count }));

const evaluations = z.object({ partition: count, rows: count });
/** A message on `leader.evaluations`: how many of the follower's ids a partition's owner is about to have evaluated. */
export type Evaluations = z.output<typeof evaluations>;
export const Evaluations = jsonCodec('Evaluations', evaluations);
