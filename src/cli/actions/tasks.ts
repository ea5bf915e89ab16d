import { partyIn, titleOf } from '../../base/roles.ts';
import { ageOf } from '../../reports/status/age.ts';
import { pickJob } from '../../reports/status/jobs.ts';
import { findTask, type TaskDetails } from '../../reports/status/task-details.ts';
import { grouped } from '../../reports/words.ts';
import { readTasks, type Task, WHOLE_PARTITION } from '../../tracking/tasks.ts';
import { columnLines, fieldLines, indented, type PrintedColumn } from '../columns.ts';
import type { FormatFlag } from '../flags.ts';
import { looking, type NamedLookFlags } from '../looking.ts';
import { printReport, say } from '../print.ts';

const COLUMNS: PrintedColumn<Task>[] = [
  { title: 'ID', cell: ({ id }) => id },
  { title: 'STAGE', cell: ({ spec }) => spec.stage },
  { title: 'PARTITION', cell: ({ spec }) => spec.partition },
  { title: 'ATTEMPT', cell: ({ spec }) => spec.attempt },
  { title: 'STATE', cell: ({ state }) => state },
  { title: 'WORKER', cell: ({ execution }) => execution.worker },
  { title: 'BLOCKS', cell: ({ spec }) => spec.blocks?.count ?? null },
  { title: 'AGE', cell: ({ execution }) => ageOf(execution.startedAt) },
  { title: 'HEARTBEAT', cell: ({ execution }) => `${ageOf(execution.lastHeartbeat)} ago`, wide: true },
  { title: 'ERROR', cell: ({ execution }) => execution.error, wide: true },
];

export function tasks(id: string | undefined, flags: NamedLookFlags & FormatFlag): Promise<void> {
  return looking(flags, async ({ log, one }) => {
    const sides = await pickJob(log, one);
    if (id !== undefined) {
      const task = await findTask(sides, id);
      return printReport(task, flags, () => taskLines(task));
    }
    const all = (await Promise.all(sides.map(readTasks))).flat().filter(({ spec }) => spec.stage !== WHOLE_PARTITION);
    await printReport(all, flags, () => columnLines(all, COLUMNS, flags.output === 'wide'));
    if (all.length === 0) say('No worker has taken a partition of this job yet.');
  });
}

function taskLines({ id, state, spec, execution }: TaskDetails): string[] {
  const { blocks, blockIds } = spec;
  const unlisted = (blocks?.count ?? 0) - blockIds.length;
  return [
    ...fieldLines({ Task: id, State: state }),
    '',
    'Spec:',
    ...indented(
      fieldLines({
        Job: spec.job,
        Role: titleOf(partyIn(spec)),
        Parent: spec.parent,
        Stage: spec.stage,
        Partition: spec.partition,
        Attempt: spec.attempt,
        Arguments: JSON.stringify(spec.arguments),
        Blocks: blocks && `${grouped(blocks.count)}, from index ${blocks.first} to ${blocks.last}`,
      }),
    ),
    ...indented(indented([...blockIds, ...(unlisted > 0 ? [`… and ${grouped(unlisted)} more`] : [])])),
    '',
    'Execution:',
    ...indented(
      fieldLines({
        Worker: execution.worker,
        Dependencies: execution.dependencies.join(', ') || null,
        Started: execution.startedAt,
        'Last heartbeat': `${execution.lastHeartbeat} (${ageOf(execution.lastHeartbeat)} ago)`,
        'Handed on': execution.handedOn,
        'Records read': grouped(execution.recordsRead),
        Error: execution.error,
      }),
    ),
  ];
}
