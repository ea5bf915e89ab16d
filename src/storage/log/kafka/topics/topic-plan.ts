/** The settings that a new topic gets, and those that no topic should have. */
import type { Topic } from '../../log.ts';
import type { KafkaSettings } from '../settings.ts';

export type TopicConfig = Readonly<Record<string, string>>;
type Choices = Pick<KafkaSettings, 'replicationFactor' | 'topicConfig'>;

export const USUAL_REPLICAS = 3;

export function replicasFor({ replicationFactor }: Choices, brokers: number): number {
  return replicationFactor ?? Math.min(USUAL_REPLICAS, brokers);
}

/** What correctness needs, and what the user adds. */
export function neededConfig({ compacted }: Topic, { topicConfig }: Choices): TopicConfig {
  return {
    'cleanup.policy': compacted ? 'compact' : 'delete',
    'retention.ms': '-1',
    'retention.bytes': '-1',
    'message.timestamp.type': 'LogAppendTime',
    ...topicConfig,
  };
}

/** With it, no write is acknowledged by one broker alone where one can be spared. Some services fix that themselves. */
export function bestConfig(topic: Topic, choices: Choices, replicas: number): TopicConfig {
  return { ...(replicas >= USUAL_REPLICAS && { 'min.insync.replicas': '2' }), ...neededConfig(topic, choices) };
}

/** What about a topic can lose committed records, each with its remedy. */
export function risksOf(
  { compacted }: Topic,
  replicas: number,
  wantedReplicas: number,
  config: TopicConfig = {},
): string[] {
  const has = (setting: string, test: (value: string) => boolean) => setting in config && test(config[setting]);
  const risk = (setting: string, effect: string, remedy: string) =>
    `${setting}=${config[setting]} ${effect} (set it to ${remedy})`;
  const deletes = has('cleanup.policy', (policy) => policy.includes('delete'));
  const expires = (setting: string) => deletes && has(setting, (limit) => Number(limit) >= 0);
  return [
    expires('retention.ms') && risk('retention.ms', 'deletes records by age', '-1'),
    expires('retention.bytes') && risk('retention.bytes', 'deletes records by size', '-1'),
    !compacted &&
      has('cleanup.policy', (policy) => policy.includes('compact')) &&
      risk('cleanup.policy', 'drops and refuses records by their keys', 'delete'),
    replicas < wantedReplicas &&
      `a replication factor of ${replicas} keeps too few copies (raise it to ${wantedReplicas}, or state replicationFactor)`,
    replicas >= USUAL_REPLICAS &&
      has('min.insync.replicas', (least) => Number(least) < 2) &&
      risk('min.insync.replicas', 'lets one broker hold the only copy of a commit', '2'),
    replicas > 1 &&
      has('unclean.leader.election.enable', (value) => value === 'true') &&
      risk('unclean.leader.election.enable', 'lets a broker that lacks commits lead', 'false'),
  ].filter((found) => found !== false);
}
