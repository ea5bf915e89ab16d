import type { Logger } from 'pino';
import type { Observable } from 'rxjs';
import { hasCode, messageOf } from '../../base/errors.ts';
import { sleep } from '../../base/waiting.ts';
import type { ExchangeLink } from '../../job/exchange-link.ts';
import type { Pairing } from '../../job/pairing.ts';
import { seek } from '../../job/reading.ts';
import { task } from '../../operators/task.ts';
import { channelsOf } from '../../protocol/channels.ts';
import { KeyBatch, Numbered, type Progress } from '../../protocol/messages.ts';
import type { HomeTopic, JobShape } from '../../protocol/topics.ts';
import type { At, Entry, Log } from '../../storage/log/log.ts';

const MAX_PERIOD_MS = 10 * 60_000;
const MIN_PERIOD_MS = 500;

type Standing = Pick<Pairing, 'home' | 'index' | 'checkpoint' | 'journals'>;

interface Partner {
  readonly link: ExchangeLink;
  readonly pairing: Standing;
  readonly progress: () => Progress;
}

export interface RetainPorts {
  /** It reads where every stage stands, and commits nothing. */
  readonly partition: Standing;
  readonly partners: readonly Partner[];
  readonly shape: JobShape;
  readonly retentionMs: number;
  readonly logger: Logger;
}

/** Whether nothing before this entry is needed any more. */
type IsBehind = (entry: Entry) => boolean;

/** For each home topic that retention trims, what the partition has done with. */
type Rules = [HomeTopic, IsBehind][];

const always: IsBehind = () => true;
const numberedUpTo =
  (sequence: number): IsBehind =>
  (entry) =>
    Numbered.decode(entry.value).sequence <= sequence;
const rowsUpTo =
  (row: number): IsBehind =>
  (entry) =>
    KeyBatch.decode(entry.value).firstRow <= row;

/** Others can write to the exchange. Their junk goes with the messages around it. */
const unlessJunk =
  (isBehind: IsBehind): IsBehind =>
  (entry) => {
    try {
      return isBehind(entry);
    } catch (error) {
      if (!hasCode(error, 'CORRUPT')) throw error;
      return false;
    }
  };

/** Trims what is both older than `retentionMs` and no longer needed. The blocks topic is kept whole. */
export function retain(ports: RetainPorts): Observable<never> {
  const { retentionMs, logger } = ports;
  return task(async (signal) => {
    while (!signal.aborted) {
      try {
        await trim(ports, Date.now() - retentionMs);
      } catch (error) {
        // Keeping too much harms no result, so it stops no work.
        if (!hasCode(error, 'UNREACHABLE', 'ACCESS_DENIED', 'NOT_FOUND', 'TRUNCATED', 'CORRUPT')) throw error;
        logger.warn(`Retention could not trim. ${messageOf(error)}`);
      }
      await sleep(Math.max(MIN_PERIOD_MS, Math.min(retentionMs / 4, MAX_PERIOD_MS)), signal);
    }
  });
}

async function trim(ports: RetainPorts, oldBeforeMs: number): Promise<void> {
  const { partition, partners, shape, logger } = ports;
  const { home, index } = partition;
  /** Everything before the last entry that is old, and that `isBehind` lets go of. That entry itself stays. */
  const trimBehind = async (log: Log, at: At, isBehind: IsBehind): Promise<void> => {
    await log.trim(at, await seek(log, at, (entry) => entry.timestampMs < oldBeforeMs && isBehind(entry)));
  };

  const trimAll = async (where: Standing, rules: Rules): Promise<void> => {
    for (const [topic, isBehind] of rules) await trimBehind(home.log, where.home.at(topic, index), isBehind);
  };

  await trimAll(partition, await ownRules(ports));
  for (const [at, partner] of partners.entries()) {
    const { link, pairing, progress } = partner;
    await trimAll(pairing, await rulesFor(partner, at, shape));
    for (const { topic } of channelsOf(shape).filter(({ sender }) => sender === link.role)) {
      await trimBehind(link.log, link.at(topic, index), unlessJunk(numberedUpTo(progress().wanted[topic] ?? 0)));
    }
  }

  const rejects = home.at('rejects', index);
  const before = await home.log.bounds(rejects);
  await trimBehind(home.log, rejects, always);
  const { start } = await home.log.bounds(rejects);
  if (start > before.start)
    logger.warn(`Retention has deleted the rejected records before offset ${start} of ${rejects.topic}.`);
}

async function ownRules({ partition: { journals, checkpoint }, partners, shape }: RetainPorts): Promise<Rules> {
  const { heads, dump, scan, intersect } = checkpoint;
  const firstNeeded =
    dump.settledBefore < heads.keys.rows && (await journals.keys.keyReader().batchWith(dump.settledBefore));
  const rawNeeded = (firstNeeded ? firstNeeded.message.span?.from : undefined) ?? scan.offset;
  const rules: Rules = [
    ['raw', ({ offset }) => offset <= rawNeeded],
    ['keys', rowsUpTo(dump.settledBefore)],
    ['tracking', always],
    ['metrics', always],
  ];
  if (shape.hasRows) rules.push(['rows', always]);
  if (shape.leaders) {
    const sent = partners.map(({ progress }) => progress().wanted.metas ?? 0);
    rules.push(['decisions', numberedUpTo(Math.min(dump.next, intersect?.from ?? 0, ...sent))]);
  }
  return rules;
}

/** @param place The partner's, among several. */
async function rulesFor({ link, pairing, progress }: Partner, place: number, shape: JobShape): Promise<Rules> {
  const { journals, checkpoint } = pairing;
  const { heads, dump, join, intersect } = checkpoint;
  const { wanted } = progress();
  const isLeader = link.role === 'leader';
  const sent = (topic: string): IsBehind => numberedUpTo(wanted[topic] ?? 0);
  const rules: Rules = [];
  if (shape.isPrivate) {
    rules.push(
      ['tokens', rowsUpTo(dump.settledBefore)],
      ['blinded', isLeader ? rowsUpTo(heads.evaluated.rows) : sent('blinded')],
      ['evaluated', isLeader ? sent('evaluated') : rowsUpTo(heads.tokens.rows)],
    );
  }
  if (isLeader) return [...rules, ['decisions', numberedUpTo(dump.next)]];

  const { from } = join.pending;
  const oldest = from < heads.leftovers.next ? await journals.leftovers.reader().get(from) : undefined;
  const { from: heard = 0, toldBefore = 0 } = intersect?.leaders[place] ?? {};
  const readers = [
    ...(shape.leaders ? [heard] : [dump.next, wanted.metas ?? 0]),
    oldest?.message.nextDecision ?? Infinity,
    join.recall?.from ?? Infinity,
  ];
  return [
    ...rules,
    ['leftovers', numberedUpTo(from)],
    ['ids', rowsUpTo(Math.min(join.reloadFrom.leader, shape.leaders ? toldBefore : Infinity))],
    ['decisions', numberedUpTo(Math.min(...readers))],
  ];
}
