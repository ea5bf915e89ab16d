import type { Logger } from 'pino';
import { BlockjoinError } from '../../base/errors.ts';
import { rowMessage } from '../../protocol/rows.ts';
import { unpackBlock } from '../../records/output/block-payloads.ts';
import { readBlock } from '../../records/rows.ts';
import type { Schema } from '../../records/schema/schema.ts';
import { blockIdOf, dataPath } from '../../storage/blocks/names.ts';
import type { Store } from '../../storage/blocks/store.ts';
import type { Companion } from './dump.ts';

export interface RowsTopicPorts {
  readonly store: Store;
  readonly schema: (revision: number) => Promise<Schema>;
  readonly logger: Logger;
}

/**
 * Puts a block's rows on `ROLE.rows`, in the commit that announces it. So they are there exactly once, and need no
 * checkpoint of their own. They are read back from the output, so that a block that waits for the partner holds no memory.
 */
export function rowsTopic(ports: RowsTopicPorts): Companion {
  const { store, logger } = ports;
  return async (block, revision) => {
    const [blockId, address, schema] = [
      blockIdOf(block),
      store.addressOf(dataPath(block)),
      await ports.schema(revision),
    ];
    const file = await store.read(dataPath(block));
    if (!file) throw new BlockjoinError('NOT_FOUND', `The block ${address} is not there.`);
    const messages = readBlock(await unpackBlock(file, schema, address), schema, address).map((values, row) =>
      rowMessage(values, { blockId, row, address, revision }, (bytes) => {
        const stays = 'The rows topic has a notice in its place, and the block has the row.';
        logger.warn({ blockId, row, bytes }, `Row ${row} of ${blockId} is too large for a message. ${stays}`);
      }),
    );
    return (draft) => draft.write('rows', messages);
  };
}
