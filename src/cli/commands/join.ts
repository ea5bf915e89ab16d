import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { ROLES } from '../../base/roles.ts';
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
    .description('align two sets of files, with both parties in this process')
    .argument('<leader>', "the leader's file, folder or glob")
    .argument('<follower>', "the follower's")
    .requiredOption('--out <dir>', 'the folder or s3://bucket/prefix where leader/, follower/ and pipeline.yaml go');
  for (const option of partyOptions('')) command.addOption(option);
  for (const option of ROLES.flatMap((role) => partyOptions(`${role}-`))) command.addOption(option.hideHelp());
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
    .addHelpText('after', '\nFrom --id to --max-reject-share, each flag also comes as --leader-… and --follower-….')
    .action(async (leader: string, follower: string) => {
      await (await import('../actions/join.ts')).join({ leader: [leader], follower: [follower] }, command.opts());
    });
}

function pairs(form: string): (text: string, earlier?: Record<string, string>) => Record<string, string> {
  const split = (pair: string): [string, string] => {
    const [, name, value] = /^(.+):([^:]+)$/.exec(pair) ?? /^(.+)=([^=]+)$/.exec(pair) ?? [];
    if (name === undefined) throw new InvalidArgumentError(`Write each column as ${form}.`);
    return [name, value];
  };
  return (text, earlier) => ({ ...earlier, ...Object.fromEntries(commaList(text).map(split)) });
}
