#!/usr/bin/env node
import { CommanderError } from 'commander';
import { BlockjoinError, hasCode, messageOf, printable, printableLines, withOnlyFlags } from '../base/errors.ts';
import { optimiseLess } from './engine.ts';
import { program } from './program.ts';

// A reader such as `head` that has seen enough is no failure.
process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : report(error)));

let running = program;
program.hook('preAction', (_, command) => void (running = command));
program.hook('preAction', optimiseLess);

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
// An open standard input, or a request that a signal cut short, must not keep the process.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));

/** @returns The exit status. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const isExpected = error instanceof BlockjoinError || (error instanceof Error && 'syscall' in error);
  const text =
    isExpected || !(error instanceof Error)
      ? printable(
          withOnlyFlags(
            messageOf(error),
            running.options.map(({ long }) => long),
          ),
        )
      : printableLines(`this is a bug. ${error.stack}`);
  process.stderr.write(`blockjoin: ${text}\n`);
  if (hasCode(error, 'PARTNER_ABSENT')) return 3;
  return hasCode(error, 'USAGE', 'BAD_PIPELINE') ? 2 : 1;
}
