import { createHash } from 'node:crypto';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { JobLog } from '../job/job-log.ts';
import type { Source } from '../protocol/events.ts';

/* A task's temporary folders on this machine. Their names say whose they are, so another process can free them. */

export function makeTaskFolder(job: JobLog, source: Source): Promise<string> {
  return mkdtemp(join(tmpdir(), `${prefixOf(job, source)}${source.taskVersion}-`));
}

/** Removes those of this version of the task and of earlier ones. A later version may be at work in its own. */
export async function removeTaskFolders(job: JobLog, source: Source): Promise<void> {
  const prefix = prefixOf(job, source);
  for (const name of await readdir(tmpdir())) {
    if (name.startsWith(prefix) && Number.parseInt(name.slice(prefix.length), 10) <= source.taskVersion) {
      await rm(join(tmpdir(), name), { recursive: true, force: true });
    }
  }
}

/** A digest, so that no name that a user chose becomes part of a path. */
function prefixOf(job: JobLog, { partyId, component, taskId }: Source): string {
  const task = JSON.stringify([job.created.instance, partyId, component, taskId]);
  return `blockjoin-task-${createHash('sha256').update(task).digest('hex').slice(0, 16)}-`;
}
