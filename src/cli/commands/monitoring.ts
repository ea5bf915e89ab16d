import type { Command } from 'commander';
import { commaList, formatOption, lookCommand, wholeNumber } from '../flags.ts';

const NAME_HELP = "the pipeline (default: the file's)";

/** The commands that show what jobs are doing. They read the party's own log, and need no worker. */
export function addMonitoringCommands(program: Command): void {
  const list = lookCommand(program, 'list', 'list the jobs on a log')
    .argument('[name]', 'only this pipeline')
    .addOption(formatOption('wide'))
    .action(async (name?: string) => (await import('../actions/list.ts')).list({ ...list.opts(), name }));

  const get = lookCommand(program, 'get', "show a job's state, counts, workers and partitions")
    .argument('[name]', NAME_HELP)
    .addOption(formatOption('wide'))
    .action(async (name?: string) => (await import('../actions/get.ts')).get({ ...get.opts(), name }));

  const tasks = lookCommand(program, 'tasks', 'list each attempt at a stage of a partition, or show one')
    .argument('[id]', 'a task')
    .option('--name <name>', NAME_HELP)
    .addOption(formatOption('wide'))
    .action(async (id?: string) => (await import('../actions/tasks.ts')).tasks(id, tasks.opts()));

  const metrics = lookCommand(program, 'metrics', "list a job's metric series, or print the points of some")
    .argument('[series]', 'NAMESPACE/NAME, or all series of a namespace or a name')
    .option('--name <name>', NAME_HELP)
    .option('--component <component>', "only this component's series")
    .option('--last <n>', 'only the last points of each series', wholeNumber(1))
    .addOption(formatOption())
    .action(async (series?: string) => (await import('../actions/metrics.ts')).metrics({ ...metrics.opts(), series }));

  const ui = lookCommand(program, 'ui', 'serve a read-only dashboard')
    .argument('[name]', 'only this pipeline')
    .option('--port <port>', 'the port, or 0 for any that is free', wholeNumber(0, 65_535), 8265)
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .option('--allow-host <name,…>', 'host names by which browsers may reach it, besides localhost', commaList)
    .option('--show-records', 'show rejected records even with --host or --allow-host')
    .action(async (name?: string) => (await import('../actions/ui.ts')).ui({ ...ui.opts(), name }));
}
