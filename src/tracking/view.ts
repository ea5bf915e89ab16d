import type { JobLog } from '../job/job-log.ts';
import type { JsonObject, Kept } from '../protocol/events.ts';
import { Catalog } from './catalog.ts';
import { PROGRESS_COMPONENT } from './progress.ts';

/*
 * The job view. What workers put in it is kept under their component, where no tracker saves a field. So a program may
 * use any name, and the reports still tell the truth.
 */

export function saveWorkersView(job: JobLog, partyId: string, view: JsonObject): Promise<void> {
  const source = { partyId, component: PROGRESS_COMPONENT, taskId: null, taskVersion: 0 };
  return Catalog.of(job).write(Object.entries(view).map(([field, value]) => ({ type: 'view', source, field, value })));
}

/** What workers and trackers have saved under a party id. A tracker's field hides a worker's of the same name. */
export function viewOf(catalog: Catalog, partyId: string): JsonObject {
  const fields = catalog.all('view').filter(({ source }) => source.partyId === partyId);
  return objectOf([...fields.filter(isWorkers), ...fields.filter((field) => !isWorkers(field))]);
}

function isWorkers({ source }: Kept<'view'>): boolean {
  return source.component === PROGRESS_COMPONENT;
}

function objectOf(fields: readonly Kept<'view'>[]): JsonObject {
  return Object.fromEntries(fields.map(({ field, value }) => [field, value]));
}
