/* How far a private join's cryptography has got. It is nearly all of such a job's work. */
import { catchError, defer, EMPTY, exhaustMap, filter, map, type Observable, scan, timer } from 'rxjs';
import type { JobLog } from '../../job/job-log.ts';
import { type Checkpoint, pairingsOf } from '../../protocol/checkpoint.ts';
import { lengthOfTime, percent } from '../words.ts';

/** The time left goes by the pace over about this long. */
const PACE_MS = 60_000;

/** Counted in steps: an id takes one to become the leader's token, and three to become the follower's. */
interface Steps {
  readonly done: number;
  /** Of the input that has arrived. */
  readonly total: number;
}

export interface Blinding extends Steps {
  /** None until the pace is known, and while nothing moves. */
  readonly leftMs: number | undefined;
}

/** Emits every so often while work is left. A look that fails is passed over: the workers tell of outages. */
export function watchBlinding(sides: readonly JobLog[], everyMs: number): Observable<Blinding> {
  return timer(0, everyMs).pipe(
    exhaustMap(() => defer(() => stepsOf(sides)).pipe(catchError(() => EMPTY))),
    withTimeLeft,
    filter(({ done, total }, look) => look > 0 && done < total),
  );
}

export function withTimeLeft(looks: Observable<Steps>): Observable<Blinding> {
  return looks.pipe(
    map((steps) => ({ ...steps, atMs: Date.now() })),
    scan(
      (recent: (Steps & { atMs: number })[], now) => [...recent.filter(({ atMs }) => now.atMs - atMs <= PACE_MS), now],
      [],
    ),
    map((recent) => {
      const [then, { done, total, atMs }] = [recent[0], recent[recent.length - 1]];
      const leftMs = done > then.done ? ((total - done) * (atMs - then.atMs)) / (done - then.done) : undefined;
      return { done, total, leftMs };
    }),
  );
}

export function describeBlinding({ done, total, leftMs }: Blinding): string {
  const share = `${percent(done / total)} done`;
  if (leftMs === undefined) return share;
  return `${share}, about ${lengthOfTime(Math.max(2000, Math.round(leftMs / 1000) * 1000))} left`;
}

async function stepsOf(sides: readonly JobLog[]): Promise<Steps> {
  const looks = sides.flatMap((side) => side.partitions.map((partition) => partitionSteps(side, partition)));
  const all = await Promise.all(looks);
  const sum = (key: keyof Steps): number => all.reduce((total, steps) => total + steps[key], 0);
  return { done: sum('done'), total: sum('total') };
}

async function partitionSteps(side: JobLog, partition: number): Promise<Steps> {
  const checkpoint = await side.checkpoint(partition);
  const rows = await expectedRows(side, partition, checkpoint);
  if (side.role === 'follower') {
    const steps = pairingsOf(checkpoint).map(({ heads }) => heads.blinded.rows + heads.tokens.rows);
    return { done: steps.reduce((sum, each) => sum + each), total: 2 * rows * steps.length };
  }
  const { tokens, blinded, evaluated } = checkpoint.heads;
  return { done: tokens.rows + evaluated.rows, total: rows + blinded.rows };
}

/** The scan keeps only a little ahead, so the rows beyond it are guessed from the offsets. */
async function expectedRows(side: JobLog, partition: number, { heads: { keys }, scan }: Checkpoint): Promise<number> {
  if (keys.ended || scan.offset === 0) return keys.rows;
  return Math.floor((keys.rows * (await side.log.end(side.at('raw', partition)))) / scan.offset);
}
