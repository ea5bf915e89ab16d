import { quote } from '../../base/errors.ts';
import { peerOf, ROLES, type Role } from '../../base/roles.ts';
import type { JobLog } from '../../job/job-log.ts';
import { valueReader } from '../../join/attribution/entry.ts';
import { columnsIn } from '../../join/attribution/expression.ts';
import type { Measurements } from '../../join/window/measurements.ts';
import type { Checkpoint } from '../../protocol/checkpoint.ts';
import { IDS, KEYS } from '../../protocol/journals.ts';
import { countsOf } from '../../protocol/manifest.ts';
import type { DataBlockMeta } from '../../storage/blocks/meta.ts';
import { grouped, lengthOfTime } from '../words.ts';
import { type Candidate, columnCauses, currentId, otherColumns } from './columns.ts';
import { isEquation } from './conditions.ts';
import { compareWithJoined, describeIds } from './id-shapes.ts';
import { type Attribution, joinRulesOf } from './join-rules.ts';
import { expressionCauses, idCauses } from './keys.ts';
import {
  idText,
  type Sample,
  type SampledKey,
  type Samples,
  sampleBlocks,
  sampleKeys,
  sampleRows,
  utf8Of,
} from './samples.ts';
import { keyCauses, onKey, valuesIn } from './several-keys.ts';
import { describeDisjointPeriods } from './timing.ts';
import { type Cause, preferring } from './twins.ts';

/* Why records have not matched, or that there is no telling. */

/** A cure has to add this share to the matches to be named. */
const NOTABLE_GAIN = 0.01;
/** Below this share of the possible matches, it is news that no cause was found. Below the second, it is suspect. */
const LOW_RATE = 0.9;
export const POOR_RATE = 0.1;
/** Pairs that span less of the leader's input than this suggest that the follower's covers only a part. */
const NARROW_SPAN = 0.75;

export interface Evidence {
  readonly checkpoints: readonly Checkpoint[];
  readonly measured: Measurements | undefined;
  /** The party's records that have a partner: published or not, and missed or not. */
  readonly matches: number;
  /** For the follower: the leader's side, where whoever asks can read that too. */
  readonly leader: JobLog | undefined;
}

export function rowsIn(checkpoints: readonly Checkpoint[], journal: 'keys' | 'ids'): number {
  return checkpoints.reduce((sum, { heads }) => sum + heads[journal].rows, 0);
}

export async function diagnose(job: JobLog, evidence: Evidence): Promise<{ causes: Cause[]; findings: string[] }> {
  const { checkpoints, measured, matches } = evidence;
  const possible = possibleMatches(job, checkpoints);
  const distinct = Math.min(possible, rowsIn(checkpoints, 'keys') - countsOf(...checkpoints).duplicates);
  if (job.state === 'Init' || matches >= (1 - NOTABLE_GAIN) * distinct) return { causes: [], findings: [] };
  const [isLow, isPoor] = [matches < LOW_RATE * distinct, matches < POOR_RATE * possible];

  const [own, leaders, blocks] = await Promise.all([
    sampleKeys(job, KEYS, rowsIn(checkpoints, 'keys')),
    sampleLeaders(job, evidence),
    sampleBlocks(job, 0),
  ]);
  if (own.items.length === 0) return { causes: [], findings: [] };
  const samples = leaders?.items.length ? { leader: leaders, follower: own } : undefined;
  const suspects = samples
    ? await comparedCauses(job, samples, evidence, isPoor)
    : ownCauses(job, own, blocks, evidence);
  const causes = leading(suspects, possible - matches).filter((cause) => cause.matches > NOTABLE_GAIN * matches);

  const findings = causes.map(describeCause);
  if (isLow && causes.every(({ isGuess }) => isGuess)) {
    if (causes.length === 0)
      findings.push(samples ? describeNoCause(job, samples, isPoor) : describeUnseen(job, own, checkpoints, isPoor));
    findings.push(...(measured ? describeDisjointPeriods(measured) : []), ...describeSpan(job, checkpoints[0], blocks));
  }
  return { causes, findings };
}

/** The most that there could be so far. Rows that the joiner has yet to reach say nothing either way. */
function possibleMatches(job: JobLog, checkpoints: readonly Checkpoint[]): number {
  const own = rowsIn(checkpoints, 'keys');
  if (job.role === 'leader') return own;
  const reached = checkpoints.reduce(
    (sum, { join }) => sum + Math.max(join.position.leader, join.position.follower),
    0,
  );
  const sent = rowsIn(checkpoints, 'ids');
  // Without a window, one of the leader's records can join any number.
  return Math.min(own, reached, sent > 0 && joinRulesOf(job).maxMatchingWindow === undefined ? own : sent);
}

/** The follower has a copy of the leader's ids, which in a private join are tokens. */
async function sampleLeaders(job: JobLog, { checkpoints, leader }: Evidence): Promise<Sample<SampledKey> | undefined> {
  if (job.role === 'leader') return undefined;
  const total = rowsIn(checkpoints, 'ids');
  return job.created.isPrivate ? leader && sampleKeys(leader, KEYS, total) : sampleKeys(job, IDS, total);
}

const idColumnsOf = ({ ledger }: JobLog): string[] => ledger.facts.schema?.id.columns ?? [];

async function comparedCauses(job: JobLog, samples: Samples, evidence: Evidence, isPoor: boolean): Promise<Cause[]> {
  const { checkpoints, matches, leader } = evidence;
  const rules = joinRulesOf(job);
  const keys = job.ledger.facts.schema?.id.keys;
  if (keys) return keyCauses(samples, rules, keys);
  const found = rules.attribution
    ? expressionCauses(samples, rules, rules.attribution, matches)
    : idCauses(samples, rules, idColumnsOf(job));

  const candidatesOf = async (role: Role, side: JobLog | undefined): Promise<Candidate[]> => {
    const schema = side?.ledger.facts.schema;
    const total = rowsIn(checkpoints, role === 'leader' ? 'ids' : 'keys');
    return [currentId(samples[role]), ...(side && schema ? otherColumns(await sampleRows(side, total), schema) : [])];
  };
  if (isPoor && rules.expression === undefined) {
    const candidates = { leader: await candidatesOf('leader', leader), follower: await candidatesOf('follower', job) };
    found.push(...columnCauses(candidates, matches));
  }
  // To mend the id is better advice than to take another, and proof is better than either guess.
  const rank = ({ kind, isGuess }: Cause): number => (isGuess ? 2 : 0) + (kind === 'column' ? 1 : 0);
  return [0, 1, 2, 3].map((place) => found.filter((cause) => rank(cause) === place)).reduce(preferring);
}

function ownCauses(job: JobLog, own: Sample<SampledKey>, blocks: DataBlockMeta[], { checkpoints }: Evidence): Cause[] {
  if (joinRulesOf(job).expression) return [];
  const joined = new Set(blocks.flatMap((meta) => inPairs(meta, meta.exampleIds).map(String)));
  const total = rowsIn(checkpoints, 'keys');
  const keys = job.ledger.facts.schema?.id.keys;
  if (!keys) return compareWithJoined(job.role, own.items.map(idText), [...joined], total);
  return keys.flatMap((each, key) => {
    const values = valuesIn(own, key).map(idText).filter(Boolean);
    const label = `${each.name}:`;
    const witnesses = [...joined].flatMap((id) => (id.startsWith(label) ? id.slice(label.length) : []));
    return onKey(each, compareWithJoined(job.role, values, witnesses, (total * values.length) / own.items.length));
  });
}

/** The causes by weight, as far as there are unmatched records left for each to explain. */
function leading(causes: readonly Cause[], unmatched: number): Cause[] {
  let left = unmatched;
  return causes
    .toSorted((a, b) => b.matches - a.matches)
    .map((cause) => {
      const matches = Math.min(Math.round(cause.matches), left);
      left -= matches;
      return { ...cause, matches };
    });
}

function describeCause({ evidence, cure, matches, isGuess }: Cause): string {
  const amount = `${grouped(Number(matches.toPrecision(2)))} ${matches === 1 ? 'match' : 'matches'}`;
  return `${evidence} ${cure} ${isGuess ? 'could add up to' : 'would add'} about ${amount}.`;
}

function describeNoCause(job: JobLog, samples: Samples, isPoor: boolean): string {
  const { expression, attribution } = joinRulesOf(job);
  const delay = attribution ? ` within join.maxConversionDelay, ${lengthOfTime(attribution.delayMs)}` : '';
  if (!isPoor)
    return `No cause was found for the records that did not match. The leader may have no partner for them${delay}.`;
  const looks = ROLES.map((role) =>
    expression && attribution
      ? describeCells(role, samples[role], attribution)
      : describeIds(role, samples[role].items.map(idText), role === job.role ? idColumnsOf(job) : []),
  );
  return `The cause is not known: no cure that was tried adds matches. ${[...looks, whatToCheck(job)].filter(Boolean).join(' ')}`;
}

function describeUnseen(
  job: JobLog,
  own: Sample<SampledKey>,
  checkpoints: readonly Checkpoint[],
  isPoor: boolean,
): string {
  // A leader cannot tell a record that has no partner from one that the join has yet to reach.
  const isUndecided = job.role === 'leader' && countsOf(...checkpoints).unmatched === 0;
  const { expression, attribution } = joinRulesOf(job);
  const looks =
    expression && attribution
      ? describeCells(job.role, own, attribution)
      : describeIds(job.role, own.items.map(idText), idColumnsOf(job));
  const others = job.role === 'leader' && job.hasSeveralLeaders && 'A record joins only if every party has its id.';
  const why = job.created.isPrivate
    ? `In a private join neither party sees the other's ids, so ask how the ${peerOf(job.role)} writes its own.`
    : job.role === 'leader'
      ? "The leader never sees the follower's records; the follower's `blockjoin explain` compares the two."
      : "Retention has deleted the leader's ids.";
  const sentences = [
    isUndecided
      ? 'Whether the records that await a verdict have a partner cannot be told from this side.'
      : 'Why records did not match cannot be told from this side.',
    others,
    looks,
    why,
    isPoor && !isUndecided && whatToCheck(job),
  ];
  return sentences.filter(Boolean).join(' ');
}

function whatToCheck(job: JobLog): string {
  const { expression } = joinRulesOf(job);
  const what = expression
    ? `that the columns of join.on, ${quote(expression, 500)}, mean the same to both parties`
    : 'the id column of each party';
  return `Check ${what}, and that the inputs cover the same examples.`;
}

/** A value of each column that `join.on` equates. */
function describeCells(role: Role, { items }: Sample<SampledKey>, { on, columns }: Attribution): string {
  const values = columnsIn(on.flat().filter(isEquation)).map((column) => {
    const value = items.map(valueReader(column, columns[role])).find(Boolean);
    return `${value ? quote(utf8Of(value)) : 'no value'} in ${quote(column)}`;
  });
  return values.length > 0 ? `The ${role}'s records have, for example, ${values.join(' and ')}.` : '';
}

/** A block's other rows are negatives. */
function inPairs<T>({ joined }: DataBlockMeta, column: readonly T[]): T[] {
  return column.filter((_, row) => joined[row] === 1);
}

/** Only while the blocks are all the window's: reconciliation's come in no order, so the ends would say nothing. */
function describeSpan(
  { role, partitions, hasSeveralLeaders }: JobLog,
  { heads, dump }: Checkpoint,
  blocks: DataBlockMeta[],
): string[] {
  const sorted = blocks.flatMap((meta) => inPairs(meta, meta.indices)).sort((a, b) => a - b);
  // With negatives, the last pairs need not be in the last block. With several leaders, a meta has no leader's rows.
  if (hasSeveralLeaders || !dump.ended || dump.recovered + dump.negatives > 0 || sorted.length === 0) return [];
  const { rows } = role === 'leader' ? heads.keys : heads.ids;
  const [first, last] = [sorted[0] + 1, sorted[sorted.length - 1] + 1];
  if (last - first + 1 >= NARROW_SPAN * rows || dump.pairs < 10) return [];
  const where = partitions.length > 1 ? ' in partition 0' : '';
  return [
    `The pairs lie between the leader's records ${grouped(first)} and ${grouped(last)} of ${grouped(rows)}${where}. ` +
      "The follower's input may cover only that stretch.",
  ];
}
