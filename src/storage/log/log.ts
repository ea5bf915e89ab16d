import type { ByteColumn } from '../../base/batch.ts';

/** Roughly the most that a read returns, unless it asks otherwise. */
export const DEFAULT_PAGE_BYTES = 1 << 20;

export interface At {
  readonly topic: string;
  readonly partition: number;
}

export interface Message {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  /** The `content-type` header, the only one that blockjoin reads. */
  readonly contentType?: string;
  /** Further headers, for other clients. A log need not give them back. */
  readonly headers?: Readonly<Record<string, string>>;
  /** For a reader that knows no parts: what to write in place of this message if it is too large for its topic. */
  readonly standIn?: () => Message;
}

export interface Entry extends Message {
  /** Offsets rise, with gaps. */
  readonly offset: number;
  /** When it arrived in the log. On a Kafka topic that is not ours, whichever time the topic keeps. */
  readonly timestampMs: number;
}

export interface Write {
  readonly at: At;
  readonly messages: readonly Message[];
}

/** The entries of a page, where all have one content type. */
export interface Uniform {
  readonly contentType: string | undefined;
  readonly offsets: readonly number[];
  /** The size of their values. */
  readonly bytes: number;
  /**
   * Once only, and in place of the page's `entries`, which it may overwrite. Null is empty, and no other key is. The
   * caller may recycle the values, and the page's `release` leaves them alone.
   */
  take(): { readonly keys: ByteColumn; readonly values: ByteColumn };
}

export interface Page {
  /** Committed entries only, in order. May be empty even though `next` has moved. */
  readonly entries: readonly Entry[];
  /** A log may offer this for many entries. A reader that makes do with it spares an object for each. */
  readonly uniform?: Uniform;
  /** Where to read next. */
  readonly next: number;
  /**
   * The partition's end when it was read, open transactions included. `next >= end` means caught up, but only as a hint:
   * just after an election this can lie before entries that are committed (KIP-207). {@link Log.end} never does.
   */
  readonly end: number;
  /** Lets the log use the entries' memory again. A reader of much data calls it, once, when it has done with them. */
  readonly release?: () => void;
}

export interface Bounds {
  /** The first offset that is kept. */
  readonly start: number;
  /** The next offset to be given out. */
  readonly end: number;
}

export interface ReadOptions {
  /** How long to wait when there is nothing at `from`; the page may come back empty sooner. Default: not at all. */
  readonly waitMs?: number;
  /** Roughly the most to return, though always something if there is something. Default: 1 MiB. */
  readonly maxBytes?: number;
  /** Ends a wait early, with an empty page. */
  readonly signal?: AbortSignal;
}

export interface Topic {
  readonly name: string;
  readonly partitions: number;
  /** Only the latest message of each key need be kept. Every message must have a key. */
  readonly compacted?: boolean;
}

export interface Writer {
  /**
   * Adds all of `writes` or none, durably. One call at a time. After any rejection the outcome is unknown and this
   * writer is spent: take a new one and read what the log holds. The entries may become readable a moment after
   * this resolves, partition by partition; until then a page there has `next < end`.
   * @throws `FENCED` once another holder of the same id exists, unless there is nothing to write.
   */
  commit(writes: readonly Write[]): Promise<void>;
  close(): Promise<void>;
}

export interface WriterOptions {
  /** No other process can ever hold this id. So where the log has forgotten an idle writer, it may just go on. */
  readonly unshared?: boolean;
}

export interface ShareOptions {
  /** Names this member to the others and to `members`. */
  readonly member: string;
  readonly partitions: number;
  /** A member that is silent for this long loses its partitions. */
  readonly timeoutMs: number;
  /** The topic whose partitions the log's own tools show as each member's. */
  readonly topic?: string;
}

/** A place in a group that shares out partitions. It is a hint: only {@link Log.writer} gives safety. */
export interface Membership {
  /** This member's partitions, each time they change. Outlasts outages, and ends after `leave`. */
  readonly assignments: AsyncIterable<readonly number[]>;
  /**
   * Asks the group afresh whether the partition is this member's. False when it cannot tell, as in an outage or a
   * rebalance, which may end with no change of `assignments`: ask again.
   */
  owns(partition: number): Promise<boolean>;
  /** Shows the log's own tools the next offset that the group will read. Nothing depends on it, and it never rejects. */
  notePosition(at: At, offset: number): Promise<void>;
  leave(): Promise<void>;
}

export interface Member {
  readonly member: string;
  readonly partitions: readonly number[];
}

/** A message that is too large for its topic goes in parts, which readers of this release put together unseen. */
export interface Parts {
  /** The size, with key and content type, that a writer should keep to where it has the choice. */
  readonly wholeBytes: number;
  /** Asked before a message goes in parts. If not, it goes whole or fails with `TOO_LARGE`. Default: always. */
  mayUse: (topic: string) => Promise<boolean>;
  /** For a client that knows no parts: has topics take whole messages of any size, as far as the log permits. */
  widen(topics: readonly string[]): Promise<void>;
}

/**
 * Partitioned topics with transactions: Kafka, or the embedded log.
 *
 * Methods reject within seconds with a `BlockjoinError`: `UNREACHABLE` (worth trying again), `ACCESS_DENIED`,
 * `NOT_FOUND` (no such topic), `TOO_LARGE`, `DISK_FULL`, `CORRUPT` or `BROKER_REFUSED`.
 */
export interface Log {
  /** Where the log is, for messages. Holds no secret. */
  readonly address: string;
  /** Only where the log limits the size of a message. */
  readonly parts?: Parts;

  /** @throws `TRUNCATED`, naming the offsets, if `from` lies outside what the partition holds. */
  read(at: At, from: number, options?: ReadOptions): Promise<Page>;
  bounds(at: At): Promise<Bounds>;
  /** The `end` of the bounds. All that was committed before this call lies before it. */
  end(at: At): Promise<number>;
  /** An offset before which no entry has a timestamp from this time on, where the log can tell without a scan. */
  firstSince?(at: At, timestampMs: number): Promise<number | undefined>;
  /** Durable, in order and at least once. */
  append(at: At, messages: readonly Message[]): Promise<void>;
  /** Fences earlier holders of `id`, and settles a transaction that they left open. */
  writer(id: string, options?: WriterOptions): Promise<Writer>;

  share(group: string, options: ShareOptions): Promise<Membership>;
  /** The live members of a group; none if there is no such group. In mid-rebalance they may have no partitions. */
  members(group: string): Promise<Member[]>;

  /** Creates those that are missing, never to expire by time, and waits until all can be used. */
  createTopics(topics: readonly Topic[]): Promise<void>;
  /** Every topic that this client may see. */
  listTopics(): Promise<string[]>;
  /** @throws `NOT_FOUND` or `ACCESS_DENIED`, which it tells apart. */
  partitionCount(topic: string): Promise<number>;
  /**
   * For those that exist, what tells each from an earlier or a later topic of the same name. It is empty where the log
   * cannot say.
   */
  topicIds(names: readonly string[]): Promise<Map<string, string>>;
  /** Deletes the entries before an offset, or all if it lies past the end. Not for compacted topics. */
  trim(at: At, before: number): Promise<void>;
  /** Removes those that exist. */
  removeTopics(names: readonly string[]): Promise<void>;

  /** Leaves its groups, and ends waiting reads with an empty page. */
  close(): Promise<void>;
}
