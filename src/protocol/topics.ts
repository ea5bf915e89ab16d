import { type PartyName, type Role, roleOf } from '../base/roles.ts';
import type { Topic } from '../storage/log/log.ts';

/** Names one job. */
export interface JobName {
  readonly namespace: string;
  readonly name: string;
  readonly job: string;
}

export const DEFAULT_JOB = 'main';

/** What a namespace, a pipeline or a job may be called. No dots, so a topic's name splits one way only. */
export const NAME_PATTERN = /^[A-Za-z0-9_-]{1,64}$/;

/** What a leader may be called. It is shorter, so that no topic's name is too long. */
export const LEADER_PATTERN = /^(?!(?:follower|exchange)$)[a-z][a-z0-9_-]{0,23}$/i;

/** What decides which topics a job has. */
export interface JobShape {
  readonly partitions: number;
  readonly isPrivate: boolean;
  /** This party has asked for `rowsTopic`. */
  readonly hasRows?: true;
  /** For a follower that has several, their names in order. */
  readonly leaders?: readonly string[];
}

interface Shape {
  /** It has one partition, however many the pipeline has. */
  readonly single?: true;
  readonly compacted?: true;
  readonly only?: Role;
  /** Only the private join has it. */
  readonly private?: true;
  /** Only a party that has asked for its rows has it. */
  readonly rows?: true;
  /** A follower with several leaders has one for each of them: in its place, or beside it. */
  readonly eachLeader?: 'instead' | 'too';
  /** What goes with it, if the job's result does not depend on it. */
  readonly dispensable?: string;
}

/** A party's own topics. `docs/topics.md` says what each holds. */
const HOME_TOPICS = {
  job: { single: true },
  raw: {},
  blocks: {},
  rows: { rows: true, dispensable: 'the rows so far, which the blocks still have' },
  tracking: { dispensable: 'the tracking events' },
  tracker: { single: true, compacted: true, dispensable: "the tracker's entries" },
  metrics: { dispensable: "the tracker's series" },
  rejects: { dispensable: 'the rejected records' },
  manifests: { compacted: true, eachLeader: 'too' },
  sources: { single: true, compacted: true },
  cursors: { single: true, compacted: true, dispensable: "the consumer groups' places" },
  keys: {},
  decisions: { eachLeader: 'too' },
  ids: { only: 'follower', eachLeader: 'instead' },
  leftovers: { only: 'follower', eachLeader: 'instead' },
  tokens: { private: true, eachLeader: 'instead' },
  blinded: { private: true, eachLeader: 'instead' },
  evaluated: { private: true, eachLeader: 'instead' },
  evaluations: { private: true, only: 'leader', single: true, compacted: true },
} as const satisfies Record<string, Shape>;
export type HomeTopic = keyof typeof HOME_TOPICS;

export interface PlannedHomeTopic extends Topic, Pick<Shape, 'dispensable'> {}

/** The topics that cross between the parties. Each has one writer, so ACLs can enforce the direction. */
const EXCHANGE_TOPICS = {
  ids: { writer: 'leader' },
  metas: { writer: 'follower' },
  blinded: { writer: 'follower', private: true },
  evaluated: { writer: 'leader', private: true },
  'leader-status': { writer: 'leader', compacted: true },
  'follower-status': { writer: 'follower', compacted: true },
} as const satisfies Record<string, Shape & { writer: Role }>;
export type ExchangeTopic = keyof typeof EXCHANGE_TOPICS;

/** The names of one party's topics, groups and transactional ids. */
export class Topics {
  readonly #prefix: string;
  readonly #party: PartyName;

  constructor({ namespace, name, job }: JobName, party: PartyName) {
    this.#prefix = `${namespace}.${name}.${job}`;
    this.#party = party;
  }

  /** @param leader For a follower that has several: gives that leader's own topic, where there is one for each. */
  home(topic: HomeTopic, leader?: PartyName): string {
    return this.own(leader !== undefined && 'eachLeader' in HOME_TOPICS[topic] ? `${leader}.${topic}` : topic);
  }

  /** @param leader The one whose exchange with the follower it is. */
  exchange(topic: ExchangeTopic, leader: PartyName): string {
    return this.exchangePrefix(leader) + topic;
  }

  exchangePrefix(leader: PartyName): string {
    return `${this.#prefix}.exchange.${leader === 'leader' ? '' : `${leader}.`}`;
  }

  /** A name under this party's prefix, for a group or a transactional id. */
  own(suffix: string): string {
    return `${this.#prefix}.${this.#party}.${suffix}`;
  }

  /** The group in which this party's workers share out the partitions. */
  get workers(): string {
    return this.own('workers');
  }

  allHome(job: JobShape): PlannedHomeTopic[] {
    const { leaders = [] } = job;
    const role = roleOf(this.#party);
    return Object.entries<Shape>(HOME_TOPICS)
      .filter(([, { only = role }]) => only === role)
      .flatMap(([topic, shape]) => {
        const copies = shape.eachLeader ? leaders.map((leader) => `${leader}.${topic}`) : [];
        const names = shape.eachLeader === 'instead' && copies.length > 0 ? copies : [topic, ...copies];
        const planned = names.flatMap((name) => plan(this.own(name), shape, job));
        return planned.map((each) => ({ ...each, dispensable: shape.dispensable }));
      });
  }

  /** The topics of one leader's exchange: all of them, or those that one side writes. */
  allExchange(job: JobShape, leader: PartyName, writtenBy?: Role): Topic[] {
    return Object.entries<Shape & { writer: Role }>(EXCHANGE_TOPICS)
      .filter(([, { writer }]) => (writtenBy ?? writer) === writer)
      .flatMap(([topic, shape]) => plan(this.exchangePrefix(leader) + topic, shape, job));
  }
}

/** The job and party whose ledger this is, if the topic is one. */
export function sideOfLedger(topic: string): { readonly id: JobName; readonly party: PartyName } | undefined {
  const [namespace, name, job = '', party = ''] = topic.split('.');
  const id = { namespace, name, job };
  const isParty = party === 'follower' || LEADER_PATTERN.test(party);
  return isParty && new Topics(id, party).home('job') === topic ? { id, party } : undefined;
}

function plan(name: string, shape: Shape, { partitions, isPrivate, hasRows }: JobShape): Topic[] {
  if ((shape.private && !isPrivate) || (shape.rows && !hasRows)) return [];
  return [{ name, partitions: shape.single ? 1 : partitions, compacted: shape.compacted }];
}
