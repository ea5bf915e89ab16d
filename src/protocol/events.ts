import type { Role } from '../batch.ts';
import type { Message } from '../log/log.ts';
import { FORMAT_VERSION } from './codec.ts';
import type { Counts, Totals } from './manifest.ts';
import type { JobState } from './states.ts';
import type { JobName } from './topics.ts';

/** What goes to `ROLE.tracking`. `docs/topics.md` has the schema. */
export type TrackingEvent =
  | { readonly type: 'state'; readonly state: JobState; readonly reason?: string }
  | {
      readonly type: 'block';
      readonly partition: number;
      readonly index: number;
      readonly blockId: string;
      readonly rows: number;
      readonly address: string;
    }
  /** A partition's running totals. Each replaces the one before, so a reader never adds up twice. */
  | ({ readonly type: 'counts'; readonly partition: number; readonly joinRate: number } & Totals & Counts);

export function eventMessage({ namespace, name, job }: JobName, role: Role, event: TrackingEvent): Message {
  const source = { version: FORMAT_VERSION, time: new Date().toISOString(), namespace, name, job, role };
  return {
    key: Buffer.from(event.type),
    value: Buffer.from(JSON.stringify({ ...source, ...event })),
    contentType: 'application/json',
  };
}
