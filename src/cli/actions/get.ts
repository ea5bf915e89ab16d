import { partyIn, titleOf } from '../../base/roles.ts';
import { ageOf } from '../../reports/status/age.ts';
import { pickSide } from '../../reports/status/jobs.ts';
import type { Partner } from '../../reports/status/partners.ts';
import { joinRateText, phaseText } from '../../reports/status/phrases.ts';
import { type Instance, type JobStatus, type PartitionStatus, statusOf } from '../../reports/status/status.ts';
import { grouped, percent } from '../../reports/words.ts';
import { columnLines, fieldLines, indented, listed, type PrintedColumn } from '../columns.ts';
import type { FormatFlag } from '../flags.ts';
import { looking, type NamedLookFlags } from '../looking.ts';
import { printReport } from '../print.ts';
import { breakdownLines } from '../summary-text.ts';

const INSTANCE_COLUMNS: PrintedColumn<Instance>[] = [
  { title: 'NAME', cell: ({ name }) => name },
  { title: 'STATUS', cell: ({ status }) => status },
  { title: 'AGE', cell: ({ startedAt }) => ageOf(startedAt) },
  { title: 'READY', cell: ({ held, partitions }) => `${held.length}/${partitions.length}` },
  { title: 'RESTARTS', cell: ({ restarts }) => restarts },
  { title: 'NODE', cell: ({ node }) => node },
  { title: 'PID', cell: ({ pid }) => String(pid), wide: true },
  { title: 'VERSION', cell: ({ version }) => version, wide: true },
  { title: 'PARTITIONS', cell: ({ partitions }) => listed(partitions), wide: true },
  { title: 'HEARTBEAT', cell: ({ heartbeatAt }) => `${ageOf(heartbeatAt)} ago`, wide: true },
  { title: 'METRICS', cell: ({ metricsAddress }) => metricsAddress, wide: true },
  { title: 'ERROR', cell: ({ error }) => error, wide: true },
];

const partitionColumns = ({ state }: JobStatus): PrintedColumn<PartitionStatus>[] => [
  { title: 'PARTITION', cell: ({ partition }) => partition },
  { title: 'SYNC', cell: ({ sync }) => phaseText(sync, state) },
  { title: 'JOIN', cell: ({ join }) => phaseText(join, state) },
  { title: 'OWNER', cell: ({ owner, ownerRunning }) => owner && (ownerRunning ? owner : `${owner} (gone)`) },
  { title: 'LAG', cell: ({ lag }) => lag },
  { title: 'PENDING', cell: ({ counts }) => counts.pending },
  { title: 'BLOCKS', cell: ({ blocks }) => blocks },
  { title: 'READ', cell: ({ counts }) => counts.read, wide: true },
  { title: 'JOINED', cell: ({ counts }) => counts.joined, wide: true },
  { title: 'WINDOW', cell: ({ window }) => window && `${window.leader}/${window.follower}`, wide: true },
  { title: 'ATTEMPT', cell: ({ attempt }) => attempt, wide: true },
  { title: 'COMMITTED', cell: ({ committedAt }) => committedAt && `${ageOf(committedAt)} ago`, wide: true },
];

const leaderColumns = ({ counts: { read } }: JobStatus): PrintedColumn<Partner>[] => [
  { title: 'NAME', cell: partyIn },
  { title: 'IDS SENT', cell: ({ sent = 0 }) => sent },
  { title: 'MATCHES', cell: ({ matches = 0 }) => matches },
  { title: 'SHARE', cell: ({ matches = 0 }) => (read > 0 ? percent(matches / read) : null) },
];

export function get(flags: NamedLookFlags & FormatFlag): Promise<void> {
  return looking(flags, async ({ log, one }) => {
    const status = await statusOf(await pickSide(log, one));
    await printReport(status, flags, () => statusLines(status, flags.output === 'wide'));
  });
}

function statusLines(status: JobStatus, isWide: boolean): string[] {
  const { counts, workers, instances, partitions, attention, partners } = status;
  const advice = attention.map(({ detail }) => detail).filter((detail) => detail !== status.reason);
  return [
    ...fieldLines({
      Name: status.name,
      Namespace: status.namespace,
      Job: status.job,
      Role: titleOf(partyIn(status)),
      'Party id': isWide ? status.partyId : undefined,
      Version: status.version,
      State: status.state,
      Reason: status.reason ?? undefined,
      Attention: attention.map(({ summary }) => summary).join('; ') || undefined,
      Desired: workers.desired,
      Available: workers.available,
      Age: ageOf(status.createdAt),
      Address: status.address,
      Port: status.port,
      Output: status.output,
      Id: status.idColumns?.join(', ') ?? null,
      Time: status.timeColumn,
      Heard:
        partners.flatMap((each) => (each.heardAt ? `${partyIn(each)} ${ageOf(each.heardAt)} ago` : [])).join(', ') ||
        null,
      Records: Object.entries<number>({ ...counts })
        .map(([fate, count]) => `${grouped(count)} ${fate}`)
        .join(', '),
      'Join rate': joinRateText(status),
      Pairs: grouped(status.pairs) + (status.recovered > 0 ? ` (${grouped(status.recovered)} by reconciliation)` : ''),
      Negatives: status.negatives > 0 ? grouped(status.negatives) : undefined,
      Blocks: grouped(status.blocks),
      'Matched on':
        status.pairsByKey &&
        Object.entries(status.pairsByKey)
          .map(([key, pairs]) => `${key} ${grouped(pairs)}`)
          .join(', '),
      Evaluations: status.evaluations === undefined ? undefined : grouped(status.evaluations),
    }),
    ...(advice.length > 0 ? ['', 'Needs attention:', ...indented(advice)] : []),
    ...breakdownLines(partyIn(status), status.statsBy),
    ...(partners.length > 1 ? ['', 'Leaders:', ...indented(columnLines(partners, leaderColumns(status)))] : []),
    '',
    'Instances:',
    ...indented(instances.length > 0 ? columnLines(instances, INSTANCE_COLUMNS, isWide) : ['No worker has run yet.']),
    '',
    'Partitions:',
    ...indented(columnLines(partitions, partitionColumns(status), isWide)),
  ];
}
