/* What an administrator has to make and grant for a job. */
import { hasCode, messageOf } from '../../base/errors.ts';
import { labelOf, type PartyLabel } from '../../base/roles.ts';
import type { Job } from '../../job/job.ts';
import type { KafkaSettings } from '../../storage/log/kafka/settings.ts';
import {
  bestConfig,
  replicasFor,
  type TopicConfig,
  USUAL_REPLICAS,
} from '../../storage/log/kafka/topics/topic-plan.ts';
import type { LogAddress } from '../../storage/log/open.ts';
import { exchangeAddress, exchangeNeeds, homeNeeds, type Needs } from './needs.ts';

/** `own` is the party's cluster. Where the pipeline names no exchange, it serves as that too. */
type ClusterName = 'own' | 'exchange';

export interface TopicPlan {
  readonly name: string;
  readonly cluster: ClusterName;
  /** None for a pipeline that has no `kafka` section. */
  readonly brokers: readonly string[];
  readonly partitions: number;
  readonly replicationFactor: number;
  readonly config: TopicConfig;
}

export interface Acl extends PartyLabel {
  readonly cluster: ClusterName;
  readonly brokers: readonly string[];
  /** Null unless the login says. */
  readonly principal: string | null;
  readonly resource: 'Topic' | 'Group' | 'TransactionalId';
  readonly name: string;
  readonly pattern: 'literal' | 'prefixed';
  /** To run the job. */
  readonly operations: readonly string[];
  /** For `retention`, `delete` and `check`. */
  readonly further: readonly string[];
}

export interface Provision {
  readonly topics: TopicPlan[];
  readonly acls: Acl[];
  readonly warnings: string[];
}

/** It changes nothing, and asks a cluster only how many brokers it has. */
export async function provisionFor(sides: readonly Job[]): Promise<Provision> {
  // Both ends of an exchange give the same topics.
  const exchanges = new Map(sides.flatMap((job) => job.links.map((link) => [link.leader, { job, link }] as const)));
  const wanted = [
    ...sides.map((job) => ['own', job.settings.home, homeNeeds(job)] as const),
    ...Array.from(
      exchanges.values(),
      ({ job, link }) => ['exchange', exchangeAddress(job, link), exchangeNeeds(job, link)] as const,
    ),
  ];
  const addresses = [...new Set(wanted.map(([, address]) => address))];
  const plans = await Promise.all(addresses.map(planFor));
  return {
    topics: wanted.flatMap(([cluster, address, needs]) => plans[addresses.indexOf(address)].plan(cluster, needs)),
    acls: sides.flatMap(aclsOf),
    warnings: [...new Set(plans.flatMap(({ warning }) => warning ?? []))],
  };
}

async function planFor(address: LogAddress) {
  const settings = kafkaAt(address);
  const { brokers, warning } = await countBrokers(settings);
  const replicationFactor = replicasFor(settings, brokers);
  const plan = (cluster: ClusterName, { topics }: Needs): TopicPlan[] =>
    topics.map((topic) => ({
      name: topic.name,
      cluster,
      brokers: settings.brokers,
      partitions: topic.partitions,
      replicationFactor,
      config: bestConfig(topic, settings, replicationFactor),
    }));
  return { plan, warning };
}

async function countBrokers(settings: KafkaSettings): Promise<{ brokers: number; warning?: string }> {
  if (settings.replicationFactor || settings.brokers.length === 0) return { brokers: USUAL_REPLICAS };
  const { inspect } = await import('../../storage/log/kafka/topics/topic-config.ts');
  try {
    return await inspect(settings, []);
  } catch (error) {
    // The plan is wanted before the login exists.
    if (!hasCode(error, 'UNREACHABLE', 'ACCESS_DENIED')) throw error;
    return { brokers: USUAL_REPLICAS, warning: `Assuming at least ${USUAL_REPLICAS} brokers. ${messageOf(error)}` };
  }
}

function aclsOf(job: Job): Acl[] {
  const { role, peer, topics, shape, settings } = job;
  const on = (cluster: ClusterName, address: LogAddress) => {
    const { brokers, sasl } = kafkaAt(address);
    const principal = sasl && 'username' in sasl ? `User:${sasl.username}` : null;
    return (
      resource: Acl['resource'],
      name: string,
      pattern: Acl['pattern'],
      operations: string[],
      further: string[] = [],
    ): Acl => ({
      ...labelOf(job.partyName),
      cluster,
      brokers,
      principal,
      resource,
      name,
      pattern,
      operations,
      further,
    });
  };
  const own = on('own', settings.home);
  return [
    own('Topic', topics.own(''), 'prefixed', ['Create', 'Read', 'Write'], ['Delete', 'DescribeConfigs']),
    ...(job.party.sourceTopic ? [own('Topic', job.party.sourceTopic, 'literal', ['Read'])] : []),
    own('Group', topics.workers, 'literal', ['Read']),
    own('TransactionalId', topics.own(''), 'prefixed', ['Write']),
    ...job.links.flatMap((link) => {
      const shared = on('exchange', exchangeAddress(job, link));
      return [
        shared('Topic', topics.exchangePrefix(link.leader), 'prefixed', ['Create'], ['DescribeConfigs']),
        ...link
          .topics(shape, role)
          .map(({ name, compacted }) =>
            shared('Topic', name, 'literal', ['Write'], compacted ? ['Delete'] : ['Read', 'Delete']),
          ),
        ...link.topics(shape, peer).map(({ name }) => shared('Topic', name, 'literal', ['Read'])),
      ];
    }),
  ];
}

function kafkaAt(address: LogAddress): KafkaSettings {
  return 'directory' in address ? { brokers: [] } : address;
}
