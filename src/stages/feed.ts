import { pickKeys, type Role } from '../batch.ts';
import { KeyReader } from '../job/key-reader.ts';
import type { Partition } from '../job/partition.ts';
import type { Joiner } from '../join/joiner.ts';
import type { Head } from '../protocol/checkpoint.ts';
import { joinedFrom } from '../protocol/journals.ts';

/** A side that has had nothing for this long is silent. A shorter gap is only the stages before it taking turns. */
const SILENT_AFTER_MS = 100;

/** Brings one side's rows from its journal to the joiner. */
export class Feed {
  readonly #reader: KeyReader;
  #hasEnded = false;
  #fedMs = Date.now();

  constructor(
    private readonly partition: Partition,
    private readonly joiner: Joiner,
    private readonly role: Role,
  ) {
    this.#reader = new KeyReader(partition.job, joinedFrom(role, partition.job.shape), partition.index);
  }

  get head(): Head {
    return this.partition.checkpoint.heads[joinedFrom(this.role, this.partition.job.shape).topic];
  }

  /** There is something to feed: rows, or the news that there are no more. */
  get isReady(): boolean {
    return this.head.rows > this.joiner.nextRow(this.role) || (this.head.ended && !this.#hasEnded);
  }

  /** When the side counts as silent, unless something comes first. */
  get silentFromMs(): number {
    return this.isReady ? Infinity : this.#fedMs + SILENT_AFTER_MS;
  }

  /** Feeds one batch. Call it only while `isReady`. */
  async feed(): Promise<void> {
    const { joiner, role } = this;
    const row = joiner.nextRow(role);
    if (row < this.head.rows) {
      const { firstRow, keys } = (await this.#reader.batchWith(row)).message;
      const skip = row - firstRow;
      joiner.feed(
        role,
        skip === 0
          ? keys
          : pickKeys(
              keys,
              Array.from({ length: keys.ids.length - skip }, (_, at) => skip + at),
            ),
      );
    }
    if (this.head.ended && joiner.nextRow(role) === this.head.rows) {
      joiner.end(role);
      this.#hasEnded = true;
    }
    this.#fedMs = Date.now();
  }
}
