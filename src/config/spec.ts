import * as z from 'zod';
import { messageOf } from '../base/errors.ts';
import { library } from '../base/libraries.ts';
import { MAX_BLOCK_ROWS, MAX_KEYS, MAX_PARTITIONS, MAX_WINDOW } from '../base/limits.ts';
import { ExpressionError, parseExpression } from '../join/attribution/expression.ts';
import { DEFAULT_WINDOW } from '../join/window/options.ts';
import { MOST_BREAKDOWNS } from '../protocol/breakdowns.ts';
import { LEADER_PATTERN, NAME_PATTERN } from '../protocol/topics.ts';
import { NEW_COLUMNS } from '../records/admit.ts';
import { MESSAGE_FORMATS } from '../records/messages/forms.ts';
import { BLOCK_FORMATS } from '../records/output/formats/list.ts';
import { COLUMN_TYPES, ID_NORMALIZATIONS, type IdNormalization, type MatchKey } from '../records/schema/schema.ts';
import { timeParser } from '../records/time/times.ts';
import { isZoneName } from '../records/time/zones.ts';
import { clusterOrNone } from './cluster.ts';
import { parseDuration, parseFedlearnerDuration } from './duration.ts';
import { registry } from './registry.ts';
import { list, number, oneOf, onOff, text, whole } from './values.ts';

/* The keys of a pipeline file. `docs/pipeline.md` explains each. */

export const NAME_RULE = 'must be 1 to 64 letters, digits, - and _';
export const DEFAULT_OUTPUT = 'out/{job}/{role}';

const name = text.refine((value) => NAME_PATTERN.test(value), NAME_RULE);

const DURATION_RULE = 'must be a duration with its unit, such as 500ms, 10s, 5m, 1h or 7d';
const duration = z
  .string(DURATION_RULE)
  .transform((value) => parseDuration(value) ?? 0)
  .refine((ms) => ms > 0, DURATION_RULE);

const DELAY_RULE = "must be a duration with its unit, such as 30m, 12h or 7d, or Fedlearner's 7D or 1N20S";
const delay = z
  .string(DELAY_RULE)
  .transform((value) => parseDuration(value) ?? parseFedlearnerDuration(value) ?? 0)
  .refine((ms) => ms > 0, DELAY_RULE);

const share = number(z.number().min(0).max(1), 'must be a share from 0 to 1');
const columns = list(text, 'must name a column, or list several').transform((names) => [...new Set(names)]);

const expression = text.transform((written, context) => {
  try {
    return parseExpression(written);
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    context.addIssue(error.message);
    return z.NEVER;
  }
});

const STEPS_RULE = `must list some of ${ID_NORMALIZATIONS.join(', ')}`;
const steps = list(oneOf(ID_NORMALIZATIONS), STEPS_RULE);

const join = z.strictObject({
  minMatchingWindow: whole(1, MAX_WINDOW).optional(),
  maxMatchingWindow: whole(1, MAX_WINDOW).default(DEFAULT_WINDOW.maxMatchingWindow),
  reconcile: onOff.default(true),
  reconcileEvery: duration.prefault('1h'),
  reconcileHorizon: duration.prefault('7d'),
  duplicates: oneOf(['first', 'each', 'all']).default('first'),
  on: expression.optional(),
  maxConversionDelay: delay.optional(),
  partitionBy: text.optional(),
  negatives: z.strictObject({ rate: share.default(1), filter: expression.optional() }).optional(),
  private: onOff.optional(),
  keys: list(text, 'must name a column, or list several')
    .refine(({ length }) => length > 0 && length <= MAX_KEYS, `must list 1 to ${MAX_KEYS} columns`)
    .optional(),
  normalizeIds: z.union([steps, z.record(z.string(), steps)], STEPS_RULE).default([]),
});

function checkTimeFormat(format: string, context: z.RefinementCtx): void {
  try {
    timeParser(format);
  } catch (error) {
    context.addIssue(`cannot be used. ${messageOf(error).replace(/\.$/, '')}`);
  }
}

function isEncoding(label: string): boolean {
  try {
    return Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
}

const party = z.strictObject({
  id: list(text, 'must name a column, or list several')
    .refine(({ length }) => length > 0, 'must name a column')
    .optional(),
  time: text.optional(),
  timeFormat: text.superRefine(checkTimeFormat).optional(),
  timeZone: text.refine(isZoneName, 'must be an IANA time zone, such as Asia/Shanghai').optional(),
  phoneRegion: text
    .transform((region) => region.toUpperCase())
    .refine(
      (region) => library('libphonenumber-js').isSupportedCountry(region),
      "must be a country's two letters, such as US or GB",
    )
    .optional(),
  encoding: text.refine(isEncoding, 'must be an encoding, such as gbk, shift_jis or windows-1251').optional(),
  sheet: list(text, 'must name a sheet, or list several').optional(),
  columns: z.record(z.string(), oneOf(COLUMN_TYPES)).optional(),
  newColumns: oneOf(NEW_COLUMNS).optional(),
  select: columns.optional(),
  drop: columns.optional(),
  rename: z.record(z.string(), text).optional(),
  transform: text.optional(),
  sourceTopic: text.optional(),
  messageFormat: oneOf(MESSAGE_FORMATS).default('tfexample'),
  unwrap: text.optional(),
  keyColumn: text.optional(),
  timestampColumn: text.optional(),
  blockFormat: oneOf(BLOCK_FORMATS).default('tfrecord'),
  blockCompression: oneOf(['none', 'gzip', 'zlib']).default('none'),
  rowsTopic: onOff.default(false),
  maxRejectShare: share.default(0.1),
  statsBy: columns
    .refine(({ length }) => length <= MOST_BREAKDOWNS, `must list at most ${MOST_BREAKDOWNS} columns`)
    .optional(),
  output: text.default(DEFAULT_OUTPUT),
  partyId: text.optional(),
  desiredWorkers: whole(1, MAX_PARTITIONS).default(1),
});

const leader = party.extend({
  share: columns.optional(),
  keyFile: text.optional(),
  timeGranularity: duration.optional(),
  maxEvaluations: whole(0, Number.MAX_SAFE_INTEGER).optional(),
});

/** A party's section. The follower's never has the keys that are the leader's alone. */
export type PartySettings = z.output<typeof leader>;

const LEADER_RULE =
  'is no name for a leader: use a letter and up to 23 more letters, digits, - or _, and neither follower nor exchange';
const leaders = z
  .record(z.string(), leader.extend({ exchange: clusterOrNone.optional() }))
  .superRefine((sections, context) => {
    const unfit = Object.keys(sections).find((key) => !LEADER_PATTERN.test(key));
    if (unfit !== undefined) context.addIssue({ code: 'custom', path: [unfit], message: LEADER_RULE });
  });

const s3 = z.strictObject({
  endpoint: z.url('must be a URL').optional(),
  region: text.optional(),
  accessKeyId: text.optional(),
  secretAccessKey: text.optional(),
  sessionToken: text.optional(),
});

export const pipelineSpec = z.strictObject({
  name,
  namespace: name.default('blockjoin'),
  partitions: whole(1, MAX_PARTITIONS).default(1),
  kafka: clusterOrNone.optional(),
  exchange: clusterOrNone.optional(),
  registry: registry.optional(),
  logFolder: text.default('.blockjoin'),
  s3: s3.prefault({}),
  retention: duration.optional(),
  workerTimeout: duration.prefault('10s'),
  join: join.prefault({}),
  blocks: z
    .strictObject({ size: whole(1, MAX_BLOCK_ROWS).default(4096), interval: duration.prefault('10s') })
    .prefault({}),
  leader: leader.optional(),
  leaders: leaders.optional(),
  follower: party.optional(),
});

/** A pipeline as it is written, in a file or in code. */
export type PipelineSpec = z.input<typeof pipelineSpec>;
/** With each key checked on its own. */
export type WrittenSpec = z.output<typeof pipelineSpec>;
/** And with what follows from `join.keys`. */
export type CheckedSpec = Omit<WrittenSpec, 'join'> & { join: KeyedJoin };

export interface KeyedJoin extends Omit<WrittenSpec['join'], 'keys' | 'normalizeIds'> {
  /** Where there are several. A single one is simply both parties' id. */
  readonly keys?: readonly MatchKey[];
  /** The steps that any of them has. */
  readonly normalizeIds: readonly IdNormalization[];
  /** What `partitions` says, where that has no effect. */
  readonly unusedPartitions?: number;
}
