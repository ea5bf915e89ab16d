import { hasCode } from '../../base/errors.ts';
import type { Role } from '../../base/roles.ts';
import type { JobLog } from '../../job/job-log.ts';
import { readRange } from '../../job/reading.ts';
import { type Entry, entryAt } from '../../join/attribution/entry.ts';
import { readAnnouncement } from '../../protocol/blocks.ts';
import type { Journal } from '../../protocol/journals.ts';
import type { KeyBatch } from '../../protocol/messages.ts';
import { unpack } from '../../protocol/raw.ts';
import { decodeRow, type Row } from '../../records/rows.ts';
import type { DataBlockMeta } from '../../storage/blocks/meta.ts';
import type { At, Log, Entry as Stored } from '../../storage/log/log.ts';
import { readBackwards } from '../../tracking/backwards.ts';
import { joinRulesOf } from './join-rules.ts';

/* Glimpses of a job that cost the same however long it is: both ends of each partition of a topic. */

const SAMPLED_KEYS = 32_768;
const SAMPLED_ROWS = 8192;
const SAMPLED_BYTES = 16 << 20;
/** A partition's last message can be followed by an empty one that closes it, and each by a transaction's marker. */
const TAIL_OFFSETS = 4;

/** Which end of its partition something came from. */
export interface Placed {
  readonly isLate: boolean;
}

export interface Sample<T> {
  readonly items: readonly (T & Placed)[];
  /** How much of the whole that is. */
  readonly share: number;
}

/** The records of one message, each decoded only if it is asked for. */
interface Run<T> {
  readonly length: number;
  readonly at: (index: number) => T;
}

export interface SampledKey extends Entry, Placed {
  readonly timeFormat: string | undefined;
}

/** Neither is empty. */
export type Samples = Record<Role, Sample<SampledKey>>;

/** An entry holds bytes as Latin-1. */
export const utf8Of = (bytes: string): string =>
  /\P{ASCII}/u.test(bytes) ? String(Buffer.from(bytes, 'latin1')) : bytes;
export const idText = ({ id }: Entry): string => utf8Of(id);

/** @param total How many rows the journal has had. */
export function sampleKeys(job: JobLog, journal: Journal<KeyBatch>, total: number): Promise<Sample<SampledKey>> {
  return sample<Omit<SampledKey, 'isLate'>>(job, journal.topic, { count: SAMPLED_KEYS, total }, ({ value }) => {
    const { keys, attributes, firstRow } = journal.codec.decode(value);
    const fed = { ...keys, attributes: attributes ?? undefined };
    const at = (index: number) => ({ timeFormat: attributes?.timeFormat, ...entryAt(fed, index, firstRow + index) });
    return { length: keys.ids.length, at };
  });
}

/** The party's own records, with all their columns. One that cannot be read has none. */
export function sampleRows(job: JobLog, total: number): Promise<Sample<{ readonly row: Row }>> {
  const { messageFormat } = joinRulesOf(job);
  return sample(job, 'raw', { count: SAMPLED_ROWS, total }, (entry) => {
    const [{ layout, payloads }] = unpack([entry], messageFormat);
    const at = (index: number) => {
      try {
        return { row: decodeRow(layout, payloads.at(index)) };
      } catch (error) {
        if (hasCode(error, 'BAD_INPUT')) return { row: {} };
        throw error;
      }
    };
    return { length: payloads.length, at };
  });
}

/** The metas of a partition's earliest and latest blocks, in order. */
export async function sampleBlocks(job: JobLog, partition: number): Promise<DataBlockMeta[]> {
  const open = ({ value }: Stored) => ({ length: 1, at: () => readAnnouncement(value).meta });
  return (await readEnds(job.log, job.at('blocks', partition), { count: 1, bytes: Infinity }, open)).items;
}

async function sample<T>(
  job: JobLog,
  topic: Parameters<JobLog['at']>[0],
  { count, total }: { count: number; total: number },
  open: (entry: Stored) => Run<T>,
): Promise<Sample<T & Placed>> {
  const ends = 2 * job.partitions.length;
  const budget = { count: Math.ceil(count / ends), bytes: SAMPLED_BYTES / ends };
  const parts = [];
  for (const partition of job.partitions) parts.push(await readEnds(job.log, job.at(topic, partition), budget, open));
  const items = parts.flatMap((part) => part.items);
  return { items, share: parts.every(({ isWhole }) => isWhole) ? 1 : Math.min(1, items.length / total) };
}

/** @param budget Of each end. */
async function readEnds<T>(
  log: Log,
  at: At,
  budget: { count: number; bytes: number },
  open: (entry: Stored) => Run<T>,
): Promise<{ items: (T & Placed)[]; isWhole: boolean }> {
  const [early, late]: (T & Placed)[][] = [[], []];
  /** Where the early end stops. */
  let seam = { offset: 0, index: 0 };
  let bytes = 0;
  for await (const entry of readRange(log, at)) {
    const run = open(entry);
    let index = 0;
    while (index < run.length && early.length < budget.count) early.push({ isLate: false, ...run.at(index++) });
    seam = { offset: entry.offset, index };
    if (early.length === budget.count || (bytes += entry.value?.length ?? 0) > budget.bytes) break;
  }

  let isWhole = true;
  bytes = 0;
  for await (const entry of readBackwards(log, at, seam.offset, TAIL_OFFSETS)) {
    const run = open(entry);
    const lowest = entry.offset === seam.offset ? seam.index : 0;
    let index = run.length;
    while (index > lowest && late.length < budget.count) late.push({ isLate: true, ...run.at(--index) });
    isWhole = index === lowest && (bytes += entry.value?.length ?? 0) <= budget.bytes;
    if (!isWhole) break;
  }
  return { items: [...early, ...late.reverse()], isWhole };
}
