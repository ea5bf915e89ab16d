import * as z from 'zod';
import { labelOf, type PartyName, ROLES } from '../base/roles.ts';
import { revision } from '../records/schema/schema.ts';
import type { Message } from '../storage/log/log.ts';
import { jsonCodec } from './codec.ts';
import { JOB_STATES } from './states.ts';
import type { JobName } from './topics.ts';
import { LATEST_VERSIONS } from './versions.ts';

/*
 * The JSON of the topics `tracking`, `tracker` and `metrics`. Programs may rely on the first, and
 * `docs/events.schema.json` is made from its shapes. The others are stored formats.
 */

const count = z.int().nonnegative();
const time = z.iso.datetime();
const object = z.record(z.string(), z.json()).meta({ id: 'object' });
export type JsonObject = z.output<typeof object>;
export type Json = JsonObject[string];

function event<const Type extends string, Shape extends z.ZodRawShape>(type: Type, description: string, shape: Shape) {
  return z.object({ type: z.literal(type), ...shape }).describe(description);
}

export const TRACKING_EVENTS = [
  event('state', 'The job has reached a state.', { state: z.enum(JOB_STATES), reason: z.string().optional() }),
  event('block', 'A block has been published.', {
    partition: count,
    index: count,
    blockId: z.string(),
    rows: count,
    address: z.string(),
    revision: count.optional().describe('Of the schema that it is written in. Release 0.1.0 leaves it out, for 1.'),
  }),
  event('counts', "A partition's running totals. Each replaces the one before, so a reader never adds up twice.", {
    partition: count,
    blocks: count,
    pairs: count,
    recovered: count,
    negatives: count,
    read: count,
    joined: count,
    unmatched: count,
    duplicates: count,
    rejected: count,
    pending: count,
    joinRate: z.number(),
  }),
  event('rejects', "More than `maxRejectShare` of a partition's latest records have been rejected.", {
    partition: count,
    read: count,
    rejected: count,
    maxRejectShare: z.number(),
  }),
  event('schema', "This party's schema has a new revision. Each column named has its new type.", revision.shape),
] as const;

/** What goes to `ROLE.tracking`. */
export type TrackingEvent = z.output<(typeof TRACKING_EVENTS)[number]>;
export const blockEvent = TRACKING_EVENTS[1].extend({ time });

/** What every event has, on any topic, beside its version. */
export const envelope = z.object({
  time,
  namespace: z.string(),
  name: z.string().describe("The pipeline's name."),
  job: z.string(),
  role: z.enum(ROLES),
  party: z.string().optional().describe("A leader's name under `leaders`."),
});

/** An event of `ROLE.tracking`, as it is read. */
export type JobEvent = z.output<typeof envelope> & TrackingEvent;
const Typed = jsonCodec('Event', z.object({ type: z.string() }));
const Known = jsonCodec('Event', z.intersection(envelope, z.discriminatedUnion('type', TRACKING_EVENTS)));

/** @returns Nothing for a type that a later release has added. */
export function readEvent(value: Buffer | null): JobEvent | undefined {
  const { type } = Typed.decode(value);
  return TRACKING_EVENTS.some(({ shape }) => shape.type.value === type) ? Known.decode(value) : undefined;
}

const source = z
  .object({ partyId: z.string(), component: z.string().nullable(), taskId: z.string().nullable(), taskVersion: count })
  .meta({ id: 'source', description: 'Who saved it. With no component, it is about the job as a whole.' });

/** The part of a tracker's key that lies within one party's job. */
export type Source = z.output<typeof source>;

const metric = z.object({ namespace: z.string(), name: z.string() });
const artefact = z.object({ name: z.string(), address: z.string(), meta: object });

/** What a tracker saves to `ROLE.tracker`, by type. */
const SAVED_EVENTS = {
  series: event('series', 'A series has points on the metrics topic, none of them before the offset `from`.', {
    source,
    metric,
    from: count,
  }),
  meta: event('meta', 'The meta of a series.', { source, metric, meta: object }),
  view: event('view', 'One field of the job view.', { source, field: z.string(), value: z.json() }),
  summary: event('summary', "A component's summary.", { source, summary: object }),
  output: event('output', 'Where an output is.', { source, output: artefact }),
  cache: event('cache', 'A named artefact that later tasks can reuse.', { source, cache: artefact }),
  table: event('table', 'What an output holds.', {
    source,
    table: z.object({ name: z.string(), address: z.string(), schema: object, rows: count, blocks: count }),
  }),
  preview: event('preview', "A table's first rows.", { source, table: z.string(), rows: z.array(object) }),
};

const standing = z
  .object({ read: count, blocks: count, finished: z.array(z.string()), committedAt: time.nullable() })
  .describe("Where the partition stood by the earlier owner's last commit.");

/** What workers say of themselves on `ROLE.tracker`, by type. */
const WORKER_EVENTS = {
  worker: event('worker', "A worker's heartbeat.", {
    worker: z.string(),
    node: z.string(),
    pid: count,
    software: z.string(),
    metricsAddress: z.string().nullable(),
    startedAt: time,
    heartbeatAt: time,
    heard: z.record(z.string(), time).optional().describe('Once the parties have met: when each other one last spoke.'),
    paused: z.boolean().optional().describe('The follower has said that the job waits for another leader.'),
    setback: z.string().optional().describe('An error since the last beat, after which it tried a partition again.'),
    end: z.object({ status: z.enum(['Completed', 'Stopped', 'Failed']), error: z.string().nullable() }).nullable(),
  }),
  attempt: event('attempt', 'A worker has taken a partition, or has let it go.', {
    partition: count,
    attempt: count,
    worker: z.string(),
    startedAt: time,
    from: standing,
    stages: z.array(z.object({ stage: z.string(), needs: z.array(z.string()), arguments: object })),
    end: z
      .object({
        at: time,
        status: z.enum(['Stopped', 'Lost', 'Failed']),
        error: z.string().nullable(),
        stage: z.string().nullable().describe('The stage that the error came from, if it came from one.'),
      })
      .nullable(),
  }),
};

const KEPT_EVENTS = { ...SAVED_EVENTS, ...WORKER_EVENTS };
export type KeptType = keyof typeof KEPT_EVENTS;
type KeptEvents = { [Type in KeptType]: z.output<(typeof KEPT_EVENTS)[Type]> };

/** An event on `ROLE.tracker`, which keeps the latest of each key. */
export type Kept<Type extends KeptType = KeptType> = KeptEvents[Type];
export const KEPT_SHAPES: { [Type in KeptType]: z.ZodType<Kept<Type>> } = KEPT_EVENTS;
export type SavedType = keyof typeof SAVED_EVENTS;

/** Also on `ROLE.tracker`. It adds nothing to what the other events say. */
export const digestEvent = event('digest', "The workers' heartbeats and view, by key, as they were before an offset.", {
  before: count,
  notes: z.array(z.tuple([z.string(), z.string()])),
});

/** JSON has no numbers for these, and a loss that diverges is worth recording. */
export const NON_FINITE = ['NaN', 'Infinity', '-Infinity'] as const;

// Not `z.enum`: its declared type would have `-Infinity` for a key, which the compiler writes and then cannot read.
const point = z.tuple([z.number(), z.union([z.number(), z.literal(NON_FINITE)])]);

/** What goes to `ROLE.metrics`. */
export const pointsEvent = event('points', 'Points [x, y] by series name. Of two with the same x, the later counts.', {
  source,
  metricNamespace: z.string(),
  series: z.array(z.object({ name: z.string(), points: z.array(point) })),
});
export type PointsEvent = z.output<typeof pointsEvent>;

export function eventMessage(
  { namespace, name, job }: JobName,
  party: PartyName,
  event: TrackingEvent | Kept | PointsEvent | z.output<typeof digestEvent>,
  key: string = event.type,
): Message {
  const stamp = {
    version: LATEST_VERSIONS.Event,
    time: new Date().toISOString(),
    namespace,
    name,
    job,
    ...labelOf(party),
  };
  return {
    key: Buffer.from(key),
    value: Buffer.from(JSON.stringify({ ...stamp, ...event })),
    contentType: 'application/json',
  };
}
