import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { afterAll, describe, expect, test } from 'vitest';
import { LogDatabase } from '../../src/storage/log/embedded/database.ts';
import { openLog } from '../../src/storage/log/open.ts';
import { keepsTheContract } from './contract.ts';
import {
  awaitTexts,
  closeAfterTest,
  eventually,
  FOREVER_MS,
  message,
  messages,
  newTopic,
  readAll,
  readTexts,
  uniqueName,
  withCode,
} from './fixtures.ts';
import { ACTOR, outlivesProcesses, startActor } from './processes.ts';

const root = mkdtempSync(join(tmpdir(), 'blockjoin-log-'));
afterAll(() => rmSync(root, { recursive: true }));

const newAddress = () => ({ directory: join(root, uniqueName()) });
const open = async (address: { directory: string }) => closeAfterTest(await openLog(address));

const shared = newAddress();
keepsTheContract(() => openLog(shared));
describe('processes', () => outlivesProcesses(shared, 1000));

describe('sharing a folder', () => {
  test('what was written is there after reopening', async () => {
    const address = newAddress();
    const first = await open(address);
    const at = await newTopic(first);
    await first.append(at, messages('kept'));
    await first.close();

    await expect(first.bounds(at)).rejects.toThrow('has been closed');
    expect(await readTexts(await open(address), at)).toEqual(['kept']);
  });

  test('two paths to one folder are one log, and closing one leaves the other open', async () => {
    const [address, link] = [newAddress(), newAddress()];
    const direct = await open(address);
    symlinkSync(address.directory, link.directory);
    const linked = await open(link);
    const at = await newTopic(direct);
    const waiting = awaitTexts(linked, at, 0);
    await direct.append(at, messages('news'));
    await direct.close();

    expect(await waiting).toEqual(['news']);
    expect(await readTexts(linked, at)).toEqual(['news']);
  });

  test('a waiting reader gets all that processes and threads append at once, while the file grows under it', async () => {
    const address = newAddress();
    const log = await open(address);
    const at = await newTopic(log);
    const script = { part: 'appender', address, name: at.topic };
    const inThread = `import('tsx/esm/api').then(({ tsImport }) => tsImport('${ACTOR.href}', '${ACTOR.href}'))`;
    const exits = [1, 2].flatMap(() => [
      startActor(script).exited,
      once(new Worker(inThread, { eval: true, workerData: script }), 'exit').then(([code]) => code),
    ]);

    const counts = Array(50).fill(0);
    for (let next = 0; next < 200; ) {
      const page = await log.read(at, next, { waitMs: FOREVER_MS });
      for (const { value } of page.entries) counts[value.at(-1)]++;
      next = page.next;
    }
    expect(counts).toEqual(Array(50).fill(4));
    expect(await Promise.all(exits)).toEqual([0, 0, 0, 0]);
  });

  test('a killed member loses its partitions at once, however long its lease', async () => {
    const name = uniqueName();
    const { child, lines, exited } = startActor({ part: 'member', address: shared, name, timeoutMs: FOREVER_MS });
    await eventually(() => expect(lines).toEqual(['[0,1]']));
    child.kill('SIGKILL');
    await exited;

    const rerun = await (await open(shared)).share(name, { member: 'rerun', partitions: 2, timeoutMs: FOREVER_MS });
    expect([await rerun.owns(0), await rerun.owns(1)]).toEqual([true, true]);
  });

  test('a commit that fails does not take down those that shared its disk sync', async () => {
    const log = await open(shared);
    const at = await newTopic(log);
    const writer = await log.writer(uniqueName());
    const halfBad = [at, { ...at, partition: 1 }].map((place) => ({ at: place, messages: messages('lost') }));
    await Promise.allSettled([log.append(at, messages('a')), writer.commit(halfBad), log.append(at, messages('b'))]);

    expect(await readTexts(log, at)).toEqual(['a', 'b']);
  });
});

describe('the disk', () => {
  test('a compacted topic holds one message a key, and reuses the space of the others', async () => {
    const address = newAddress();
    const log = await open(address);
    const at = await newTopic(log, { compacted: true });
    await log.append(at, [message('once', 'still')]);
    for (let count = 0; count < 300; count++) await log.append(at, [message('x'.repeat(100_000), 'busy')]);

    expect((await readAll(log, at)).map(({ offset }) => offset)).toEqual([0, 300]);
    expect(statSync(join(address.directory, 'data.mdb')).size).toBeLessThan(3_000_000);
  });

  test('the view that holds a large value is never too short for a later log at the same address', async () => {
    const database = LogDatabase.acquire(newAddress().directory);
    const table = database.table('values', { encoding: 'binary' });
    await database.update(() => table.putSync('large', Buffer.alloc(17 << 20)));
    const { byteLength } = database.view(() => table.getBinaryFast('large')).buffer;
    await database.release();

    expect(byteLength).toBe(2 ** 32 - 1);
  });

  test('a write with no room is DISK_FULL, and the log carries on once there is room', async () => {
    const address = newAddress();
    const log = await open(address);
    const at = await newTopic(log, { partitions: 2 });
    const withSmallFiles = ['sh', '-c', 'ulimit -f 8000 && exec "$@"', 'sh'];
    const { lines, exited } = startActor({ part: 'counter', address, name: at.topic }, withSmallFiles);
    await exited;

    expect(lines).toContain('DISK_FULL');
    await log.append(at, messages('more'));
    expect(await readAll(log, at)).toHaveLength(lines.filter((line) => /^\d+$/.test(line)).length + 1);
  });

  test('a log from a later release is refused', async () => {
    const address = newAddress();
    const later = LogDatabase.acquire(address.directory);
    await later.update(() => later.table('format').putSync('version', 2));
    await later.release();

    await expect(openLog(address)).rejects.toMatchObject(withCode('UNSUPPORTED_VERSION', 'Upgrade'));
  });

  test('a data file that is not a log is CORRUPT', async () => {
    const address = newAddress();
    mkdirSync(address.directory);
    writeFileSync(join(address.directory, 'data.mdb'), 'not a database '.repeat(2000));

    await expect(openLog(address)).rejects.toMatchObject(withCode('CORRUPT', address.directory));
  });
});
