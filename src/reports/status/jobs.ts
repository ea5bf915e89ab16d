import { BlockjoinError, hasCode, quote } from '../../base/errors.ts';
import { type PartyName, ROLES, titleOf } from '../../base/roles.ts';
import { JobLog } from '../../job/job-log.ts';
import { DEFAULT_JOB, NAME_PATTERN, sideOfLedger } from '../../protocol/topics.ts';
import type { Log } from '../../storage/log/log.ts';

/* Finding jobs on a log, by the names of their topics. */

const DEFAULT_NAMESPACE = 'blockjoin';

/** What is left out matches anything. */
export interface JobQuery {
  readonly namespace?: string;
  readonly name?: string;
  readonly job?: string;
  readonly parties?: readonly PartyName[];
}

/** Each party's side of each job that matches, in order of name. Nothing of them has been read yet. */
export async function findSides(log: Log, query: JobQuery): Promise<JobLog[]> {
  const sides = (await log.listTopics()).sort().flatMap((topic) => sideOfLedger(topic) ?? []);
  return sides
    .filter(({ id }) => (['namespace', 'name', 'job'] as const).every((key) => (query[key] ?? id[key]) === id[key]))
    .filter(({ party }) => query.parties?.includes(party) ?? true)
    .map(({ id, party }) => new JobLog(log, id, party))
    .sort((a, b) => a.id.name.localeCompare(b.id.name) || a.id.job.localeCompare(b.id.job, 'en', { numeric: true }));
}

/**
 * The sides of the one job that matches. Among several jobs of a pipeline, `main` goes without saying.
 * @throws `NOT_FOUND`, `ACCESS_DENIED`, or `AMBIGUOUS` with the flags that would choose.
 */
export async function pickJob(log: Log, query: JobQuery): Promise<JobLog[]> {
  const sides = await candidates(log, query);
  if (new Set(sides.map(({ id }) => JSON.stringify(id))).size > 1) throw ambiguous(sides);
  return sides;
}

/** As {@link pickJob}, down to one party. */
export async function pickSide(log: Log, query: JobQuery): Promise<JobLog> {
  const sides = await candidates(log, query);
  if (sides.length > 1) throw ambiguous(sides);
  return sides[0];
}

async function candidates(log: Log, query: JobQuery): Promise<JobLog[]> {
  const sides = await findSides(log, query);
  if (sides.length === 0) {
    await throwIfHidden(log, query);
    throw notFound(log, query);
  }
  const pipelineOf = ({ id }: JobLog): string => `${id.namespace}.${id.name}`;
  const withMain = new Set(sides.filter(({ id }) => id.job === DEFAULT_JOB).map(pipelineOf));
  return sides.filter((side) => side.id.job === DEFAULT_JOB || !withMain.has(pipelineOf(side)));
}

/**
 * Kafka leaves out of its list the topics that a client may not see, and only says so when asked for one by name.
 * @throws `ACCESS_DENIED` if that is why nothing matches.
 */
export async function throwIfHidden(log: Log, query: JobQuery): Promise<void> {
  const { namespace = DEFAULT_NAMESPACE, name, job = DEFAULT_JOB, parties = ROLES } = query;
  if (name === undefined || ![namespace, name, job].every((part) => NAME_PATTERN.test(part))) return;
  const answers = await Promise.all(
    parties.map((party) =>
      log.partitionCount(new JobLog(log, { namespace, name, job }, party).at('job').topic).catch((error: unknown) => {
        if (hasCode(error, 'NOT_FOUND', 'ACCESS_DENIED')) return error;
        throw error;
      }),
    ),
  );
  // A party has no rights on the other's topics, and that says nothing about its own.
  if (answers.every((answer) => hasCode(answer, 'ACCESS_DENIED'))) throw answers[0];
}

function notFound(log: Log, { namespace, name, job, parties = ROLES }: JobQuery): BlockjoinError {
  const wanted = [
    parties.length === 1 ? `${titleOf(parties[0])}'s job` : 'job',
    job !== undefined && quote(job),
    name !== undefined && `of a pipeline ${quote(name)}`,
    namespace !== undefined && `in the namespace ${quote(namespace)}`,
  ];
  const advice = 'A job starts with its first produce or run; `blockjoin list` shows those there are.';
  return new BlockjoinError(
    'NOT_FOUND',
    `There is no ${wanted.filter(Boolean).join(' ')} at ${log.address}. ${advice}`,
  );
}

const MAX_CANDIDATES = 20;

/** Lists the candidates, each as the arguments that would pick it. */
function ambiguous(sides: readonly JobLog[]): BlockjoinError {
  const choices = sides.map(({ id, partyName }) => [
    id.name,
    `--namespace ${id.namespace}`,
    `--job ${id.job}`,
    `--role ${partyName}`,
  ]);
  const differs = (_: string, at: number): boolean => choices.some((choice) => choice[at] !== choices[0][at]);
  const listed = choices.slice(0, MAX_CANDIDATES).map((choice) => `\`${choice.filter(differs).join(' ')}\``);
  const more = sides.length > MAX_CANDIDATES ? ', or another that `blockjoin list` shows' : '';
  return new BlockjoinError(
    'AMBIGUOUS',
    `There are ${sides.length} matches. Pick one with ${listed.join(', ')}${more}.`,
  );
}
