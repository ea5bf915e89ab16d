import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { BlockjoinError } from '../../base/errors.ts';
import { MAX_PARTIES } from '../../base/limits.ts';
import { commaList, formatOption, wholeNumber } from '../flags.ts';

/** The keys of a party's section that are flags too. With a role in front, as in `leader-`, one is for that party. */
function partyOptions(prefix: string): Option[] {
  const option = (flag: string, description: string): Option => new Option(`--${prefix}${flag}`, description);
  return [
    option('id <columns>', 'the id column, or several with commas (default: example_id, else id)').argParser(commaList),
    option('time <column>', 'the event time column (default: event_time, else none)'),
    option('time-format <format>', 'how times are written, where the data leaves a doubt'),
    option('time-zone <zone>', 'of written times that have no offset, such as Asia/Shanghai (default: UTC)'),
    option('phone-region <country>', 'of phone numbers that have no country code, such as US'),
    option('encoding <name>', 'of text files, such as gbk (default: UTF-8)'),
    option('sheet <name>', 'the sheet of a workbook that has several; may be repeated').argParser(
      (name, earlier?: string[]) => [...(earlier ?? []), name],
    ),
    option('columns <name:type,…>', "columns' types, where the data is not to decide").argParser(
      pairs('name:type, such as zip:string'),
    ),
    option('new-columns <what>', 'add, drop or reject, for a column that a pipe brings late (default: add)'),
    option('select <columns>', 'the columns to keep, beside the id and the time').argParser(commaList),
    option('drop <columns>', 'the columns to leave out').argParser(commaList),
    option('rename <old:new,…>', 'new names for columns').argParser(pairs('old:new, such as uid:user_id')),
    option('transform <module>', 'a file whose default export is an RxJS operator over records').argParser((path) =>
      resolve(path),
    ),
    option('block-format <format>', 'tfrecord, csv or parquet (default: tfrecord)'),
    option('block-compression <kind>', 'none, gzip or zlib (default: none)'),
    option('max-reject-share <share>', 'exit with a failure past this share of rejects (default: 0.1)').argParser(
      Number,
    ),
  ];
}

export function addJoinCommand(program: Command): void {
  const command = program
    .command('join')
    .description('align two or more sets of files, with all the parties in this process')
    .argument('<leader>', "the leader's file, folder or glob")
    .argument('<follower>', "the follower's")
    .argument(
      '[more...]',
      "further inputs: the last is then the follower's, and the others are leader, leader2 and so on",
    )
    .requiredOption('--out <dir>', 'the folder or s3://bucket/prefix where leader/, follower/ and pipeline.yaml go');
  for (const option of partyOptions('')) command.addOption(option);
  const parties = partyNames(MAX_PARTIES);
  for (const option of parties.flatMap((party) => partyOptions(`${party}-`))) command.addOption(option.hideHelp());
  command
    .option('--name <name>', 'what the blocks are named after (default: "joined")')
    .option('--partitions <n>', 'how many partitions (default: 1)', wholeNumber(1))
    .option('--min-window, --min-matching-window <n>', 'the least patience, in records (default: 1024)', wholeNumber(1))
    .option(
      '--max-window, --max-matching-window <n>',
      'the most unmatched records held (default: 4096)',
      wholeNumber(1),
    )
    .option('--no-reconcile', 'keep only what the window matches')
    .option('--block-size <n>', 'rows in a block (default: 4096)', wholeNumber(1))
    .option('--keys <columns>', 'match on the first of these that agrees, such as email,phone', commaList)
    .option('--duplicates <which>', 'which records of a repeated id join: first, each or all (default: first)')
    .option(
      '--normalize-ids <ways>',
      "change both parties' ids before comparing them, such as lowercase or, for one key, email:lowercase",
      commaList,
    )
    .option('--private', "join without showing either party the other's ids")
    .option('--brokers <host:port,…>', 'run on Kafka, not on the embedded log', commaList)
    .addOption(formatOption())
    .addHelpText(
      'after',
      '\nFrom --id to --max-reject-share, each flag also comes for one party: --leader-…, --leader2-…, --follower-….',
    )
    .action(async (first: string, second: string, more: string[]) => {
      const paths = [first, second, ...more];
      if (paths.length > MAX_PARTIES) {
        const advice = 'For one party with several files, give a folder, or a glob in quotes.';
        throw new BlockjoinError('USAGE', `A join has at most ${MAX_PARTIES} parties, not ${paths.length}. ${advice}`);
      }
      const inputs = Object.fromEntries(partyNames(paths.length).map((party, at) => [party, [paths[at]]]));
      const owner = (flag: string): string | undefined => /^leader\d+/.exec(flag)?.[0];
      const absent = Object.keys(command.opts())
        .map(owner)
        .find((party) => party && !(party in inputs));
      if (absent)
        throw new BlockjoinError('USAGE', `With ${paths.length} inputs there is no ${absent} to give a flag to.`);
      await (await import('../actions/join.ts')).join(inputs, command.opts());
    });
}

function partyNames(count: number): string[] {
  return ['leader', ...Array.from({ length: count - 2 }, (_, at) => `leader${at + 2}`), 'follower'];
}

function pairs(form: string): (text: string, earlier?: Record<string, string>) => Record<string, string> {
  const split = (pair: string): [string, string] => {
    const [, name, value] = /^(.+):([^:]+)$/.exec(pair) ?? /^(.+)=([^=]+)$/.exec(pair) ?? [];
    if (name === undefined) throw new InvalidArgumentError(`Write each column as ${form}.`);
    return [name, value];
  };
  return (text, earlier) => ({ ...earlier, ...Object.fromEntries(commaList(text).map(split)) });
}
