import type { JobLog } from '../job/job-log.ts';

/* A job's settings as its ledger has them, for reports that have no pipeline file. */

export function isPrivate({ created }: JobLog): boolean {
  return created.terms['join.private'] === 'true';
}

export function windowTerms({ created: { terms } }: JobLog): { maxMatchingWindow: number; reconciles: boolean } {
  return { maxMatchingWindow: Number(terms['join.maxMatchingWindow']), reconciles: terms['join.reconcile'] === 'true' };
}
