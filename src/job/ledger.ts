import { BehaviorSubject, filter, first, fromEvent, type Observable, race, take } from 'rxjs';
import * as z from 'zod';
import { sharedRun } from '../base/shared-run.ts';
import { completion } from '../operators/completion.ts';
import { type Codec, jsonCodec } from '../protocol/codec.ts';
import type { JobState } from '../protocol/states.ts';
import { checkFeatures } from '../protocol/versions.ts';
import { revise } from '../records/schema/revisions.ts';
import { COLUMN_TYPES, type Column, column, type Schema, schema } from '../records/schema/schema.ts';
import type { At, Log, Page } from '../storage/log/log.ts';
import { truncated } from '../storage/log/rules.ts';
import { followPages, SETTLING_WAIT_MS } from './reading.ts';

const meeting = z.object({
  peerInstance: z.string(),
  protocol: z.int(),
  features: z.array(z.string()).optional(),
  /** The follower has other leaders too. */
  severalLeaders: z.literal(true).optional(),
});
export type Meeting = z.output<typeof meeting>;

const facts = z
  .object({
    created: z.object({
      /** Tells this side of the job from one that is made later under the same name. */
      instance: z.string(),
      atMs: z.number(),
      software: z.string(),
      partitions: z.int(),
      isPrivate: z.boolean(),
      hasRows: z.literal(true).optional(),
      leaders: z.array(z.string()).readonly().optional(),
      /** Without it, the job's topics take large messages whole, and workers that know no parts may be reading them. */
      mayHaveParts: z.literal(true).optional(),
      /** Without it, `newColumns` is `reject` unless the pipeline says otherwise. */
      addsColumns: z.literal(true).optional(),
      terms: z.record(z.string(), z.string()),
    }),
    /** The features without which no build may touch this side of the job. */
    needs: z.array(z.string()),
    /** The id of each home topic, by name: see {@link Log.topicIds}. */
    topicIds: z.record(z.string(), z.string()),
    schema: schema.extend({ revision: z.int().optional() }),
    /** Columns for it to gain. Each proposal that changes it is its next revision, and is taken into it as it is read. */
    columns: z.array(column),
    /** Earlier builds gave untyped columns their types in this way, which makes no revision. */
    types: z.record(z.string(), z.enum(COLUMN_TYPES)),
    /** The settings that the schema was fixed under. */
    schemaTerms: z.record(z.string(), z.string()),
    /** What the user should know of how the schema was chosen. */
    warnings: z.array(z.string()),
    /** The output holds this job's claim. */
    claimed: z.literal(true),
    /** Where that claim was made: the output's address, and for a folder the machine. */
    claimedAt: z.string(),
    /** For the `join` command, a digest of the files that it was given. */
    inputs: z.string(),
    /** For the private join: which key the leader began with, and the secret from which the follower's blinds come. */
    keyFingerprint: z.string(),
    blindSeed: z.string(),
    /** The handshake. A follower with several leaders has one with each, and then this, with what all have in common. */
    met: meeting,
    metLeaders: z.record(z.string(), meeting),
    /** Where the `sourceTopic` ended at `finish`, and the partitions whose share of it has been taken up to there. */
    sourceEnds: z.object({ topic: z.string(), ends: z.array(z.int()) }),
    ingested: z.array(z.int()),
    /** Someone is about to read the end offsets for `cut`. */
    finishing: z.literal(true),
    /** Where this party's input ends: an offset for each raw partition. */
    cut: z.array(z.int()),
    /** The partitions that this party has published in full, and those that both have. */
    ready: z.array(z.int()),
    done: z.array(z.int()),
    ended: z.object({ state: z.enum(['Finished', 'Failed']), atMs: z.number(), reason: z.string().optional() }),
  })
  .partial();

/** What is settled about a job as a whole. */
export type Facts = Omit<z.output<typeof facts>, 'schema'> & { schema?: Schema };
const stored = jsonCodec('Facts', facts, ({ needs }) => (needs?.length ? 2 : 1));
/** The ledger has a schema as it was fixed, and there the key of its edition is `revision`. */
const Facts: Codec<Facts> = {
  encode({ schema: fixed, ...rest }) {
    return stored.encode({ ...rest, schema: fixed && { ...fixed, revision: fixed.edition } });
  },
  decode(bytes) {
    const { schema: fixed, ...rest } = stored.decode(bytes);
    if (!fixed) return rest;
    const { revision: edition, ...others } = fixed;
    return { ...rest, schema: schema.parse({ ...others, ...(edition && { edition }) }) };
  },
};

export function stateOf({ created, met, ready = [], ended }: Facts): JobState {
  if (ended) return ended.state;
  if (!created || !met) return 'Init';
  return ready.length < created.partitions ? 'Processing' : 'Ready';
}

/**
 * The topic `ROLE.job`. Any process may propose a fact, and the first proposal in the log wins. That is all the
 * coordination that producers, workers and commands need, so there is no master.
 */
export class Ledger {
  readonly #facts = new BehaviorSubject<Facts>({});
  #offset = 0;

  constructor(
    private readonly log: Log,
    private readonly at: At,
  ) {}

  /** As of the last read. */
  get facts(): Facts {
    return this.#facts.value;
  }

  get facts$(): Observable<Facts> {
    return this.#facts;
  }

  /** Sees every fact that was recorded before this call. */
  readonly refresh = sharedRun(() => this.#read());

  async #read(): Promise<Facts> {
    const { log, at } = this;
    const from = this.#offset;
    const end = await log.end(at);
    if (end < from) throw truncated(at, from, await log.bounds(at));
    while (this.#offset < end) this.#learn(await log.read(at, this.#offset, { waitMs: SETTLING_WAIT_MS }));
    return this.facts;
  }

  /** Keeps `facts` current until `signal` aborts. */
  async watch(signal: AbortSignal): Promise<void> {
    for await (const page of followPages(this.log, this.at, this.#offset, signal)) this.#learn(page);
  }

  /** A signal that aborts once the facts meet a condition, or when `signal` does. */
  signalWhen(condition: (facts: Facts) => boolean, signal: AbortSignal): AbortSignal {
    const either = new AbortController();
    if (signal.aborted) return signal;
    const watching = race(this.#facts.pipe(filter(condition)), fromEvent(signal, 'abort')).pipe(take(1));
    watching.subscribe(() => either.abort());
    return either.signal;
  }

  /**
   * Proposes a fact, unless it is known already, and returns the value that won.
   * @param along Facts that are only ever proposed with this one, and so win or lose with it.
   */
  async settle<Key extends keyof Facts>(
    key: Key,
    value: NonNullable<Facts[Key]>,
    along: Facts = {},
  ): Promise<NonNullable<Facts[Key]>> {
    if (this.facts[key] === undefined) await this.#record({ ...along, [key]: value });
    return this.facts[key] ?? value;
  }

  async add(key: 'ready' | 'done' | 'ingested', partition: number): Promise<void> {
    if (!this.facts[key]?.includes(partition)) await this.#record({ [key]: [partition] });
  }

  /** Waits until the parties have met, and says whether both have a feature. */
  async isShared(feature: string, signal: AbortSignal): Promise<boolean> {
    await completion(this.#facts.pipe(first(({ met }) => met !== undefined)), signal);
    signal.throwIfAborted();
    return this.facts.met?.features?.includes(feature) ?? false;
  }

  /** Records the handshake with one of several leaders. */
  async meet(leader: string, meeting: Meeting): Promise<void> {
    if (!this.meetingWith(leader)) await this.#record({ metLeaders: { [leader]: meeting } });
    const { leaders = [] } = this.facts.created ?? {};
    const all = leaders.flatMap((each) => this.meetingWith(each) ?? []);
    if (all.length < leaders.length) return;
    const features = meeting.features?.filter((name) => all.every((each) => each.features?.includes(name)));
    await this.settle('met', { peerInstance: '', protocol: meeting.protocol, features });
  }

  meetingWith(leader: string): Meeting | undefined {
    return Object.entries(this.facts.metLeaders ?? {}).find(([name]) => name === leader)?.[1];
  }

  /** Call it before storing anything that a build without this feature would misread. */
  async need(feature: string): Promise<void> {
    if (!this.facts.needs?.includes(feature)) await this.#record({ needs: [feature] });
  }

  /** Proposes the schema's next revision. Another process may have been first with other types. */
  async revise(columns: Column[]): Promise<void> {
    await this.#record({ columns, needs: ['revisions'] });
  }

  async #record(proposal: Facts): Promise<void> {
    await this.log.append(this.at, [{ key: null, value: Facts.encode(proposal), contentType: 'application/json' }]);
    await this.refresh();
  }

  #learn({ entries, next }: Page): void {
    const fresh = entries.filter(({ offset }) => offset >= this.#offset).map(({ value }) => Facts.decode(value));
    checkFeatures(fresh.flatMap(({ needs = [] }) => needs));
    this.#offset = Math.max(this.#offset, next);
    if (fresh.length > 0) this.#facts.next(fresh.reduce(merge, this.facts));
  }
}

function merge(known: Facts, proposal: Facts): Facts {
  const union = <T>(a: T[] = [], b: T[] = []): T[] => [...new Set([...a, ...b])];
  return {
    ...proposal,
    ...known,
    ...(known.schema && { schema: schemaAfter(known.schema, proposal) }),
    needs: union(known.needs, proposal.needs),
    ...(proposal.ingested && { ingested: union(known.ingested, proposal.ingested) }),
    ...(proposal.metLeaders && { metLeaders: { ...proposal.metLeaders, ...known.metLeaders } }),
    ready: union(known.ready, proposal.ready),
    done: union(known.done, proposal.done),
  };
}

function schemaAfter(known: Schema, { columns, types }: Facts): Schema {
  if (!types) return columns ? revise(known, columns) : known;
  const typed = Object.entries(types).flatMap(([name, type]) =>
    known.untyped?.includes(name) ? [{ name, type }] : [],
  );
  const { revisions: _, ...unnumbered } = revise(known, typed);
  return unnumbered;
}
