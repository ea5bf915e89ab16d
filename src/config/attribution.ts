import { quote } from '../base/errors.ts';
import { MAX_CELLS } from '../base/limits.ts';
import { ROLES, type Role } from '../base/roles.ts';
import { columnsIn, commonColumns, EVENT_TIME, type Expression, SAME_ID } from '../join/attribution/expression.ts';
import type { AttributionOptions } from '../join/attribution/joiner.ts';
import type { Limits } from '../protocol/channels.ts';
import type { JoinColumns } from '../records/join-columns.ts';
import { JOINED, NEGATIVE_COLUMNS } from '../records/output/negative-row.ts';
import { EXAMPLE_ID, type RecordRules } from '../records/schema/schema.ts';
import type { CheckedSpec } from './spec.ts';

/* What follows from `join.on`, `join.negatives` and the keys around them. See docs/attribution.md. */

const DEFAULT_DELAY_MS = 7 * 86_400_000;

type Spec = Pick<CheckedSpec, 'partitions' | 'join' | 'blocks' | 'leader' | 'follower'>;
type Join = Spec['join'];

/** Fills in what these keys imply for each other. */
export function resolveAttribution(spec: Spec): Pick<Join, 'on' | 'maxConversionDelay' | 'partitionBy'> {
  const { on: written, maxConversionDelay, partitionBy } = spec.join;
  if (!written && maxConversionDelay === undefined) return {};
  const times = ROLES.flatMap((role) => (spec[role] ? [spec[role].time] : []));
  // Only under this name are the parties' times compared whatever their units.
  const nameOf = (column: string): string => (times.every((time) => time === column) ? EVENT_TIME : column);
  const on = (written ?? SAME_ID).map((terms) => terms.map((term) => ({ ...term, column: nameOf(term.column) })));
  const common = commonColumns(on);
  const implied = common.includes(EXAMPLE_ID) ? EXAMPLE_ID : common.at(0);
  return {
    on,
    maxConversionDelay: maxConversionDelay ?? DEFAULT_DELAY_MS,
    partitionBy: spec.partitions > 1 ? (partitionBy ?? implied) : undefined,
  };
}

/** The parties' sections. Where the join is told to compare times, a time column is no longer optional. */
export function withRequiredTimes(spec: Spec): Pick<Spec, Role> {
  const { join, leader, follower } = spec;
  const namesTime = join.on?.flat().some(({ column }) => column === EVENT_TIME);
  if (!namesTime && join.maxConversionDelay === undefined) return { leader, follower };
  return {
    leader: leader && { ...leader, time: leader.time ?? EVENT_TIME },
    follower: follower && { ...follower, time: follower.time ?? EVENT_TIME },
  };
}

export function findAttributionConflict(spec: Spec): string | undefined {
  const exposure = spec.join.private ? findExposure(spec) : undefined;
  if (exposure) return exposure;
  const join = { ...spec.join, ...resolveAttribution(spec) };
  const { on, negatives, partitionBy } = join;
  if (spec.join.partitionBy !== undefined && !spec.join.on) return 'join.partitionBy has no use without join.on';
  if (partitionBy === EVENT_TIME) return 'join.partitionBy cannot be the event time';
  if (on && spec.partitions > 1 && partitionBy === undefined) {
    return (
      'the alternatives of join.on have no column in common, so records that match could land on different ' +
      'partitions and never meet. Set partitions to 1, or join.partitionBy to a column that matching records always share'
    );
  }
  if (negatives?.filter?.flat().some(({ test }) => test !== 'et')) {
    return "join.negatives.filter tests the leader's record alone, so it takes only et(column, value)";
  }
  const crossing = cellsOf(join).leader;
  if (crossing.length > MAX_CELLS) return `join.on and join.negatives.filter name more than ${MAX_CELLS} columns`;
  if (!spec.leader) return undefined;

  const { share = [], id = [], time } = spec.leader;
  const allowed = new Set([...share, time, id.length === 1 ? id[0] : undefined]);
  const unshared = crossing.filter((column) => !allowed.has(column));
  if (unshared.length === 0) return undefined;
  const key = columnsIn(on?.flat() ?? []).includes(unshared[0]) ? 'join.on' : 'join.negatives.filter';
  const names = unshared.map((column) => quote(column)).join(', ');
  return `${key} needs the leader's ${names}, and a column crosses to the follower only if leader.share lists it`;
}

function findExposure({ join, leader }: Spec): string | undefined {
  const uses: [key: string, value: unknown, reason: string][] = [
    ['join.on', join.on, "the follower would have to see the leader's columns"],
    ['join.maxConversionDelay', join.maxConversionDelay, "the follower would have to see the leader's exact times"],
    ['join.partitionBy', join.partitionBy, "a record's partition would tell of its value in that column"],
    ['join.negatives', join.negatives, 'the follower would learn ids that only the leader has'],
    ['leader.share', leader?.share?.at(0), 'no column crosses in a private join'],
  ];
  const [key, , reason] = uses.find(([, value]) => value !== undefined) ?? [];
  return key && `${key} cannot go with join.private: ${reason}`;
}

/** What the user should know of how records are placed, where that can cost matches. */
export function partitioningWarning({ on, partitionBy, unusedPartitions }: Join): string | undefined {
  if (unusedPartitions) {
    return `Records that share any of several keys have to meet, so the job has 1 partition, and not ${unusedPartitions}.`;
  }
  if (!on || partitionBy === undefined || commonColumns(on).includes(partitionBy)) return undefined;
  return (
    `Not every alternative of join.on has ${quote(partitionBy)}, the join.partitionBy column. Two records that differ ` +
    'in it can land on different partitions, and then never join.'
  );
}

/** The columns in each side's cells. The leader's are all that crosses beside ids and times. */
export function cellsOf({ on = [], negatives }: Pick<Join, 'on' | 'negatives'>): Record<Role, string[]> {
  const terms = on.flat();
  return {
    leader: columnsIn([...terms, ...(negatives?.filter?.flat() ?? [])]),
    follower: columnsIn(terms.filter(({ test }) => test !== 'et')),
  };
}

/** None where the join needs nothing of this party but its ids, and times that it need not understand. */
export function joinColumnsOf(join: Join, role: Role): JoinColumns | undefined {
  const { on, negatives, partitionBy: column } = join;
  if (!on && !(role === 'leader' && negatives)) return undefined;
  return {
    cells: cellsOf(join)[role],
    keys: [...keysIn(on ?? []), ...(column === undefined ? [] : [column])],
    // A record without a column that every alternative needs joins nothing, so it can go anywhere.
    partitionBy:
      on && column !== undefined && column !== EXAMPLE_ID
        ? { column, isRequired: !commonColumns(on).includes(column) }
        : undefined,
  };
}

function keysIn(on: Expression): string[] {
  return columnsIn(on.flat().filter(({ test }) => test === 'same'));
}

/** The columns that a party's records should have, and those that its blocks gain. */
export function columnRulesOf(
  join: Join,
  role: Role,
  statsBy: readonly string[],
): Pick<RecordRules, 'named' | 'added'> {
  const each = (columns: readonly string[], key: string) => columns.map((column): [string, string] => [column, key]);
  const partitionBy = joinColumnsOf(join, role)?.partitionBy;
  const named = [
    ...each(statsBy, `${role}.statsBy`),
    ...each(partitionBy ? [partitionBy.column] : [], 'join.partitionBy'),
    ...each(cellsOf(join)[role], 'join.negatives.filter'),
    ...each(cellsOf({ ...join, negatives: undefined })[role], 'join.on'),
  ];
  const standIns = role === 'follower' ? NEGATIVE_COLUMNS : {};
  return { named: Object.fromEntries(named), added: join.negatives && { ...standIns, [JOINED]: 'int64' } };
}

/** What a party holds the other's messages to. */
export function limitsOf({ join, blocks }: Spec): Limits {
  return {
    blockSize: blocks.size,
    cells: joinColumnsOf(join, 'leader')?.cells.length,
    keys: join.keys?.length ?? 1,
    allowsRepeats: join.duplicates === 'all' || join.on !== undefined,
    allowsNegatives: join.negatives !== undefined,
  };
}

/** None for a job that the window joins. */
export function attributionOptionsOf({ join, blocks }: Spec): AttributionOptions | undefined {
  if (!join.on && join.duplicates !== 'all') return undefined;
  return {
    on: join.on ?? SAME_ID,
    columns: cellsOf(join),
    delayMs: join.maxConversionDelay ?? Infinity,
    take: join.duplicates === 'all' ? 'all' : 'latest',
    graceMs: blocks.interval,
    lifetimeMs: (join.maxConversionDelay ?? 0) + join.reconcileHorizon,
    retryMs: join.reconcile ? join.reconcileEvery : undefined,
  };
}
