import { withParty } from '../../api/party.ts';
import { loadPipeline } from '../../config/file.ts';
import { counted, grouped } from '../../reports/words.ts';
import type { FormatFlag, JobFlags } from '../flags.ts';
import { openLogger } from '../logging.ts';
import { printReport, say } from '../print.ts';
import { stopSignal } from '../signals.ts';
import { noticeLines } from '../summary-text.ts';

export async function replay(flags: JobFlags & FormatFlag & { readonly dryRun?: boolean }): Promise<void> {
  const { dryRun = false } = flags;
  const signal = stopSignal('interrupts');
  const produced = await withParty(await loadPipeline(flags.file), { ...flags, logger: openLogger() }, (party) =>
    party.replay({ signal, dryRun }),
  );
  const { added, rejected, passedOver } = produced;
  noticeLines(produced).forEach(say);
  await printReport({ ...produced, dryRun }, flags, () => [
    `${dryRun ? 'Would add' : 'Added'} ${counted(added, 'record')} from the rejects` +
      (passedOver > 0 ? `; ${grouped(passedOver)} passed over` : '') +
      `; ${grouped(rejected)} still rejected.`,
  ]);
}
