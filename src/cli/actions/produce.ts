import { BlockjoinError } from '../../base/errors.ts';
import { refuseUrl } from '../../base/paths.ts';
import { loadPipeline } from '../../config/file.ts';
import { partyOf } from '../../config/pipeline.ts';
import { carryOver } from '../../consume/carry-over.ts';
import { findInputs } from '../../ingest/files/inputs.ts';
import { produceFiles } from '../../ingest/produce-files.ts';
import { produceWatched } from '../../ingest/produce-watched.ts';
import { checkRejectShare, Producer } from '../../ingest/producer.ts';
import { produceTopic, type TopicReading } from '../../ingest/topics/produce-topic.ts';
import { withJob } from '../../job/job.ts';
import { finishInput } from '../../job/moves.ts';
import { counted, grouped } from '../../reports/words.ts';
import type { FormatFlag, JobFlags } from '../flags.ts';
import { openLogger } from '../logging.ts';
import { printReport, say } from '../print.ts';
import { stopSignal } from '../signals.ts';
import { noticeLines } from '../summary-text.ts';

interface ProduceFlags extends JobFlags, FormatFlag, TopicReading {
  readonly finish?: boolean;
  readonly watch?: string;
  readonly fromTopic?: string;
  readonly fromJob?: string;
  readonly dryRun?: boolean;
}

export async function produce(inputs: readonly string[], flags: ProduceFlags): Promise<void> {
  const { watch, fromTopic, fromJob, finish, dryRun = false } = flags;
  if (inputs.length === 0 && !watch && !fromTopic && !fromJob) {
    throw new BlockjoinError(
      'USAGE',
      'Name what to produce: files, folders, globs, - for standard input, --watch, --from-topic or --from-job.',
    );
  }
  if (watch) refuseUrl('A watched folder', watch);
  const { since, until, asTable, skipLost } = flags;
  if (((fromJob ? undefined : since) ?? until ?? asTable ?? skipLost) && !fromTopic) {
    throw new BlockjoinError('USAGE', '--since, --until, --as-table and --skip-lost go with --from-topic.');
  }
  const pipeline = await loadPipeline(flags.file);
  const files = await findInputs(inputs, pipeline.settings().s3);
  const isSource = fromTopic === partyOf(pipeline, flags.role).party.sourceTopic;
  const follow = fromTopic !== undefined && !(finish || dryRun || until || asTable || isSource);
  const isEndless = watch !== undefined || follow;
  const signal = stopSignal(isEndless ? 'ends' : 'interrupts');

  await withJob(pipeline, { ...flags, logger: openLogger() }, async (job) => {
    const producer = await Producer.open(job, { signal, dryRun });
    // They are older than whatever else is given.
    if (fromJob)
      await withJob(pipeline, { ...flags, job: fromJob }, (earlier) => carryOver(producer, earlier, { since }));
    await produceFiles(producer, files);
    if (fromTopic) await produceTopic(producer, fromTopic, { follow, since, until, asTable, skipLost });
    if (watch && (await produceWatched(producer, watch, signal)).refused > 0) process.exitCode = 1;

    const { produced, schema } = producer;
    const { added, rejected, skipped, passedOver } = produced;
    noticeLines(produced).forEach(say);
    await printReport({ ...produced, dryRun, schema }, flags, () => [
      `${dryRun ? 'Would add' : 'Added'} ${counted(added, 'record')} to ${job.title}` +
        (rejected > 0 ? `; ${grouped(rejected)} rejected` : '') +
        (passedOver > 0 ? `; ${grouped(passedOver)} passed over` : '') +
        (skipped > 0 ? `; ${grouped(skipped)} already there.` : '.'),
      ...(dryRun && schema
        ? [`Columns: ${schema.columns.map(({ name, type }) => `${name} (${type})`).join(', ')}`]
        : []),
    ]);
    // Before finishing, so that the rejects can still be mended and added.
    checkRejectShare(job, rejected, added + rejected + skipped);
    if (finish && !dryRun && !signal.aborted) await finishInput(job);
  });
}
