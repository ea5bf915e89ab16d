import type { VNode } from 'preact';
import { partyIn, titleOf } from '../../base/roles.ts';
import { ageOf } from '../../reports/status/age.ts';
import { joinRateText, phaseText } from '../../reports/status/phrases.ts';
import type { PartitionStatus } from '../../reports/status/status.ts';
import { counted, grouped, percent } from '../../reports/words.ts';
import type { JobPage } from '../api.ts';
import { Badge, Empty, Sentence, Table, type Tone, toneOf } from './parts.tsx';

/* The parts of a job's page that are text. */

export function Heading({ status, readAt }: JobPage): VNode {
  const role = titleOf(partyIn(status));
  const { name, job, partyId, state, attention, idColumns, timeColumn, endedAt } = status;
  const ago = (time: string | null): string | null => time && `${ageOf(time, Date.parse(readAt))} ago`;
  const facts: [label: string, value: string | null][] = [
    ['Role', partyId && partyId !== partyIn(status) ? `${role} (${partyId})` : role],
    ['Id', idColumns?.join(', ') ?? 'not known yet'],
    ['Time', idColumns ? (timeColumn ?? 'none') : 'not known yet'],
    ...status.partners.map((partner): [string, string | null] => [
      `Heard from the ${titleOf(partyIn(partner))}`,
      endedAt ? null : ago(partner.heardAt),
    ]),
    ['Started', ago(status.createdAt)],
    ['Ended', ago(endedAt)],
    ['Namespace', status.namespace],
    ['Version', status.version],
    ['Output', status.output],
  ];
  return (
    <>
      <div class="heading">
        <h1>
          {name} <span class="muted">/ {job}</span>
        </h1>
        <Badge text={state} tone={attention.map(toneOf).at(0)} />
        <dl>
          {facts.map(
            ([label, value]) =>
              value && (
                <div key={label}>
                  <dt>{label}</dt>
                  <dd>{value}</dd>
                </div>
              ),
          )}
        </dl>
      </div>
      <div class="stack" role="status">
        {attention.map((concern) => (
          <div key={concern.kind} class={`notice ${toneOf(concern)}`}>
            <h2 class="concern">{concern.summary}</h2>
            <Sentence text={concern.detail} />
          </div>
        ))}
      </div>
    </>
  );
}

/** `produce` lists a reject at once, and the job counts it when a worker has scanned that far. */
function uncountedRejects({ status, rejected }: JobPage): number {
  return Math.max(0, rejected.total - status.counts.rejected);
}

export function Figures(news: JobPage): VNode {
  const { counts, pairs, recovered, blocks, partitions, workers, lag, endedAt } = news.status;
  const uncounted = uncountedRejects(news);
  const rejects = `${grouped(counts.rejected + uncounted)} rejected`;
  const desired = workers.desired === null ? 'none has run' : `${workers.desired} desired`;
  const tiles = [
    [
      'Records read',
      grouped(counts.read),
      uncounted > 0 ? `${rejects}, ${grouped(uncounted)} not counted yet` : rejects,
    ],
    ['Join rate', joinRateText(news.status) ?? '–', 'of the records read'],
    ['Pairs', grouped(pairs), recovered > 0 ? `${grouped(recovered)} by reconciliation` : 'published'],
    ['Blocks', grouped(blocks), `in ${counted(partitions.length, 'partition')}`],
    ['Pending', grouped(counts.pending), `${counted(lag, 'offset')} unscanned`],
    ['Workers', grouped(workers.available), endedAt ? 'the job has ended' : desired],
  ];
  return (
    <div class="row tiles">
      {tiles.map(([label, figure, note]) => (
        <div class="card">
          <p class="muted">{label}</p>
          <span class="figure">{figure}</span>
          <p class="muted">{note}</p>
        </div>
      ))}
    </div>
  );
}

export function Fates(news: JobPage): VNode {
  const [{ counts }, uncounted] = [news.status, uncountedRejects(news)];
  if (counts.read === 0) return <Empty text="No worker has read a record yet." />;
  const rows: { label: string; tone: Tone; count: number }[] = [
    { label: 'Joined', tone: 'green', count: counts.joined },
    { label: 'Pending', tone: 'amber', count: counts.pending },
    { label: 'Unmatched', tone: 'grey', count: counts.unmatched },
    { label: 'Duplicates', tone: 'violet', count: counts.duplicates },
    { label: 'Rejected', tone: 'red', count: counts.rejected },
  ];
  return (
    <>
      <div class="shares">
        {rows.map(({ tone, count }) => count > 0 && <span class={tone} style={{ flexGrow: count }} />)}
      </div>
      <Table
        rows={rows}
        keyOf={({ label }) => label}
        columns={[
          { title: 'Verdict', cell: ({ label, tone }) => <span class={`key ${tone}`}>{label}</span> },
          { title: 'Records', kind: 'number', cell: ({ count }) => count },
          { title: 'Share', kind: 'number', cell: ({ count }) => percent(count / counts.read) },
        ]}
      />
      {uncounted > 0 && <p class="muted">No worker has yet counted {counted(uncounted, 'further reject')}.</p>}
    </>
  );
}

export function Findings({ explanation }: JobPage): VNode {
  return (
    <ul class="findings">
      {explanation.findings.map((text) => (
        <li key={text}>
          <Sentence text={text} />
        </li>
      ))}
    </ul>
  );
}

export function Leaders({ status: { partners, counts } }: JobPage): VNode {
  return (
    <Table
      rows={partners}
      keyOf={partyIn}
      columns={[
        { title: 'Leader', kind: 'lead', cell: partyIn },
        { title: 'Ids sent', kind: 'number', cell: ({ sent }) => sent },
        { title: 'Matches', kind: 'number', cell: ({ matches }) => matches },
        {
          title: 'Share',
          kind: 'number',
          cell: ({ matches = 0 }) => (counts.read > 0 ? percent(matches / counts.read) : null),
        },
      ]}
    />
  );
}

export function Partitions({ status }: JobPage): VNode {
  const phase = (name: 'sync' | 'join') => (each: PartitionStatus) => {
    const text = phaseText(each[name], status.state);
    return <Badge text={text.endsWith('ing') && !each.ownerRunning ? 'Paused' : text} />;
  };
  return (
    <Table
      rows={status.partitions}
      keyOf={({ partition }) => partition}
      columns={[
        { title: '#', cell: ({ partition }) => partition },
        { title: 'Ids', cell: phase('sync') },
        { title: 'Join', cell: phase('join') },
        { title: 'Lag', kind: 'number', cell: ({ lag }) => lag },
        { title: 'Pending', kind: 'number', cell: ({ counts }) => counts.pending },
        { title: 'Blocks', kind: 'number', cell: ({ blocks }) => blocks },
        {
          title: 'Owner',
          kind: 'prose',
          cell: ({ owner, ownerRunning }) =>
            ownerRunning ? owner : <span class="muted">{owner ? `${owner} (gone)` : 'no owner yet'}</span>,
        },
      ]}
    />
  );
}

export function Workers({ status: { instances }, readAt }: JobPage): VNode {
  if (instances.length === 0) return <Empty text="No worker has run yet. Start one with `blockjoin run`." />;
  return (
    <Table
      rows={instances}
      keyOf={({ name }) => name}
      columns={[
        {
          title: 'Name',
          kind: 'lead',
          cell: ({ name, error, setback }) => (
            <>
              {name}
              <p class="muted">{error ?? setback}</p>
            </>
          ),
        },
        { title: 'Status', cell: ({ status }) => <Badge text={status} /> },
        { title: 'Node', kind: 'prose', cell: ({ node }) => node },
        {
          title: 'Ready',
          kind: 'number',
          cell: ({ status, held, partitions }) => (status === 'Running' ? `${held.length}/${partitions.length}` : null),
        },
        { title: 'Restarts', kind: 'number', cell: ({ restarts }) => restarts },
        { title: 'Age', kind: 'number', cell: ({ startedAt }) => ageOf(startedAt, Date.parse(readAt)) },
      ]}
    />
  );
}

export function Blocks({ blocks, readAt, status }: JobPage): VNode {
  if (blocks.length === 0) {
    return <Empty text={status.blocks > 0 ? 'None has been published of late.' : 'No block has been published yet.'} />;
  }
  return (
    <Table
      rows={blocks}
      keyOf={({ blockId }) => blockId}
      columns={[
        { title: 'Block', kind: 'prose', cell: ({ blockId }) => <code>{blockId}</code> },
        { title: 'Rows', kind: 'number', cell: ({ rows }) => rows },
        { title: 'Age', kind: 'number', cell: ({ time }) => ageOf(time, Date.parse(readAt)) },
      ]}
    />
  );
}
