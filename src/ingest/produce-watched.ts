import { hasCode, messageOf, withOnlyFlags } from '../base/errors.ts';
import { despiteOutages } from '../operators/outlast-outages.ts';
import { editionOf } from '../records/schema/schema.ts';
import { describeFile, isOutputSchema } from './files/inputs.ts';
import { tableAround, unreadTable } from './files/tables.ts';
import { THIS_MACHINE } from './files/volume.ts';
import { watchFolder } from './files/watch.ts';
import { produceFiles } from './produce-files.ts';
import type { Producer } from './producer.ts';

const FILE_FAULTS = ['BAD_INPUT', 'AMBIGUOUS', 'UNKNOWN_COLUMN', 'INPUT_CHANGED', 'TOO_LARGE', 'NOT_FOUND'] as const;

/** Adds a folder's files as they are completed, until `signal` aborts. A bad file is logged, and holds up no other. */
export async function produceWatched(
  producer: Producer,
  folder: string,
  signal: AbortSignal,
): Promise<{ refused: number }> {
  const { logger } = producer.job;
  const table = editionOf(producer.schema) > 1 && (await tableAround(folder, THIS_MACHINE));
  if (table) throw unreadTable(table, 'a watch cannot take back the rows that it deletes later');
  let refused = 0;
  for await (const path of watchFolder(folder, signal)) {
    if (await isOutputSchema(path, THIS_MACHINE)) continue;
    const before = producer.produced;
    let hasOpened = false;
    const adding = async (): Promise<void> => {
      const file = await describeFile(path, folder, THIS_MACHINE);
      hasOpened = true;
      await producer.sources.refresh();
      await produceFiles(producer, [file]);
    };
    try {
      await despiteOutages(adding, logger, signal);
      const [added, rejected] = [producer.produced.added - before.added, producer.produced.rejected - before.rejected];
      logger.info(
        { path, added, rejected },
        `Added ${added} ${added === 1 ? 'record' : 'records'} of ${path}; ${rejected} rejected.`,
      );
    } catch (error) {
      // Once the file has been opened, it is the log that denies access, and it would for every file.
      const isUnreadable = !hasOpened && hasCode(error, 'ACCESS_DENIED');
      if (!isUnreadable && !hasCode(error, ...FILE_FAULTS)) throw error;
      logger.error({ path }, withOnlyFlags(messageOf(error), ['--job']));
      refused++;
    }
  }
  return { refused };
}
