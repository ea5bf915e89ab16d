/*
 * A message that is too large for its topic goes as several. One of them, the anchor, has the message's key, and its
 * offset and time are the message's. `docs/topics.md` has the format.
 */
import { randomUUID } from 'node:crypto';
import { BlockjoinError } from '../../../base/errors.ts';
import { MAX_MESSAGE_BYTES } from '../../../base/limits.ts';
import type { At, Entry, Message } from '../log.ts';
import { headersSizeOf, nameOf, sizeOf } from '../rules.ts';

const PART = 'application/vnd.blockjoin.part';
const PARAMETERS = /^; id=([\w-]+); index=(\d+); count=(\d+); anchor=(first|last)(?:; type=(.*))?$/s;
/** The most that being a part adds to a key and a content type. */
const OVERHEAD_BYTES = 160;

/**
 * In a transaction the anchor comes `first`, so whatever keeps it keeps the rest. Outside one it comes `last`, so a
 * writer that dies halfway has written no message.
 */
export type Anchoring = 'first' | 'last';

export interface Part {
  readonly id: string;
  readonly index: number;
  readonly count: number;
  readonly anchoring: Anchoring;
  readonly isAnchor: boolean;
  /** The whole message's. */
  readonly contentType: string | undefined;
}

/** What counts against a topic's limit. */
export function weightOf(message: Message): number {
  return sizeOf(message) + Buffer.byteLength(message.contentType ?? '') + headersSizeOf(message);
}

/** The parts' values are views of the message's. */
export function split(at: At, message: Message, partBytes: number, anchoring: Anchoring): Message[] {
  const { key, value, contentType } = message;
  const room = partBytes - OVERHEAD_BYTES - weightOf({ ...message, value: null });
  if (!value || room <= 0) {
    throw new BlockjoinError(
      'TOO_LARGE',
      `A message for ${nameOf(at)} does not fit ${partBytes} bytes, even in parts.`,
    );
  }
  const id = randomUUID().slice(-12);
  const count = Math.ceil(value.length / room);
  const type = contentType === undefined ? '' : `; type=${contentType}`;
  // Compaction lets a transaction's parts replace those of the message before. Other parts must replace nothing,
  // since their message may never be completed.
  const keyOf = (index: number) =>
    key && Buffer.concat([key, Buffer.from(anchoring === 'first' ? `\0${index}` : `\0${id}.${index}`)]);
  return Array.from({ length: count }, (_, index) => ({
    key: index === anchorIndex(anchoring, count) ? key : keyOf(index),
    value: value.subarray(index * room, (index + 1) * room),
    contentType: `${PART}; id=${id}; index=${index}; count=${count}; anchor=${anchoring}${type}`,
  }));
}

export function partOf({ contentType: header }: Pick<Message, 'contentType'>): Part | undefined {
  const match = header?.startsWith(PART) && PARAMETERS.exec(header.slice(PART.length));
  if (!match) return undefined;
  const [index, count] = [Number(match[2]), Number(match[3])];
  const anchoring = match[4] === 'first' ? 'first' : 'last';
  const isAnchor = index === anchorIndex(anchoring, count);
  return index < count ? { id: match[1], index, count, anchoring, isAnchor, contentType: match.at(5) } : undefined;
}

function anchorIndex(anchoring: Anchoring, count: number): number {
  return anchoring === 'first' ? 0 : count - 1;
}

/** The parts of one message, as they are found. */
export class Assembly {
  readonly #values = new Map<number, Buffer>();
  #bytes = 0;
  /** The lowest and the highest offset of those found. */
  first = Infinity;
  last = -1;

  constructor(
    readonly anchor: Entry,
    readonly part: Part,
  ) {}

  get isWhole(): boolean {
    return this.#values.size === this.part.count;
  }

  /** @returns Whether the entry is a part of this message. */
  add(entry: Entry, part = partOf(entry)): boolean {
    if (part?.id !== this.part.id || part.count !== this.part.count || !entry.value) return false;
    if (this.#values.has(part.index) || this.#bytes + entry.value.length > MAX_MESSAGE_BYTES) return true;
    this.#values.set(part.index, entry.value);
    this.#bytes += entry.value.length;
    this.first = Math.min(this.first, entry.offset);
    this.last = Math.max(this.last, entry.offset);
    return true;
  }

  whole(): Entry {
    const values = [...this.#values].sort(([a], [b]) => a - b).map(([, value]) => value);
    return { ...this.anchor, value: Buffer.concat(values), contentType: this.part.contentType };
  }
}
