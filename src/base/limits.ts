import assert from 'node:assert';

/*
 * Every limit: what is refused, and the sizes that must fit inside one another. A number that only tunes one file's
 * work stays in that file.
 */

const KiB = 2 ** 10;
const MiB = 2 ** 20;

/* A record. */
export const MAX_RECORD_BYTES = 16 * MiB;
export const MAX_ID_BYTES = KiB;
export const MAX_COLUMNS = 50_000;
export const MAX_COLUMN_NAME_BYTES = KiB;
export const MAX_NESTING = 64;
/** In all of its lists, where blocks are Parquet. A row is written at once, at about 100 bytes a value. */
export const MAX_PARQUET_VALUES = 1_000_000;
/** The values that an attribution join's conditions need, which travel with the id. */
export const MAX_CELLS = 16;
export const MAX_CELL_BYTES = MAX_ID_BYTES;

/* A Parquet file. Columns are stored apart, so a whole row group is in memory before its first row can be read. */
export const MAX_GROUP_BYTES = 1024 * MiB;
export const MAX_GROUP_VALUES = 128_000_000;
export const MAX_PAGE_BYTES = 256 * MiB;

/* What comes out of an archive, a workbook or a Zstandard file: so much, and so many times its own size more. */
export const MAX_UNPACKED_BYTES = 64 * MiB;
export const MAX_UNPACKED_RATIO = 200;
/** An archive may hold archives and workbooks, but those may not. */
export const MAX_ARCHIVE_DEPTH = 2;
/** What has to be in memory whole: a workbook's shared strings, or JSON that is laid out column by column. */
export const MAX_HELD_BYTES = 256 * MiB;

/* Ingest. */
export const MAX_DECIMAL_DIGITS = 2000;
/** A registry's reply, and how many schemas one may refer to in all. */
export const MAX_SCHEMA_BYTES = 16 * MiB;
export const MAX_SCHEMA_REFERENCES = 1000;
/** How many of a topic's first messages may be unusable before the settings are taken to be wrong. */
export const MAX_UNUSABLE_MESSAGES = 20_000;
/** How long a `transform` may neither emit nor complete. */
export const MAX_TRANSFORM_SILENCE_MS = 300_000;

/* A job. */
export const MAX_WINDOW = 4_000_000;
/** How many `join.keys`. */
export const MAX_KEYS = 8;
export const MAX_PARTITIONS = 1024;
export const MAX_PARTIES = 8;
/** How far records may change its schema. Keys that are really data would otherwise do so without end. */
export const MAX_ADDED_COLUMNS = 1000;
export const MAX_REVISIONS = 1000;
export const MAX_BLOCK_ROWS = 1_000_000;
/** A block is cut early at this many bytes of ids, so that its messages fit the log. */
export const MAX_BLOCK_ID_BYTES = 16 * MiB;
/** And at this many bytes of either party's large records. */
export function blockBytesFor(rows: number): number {
  return Math.min(Math.max(rows * KiB, 32 * MiB), 256 * MiB);
}
/** A record is large if a full block of its like would have more than that. */
export function largeBytesFor(rows: number): number {
  return blockBytesFor(rows) / rows;
}
/** A block's rows, as they are encoded. Only a partner that does not cut blocks by bytes can bring one near it. */
export const MAX_BLOCK_BYTES = 1792 * MiB;
/** What a program may save with a tracker. Every reader of the catalog fetches all of it. */
export const MAX_SAVED_BYTES = 4 * MiB;

/* From `raw` to the other party. */
/** A packed batch of several records, on a log with no limit of its own. */
export const PACKED_BYTES = 2 * MiB;
/** How much of `raw` is read at once for records that the cache has missed. */
export const RAW_PAGE_BYTES = 4 * MiB;
/** What one batch of keys stands for. A compressed page can unpack to far more than was asked for. */
export const MAX_STRETCH_BYTES = 8 * MiB;
/** The ids in one packed batch. */
export const MAX_PACKED_ID_BYTES = 8 * MiB;
/** Of one kind, on one party's rows, in a decision. */
export const MAX_DECISION_VERDICTS = 250_000;
/** A message from the other party. */
export const MAX_EXCHANGE_BYTES = 32 * MiB;
/** In one protobuf message of ours, apart from a block's ids. Each costs far more memory than its two bytes. */
export const MAX_MESSAGE_FIELDS = 4096;
/** What the other party says of itself. */
export const MAX_STATUS_BYTES = 64 * KiB;
/** How much of a record its reject keeps. */
export const MAX_REJECT_BYTES = 24 * MiB;
export const MAX_REJECT_KEY_BYTES = 64 * KiB;

/* A log. */
/** The largest message that a log must carry, in parts if need be. */
export const MAX_MESSAGE_BYTES = 64 * MiB;
/** The largest message, with room for Kafka's framing. */
export const MAX_BATCH_BYTES = MAX_MESSAGE_BYTES + MiB;
export const MAX_FETCH_BYTES = 64 * MiB;
/** A broker's reply. A TLS alert or an HTTP reply, read as a length, is larger still. */
export const MAX_REPLY_BYTES = 256 * MiB;

/** What the workers of one thread may hold. Each is only a way to spare work: any size gives the same result. */
export const WORKER_MEMORY = {
  /** Records between `scan` and `dump`. */
  rows: 32 * MiB,
  /** Journals' messages between one stage and the next. */
  handover: 8 * MiB,
  /** What reconciliation and the scans for its blocks keep before they use the disk. */
  scratch: 12 * MiB,
  /** Buffers that wait to be used again. */
  spares: 8 * MiB,
};
/** The same for a log, and for the reader of an input. */
export const SPARE_BYTES = 20 * MiB;

assert(MAX_CELLS * MAX_CELL_BYTES + MAX_ID_BYTES < MAX_RECORD_BYTES, 'a record has room for all that is sent of it');
assert(PACKED_BYTES <= RAW_PAGE_BYTES && RAW_PAGE_BYTES <= MAX_STRETCH_BYTES, 'a page is scanned as one stretch');
assert(MAX_STRETCH_BYTES + MAX_PACKED_ID_BYTES < MAX_EXCHANGE_BYTES, 'the other party takes any batch of keys');
assert(MAX_BLOCK_ID_BYTES + 12 * MAX_BLOCK_ROWS < MAX_EXCHANGE_BYTES, 'the other party takes any block');
assert(MAX_RECORD_BYTES < MAX_REJECT_BYTES, 'a record that could be taken is kept whole when it is rejected');
assert(2 * MAX_REJECT_BYTES < MAX_MESSAGE_BYTES, 'a reject fits a message, however it is escaped');
assert(Math.max(MAX_EXCHANGE_BYTES, MAX_SAVED_BYTES) <= MAX_MESSAGE_BYTES, 'a log carries every message');
assert(MAX_FETCH_BYTES + MAX_BATCH_BYTES < MAX_REPLY_BYTES, 'a fetch may end with one batch more than it asked for');
assert(MAX_PAGE_BYTES <= MAX_GROUP_BYTES, 'a row group has room for a page');
assert(MAX_STRETCH_BYTES <= WORKER_MEMORY.rows, 'a worker can keep a stretch until its block is written');

/** A limit as people say it: `16 MiB`. */
export function mebibytes(bytes: number): string {
  return `${bytes / MiB} MiB`;
}
