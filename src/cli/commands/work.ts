import { type Command, Option } from 'commander';
import { formatOption, jobCommand, moment, timeout, wholeNumber } from '../flags.ts';

/** The commands that move a job along. */
export function addWorkCommands(program: Command): void {
  const produce = jobCommand(program, 'produce', 'add raw data to a job')
    .argument('[inputs...]', 'files, folders, globs, or - for standard input')
    .option('--finish', "end this party's input afterwards")
    .addOption(
      new Option('--watch <dir>', 'keep adding the files of a folder as they are completed').conflicts([
        'finish',
        'fromTopic',
        'dryRun',
      ]),
    )
    .option('--from-topic <topic>', 'follow a topic of your own; with --finish or --dry-run, to its present end')
    .option('--from-job <job>', 'first add the records that an earlier job left unmatched')
    .option(
      '--since <time>',
      "only the topic's messages, or that job's records, from this time on: 2026-03-01T08:00Z, or 24h for that long ago",
      moment,
    )
    .option('--until <time>', 'only those before this time, up to its present end', moment)
    .option('--as-table', 'only the last value of each key, up to its present end')
    .option('--skip-lost', 'with --from-topic, go on past offsets that the topic no longer holds')
    .option('--dry-run', 'only report what would be added and rejected')
    .addOption(formatOption())
    .action(async (inputs: string[]) => (await import('../actions/produce.ts')).produce(inputs, produce.opts()));

  const replay = jobCommand(program, 'replay', "offer this party's rejects to the job again")
    .option('--dry-run', 'only report what would be added, and what would stay rejected')
    .addOption(formatOption())
    .action(async () => (await import('../actions/replay.ts')).replay(replay.opts()));

  const run = jobCommand(program, 'run', 'run a worker until the job has finished; start more to go faster')
    .option('--threads <n>', 'how many workers to run in this process', wholeNumber(1, 256), 1)
    .option('--partner-timeout <time>', 'exit with 3 after waiting this long for the other party, such as 4h', timeout)
    .option('--metrics-port <port>', 'serve Prometheus metrics at /metrics, and /healthz', wholeNumber(0, 65_535))
    .option('--metrics-host <host>', 'the address to serve them on', '127.0.0.1')
    .addOption(
      new Option('--log-level <level>', 'the least to log')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .addOption(formatOption())
    .action(async () => (await import('../actions/run.ts')).run(run.opts()));

  const finish = jobCommand(program, 'finish', "end this party's input").action(async () =>
    (await import('../actions/moves.ts')).finish(finish.opts()),
  );

  const abort = jobCommand(program, 'abort', 'fail the job on both sides')
    .option('--reason <text>', 'what both parties are told', 'no reason was given.')
    .action(async () => (await import('../actions/moves.ts')).abort(abort.opts()));

  const remove = jobCommand(program, 'delete', "remove this party's topics and state for a job, after asking")
    .option('--files', "remove the job's blocks too")
    .option('-y, --yes', 'do not ask')
    .action(async () => (await import('../actions/moves.ts')).remove(remove.opts()));

  program
    .command('keygen')
    .description("make the leader's key for the private join")
    .argument('[file]', 'where to write it (default: "leader.key")')
    .action(async (file?: string) => (await import('../actions/keygen.ts')).keygen(file));
}
