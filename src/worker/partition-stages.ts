import { concat, EMPTY, ignoreElements, map, merge, type Observable, switchMap, tap } from 'rxjs';
import { keyFormsOf } from '../config/keys.ts';
import { Quota } from '../job/quota.ts';
import { schemaOf } from '../job/schema.ts';
import { blindSeedOf, jobKeyOf } from '../job/secrets.ts';
import { outlastOutages } from '../operators/outlast-outages.ts';
import { task } from '../operators/task.ts';
import type { Checkpoint } from '../protocol/checkpoint.ts';
import { blind, evaluate, tokenize, unblind } from '../stages/blinding/blinding.ts';
import { dump } from '../stages/dump/dump.ts';
import { exchange } from '../stages/exchange/exchange.ts';
import { intersect } from '../stages/intersect/intersect.ts';
import { join } from '../stages/join/join.ts';
import { conclude } from '../stages/lifecycle/conclude.ts';
import { retain } from '../stages/lifecycle/retain.ts';
import { sample } from '../stages/lifecycle/sample.ts';
import { scan } from '../stages/scan/scan.ts';
import { stagingFolder } from '../storage/blocks/names.ts';
import type { Attempt, StagePlan } from '../tracking/attempt.ts';
import { logProgress } from '../tracking/log-progress.ts';
import { keepTrackerTidy } from '../tracking/tidy.ts';
import { Description } from './describe.ts';
import { type ExchangeTopicIds, isExchangeOutage } from './meeting.ts';
import type { PartnerPorts } from './partner-ports.ts';
import type { Ports } from './ports.ts';
import { sealOutput } from './seal.ts';

/** A stage, with what the task table says of it. */
export interface Stage extends StagePlan {
  readonly run: Observable<unknown>;
}

/**
 * Everything that runs for one partition. The stages only meet in the log, so none waits for another's work.
 * @param agreed For each partner: emits once the handshake lets data cross, and again after each change of the exchange's topics.
 */
export function stagesOf(ports: Ports, agreed: readonly Observable<ExchangeTopicIds>[]): Stage[] {
  const { job, partition, partners, logger } = ports;
  const { settings, party, links, shape } = job;
  const { retention: retentionMs } = settings;
  const { minMatchingWindow, maxMatchingWindow, reconcile } = settings.join;
  const isFollower = job.role === 'follower';
  const stages: (Stage | false)[] = [
    {
      stage: 'scan',
      needs: [],
      arguments: { topic: job.topics.home('raw'), messageFormat: party.messageFormat },
      run: scan(ports.scan()).pipe(tap((atMs) => ports.scannedMs.next(atMs))),
    },
    ...(shape.isPrivate ? blindingOf(ports) : []),
    {
      stage: 'exchange',
      needs: isFollower ? ['blind'] : ['scan', 'tokenize'],
      arguments: {
        exchange: job.exchangeAddresses,
        peer: links.map(({ partner }) => partner).join(' '),
      },
      run: forEach(partners, (partner, at) =>
        agreed[at].pipe(
          switchMap((ids) => exchange(partner.exchange(), ids).pipe(outlastOutages(logger, isExchangeOutage))),
        ),
      ),
    },
    isFollower && {
      stage: 'join',
      needs: ['scan', 'exchange', 'unblind'],
      arguments: { minMatchingWindow, maxMatchingWindow, reconcile, blockSize: settings.blocks.size },
      run: forEach(partners, (partner) => join(partner.join())),
    },
    shape.leaders !== undefined && {
      stage: 'intersect',
      needs: ['join'],
      arguments: { leaders: [...shape.leaders] },
      run: intersect(ports.intersect()),
    },
    {
      stage: 'dump',
      needs: ['scan', isFollower ? 'join' : 'exchange', 'intersect'],
      arguments: { output: job.store.addressOf(), blockFormat: party.blockFormat },
      run: concat(
        task(() => removeEarlierStaging(ports)),
        dump(ports.dump()),
        // Before the partition counts as ready, so that no crash leaves a finished job's series short of its totals.
        task(() => logProgress(job, partition.index, partition.checkpoint)),
        task(() => job.ledger.add('ready', partition.index)),
      ),
    },
    partition.index === 0 && { stage: 'conclude', needs: ['dump'], arguments: {}, run: concluding(ports) },
    retentionMs !== undefined && {
      stage: 'retain',
      needs: ['dump'],
      arguments: { retentionMs },
      run: retain({
        partition,
        partners: partners.map(({ link, pairing, peer }) => ({ link, pairing, progress: () => peer.value })),
        shape,
        retentionMs,
        logger,
      }),
    },
  ];
  const present = stages.filter((stage) => stage !== false);
  const names = present.map(({ stage }) => stage);
  return present.map((stage) => ({ ...stage, needs: stage.needs.filter((needed) => names.includes(needed)) }));
}

/** Runs the stages until one fails, and tells the attempt which did. */
export function runStages(
  { job, partition, logger }: Ports,
  stages: readonly Stage[],
  attempt: Attempt,
): Observable<never> {
  const log = (checkpoint: Checkpoint): Promise<void> => logProgress(job, partition.index, checkpoint);
  return merge(
    partition.broken$,
    sample({ role: job.role, checkpoints: partition.checkpoint$, log, logger }),
    partition.index === 0 ? task((signal) => keepTrackerTidy(job, signal)) : EMPTY,
    ...stages.map(({ stage, run }) => run.pipe(tap({ error: () => attempt.blame(stage) }))),
  ).pipe(ignoreElements());
}

function forEach(
  partners: Ports['partners'],
  run: (partner: PartnerPorts, at: number) => Observable<never>,
): Observable<never> {
  return merge(...partners.map(run));
}

function blindingOf({ job, partition, partners, attempt }: Ports): Stage[] {
  const { timeGranularity, maxEvaluations } = job.party;
  const from = ({ pairing, link }: PartnerPorts, source: 'keys' | 'blinded' | 'evaluated') => ({
    slice: pairing,
    source: pairing.journals[source],
    cipher: job.cipher,
    keys: keyFormsOf(job.settings.join).own,
    partition: partition.index,
    peer: link.titles.peer,
    key: () => jobKeyOf(job),
    seed: () => blindSeedOf(job, link.leader),
  });
  const stage = (name: string, needed: string, run: (partner: PartnerPorts) => Observable<never>): Stage => ({
    stage: name,
    needs: [needed],
    arguments: {},
    run: forEach(partners, run),
  });
  if (job.role === 'follower') {
    return [
      stage('blind', 'scan', (partner) => blind(from(partner, 'keys'))),
      stage('unblind', 'exchange', (partner) => unblind(from(partner, 'evaluated'), partition.journals.keys)),
    ];
  }
  const quota = new Quota(job, maxEvaluations, { partition: partition.index, attempt });
  return [
    stage('tokenize', 'scan', (partner) => tokenize(from(partner, 'keys'), () => schemaOf(job), timeGranularity)),
    stage('evaluate', 'exchange', (partner) => evaluate(from(partner, 'blinded'), quota)),
  ];
}

function concluding({ job, partition, memory, attempt }: Ports): Observable<never> {
  const description = new Description(job, attempt);
  return conclude({
    slice: partition,
    ledger: job.ledger,
    published: partition.checkpoint$.pipe(map(({ dump }) => dump.blocks)),
    describe: (isFinal) => description.update(isFinal),
    seal: (signal) => sealOutput(job, memory.scratch, signal),
  });
}

async function removeEarlierStaging({ job: { store }, partition: { index }, attempt }: Ports): Promise<void> {
  // A later owner's folder is left alone: this worker may have lost the partition without knowing it yet.
  const earlier = (await store.list(stagingFolder(index))).map(Number).filter((each) => each < attempt);
  for (const each of earlier) await store.remove(stagingFolder(index, each));
}
