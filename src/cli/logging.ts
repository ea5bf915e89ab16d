import { type Logger, pino } from 'pino';
import * as z from 'zod';
import { printable, printableLines } from '../base/errors.ts';

const logLine = z.object({
  level: z.number(),
  time: z.number(),
  msg: z.string().default(''),
  role: z.string().optional(),
  party: z.string().optional(),
  partition: z.number().optional(),
});

/** Takes a line of pino's JSON to standard error: as it is for a program, and as plain words on a terminal. */
export function writeLog(json: string): void {
  if (!process.stderr.isTTY) return void process.stderr.write(printableLines(json));
  const { level, time, msg, role, party = role, partition } = logLine.parse(JSON.parse(json));
  const source = [party, partition].filter((part) => part !== undefined).join(' ');
  const clock = new Date(time).toTimeString().slice(0, 8);
  process.stderr.write(`${clock} ${pino.levels.labels[level].padEnd(5)} ${source.padEnd(10)} ${printable(msg)}\n`);
}

export function openLogger(level = 'info'): Logger {
  return pino({ level }, { write: writeLog });
}
