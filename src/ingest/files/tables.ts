// A Delta, Iceberg or Hudi table keeps the files of rows that were deleted or replaced. Only its log says which count.

import { dirname } from 'node:path';
import { unescape } from 'node:querystring';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { BlockjoinError, hasCode } from '../../base/errors.ts';
import { addressIn } from '../../base/paths.ts';
import { absolute, parentOf, type Volume } from './volume.ts';

export interface Table {
  readonly kind: 'Delta' | 'Iceberg' | 'Hudi';
  readonly root: string;
}

const DELTA_LOG = '_delta_log';

/** The table that a folder is, or is part of. */
export async function tableAround(
  folder: string,
  volume: Volume,
  known = new Map<string, Table | undefined>(),
): Promise<Table | undefined> {
  const root = absolute(folder);
  if (!known.has(root)) {
    const kind = await kindOf(root, volume);
    const parent = parentOf(root);
    known.set(
      root,
      kind ? { kind, root } : parent === undefined ? undefined : await tableAround(parent, volume, known),
    );
  }
  return known.get(root);
}

async function kindOf(folder: string, volume: Volume): Promise<Table['kind'] | undefined> {
  const namesIn = (name: string) => volume.namesIn(addressIn(folder, name));
  if ((await namesIn(DELTA_LOG)).length > 0) return 'Delta';
  if ((await namesIn('.hoodie')).includes('hoodie.properties')) return 'Hudi';
  const isIceberg = (await namesIn('metadata')).some((name) =>
    /^(v\d+|\d+-[\da-f-]+)(\.gz)?\.metadata\.json/.test(name),
  );
  return isIceberg ? 'Iceberg' : undefined;
}

/** Leaves out the files that their table no longer has. @throws `BAD_INPUT` for a table whose log cannot be followed. */
export async function currentFiles<File extends { readonly path: string; readonly volume: Volume }>(
  files: readonly File[],
): Promise<File[]> {
  const tables = new Map<string, Table | undefined>();
  const listed = new Map<Table, Set<string>>();
  const current: File[] = [];
  for (const file of files) {
    const table = await tableAround(dirname(file.path), file.volume, tables);
    if (table && !listed.has(table)) listed.set(table, await filesOf(table, file.volume));
    if (!table || listed.get(table)?.has(absolute(file.path))) current.push(file);
  }
  return current;
}

export function unreadTable({ kind, root }: Table, fault: string): BlockjoinError {
  const harm = 'Its files may hold rows that were deleted or replaced. Export the table as plain Parquet or CSV.';
  return new BlockjoinError('BAD_INPUT', `The ${kind} table ${root} cannot be read: ${fault}. ${harm}`);
}

const deltaAction = z.object({
  add: z.object({ path: z.string(), deletionVector: z.unknown().optional() }).nullish(),
  remove: z.object({ path: z.string() }).nullish(),
  metaData: z.object({ configuration: z.record(z.string(), z.unknown()).nullish() }).nullish(),
});

async function filesOf(table: Table, volume: Volume): Promise<Set<string>> {
  if (table.kind !== 'Delta') throw unreadTable(table, 'blockjoin does not follow its log');
  const log = addressIn(table.root, DELTA_LOG);
  const commits = (await volume.namesIn(log)).filter((name) => /^\d{20}\.json$/.test(name)).sort();
  if (commits.length === 0 || commits.some((name, version) => Number.parseInt(name, 10) !== version)) {
    throw unreadTable(table, 'its log no longer has every commit');
  }
  const pathOf = (url: string) =>
    /^(\/|s3a?:)/.test(url) ? unescape(url).replace(/^s3a/, 's3') : addressIn(table.root, unescape(url));
  const files = new Map<string, { deletionVector?: unknown }>();
  for (const commit of commits) {
    const actions = await actionsIn(addressIn(log, commit), volume).catch((error: unknown) => {
      if (error instanceof BlockjoinError) throw error;
      throw unreadTable(table, `its commit ${commit} is damaged`);
    });
    for (const { remove } of actions) if (remove) files.delete(pathOf(remove.path));
    for (const { add, metaData } of actions) {
      if (add) files.set(pathOf(add.path), add);
      const mapping = metaData?.configuration?.['delta.columnMapping.mode'];
      if (mapping && mapping !== 'none') throw unreadTable(table, 'it has column mapping');
    }
  }
  for (const [path, { deletionVector }] of files) {
    if (deletionVector) throw unreadTable(table, 'it has deletion vectors');
    await volume.versionOf(path).catch((error: unknown) => {
      throw hasCode(error, 'ENOENT', 'NOT_FOUND') ? unreadTable(table, `its file ${path} is missing`) : error;
    });
  }
  return new Set(files.keys());
}

async function actionsIn(commit: string, volume: Volume): Promise<z.output<typeof deltaAction>[]> {
  const lines = (await text(volume.chunks(commit, await volume.versionOf(commit))))
    .split('\n')
    .filter((line) => line.trim() !== '');
  return lines.map((line) => deltaAction.parse(JSON.parse(line)));
}
