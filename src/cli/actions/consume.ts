import { isUtf8 } from 'node:buffer';
import { withParty } from '../../api/party.ts';
import { printableLines } from '../../base/errors.ts';
import { loadPipeline } from '../../config/file.ts';
import type { Block, BlockQuery } from '../../consume/blocks.ts';
import { rowToJson } from '../../records/rows.ts';
import type { JobFlags } from '../flags.ts';
import { openLogger } from '../logging.ts';
import { print, say } from '../print.ts';
import { stopSignal } from '../signals.ts';

interface ConsumeFlags extends JobFlags, BlockQuery {
  readonly records?: boolean;
  readonly rejects?: boolean;
}

export async function consume(flags: ConsumeFlags): Promise<void> {
  const query = { ...flags, signal: stopSignal(flags.follow ? 'ends' : 'interrupts') };
  await withParty(await loadPipeline(flags.file), { ...flags, logger: openLogger() }, async (party) => {
    if (flags.rejects) {
      const rejects = party.rejects({ ...query, onGone: ({ message }) => say(`Warning: ${message}`) });
      for await (const rejected of rejects) await printLines([JSON.stringify(rejected)]);
    } else {
      for await (const block of party.blocks(query))
        await printLines(flags.records ? await rowLines(block) : [metaLine(block)]);
    }
  });
}

function printLines(lines: readonly string[]): Promise<void> {
  return print(`${printableLines(lines.join('\n'))}\n`);
}

function metaLine({ meta, address, revision }: Block): string {
  const { joinerStatsInfo, ...fields } = meta;
  const exampleIds = meta.exampleIds.map((id) => (isUtf8(id) ? id.toString() : id));
  return rowToJson({
    ...fields,
    exampleIds,
    joinerStatsInfo: { ...joinerStatsInfo },
    rows: exampleIds.length,
    address,
    revision,
  });
}

async function rowLines(block: Block): Promise<string[]> {
  const { blockId } = block.meta;
  return (await block.rows()).map((record, row) => rowToJson({ blockId, row, record }));
}
