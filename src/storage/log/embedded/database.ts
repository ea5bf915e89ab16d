import { mkdirSync, realpathSync, statfsSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Database, DatabaseOptions, Key, RootDatabase } from 'lmdb';
import { BlockjoinError, messageOf } from '../../../base/errors.ts';
import { library } from '../../../base/libraries.ts';
import { Waiters } from '../waiters.ts';
import { Bell } from './bell.ts';

/** Raise it with any change to the tables that an earlier release would misread. */
const FORMAT_VERSION = 1;
/** Left free on the disk, because even deleting from LMDB writes new pages. */
const RESERVE_BYTES = 4 << 20;
/**
 * Address space, not memory or disk, and the map grows past it. lmdb 3.5 serves a value over 16 MiB from a view of up to
 * 4 GiB of the map, which it caches by address for good: a smaller map's view would be too short for a later log there.
 */
const MAP_BYTES = 2 ** 32;

const { EACCES, EDQUOT, EFBIG, EIO, ENOSPC, EPERM, EROFS } = constants.errno;
/** LMDB reports a short write as `EIO`. */
const NO_ROOM = new Set([ENOSPC, EDQUOT, EFBIG, EIO]);
const NO_RIGHT = new Set([EACCES, EPERM, EROFS]);

interface Change {
  /** Runs inside the transaction, and returns what to do once that is on disk. */
  apply(): () => void;
  reject(reason: unknown): void;
}

/** The databases open in this thread, by real path: logs on one folder must share one, to wake each other. */
const databases = new Map<string, LogDatabase>();

/** One LMDB environment: durable transactions, and waiting for those of others. */
export class LogDatabase {
  readonly #root: RootDatabase<number, string>;
  readonly #directory: string;
  readonly #waiters = new Waiters();
  readonly #bell: Bell;
  #queue: Change[] = [];
  #users = 0;

  /** Each call must be matched by a `release`. */
  static acquire(directory: string): LogDatabase {
    try {
      mkdirSync(directory, { recursive: true });
      const path = realpathSync(directory);
      const database = databases.get(path) ?? new LogDatabase(path);
      databases.set(path, database);
      database.#users++;
      return database;
    } catch (error) {
      throw explain(error, directory);
    }
  }

  private constructor(directory: string) {
    this.#directory = directory;
    this.#root = library('lmdb').open({
      path: directory,
      noSubdir: false,
      // With overlapping syncs, a reader could act on a commit that a power cut then takes back.
      overlappingSync: false,
      maxReaders: 1024,
      mapSize: MAP_BYTES,
    });

    const format = this.table<number, string>('format');
    const version = format.get('version');
    if (version === undefined) format.putSync('version', FORMAT_VERSION);
    else if (version > FORMAT_VERSION) {
      void this.#root.close();
      const versions = `format ${version}, and this release reads up to ${FORMAT_VERSION}`;
      throw new BlockjoinError('UNSUPPORTED_VERSION', `The log at ${directory} has ${versions}. Upgrade blockjoin.`);
    }
    this.#bell = new Bell(join(directory, 'bell'), () => this.wake());
  }

  table<V, K extends Key>(name: string, options: DatabaseOptions = {}): Database<V, K> {
    return this.#root.openDB<V, K>(name, options);
  }

  /** Looks at the latest commit, whichever process made it. */
  view<T>(look: () => T): T {
    try {
      this.#root.resetReadTxn();
      return look();
    } catch (error) {
      throw explain(error, this.#directory);
    }
  }

  /** Applies all of `change` or, if it throws, none. The changes of one turn of the event loop share a disk sync. */
  update<T>(change: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      const apply = () => {
        const result = this.#root.transactionSync(change);
        return () => resolve(result);
      };
      if (this.#queue.push({ apply, reject }) === 1) setImmediate(() => this.#flush());
    });
  }

  /** Refuses a write before LMDB fails at it, which it would report on standard error. */
  checkRoom(bytes: number): void {
    const { bavail, bsize } = statfsSync(this.#directory);
    if (bavail * bsize < bytes + RESERVE_BYTES) throw diskFull(this.#directory);
  }

  wait(isReady: () => boolean, waitMs: number, signal?: AbortSignal): Promise<void> {
    return this.view(() => this.#waiters.wait(isReady, waitMs, signal));
  }

  /** Has every waiter look again. */
  wake(): void {
    if (this.#waiters.size > 0) this.view(() => this.#waiters.check());
  }

  async release(): Promise<void> {
    this.#flush();
    if (--this.#users > 0) return;
    this.#bell.close();
    databases.delete(this.#directory);
    await this.#root.close();
  }

  /** Synchronous, because LMDB's background commits cost more CPU and fail with unhandled rejections. */
  #flush(): void {
    const changes = this.#queue;
    if (changes.length === 0) return;
    this.#queue = [];

    try {
      const outcomes = this.#root.transactionSync(() => changes.map((change) => this.#attempt(change)));
      for (const settle of outcomes) settle();
    } catch (error) {
      for (const change of changes) change.reject(explain(error, this.#directory));
    }
    this.wake();
    this.#bell.ring();
  }

  #attempt(change: Change): () => void {
    try {
      return change.apply();
    } catch (error) {
      return () => change.reject(explain(error, this.#directory));
    }
  }
}

function diskFull(directory: string, cause?: unknown): BlockjoinError {
  const advice = 'Free some space and run the same command again.';
  return new BlockjoinError('DISK_FULL', `The disk has no room for the log at ${directory}. ${advice}`, { cause });
}

function explain(cause: unknown, directory: string): unknown {
  const errno = errnoOf(cause);
  if (errno === undefined) return cause;
  if (NO_ROOM.has(errno)) return diskFull(directory, cause);

  const message = `Cannot use ${directory} as a log: ${messageOf(cause)}`;
  return new BlockjoinError(NO_RIGHT.has(errno) ? 'ACCESS_DENIED' : 'CORRUPT', message, { cause });
}

/** LMDB puts the number in `code`, and Node its negative in `errno`. */
function errnoOf(error: unknown): number | undefined {
  if (!(error instanceof Error)) return undefined;
  if ('code' in error && typeof error.code === 'number') return error.code;
  return 'errno' in error && typeof error.errno === 'number' ? -error.errno : undefined;
}
