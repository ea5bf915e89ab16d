import { closeSync, fsync, linkSync, openSync, renameSync, statSync, unlinkSync, writeFileSync } from 'node:fs';
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { BlockjoinError, hasCode, messageOf } from '../../base/errors.ts';
import type { Move, Store } from './store.ts';

/** Only a sync waits for the disk. To send each other call for a block to the thread pool would cost more than it does. */
export class FolderStore implements Store {
  constructor(private readonly root: string) {}

  addressOf(path = ''): string {
    return join(this.root, path);
  }

  stage(path: string, bytes: Buffer): Promise<void> {
    return this.#explained(async () => {
      const address = this.addressOf(path);
      const file = await inFolder(address, () => openSync(address, 'w'));
      await syncAndClose(file, () => writeFileSync(file, bytes));
    });
  }

  publish(moves: readonly Move[]): Promise<void> {
    return this.#explained(async () => {
      const addresses = moves.map((move) => ({
        ...move,
        from: this.addressOf(move.from),
        to: this.addressOf(move.to),
      }));
      for (const { from, to, replaces } of addresses)
        await inFolder(to, () => (replaces ? renameSync : moveUnlessTaken)(from, to));
      for (const folder of new Set(addresses.map(({ to }) => dirname(to)))) await syncFolder(folder);
    });
  }

  read(path: string): Promise<Buffer | undefined> {
    return this.#explained(() => unlessMissing(readFile(this.addressOf(path))));
  }

  list(folder: string): Promise<string[]> {
    return this.#explained(async () => ((await unlessMissing(readdir(this.addressOf(folder)))) ?? []).sort());
  }

  remove(path: string): Promise<void> {
    return this.#explained(() => rm(this.addressOf(path), { recursive: true, force: true, maxRetries: 3 }));
  }

  close(): void {}

  async #explained<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      if (hasCode(cause, 'ENOSPC', 'EDQUOT', 'EFBIG')) {
        const message = `There is no room left for the output ${this.root}. Free some, and run the same command again.`;
        throw new BlockjoinError('DISK_FULL', message, { cause });
      }
      const code = hasCode(cause, 'ENOENT') ? 'NOT_FOUND' : 'ACCESS_DENIED';
      throw new BlockjoinError(code, `The output ${this.root} cannot be used: ${messageOf(cause)}.`, { cause });
    }
  }
}

/** Makes a file, and its folder first where that turns out to be missing. */
async function inFolder<T>(address: string, make: () => T): Promise<T> {
  try {
    return make();
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw error;
    const firstMade = (await mkdir(dirname(address), { recursive: true })) ?? address;
    for (let made = dirname(address); made.length >= firstMade.length; made = dirname(made)) {
      await syncFolder(dirname(made));
    }
    return make();
  }
}

/** `rename` would replace what is there, and `link` refuses to. */
function moveUnlessTaken(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch (error) {
    const hasNoLinks = hasCode(error, 'EPERM', 'ENOTSUP', 'ENOSYS');
    if (!hasNoLinks && !hasCode(error, 'EEXIST')) throw error;
    // Two owners can race here, but both hold copies of one committed decision.
    if (hasNoLinks && !statSync(to, { throwIfNoEntry: false })) return renameSync(from, to);
  }
  unlinkSync(from);
}

async function syncFolder(folder: string): Promise<void> {
  if (process.platform !== 'win32') await syncAndClose(openSync(folder, 'r'));
}

async function syncAndClose(file: number, write?: () => void): Promise<void> {
  try {
    write?.();
    await promisify(fsync)(file);
  } finally {
    closeSync(file);
  }
}

async function unlessMissing<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}
