import { type Command, InvalidArgumentError, Option } from 'commander';
import type { PartyName } from '../base/roles.ts';
import { MAX_TIMER_MS } from '../base/waiting.ts';
import { parseDuration } from '../config/duration.ts';
import { LEADER_PATTERN } from '../protocol/topics.ts';
import { parseTimestamp } from '../records/time/timestamps.ts';
import { BROKER_PATTERN } from '../storage/log/kafka/settings.ts';

/* The flags that several commands share. */

export interface JobFlags {
  readonly file: string;
  readonly role?: PartyName;
  readonly job?: string;
}

/** Where to look: at the log of a pipeline file, or at brokers. */
export interface LookFlags extends JobFlags {
  readonly brokers?: string[];
  readonly namespace?: string;
}

export interface FormatFlag {
  readonly output?: 'json' | 'yaml' | 'wide' | 'text';
}

/** A command that works on one job of a pipeline file. */
export function jobCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option('-f, --file <file>', 'the pipeline file', 'pipeline.yaml')
    .option('--role <role>', "the party, where the file has several: leader, follower or a leader's name", partyName)
    .option('--job <job>', 'the job (default: "main")');
}

/** A command that only looks at jobs, and so can do without a pipeline file. */
export function lookCommand(program: Command, name: string, description: string): Command {
  const brokers = new Option('--brokers <host:port,…>', 'look at this Kafka cluster, in place of a file');
  return program
    .command(name)
    .description(description)
    .option('-f, --file <file>', 'the pipeline file', 'pipeline.yaml')
    .addOption(brokers.argParser(brokerList).conflicts('file'))
    .option('-n, --namespace <namespace>', "only this namespace (default: the file's, or all)")
    .option('--job <job>', 'only this job')
    .option('--role <role>', 'only this party', partyName);
}

function brokerList(text: string, earlier?: string[]): string[] {
  const brokers = commaList(text, earlier);
  if (brokers.every((broker) => BROKER_PATTERN.test(broker))) return brokers;
  throw new InvalidArgumentError('It must list one or more brokers as host:port.');
}

function partyName(text: string): PartyName {
  if (text === 'follower' || LEADER_PATTERN.test(text)) return text;
  throw new InvalidArgumentError('It must be leader, follower or the name of one of leaders.');
}

export function formatOption(...more: ('wide' | 'commands')[]): Option {
  return new Option('-o, --output <format>', 'how to print the report').choices(['text', ...more, 'json', 'yaml']);
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `${least} up` : `${least} to ${most}`;
    throw new InvalidArgumentError(`It must be a whole number from ${range}.`);
  };
}

/** In milliseconds. */
export function timeout(text: string): number {
  const ms = parseDuration(text) ?? 0;
  if (ms >= 1000 && ms <= MAX_TIMER_MS) return ms;
  throw new InvalidArgumentError('It must be a duration with its unit, from 1s to 24d, such as 30m or 4h.');
}

/** For a flag that takes a list: with commas, by being repeated, or both. */
export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())];
}

/** A time in ISO 8601, in UTC unless it has an offset; or a duration, for that long ago. */
export function moment(text: string): Date {
  const [time, ago] = [parseTimestamp(text), parseDuration(text)];
  if (time) return new Date(Number(time.micros / 1000n));
  if (ago !== undefined) return new Date(Date.now() - ago);
  throw new InvalidArgumentError(
    'It must be a time such as 2026-03-01 or 2026-03-01T08:00+01:00, or a duration such as 24h.',
  );
}
