import { mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { RootDatabase } from 'lmdb';
import { library } from '../../base/libraries.ts';
import type { SortedStore } from '../../join/structures/sorted-store.ts';
import { noRoom, unusableFolder } from './faults.ts';

/** LMDB reports a full disk in several ways, so no batch starts with less room than this. */
const RESERVE_BYTES = 64 << 20;

/**
 * A sorted store in an LMDB file that has no name, and so goes with the process. Nothing is synced. A batch holds the
 * pages that it changes in memory; all others are the system's to evict.
 */
export class DiskStore implements SortedStore {
  readonly #database = namelessDatabase();

  batch<T>(work: () => T): T {
    const { bavail, bsize } = statfsSync(tmpdir());
    if (bavail * bsize < RESERVE_BYTES) throw noRoom();
    return this.#database.transactionSync(work);
  }

  put(key: Buffer, value: Buffer): void {
    this.#database.putSync(key, value);
  }

  get(key: Buffer): Buffer | undefined {
    return this.#database.getBinaryFast(key);
  }

  delete(key: Buffer): void {
    this.#database.removeSync(key);
  }

  keys(from: Buffer, to: Buffer): Iterable<Buffer> {
    return this.#database.getKeys({ start: from, end: to, reverse: from.compare(to) > 0 });
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}

function namelessDatabase(): RootDatabase<Buffer, Buffer> {
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), 'blockjoin-'));
    // With `useWritemap`, which would be faster, lmdb 3.5 fails an assertion once pages are freed.
    return library('lmdb').open({
      path: folder,
      noSubdir: false,
      noSync: true,
      overlappingSync: false,
      keyEncoding: 'binary',
      encoding: 'binary',
    });
  } catch (cause) {
    throw unusableFolder(cause);
  } finally {
    if (folder) rmSync(folder, { recursive: true });
  }
}
