import { ByteColumn } from '../../base/batch.ts';
import { BlockjoinError, quote } from '../../base/errors.ts';
import { isListKind, NO_COLUMN } from '../../records/fields.ts';
import { mapBlock, unpackBlock } from '../../records/output/block-payloads.ts';
import { blockFormatOf } from '../../records/output/formats/list.ts';
import { BadRecord } from '../../records/records.ts';
import { blockIds, readBlock } from '../../records/rows.ts';
import { scannerFor } from '../../records/scanner.ts';
import { atRevision, revisionOf } from '../../records/schema/revisions.ts';
import { columnsOf, EXAMPLE_ID, type Schema } from '../../records/schema/schema.ts';
import { isBlank, misfitOf } from '../../records/values.ts';
import { readMetaFields } from '../../storage/blocks/meta-fields.ts';
import { type BlockName, blockIdOf, dataPath, metaPath } from '../../storage/blocks/names.ts';
import type { Store } from '../../storage/blocks/store.ts';
import { counted } from '../words.ts';

export interface SoundBlock {
  readonly ids: ByteColumn;
  /** How many rows its meta says that the partition has, up to and including it. */
  readonly rowsSoFar: number;
}

/** Reads both files of a block, and holds them to each other and to its name. @throws `CORRUPT` at the first fault. */
export async function verifyBlock(
  store: Store,
  block: BlockName,
  latest: Schema,
  revision: number,
): Promise<SoundBlock> {
  const paths = { data: dataPath(block), meta: metaPath(block) };
  const refuse = (file: keyof typeof paths, fault: string): never => {
    throw new BlockjoinError('CORRUPT', `${paths[file]}: ${fault}.`);
  };
  if (revision > revisionOf(latest)) refuse('data', `it has revision ${revision}, which the schema lacks`);
  const schema = atRevision(latest, revision);
  const [data, meta] = await Promise.all([store.read(paths.data), store.read(paths.meta)]);
  const fields = readMetaFields(meta ?? refuse('meta', 'it is missing'), paths.meta);
  const valuesOf = (field: string): string[] => fields.get(field) ?? [];
  const valueOf = (field: string): string => valuesOf(field).at(0) ?? '0';

  const named = {
    block_id: blockIdOf(block),
    partition_id: block.partition,
    data_block_index: block.index,
    start_time: block.startTime,
    end_time: block.endTime,
  };
  for (const [field, value] of Object.entries(named)) {
    if (valueOf(field) === String(value)) continue;
    refuse('meta', `its ${field} is ${quote(valueOf(field))}, and the data file's name says ${value}`);
  }

  const listed = valuesOf('example_ids');
  for (const field of ['indices', 'joined']) {
    const { length } = valuesOf(field);
    if (length !== listed.length) refuse('meta', `it has ${counted(listed.length, 'id')} and ${length} ${field}`);
  }

  const rows = await unpackBlock(data ?? refuse('data', 'it is missing'), schema, paths.data);
  const ids = idsOf(rows, schema, paths.data);
  if (latest.revisions) checkColumns(rows, schema, paths.data);
  if (ids.length !== listed.length) {
    refuse('data', `it has ${counted(ids.length, 'row')}, and its meta lists ${counted(listed.length, 'id')}`);
  }
  const row = ids.findIndex((id, at) => id.toString('latin1') !== listed[at]);
  if (row >= 0) {
    const [found, wanted] = [ids[row], Buffer.from(listed[row], 'latin1')].map((id) => quote(String(id)));
    refuse('data', `row ${row} has the id ${found}, and its meta says ${wanted}`);
  }
  return { ids: ByteColumn.of(ids), rowsSoFar: Number(valueOf('actual_cum_join_num')) };
}

/** Where there is no checksum, every value is held to its column's type. */
function idsOf(data: Buffer, schema: Schema, path: string): Buffer[] {
  if (blockFormatOf(schema).hasChecksum) return blockIds(data, schema, path);
  return readBlock(data, schema, path).map(({ [EXAMPLE_ID]: id }) => Buffer.from(typeof id === 'string' ? id : ''));
}

/** Holds every row to the revision that its block is said to have. */
function checkColumns(rows: Buffer, schema: Schema, path: string): void {
  // A record may bring integers to a widened column, but a block may not.
  const [scanner, columns] = [scannerFor(schema), columnsOf({ ...schema, revisions: [] })];
  mapBlock(rows, schema, path, (layout, payload) => {
    for (const field of scanner.scan(layout, payload, 0, payload.length).toArray()) {
      const column = field.column === NO_COLUMN ? undefined : columns[field.column];
      const isMisfit = column
        ? field.column > 0 && isListKind(field.kind) && misfitOf(field, column, false)
        : !isBlank(field);
      if (isMisfit) throw new BadRecord(`its ${quote(field.name)} is not that of revision ${revisionOf(schema)}`);
    }
  });
}
