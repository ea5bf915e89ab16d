import type { Kept, SavedType } from '../protocol/events.ts';

/**
 * What a later version of a task replaces as a whole: its metrics, its outputs, its tables and so on. Caches are there
 * to be reused, so each lasts until one of the same name is saved.
 */
function lineageOf(event: Kept<SavedType>): string {
  const { partyId, component, taskId } = event.source;
  const kind = event.type === 'cache' ? ['cache', event.cache.name] : [event.type === 'meta' ? 'series' : event.type];
  return JSON.stringify([partyId, component, taskId, ...kind]);
}

/** Leaves out what earlier versions of a task saved, even if they saved it last: a fenced worker may not know yet. */
export function latestOnly<Event extends Kept<SavedType>>(events: readonly Event[]): Event[] {
  const latest = new Map<string, number>();
  for (const event of events) {
    const lineage = lineageOf(event);
    latest.set(lineage, Math.max(latest.get(lineage) ?? 0, event.source.taskVersion));
  }
  return events.filter((event) => event.source.taskVersion === latest.get(lineageOf(event)));
}

export function supersedes(event: Kept<SavedType>, other: Kept<SavedType>): boolean {
  return event.source.taskVersion > other.source.taskVersion && lineageOf(event) === lineageOf(other);
}
