import { recycle } from '../../base/buffers.ts';
import { getUint32, putUint32 } from '../../base/bytes.ts';
import { bytesOfLarge, rowOfLarge } from '../../protocol/large-rows.ts';
import type { Decision } from '../../protocol/messages.ts';
import type { Scratch, Spill } from '../../storage/scratch/spill.ts';

const BUCKET_ROWS = 8192;
/** A row's place in its bucket, the leader, the size as a power of two, and the ballot in two words. */
const VOTE_BYTES = 12;
const HIGH_WORD = 2 ** 32;
/** A spill's file only grows, so it is replaced once this much more has gone into it than it holds. */
const MAX_WASTE_BYTES = 256 << 20;

/** A ballot is 0 until it is cast. Then it is one of these, or `PAIRED` plus the leader's row. */
const [UNMATCHED, DUPLICATE, PAIRED] = [1, 2, 3];

/** A row of the follower that every leader has a partner for. */
export interface Common {
  readonly row: number;
  readonly leaderRows: readonly number[];
  /** The size of the largest of these records, if that is too large for a full block of them. Otherwise 0. */
  readonly largeBytes: number;
}

/** Neighbouring rows of the follower on which every leader's join has decided, in rising order. */
export interface Count {
  readonly common: Common[];
  readonly unmatched: number[];
  readonly duplicates: number[];
  /** For each leader, its rows whose partners are among the last two. */
  readonly freed: number[][];
}

/** What each leader's join has decided on the follower's rows, kept until all have. It goes to disk if it grows. */
export class Votes {
  #spill: Spill;
  readonly #touched = new Set<number>();
  readonly #bytes = { held: 0, written: 0 };

  constructor(
    private readonly scratch: Scratch,
    private readonly leaders: number,
  ) {
    this.#spill = scratch.spill();
  }

  /** How many calls of `count` it takes to see every new vote. */
  get uncounted(): number {
    return this.#touched.size;
  }

  /** @param isOpen Which of the follower's rows still need a vote. */
  cast(leader: number, decision: Decision, isOpen: (row: number) => boolean): void {
    const { joined, unmatched, duplicates } = decision.follower;
    const [own, theirs] = [powersOf(decision.follower.large), powersOf(decision.leader.large)];
    joined.forEach((row, at) => {
      const partner = decision.leader.joined[at];
      const power = own.size + theirs.size > 0 ? Math.max(own.get(row) ?? 0, theirs.get(partner) ?? 0) : 0;
      if (isOpen(row)) this.#write(row, leader, PAIRED + partner, power);
    });
    for (const row of unmatched) if (isOpen(row)) this.#write(row, leader, UNMATCHED, 0);
    for (const row of duplicates) if (isOpen(row)) this.#write(row, leader, DUPLICATE, 0);
    this.#spill.settle();
  }

  /** Takes out the rows that have all their votes, lowest first. */
  *count(): Generator<Count> {
    for (const bucket of [...this.#touched].sort((a, b) => a - b)) {
      this.#touched.delete(bucket);
      yield this.#countBucket(bucket);
    }
    if (this.#bytes.written > 2 * this.#bytes.held + MAX_WASTE_BYTES) this.#renewSpill();
  }

  close(): void {
    this.#spill.close();
  }

  #write(row: number, leader: number, ballot: number, power: number): void {
    const bucket = Math.floor(row / BUCKET_ROWS);
    const out = this.#spill.writer(bucket);
    const at = out.claim(VOTE_BYTES);
    putUint32(out.bytes, at, (row - bucket * BUCKET_ROWS) | (leader << 16) | (power << 24));
    putUint32(out.bytes, at + 4, ballot);
    putUint32(out.bytes, at + 8, ballot / HIGH_WORD);
    this.#touched.add(bucket);
    this.#bytes.held += VOTE_BYTES;
    this.#bytes.written += VOTE_BYTES;
  }

  #countBucket(bucket: number): Count {
    const { leaders } = this;
    const votes = this.#spill.take(bucket);
    const ballots = new Float64Array(BUCKET_ROWS * leaders);
    const [cast, powers] = [new Uint8Array(BUCKET_ROWS), new Uint8Array(BUCKET_ROWS)];
    const placeAt = (at: number): number => votes[at] | (votes[at + 1] << 8);
    for (let at = 0; at < votes.length; at += VOTE_BYTES) {
      const place = placeAt(at);
      const [low, high] = [getUint32(votes, at + 4), getUint32(votes, at + 8)];
      ballots[place * leaders + votes[at + 2]] = low + high * HIGH_WORD;
      powers[place] = Math.max(powers[place], votes[at + 3]);
      cast[place]++;
    }

    let keptBytes = 0;
    for (let at = 0; at < votes.length; at += VOTE_BYTES) {
      if (cast[placeAt(at)] === leaders) continue;
      this.#spill.writer(bucket).write(votes, at, at + VOTE_BYTES);
      keptBytes += VOTE_BYTES;
    }
    this.#bytes.held += keptBytes - votes.length;
    this.#bytes.written += keptBytes;
    recycle(votes);
    this.#spill.settle();

    const count: Count = {
      common: [],
      unmatched: [],
      duplicates: [],
      freed: Array.from({ length: leaders }, () => []),
    };
    for (let place = 0; place < BUCKET_ROWS; place++) {
      if (cast[place] < leaders) continue;
      const [row, leaderRows]: [number, number[]] = [bucket * BUCKET_ROWS + place, []];
      for (let leader = 0; leader < leaders; leader++) leaderRows.push(ballots[place * leaders + leader] - PAIRED);
      if (leaderRows.every(isRow)) {
        count.common.push({ row, leaderRows, largeBytes: powers[place] && 2 ** powers[place] });
        continue;
      }
      (leaderRows.includes(DUPLICATE - PAIRED) ? count.duplicates : count.unmatched).push(row);
      leaderRows.forEach((partner, leader) => isRow(partner) && count.freed[leader].push(partner));
    }
    return count;
  }

  #renewSpill(): void {
    const old = this.#spill;
    this.#spill = this.scratch.spill();
    for (const bucket of old.numbers()) {
      this.#spill.writer(bucket).write(old.take(bucket));
      this.#spill.settle();
    }
    old.close();
    this.#bytes.written = this.#bytes.held;
  }
}

const isRow = (partner: number): boolean => partner >= 0;

function powersOf(large: readonly number[] = []): Map<number, number> {
  return new Map(large.map((each) => [rowOfLarge(each), Math.log2(bytesOfLarge(each))]));
}
