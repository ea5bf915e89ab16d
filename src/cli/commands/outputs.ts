import { type Command, InvalidArgumentError, Option } from 'commander';
import { jobCommand, wholeNumber } from '../flags.ts';

/** The commands that hand out a job's results. */
export function addOutputCommands(program: Command): void {
  const consume = jobCommand(program, 'consume', 'print block metas, rows or rejects as JSON Lines')
    .option('--records', 'print the rows, each with its block id and row number')
    .addOption(
      new Option('--rejects', 'print the rejected records').conflicts(['records', 'group', 'fromTime', 'toTime']),
    )
    .option('--follow', 'wait for more until the job has ended')
    .option('--group <group>', 'go on where this group stopped')
    .option('--partition <n>', 'only this partition', wholeNumber(0))
    .option('--from-time <time>', "only blocks that reach this time, as in the blocks' names", blockTime)
    .option('--to-time <time>', 'only blocks that start by this time', blockTime)
    .action(async () => (await import('../actions/consume.ts')).consume(consume.opts()));
}

function blockTime(text: string): bigint {
  if (/^\d+$/.test(text)) return BigInt(text);
  throw new InvalidArgumentError("It must be a whole number, in the unit of the blocks' names.");
}
