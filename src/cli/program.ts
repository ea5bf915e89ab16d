import { Command } from 'commander';
import { printableLines } from '../base/errors.ts';
import { softwareVersion } from '../base/version.ts';
import { addJoinCommand } from './commands/join.ts';
import { addMonitoringCommands } from './commands/monitoring.ts';
import { addOutputCommands } from './commands/outputs.ts';
import { addWorkCommands } from './commands/work.ts';

// Only the definitions load here. Each action is imported when its command runs, which keeps start-up short.
export const program = new Command('blockjoin')
  .description("Aligns several parties' records into the same numbered blocks, without sharing their features.")
  .version(softwareVersion())
  .configureOutput({ outputError: (text, write) => write(printableLines(text.replace(/^error:/, 'blockjoin:'))) })
  .exitOverride();
addJoinCommand(program);
addWorkCommands(program);
addOutputCommands(program);
addMonitoringCommands(program);
