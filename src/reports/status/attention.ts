import { quote } from '../../base/errors.ts';
import { type PartyName, partyIn, titleOf } from '../../base/roles.ts';
import { isOver } from '../../protocol/states.ts';
import { counted, grouped, moment, percent } from '../words.ts';
import type { JobStatus } from './status.ts';
import type { Wait } from './waits.ts';

/* Why a job needs a person. `get`, `list`, the dashboard and the metrics all say what is decided here. */

export const CONCERN_KINDS = [
  'failed',
  'no-worker',
  'retrying',
  'partner-absent',
  'partner-silent',
  'partner-unfinished',
  'paused',
  'no-pairs',
  'rejects',
  'few-workers',
] as const;

export interface Concern {
  readonly kind: (typeof CONCERN_KINDS)[number];
  /** A few words, for a line of a list. */
  readonly summary: string;
  /** What is known, and what to do. */
  readonly detail: string;
}

/** What is known of a job beyond its status. */
export interface Circumstances {
  /** Those that remain once this party's own input has ended. */
  readonly finalWaits: readonly Wait[];
  /** Unknown until a worker has run. */
  readonly maxRejectShare: number | undefined;
  /** Otherwise a partner with nothing to say cannot be told from one that is down. */
  readonly partnersBeat: boolean;
  /** The follower has said that the job waits for another leader. */
  readonly isPaused?: boolean;
  /** Those of several leaders that the follower has met. */
  readonly met?: readonly PartyName[];
}

type Status = Omit<JobStatus, 'attention'>;

/** Two parties' inputs seldom end at the same moment. */
const LONG_WAIT_MS = 60_000;

const at = (time: string): string => moment(Date.parse(time));

/** The most pressing first. */
export function concernsOf(status: Status, circumstances: Circumstances): Concern[] {
  if (status.state === 'Failed') {
    return [{ kind: 'failed', summary: 'The job has failed', detail: status.reason ?? 'No reason was given.' }];
  }
  const running = isOver(status.state) ? [] : [...aboutWorkers(status), ...aboutPartners(status, circumstances)];
  const rank = ({ kind }: Concern): number => CONCERN_KINDS.indexOf(kind);
  return [...running, ...aboutPairs(status), ...aboutRejects(status, circumstances)].sort((a, b) => rank(a) - rank(b));
}

function* aboutWorkers(status: Status): Generator<Concern> {
  const [{ available, desired }, { instances }] = [status.workers, status];
  const advice = `Start one with \`blockjoin run --role ${partyIn(status)}\`.`;
  const last = instances.toSorted((a, b) => a.heartbeatAt.localeCompare(b.heartbeatAt)).at(-1);
  if (!last) {
    yield { kind: 'no-worker', summary: 'No worker has run', detail: `Nothing is read without one. ${advice}` };
  } else if (available === 0) {
    const fate = { Lost: 'was lost after its heartbeat', Failed: 'failed' }[String(last.status)] ?? 'stopped';
    const error = last.error === null ? '' : ` ${last.error}`;
    const detail = `The last, ${last.name}, ${fate} at ${at(last.heartbeatAt)}.${error} ${advice}`;
    yield { kind: 'no-worker', summary: 'No worker is running', detail };
  } else if (desired !== null && available < desired) {
    const summary = `Only ${available} of ${desired} workers`;
    yield { kind: 'few-workers', summary, detail: `The job goes on with fewer than desiredWorkers. ${advice}` };
  }
  const troubled = instances.find(({ status, setback }) => status === 'Running' && setback);
  if (troubled) {
    yield { kind: 'retrying', summary: 'Retrying after an error', detail: `${troubled.name}: ${troubled.setback}` };
  }
}

function* aboutPartners(status: Status, circumstances: Circumstances): Generator<Concern> {
  const { finalWaits, partnersBeat, isPaused, met = [] } = circumstances;
  // With no worker listening, nothing is known of the others.
  if (status.workers.available === 0) return;
  for (const { heardAt, isSilent, ...label } of status.partners) {
    const [partner, role] = [partyIn(label), titleOf(partyIn(label))];
    const wait = finalWaits.find((each) => each.for === partner && Date.now() - Date.parse(each.since) > LONG_WAIT_MS);
    if (status.state === 'Init' && !met.includes(partner)) {
      const advice = `The ${role} needs a running worker with the same namespace, name, job and exchange.`;
      const detail = `The job was made at ${at(status.createdAt)}, and the parties have not met. ${advice}`;
      yield { kind: 'partner-absent', summary: `Waiting for the ${role}`, detail };
    } else if (isSilent) {
      const found = `Nothing has come from the ${role}${heardAt ? ` since ${at(heardAt)}` : ''}.`;
      const cause = 'Its workers have stopped, or one of the parties cannot reach the exchange.';
      const doubt = partnersBeat ? '' : ' Or it is only idle: it began on a release that sends no heartbeats.';
      yield { kind: 'partner-silent', summary: `The ${role} is silent`, detail: `${found} ${cause}${doubt}` };
    } else if (isPaused) {
      const detail = 'The follower says that another leader is down or has not come. The job goes on once it is back.';
      yield { kind: 'paused', summary: 'Waiting for another leader', detail };
    } else if (wait) {
      const found = `The ${titleOf(partyIn(status))}'s input has ended, and the join has waited for the ${role} since ${at(wait.since)}.`;
      const detail = `${found} The job ends once the ${role} has run \`blockjoin finish\` and its workers have caught up.`;
      yield { kind: 'partner-unfinished', summary: `Waiting for the ${role} to finish`, detail };
    }
  }
}

/** Records that are pending may yet find a partner. */
function* aboutPairs(status: Status): Generator<Concern> {
  const [{ state, pairs, counts, idColumns }, role] = [status, titleOf(partyIn(status))];
  if (pairs > 0 || (state !== 'Finished' && counts.unmatched === 0)) return;
  const ids = idColumns ? ` Its ids come from ${idColumns.map((name) => quote(name)).join(', ')}.` : '';
  const detail =
    counts.read === 0
      ? `The ${role}'s input was empty.`
      : `None of the ${role}'s ${counted(counts.read, 'record')} has joined.${ids} \`blockjoin explain\` looks for the cause.`;
  yield { kind: 'no-pairs', summary: state === 'Finished' ? 'No pairs' : 'No pairs so far', detail };
}

function* aboutRejects({ counts: { read, rejected }, reason }: Status, limits: Circumstances): Generator<Concern> {
  const { maxRejectShare = 1 } = limits;
  // A job that has finished has a reason only if it had too many rejects for a _SUCCESS.
  if (reason === null && rejected <= maxRejectShare * read) return;
  const found = `${grouped(rejected)} of ${counted(read, 'record')} were rejected, and maxRejectShare is ${maxRejectShare}.`;
  const detail = reason ?? `${found} \`blockjoin consume --rejects\` prints them with the reasons.`;
  yield { kind: 'rejects', summary: `${percent(rejected / read)} rejected`, detail };
}
