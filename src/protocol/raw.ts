import { type Batch, ByteColumn, type Keys, type Layout } from '../base/batch.ts';
import { bisect } from '../base/bisect.ts';
import { allocate, type BufferPool, recycle } from '../base/buffers.ts';
import { hasCode, messageOf } from '../base/errors.ts';
import { crc32c } from '../records/example/crc32c.ts';
import type { SourceFormat } from '../records/messages/forms.ts';
import { layout, type Records } from '../records/records.ts';
import { atRevision, revisionOf } from '../records/schema/revisions.ts';
import { perSchema, type Schema } from '../records/schema/schema.ts';
import type { At, Entry, Message, Page } from '../storage/log/log.ts';
import { protoCodec } from './codec.ts';
import { byteColumn, keyColumns } from './wire/columns.ts';
import { converted, count, fixed32, nullable, optional, text } from './wire/field-types.ts';

/** What is framed for a registry has no place in a raw topic, where it fails as a `tf.Example`. */
export type MessageFormat = SourceFormat;

const PACKED = 'application/vnd.blockjoin.batch+protobuf';
const CONTENT_TYPES: ReadonlyMap<string, 'tfexample' | 'json' | 'packed'> = new Map([
  [PACKED, 'packed'],
  ['application/json', 'json'],
  ['application/x-protobuf', 'tfexample'],
  ['application/protobuf', 'tfexample'],
] as const);

/** The batches of one input have the same layout, and what is made ready for a CSV header serves for that very object. */
let lastLayout: { readonly json: string; readonly layout: Layout } | undefined;

function layoutIn(json: string): Layout {
  if (json !== lastLayout?.json) lastLayout = { json, layout: layout.parse(JSON.parse(json)) };
  return lastLayout.layout;
}

const PackedBatch = protoCodec('PackedBatch', {
  layout: [2, converted(text, layoutIn, JSON.stringify)],
  keys: [3, nullable(keyColumns)],
  payloads: [4, byteColumn],
  schemaChecksum: [5, fixed32],
  rejected: [6, count],
  replayed: [7, optional(count)],
});

/** That of the schema as it was fixed, plus one for each revision since. */
export function schemaChecksum(schema: Schema): number {
  return (firstChecksumOf(schema).value + revisionOf(schema) - 1) >>> 0;
}

// Never 0, which is what a batch without a checksum reads as.
const firstChecksumOf = perSchema((schema) => ({
  value: crc32c(Buffer.from(JSON.stringify(atRevision(schema, 1)))) || 1,
}));

/** @param rejected How many records went to the rejects topic in place of this batch's. */
export function packedMessage(
  { ids, times, layout, payloads }: Batch,
  checksum: number,
  rejected: number,
  pool?: BufferPool,
): Message {
  const value = PackedBatch.encode(
    { layout, keys: { ids, times }, payloads, schemaChecksum: checksum, rejected },
    pool,
  );
  return { key: null, value, contentType: PACKED };
}

/** Says that so many of a partition's rejects have been taken back. */
export function replayedMessage(replayed: number): Message {
  const nothing = {
    layout: { format: 'json' },
    keys: null,
    payloads: ByteColumn.of([]),
    schemaChecksum: 0,
    rejected: 0,
  } as const;
  return { key: null, value: PackedBatch.encode({ ...nothing, replayed }), contentType: PACKED };
}

/** Consecutive records of a raw topic that are read in the same way. */
export interface RawRun {
  readonly layout: Layout;
  readonly payloads: ByteColumn;
  /** Each record's offset, or just one where they share a message. */
  readonly offsets: readonly number[];
  /** Where the page has been used up, the key of each record's message. Null is empty. */
  readonly messageKeys?: ByteColumn;
  /** What `produce` says of a packed batch. */
  readonly packed?: {
    readonly keys: Keys | null;
    readonly schemaChecksum: number;
    readonly rejected: number;
    readonly replayed?: number;
  };
  /** Why the message, which then counts as one record, cannot be unpacked. */
  readonly fault?: string;
}

/** Splits raw messages into records. The same entries always give the same records, in the same order. */
export function unpack(entries: readonly Entry[], fallback: MessageFormat, pool?: BufferPool): RawRun[] {
  const runs: RawRun[] = [];
  for (let start = 0; start < entries.length; ) {
    const { contentType } = entries[start];
    const format = formatOf(contentType, fallback);
    let end = start + 1;
    while (format !== 'packed' && end < entries.length && entries[end].contentType === contentType) end++;
    runs.push(
      format === 'packed' ? unpackBatch(entries[start]) : gatherSingles(entries.slice(start, end), format, pool),
    );
    start = end;
  }
  return runs;
}

/** The same for a page: the records before an offset, and those from there on. Only the former are to be recycled. */
export function unpackPage(
  page: Page,
  cut: number,
  fallback: MessageFormat,
  pool: BufferPool,
): [timely: RawRun[], late: RawRun[]] {
  const { uniform } = page;
  const format = formatOf(uniform?.contentType, fallback);
  if (uniform && format !== 'packed' && uniform.offsets[uniform.offsets.length - 1] < cut) {
    const { keys: messageKeys, values: payloads } = uniform.take();
    return [[{ layout: { format }, payloads, offsets: uniform.offsets, messageKeys }], []];
  }
  const count = bisect(page.entries, ({ offset }) => offset < cut);
  return [unpack(page.entries.slice(0, count), fallback, pool), unpack(page.entries.slice(count), fallback)];
}

function formatOf(contentType: string | undefined, fallback: MessageFormat): 'tfexample' | 'json' | 'packed' {
  const stated = CONTENT_TYPES.get(contentType?.split(';')[0].trim().toLowerCase() ?? '');
  return stated ?? (fallback === 'json' ? 'json' : 'tfexample');
}

/** Gives back what `unpack` borrowed. The payloads of a packed batch are a view of its entry; the others are their own. */
export function recycleRuns(runs: readonly RawRun[]): void {
  for (const { packed, payloads } of runs) if (!packed) recycle(payloads.bytes);
}

/** The keys of a packed batch, if `produce` held its records to this very schema, at this revision or an earlier one. */
export function checkedKeys({ packed, payloads }: RawRun, schema: Schema): Keys | undefined {
  if (!packed?.schemaChecksum || packed.keys?.ids.length !== payloads.length) return undefined;
  return (schemaChecksum(schema) - packed.schemaChecksum) >>> 0 < revisionOf(schema) ? packed.keys : undefined;
}

/** @param page The one that was unpacked, if a reject is to have its message's key. */
export function recordsOfRun(run: RawRun, { topic, partition }: At, page?: Pick<Page, 'entries'>): Records {
  const { layout, payloads, offsets, packed, messageKeys } = run;
  const origin = (at: number): string =>
    `${topic} partition ${partition} offset ${packed ? `${offsets[0]} record ${at}` : offsets[at]}`;
  const key = (at: number) => {
    if (messageKeys) return messageKeys.ends[at] > messageKeys.start(at) ? messageKeys.at(at) : null;
    return page?.entries[bisect(page.entries, ({ offset }) => offset < offsets[packed ? 0 : at])]?.key;
  };
  return { layout, payloads, origin, key, rejects: [], source: topic };
}

function gatherSingles(entries: readonly Entry[], format: 'tfexample' | 'json', pool?: BufferPool): RawRun {
  const ends = new Uint32Array(entries.length);
  const offsets: number[] = [];
  let size = 0;
  for (let at = 0; at < entries.length; at++) {
    ends[at] = size += entries[at].value?.length ?? 0;
    offsets.push(entries[at].offset);
  }
  const payloads = new ByteColumn(allocate(size, pool), ends);
  entries.forEach(({ value }, at) => value && payloads.bytes.set(value, payloads.start(at)));
  return { layout: { format }, payloads, offsets };
}

function unpackBatch({ value, offset }: Entry): RawRun {
  try {
    const { layout, payloads, ...packed } = PackedBatch.decode(value);
    return { layout, payloads, offsets: [offset], packed };
  } catch (error) {
    if (!hasCode(error, 'CORRUPT')) throw error;
    const payloads = ByteColumn.of([value ?? '']);
    return { layout: { format: 'tfexample' }, payloads, offsets: [offset], fault: messageOf(error) };
  }
}
