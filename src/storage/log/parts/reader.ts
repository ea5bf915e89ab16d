import { hasCode } from '../../../base/errors.ts';
import { type At, type Bounds, DEFAULT_PAGE_BYTES, type Entry, type Log, type Page, type ReadOptions } from '../log.ts';
import { nameOf, sizeOf, truncated } from '../rules.ts';
import { Assembly, partOf } from './part.ts';

/**
 * What became of an anchor.
 * - An entry: the whole message or, if its parts were never written, the anchor itself, for its reader to refuse.
 * - `pending`: the rest lies behind an open transaction.
 * - `replaced`: compaction has taken parts, so a later message has the key.
 * - `trimmed`: the partition now starts among its parts.
 */
type Found = { readonly entry: Entry; readonly next?: number } | 'pending' | 'replaced' | 'trimmed';

/** Puts messages together. A read from any offset gives exactly those whose anchors lie at or after it. */
export class PartReader {
  /** Where a trim cut into a message: while the partition starts at `start`, what can be read starts `after` that one. */
  readonly #cuts = new Map<string, { start: number; after: number }>();

  constructor(private readonly log: Log) {}

  async read(at: At, from: number, options: ReadOptions = {}): Promise<Page> {
    const page = await this.log.read(at, from, options);
    if (!(page.uniform ? [page.uniform] : page.entries).some((each) => partOf(each))) return page;

    const { end, release } = page;
    const entries: Entry[] = [];
    let { next } = page;
    let room = options.maxBytes ?? DEFAULT_PAGE_BYTES;
    for (const [entry, assembly] of sortOut(page.entries)) {
      const isFirst = entries.length === 0;
      if (room <= 0 && !isFirst) return { entries, next: entry.offset, end, release };
      let found: Found = { entry };
      if (assembly?.part.anchoring === 'first') found = await this.#ahead(at, assembly, page, isFirst ? options : {});
      else if (assembly) found = await this.#behind(at, assembly, from);

      if (found === 'trimmed' && isFirst) throw truncated(at, from, { start: entry.offset + 1, end });
      if (found === 'trimmed' || found === 'pending') return { entries, next: entry.offset, end, release };
      if (found === 'replaced') continue;
      entries.push(found.entry);
      next = Math.max(next, found.next ?? 0);
      if (assembly) room -= sizeOf(found.entry);
    }
    return { entries, next, end: Math.max(end, next), release };
  }

  async bounds(at: At): Promise<Bounds> {
    const { start, end } = await this.log.bounds(at);
    const cut = this.#cuts.get(nameOf(at));
    return { start: cut?.start === start ? cut.after : start, end };
  }

  /** The offset to keep from, so as to keep all of the message at `offset`. */
  async beginningOf(at: At, offset: number): Promise<number> {
    try {
      const [, assembly] = sortOut((await this.log.read(at, offset, { maxBytes: 1 })).entries).at(0) ?? [];
      if (assembly?.part.anchoring !== 'last') return offset;
      await this.#behind(at, assembly, offset);
      return Math.min(offset, assembly.first);
    } catch (error) {
      if (hasCode(error, 'TRUNCATED', 'ACCESS_DENIED')) return offset;
      throw error;
    }
  }

  async #ahead(at: At, assembly: Assembly, page: Page, { waitMs, signal }: ReadOptions): Promise<Found> {
    const { anchor } = assembly;
    let isAlone = true;
    let isReplaced = page.entries.some((entry) => replaces(entry, anchor));
    for (let offset = page.next, isStuck = false; !assembly.isWhole; ) {
      const { entries, next } = await this.log.read(at, offset, isStuck ? { waitMs, signal } : {});
      for (const entry of entries) {
        if (!assembly.isWhole && !assembly.add(entry)) isAlone = false;
        isReplaced ||= replaces(entry, anchor);
      }
      if (next === offset && offset >= (await this.log.end(at))) return isReplaced ? 'replaced' : { entry: anchor };
      if (next === offset && isStuck) return 'pending';
      isStuck = next === offset;
      offset = next;
    }
    // With nothing else among the parts, the next read need not fetch them again.
    return { entry: assembly.whole(), next: isAlone ? assembly.last + 1 : undefined };
  }

  async #behind(at: At, assembly: Assembly, from: number): Promise<Found> {
    if (assembly.isWhole) return { entry: assembly.whole() };
    const { anchor, part } = assembly;
    const { start } = await this.log.bounds(at);
    for (let to = from, step = part.count; to > start; to -= step, step *= 4) {
      for await (const entry of entriesBetween(this.log, at, Math.max(start, to - step), to)) assembly.add(entry);
      if (assembly.isWhole) return { entry: assembly.whole() };
    }
    if (anchor.key) return 'replaced';
    if (start === 0) return { entry: anchor };
    this.#cuts.set(nameOf(at), { start, after: anchor.offset + 1 });
    return 'trimmed';
  }
}

/** The entries that stand for messages, each anchor with those of its parts that are here. */
function sortOut(entries: readonly Entry[]): [Entry, Assembly | undefined][] {
  const read = entries.map((entry) => ({ entry, part: partOf(entry) }));
  const messages: [Entry, Assembly | undefined][] = [];
  const byId = new Map<string, typeof read>();
  for (const each of read) {
    if (each.part && !byId.get(each.part.id)?.push(each)) byId.set(each.part.id, [each]);
  }
  for (const { entry, part } of read) {
    if (!part) messages.push([entry, undefined]);
    if (!part?.isAnchor) continue;
    const assembly = new Assembly(entry, part);
    for (const each of byId.get(part.id) ?? []) assembly.add(each.entry, each.part);
    messages.push([entry, assembly]);
  }
  return messages;
}

function replaces({ key, offset }: Entry, anchor: Entry): boolean {
  return offset > anchor.offset && key !== null && anchor.key?.equals(key) === true;
}

/** It stops at an open transaction. */
export async function* entriesBetween(log: Log, at: At, from: number, to: number): AsyncGenerator<Entry> {
  for (let offset = from; offset < to; ) {
    const { entries, next } = await log.read(at, offset);
    yield* entries.filter((entry) => entry.offset < to);
    if (next === offset) return;
    offset = next;
  }
}
