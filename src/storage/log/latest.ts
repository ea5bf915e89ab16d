import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from './log.ts';
import { type LogAddress, openLog } from './open.ts';

/**
 * The log that is at an address now, for a reader that may outlive it. An embedded log whose folder has been removed
 * goes on showing what it held, and nothing of the one made in its place.
 */
export class LatestLog {
  /** For messages. */
  readonly name: string;
  #opened: Promise<{ readonly log: Log; readonly identity: number } | undefined> = Promise.resolve(undefined);

  constructor(private readonly address: LogAddress) {
    this.name = 'directory' in address ? address.directory : address.brokers.join();
  }

  /** None while there is no embedded log. Looking does not make one. */
  async current(): Promise<Log | undefined> {
    const reopen = async (opened?: { log: Log; identity: number }) => {
      const identity = this.#identity();
      if (opened?.identity === identity) return opened;
      // First, since the logs of one folder share what is open.
      await opened?.log.close();
      return identity === undefined ? undefined : { log: await openLog(this.address), identity };
    };
    this.#opened = this.#opened.then(reopen, () => reopen());
    return (await this.#opened)?.log;
  }

  async close(): Promise<void> {
    await (await this.#opened.catch(() => undefined))?.log.close();
  }

  /** No other file gets the inode of one that is still open. */
  #identity(): number | undefined {
    if (!('directory' in this.address)) return 0;
    return statSync(join(this.address.directory, 'data.mdb'), { throwIfNoEntry: false })?.ino;
  }
}
