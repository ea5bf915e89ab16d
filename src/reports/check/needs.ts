import type { ExchangeLink } from '../../job/exchange-link.ts';
import type { Job } from '../../job/job.ts';
import type { Topic } from '../../storage/log/log.ts';
import type { LogAddress } from '../../storage/log/open.ts';

type TopicRight = 'Read' | 'Write' | 'Delete';

/** What a party does on one cluster. */
export interface Needs {
  readonly topics: readonly (Topic & { readonly rights: readonly TopicRight[] })[];
  /** All that the topics hold can be sent again. */
  readonly areCopies?: true;
  readonly group?: string;
  readonly transactionalIds?: readonly string[];
}

export function homeNeeds({ topics, shape, settings: { retention } }: Job): Needs {
  const writers = Array.from({ length: shape.partitions }, (_, partition) => `partition-${partition}`);
  return {
    topics: topics.allHome(shape).map((topic) => ({
      ...topic,
      rights: retention && !topic.compacted ? ['Read', 'Write', 'Delete'] : ['Read', 'Write'],
    })),
    group: topics.workers,
    // A producer's id ends in a digest of its input, so only a right to the prefix will do.
    transactionalIds: [...writers, 'produce-*'].map((writer) => topics.own(writer)),
  };
}

export function exchangeNeeds({ role, peer, shape, settings: { retention } }: Job, link: ExchangeLink): Needs {
  const written: Needs['topics'] = link.topics(shape, role).map((topic) => ({
    ...topic,
    rights: retention && !topic.compacted ? ['Read', 'Write', 'Delete'] : ['Write'],
  }));
  const read: Needs['topics'] = link.topics(shape, peer).map((topic) => ({ ...topic, rights: ['Read'] }));
  return { topics: [...written, ...read], areCopies: true };
}

export function exchangeAddress({ settings }: Job, { leader }: ExchangeLink): LogAddress {
  return settings.exchanges.get(leader) ?? settings.home;
}
