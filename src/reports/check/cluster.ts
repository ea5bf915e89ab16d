import { BlockjoinError, hasCode } from '../../base/errors.ts';
import { expectPartitions } from '../../job/job.ts';
import type { KafkaSettings, SaslSettings } from '../../storage/log/kafka/settings.ts';
import { bestConfig, replicasFor, risksOf } from '../../storage/log/kafka/topics/topic-plan.ts';
import type { Log } from '../../storage/log/log.ts';
import { counted } from '../words.ts';
import type { Needs } from './needs.ts';

const NAMES_SHOWN = 4;

export type Finding = string | { readonly untried: string };

export function identityOf(login: SaslSettings): string {
  if (login.mechanism === 'aws-msk-iam') return 'the AWS identity of this process';
  return login.mechanism === 'oauthbearer' ? login.clientId : login.username;
}

/** @throws `SETTINGS_DIFFER` if a topic exists with another number of partitions. */
export async function checkTopics(log: Log, { topics }: Needs): Promise<string> {
  const existing = new Set(await log.listTopics());
  const found = topics.filter(({ name }) => existing.has(name));
  for (const { name, partitions } of found) await expectPartitions(log, name, partitions);
  if (found.length === topics.length) return `All ${topics.length} exist, with the right number of partitions.`;
  return `${topics.length - found.length} of ${topics.length} are not there yet, or not visible. The first run makes them.`;
}

/**
 * Judges each topic as the cluster keeps it or, if it is not there yet, as the first run would ask for it.
 * @throws `BAD_PIPELINE`, naming every setting that can lose data.
 */
export async function checkSettings(settings: KafkaSettings, { topics, areCopies }: Needs): Promise<Finding> {
  const { inspect } = await import('../../storage/log/kafka/topics/topic-config.ts');
  const found = await inspect(
    settings,
    topics.map(({ name }) => name),
  );
  const wanted = replicasFor(settings, found.brokers);
  const risks = new Map<string, string[]>();
  const hidden: string[] = [];
  for (const topic of topics) {
    const { replicas, config } = found.topics.get(topic.name) ?? {
      replicas: wanted,
      config: bestConfig(topic, settings, wanted),
    };
    if (!config) hidden.push(topic.name);
    for (const risk of risksOf(topic, replicas, wanted, config))
      risks.set(risk, [...(risks.get(risk) ?? []), topic.name]);
  }

  const named = Array.from(risks, ([risk, names]) => `On ${someOf(names)}, ${risk}.`).join(' ');
  if (named && !areCopies) throw new BlockjoinError('BAD_PIPELINE', `The job could lose data. ${named}`);
  if (named) return `${named} What the exchange loses is sent again, so this costs only time.`;
  if (hidden.length > 0) return { untried: `To have their settings read, grant DescribeConfigs on ${someOf(hidden)}.` };
  return `No setting can lose data, with ${counted(wanted, 'replica')} on ${counted(found.brokers, 'broker')}.`;
}

/** @throws `ACCESS_DENIED`, naming every right that is lacking. */
export async function checkRights(log: Log, settings: KafkaSettings, needs: Needs): Promise<string> {
  const { topics, group, transactionalIds = [] } = needs;
  const { Rights } = await import('../../storage/log/kafka/topics/rights.ts');
  const rights = new Rights(settings);
  const lacking = new Map<string, string[]>();
  let asked = 0;
  const expect = async (right: string, name: string, isAllowed: Promise<boolean>): Promise<void> => {
    asked++;
    if (!(await isAllowed)) lacking.set(right, [...(lacking.get(right) ?? []), name]);
  };
  try {
    for (const topic of topics) {
      const { name } = topic;
      for (const right of topic.rights) await expect(`${right} on the topic`, name, rights[`may${right}`](name));
      if (await isMissing(log, name)) await expect('Create on the topic', name, rights.mayCreate(topic));
    }
    if (group) await expect('Read on the group', group, rights.mayJoin(group));
    for (const id of transactionalIds) {
      await expect('Write on the transactional id', id, rights.mayTransact(id, topics[0].name));
    }
  } finally {
    rights.close();
  }
  if (lacking.size === 0) return `All ${counted(asked, 'right')} that the job needs are granted.`;
  const grants = Array.from(lacking, ([right, names]) => `${right}${names.length > 1 ? 's' : ''} ${someOf(names)}`);
  throw new BlockjoinError('ACCESS_DENIED', `Grant ${grants.join('; ')}.`);
}

/** Someone who may not describe a topic cannot tell, and lacks its other rights in any case. */
async function isMissing(log: Log, topic: string): Promise<boolean> {
  try {
    await log.partitionCount(topic);
    return false;
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND', 'ACCESS_DENIED')) return hasCode(error, 'NOT_FOUND');
    throw error;
  }
}

function someOf(names: readonly string[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  return names.slice(0, NAMES_SHOWN).join(', ') + more;
}
