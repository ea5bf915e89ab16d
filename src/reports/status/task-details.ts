import { BlockjoinError, quote } from '../../base/errors.ts';
import type { JobLog } from '../../job/job-log.ts';
import { readRange, seek } from '../../job/reading.ts';
import { parseBlockId } from '../../storage/blocks/names.ts';
import type { Entry } from '../../storage/log/log.ts';
import { readTasks, type Task } from '../../tracking/tasks.ts';

const MAX_BLOCK_IDS = 100;

export interface TaskDetails extends Task {
  /** The ids of the first blocks that it published. */
  readonly spec: Task['spec'] & { readonly blockIds: string[] };
}

/** @throws `NOT_FOUND` */
export async function findTask(sides: readonly JobLog[], id: string): Promise<TaskDetails> {
  const side = sides.find(({ partyName }) => id.startsWith(`${partyName}.`));
  const task = side && (await readTasks(side)).find((each) => each.id === id);
  if (side && task) return { ...task, spec: { ...task.spec, blockIds: await blockIdsOf(side, task) } };
  const { name, job } = sides[0].id;
  const advice = '`blockjoin tasks` lists those there are.';
  throw new BlockjoinError('NOT_FOUND', `There is no task ${quote(id)} in the job ${job} of ${name}. ${advice}`);
}

async function blockIdsOf(job: JobLog, { spec: { partition, blocks } }: Task): Promise<string[]> {
  if (!blocks) return [];
  const at = job.at('blocks', partition);
  const indexOf = ({ key }: Entry): number => parseBlockId(String(key))?.index ?? -1;
  const from = await seek(job.log, at, (entry) => indexOf(entry) <= blocks.first);
  const ids: string[] = [];
  for await (const { key } of readRange(job.log, at, { from })) {
    ids.push(String(key));
    if (ids.length === Math.min(blocks.count, MAX_BLOCK_IDS)) break;
  }
  return ids;
}
