import { partyIn } from '../../base/roles.ts';
import { loadPipeline } from '../../config/file.ts';
import { type Acl, type Provision, provisionFor, type TopicPlan } from '../../reports/check/provision.ts';
import { counted } from '../../reports/words.ts';
import { withSides } from '../../worker/run.ts';
import { columnLines, listed } from '../columns.ts';
import type { FormatFlag, JobFlags } from '../flags.ts';
import { printReport, say } from '../print.ts';

interface TopicsFlags extends JobFlags {
  readonly output?: FormatFlag['output'] | 'commands';
}

export async function topics({ output, ...flags }: TopicsFlags): Promise<void> {
  const provision = await withSides(await loadPipeline(flags.file), flags, provisionFor);
  for (const warning of provision.warnings) say(`Warning: ${warning}`);
  if (output === 'commands') return printReport(provision, {}, () => commandLines(provision));
  return printReport(provision, { output }, () => tableLines(provision));
}

const settingsOf = ({ config }: TopicPlan): string[] => Object.entries(config).map((pair) => pair.join('='));

function tableLines({ topics: all, acls }: Provision): string[] {
  const common = settingsOf(all[0]).filter((setting) => all.every((topic) => settingsOf(topic).includes(setting)));
  const partitions = all.reduce((sum, topic) => sum + topic.partitions, 0);
  return [
    ...columnLines(all, [
      { title: 'TOPIC', cell: ({ name }) => name },
      { title: 'CLUSTER', cell: ({ cluster }) => cluster },
      { title: 'PARTITIONS', cell: (topic) => topic.partitions },
      { title: 'REPLICAS', cell: ({ replicationFactor }) => replicationFactor },
      {
        title: 'SETTINGS',
        cell: (topic) =>
          settingsOf(topic)
            .filter((each) => !common.includes(each))
            .join(' '),
      },
    ]),
    '',
    `${counted(all.length, 'topic')} with ${counted(partitions, 'partition')}. Each also has ${common.join(' ')}`,
    '',
    ...columnLines(acls, [
      { title: 'PARTY', cell: partyIn },
      { title: 'CLUSTER', cell: ({ cluster }) => cluster },
      { title: 'RESOURCE', cell: ({ resource }) => resource },
      { title: 'NAME', cell: ({ name, pattern }) => (pattern === 'prefixed' ? `${name}*` : name) },
      { title: 'TO RUN', cell: ({ operations }) => listed(operations) },
      { title: 'FOR RETENTION, DELETE AND CHECK', cell: ({ further }) => listed(further) },
    ]),
  ];
}

const RESOURCE_FLAGS = { Topic: '--topic', Group: '--group', TransactionalId: '--transactional-id' };

/** One word to a POSIX shell, whatever it holds. */
const word = (text: string): string => (/^[\w.,:=@/-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);
const serverOf = ({ brokers }: TopicPlan | Acl): string =>
  `--bootstrap-server ${brokers.length > 0 ? word(brokers.join()) : '"${BROKERS:?}"'} "$@"`;

const principalOf = (party: string): string =>
  `"\${${party.toUpperCase().replaceAll('-', '_')}_PRINCIPAL:?such as User:${party}}"`;

function commandLines({ topics: all, acls }: Provision): string[] {
  const create = (topic: TopicPlan) => [
    `kafka-topics.sh ${serverOf(topic)} --create --if-not-exists --topic ${word(topic.name)}`,
    `--partitions ${topic.partitions} --replication-factor ${topic.replicationFactor}`,
    ...settingsOf(topic).map((setting) => `--config ${word(setting)}`),
  ];
  const grant = (acl: Acl) => [
    `kafka-acls.sh ${serverOf(acl)} --add --allow-principal`,
    acl.principal ? word(acl.principal) : principalOf(partyIn(acl)),
    `${RESOURCE_FLAGS[acl.resource]} ${word(acl.name)} --resource-pattern-type ${acl.pattern}`,
    ...[...acl.operations, ...acl.further].map((operation) => `--operation ${operation}`),
  ];
  const section = (title: string, commands: string[][]) => [
    '',
    `# ${title}`,
    ...commands.map((each) => each.join(' ')),
  ];
  return [
    '#!/bin/sh',
    "# Needs Kafka's bin folder on the PATH. Its arguments, such as --command-config FILE, go to every command.",
    'set -e',
    ...section('Topics', all.map(create)),
    ...section('ACLs, for a cluster that has an authorizer', acls.map(grant)),
  ];
}
