import { pickBytes } from '../base/batch.ts';
import { BlockjoinError, messageOf, quote } from '../base/errors.ts';
import { schemaTerms } from '../config/terms.ts';
import { admit } from '../records/admit.ts';
import { blockFormatOf } from '../records/output/formats/list.ts';
import type { Records } from '../records/records.ts';
import { atRevision, revise, revisionOf } from '../records/schema/revisions.ts';
import type { Column, Schema } from '../records/schema/schema.ts';
import { Survey } from '../records/schema/survey.ts';
import type { Job } from './job.ts';
import type { RawSource } from './row-reader.ts';

const DROPPED_SHOWN = 100;

/**
 * The job's schema. Where it has none, these first records of a topic fix it.
 *
 * Anyone can write anything to a topic, so no record may stop it. One that fixes no schema is passed over, and if
 * none does, the answer is the reason for which to reject them all.
 */
export async function streamSchema(job: Job, first: readonly Records[]): Promise<Schema | string> {
  const known = job.ledger.facts.schema ?? (await job.ledger.refresh()).schema;
  if (known) return known;

  const found = surveyStream(job, first);
  return found instanceof Survey ? fixSchema(job, found) : messageOf(found);
}

/** The survey of those records that can fix a schema, or why none can: an error where they are whole, and else a reason. */
export function surveyStream(job: Job, first: readonly Records[]): Survey | BlockjoinError | string {
  const found = survey(job, first);
  if (found instanceof Survey) return found;
  const usable = first.flatMap(oneByOne).filter((record) => survey(job, [record]) instanceof Survey);
  return usable.length > 0 ? survey(job, usable) : found;
}

/** Proposes what a survey found, and returns the schema that the job has: another process may have been first. */
export async function fixSchema(job: Job, survey: Pick<Survey, 'schema' | 'warnings'>): Promise<Schema> {
  const schema = survey.schema();
  if (schema.revisions) await job.ledger.need('revisions');
  if (job.party.timeZone) await job.ledger.need('timeZone');
  // Warnings can quote values, so they go to the party's own log, for `explain`, and not to the logger.
  const along = { warnings: survey.warnings(), schemaTerms: schemaTerms(job.party, job.role) };
  return job.ledger.settle('schema', schema, along);
}

/** Proposes columns, unless the schema has them. @returns The latest revision. */
export async function reviseSchema(job: Job, wanted: Column[]): Promise<Schema> {
  const known = await schemaOf(job);
  if (revise(known, wanted) !== known) await job.ledger.revise(wanted);
  return schemaOf(job);
}

/**
 * The schema to write a block by: that revision, or for Parquet the first from there in which every column has a type.
 * Such a file states one even for a column of nulls, so none can wait longer.
 */
export async function schemaForBlock(job: Job, revision: number): Promise<Schema> {
  const schema = await schemaAt(job, revision);
  if (!schema.untyped || blockFormatOf(schema).types !== 'rich') return schema;
  const { untyped } = await schemaOf(job, Infinity);
  if (untyped) {
    const advice = 'To choose, declare types under "columns" in a new job.';
    const names = untyped.map((name) => quote(name)).join(', ');
    job.logger.warn(`The first block is due, and there has been no value in ${names}, which become text. ${advice}`);
    await reviseSchema(
      job,
      untyped.map((name) => ({ name, type: 'string' })),
    );
  }
  return schemaForBlock(job, revision + 1);
}

/** Says of each column, once, that it is left out. */
export function droppedWarnings(told: Set<string>, dropped: readonly string[] = [], source = 'The input'): string[] {
  return dropped
    .filter((name) => told.size < DROPPED_SHOWN && !told.has(name) && told.add(name))
    .map(
      (name) => `${source} has gained the column ${quote(name)}, which is left out. To keep it, set newColumns to add.`,
    );
}

function survey(job: Job, all: readonly Records[]): Survey | BlockjoinError | string {
  try {
    const survey = new Survey(job.recordRules, true);
    for (const records of all) survey.add(records);
    const schema = survey.schema();
    const trials = all.map((records) => admit(schema, records));
    if (trials.some(({ kept }) => kept.length > 0)) return survey;
    return trials.flatMap(({ rejects }) => rejects).at(0)?.reason ?? 'it is empty';
  } catch (error) {
    if (error instanceof BlockjoinError) return error;
    throw error;
  }
}

function oneByOne(records: Records): Records[] {
  return Array.from({ length: records.payloads.length }, (_, at) => ({
    ...records,
    payloads: pickBytes(records.payloads, [at]),
    origin: () => records.origin(at),
  }));
}

/** For a {@link RowReader}. */
export function rawSourceOf(job: Job): RawSource {
  return {
    log: job.log,
    at: job.at.bind(job),
    messageFormat: job.party.messageFormat,
    schema: (revision) => schemaAt(job, revision),
  };
}

/**
 * The latest revision of the job's schema that is known here. A job that never had a record has only what the pipeline
 * declares.
 * @param leastRevision The ledger is read afresh unless this one is known.
 */
export async function schemaOf(job: Job, leastRevision = 1): Promise<Schema> {
  const { schema } = job.ledger.facts;
  if (schema && revisionOf(schema) >= leastRevision) return schema;
  return (await job.ledger.refresh()).schema ?? new Survey(job.recordRules).schema();
}

export async function schemaAt(job: Job, revision: number): Promise<Schema> {
  return atRevision(await schemaOf(job, revision), revision);
}
