import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { partyIn, titleOf } from '../../base/roles.ts';
import { ageOf } from '../../reports/status/age.ts';
import { joinRateText } from '../../reports/status/phrases.ts';
import type { JobLine, UnreadableJob } from '../../reports/status/status.ts';
import { grouped } from '../../reports/words.ts';
import type { JobsPage } from '../api.ts';
import { Frame } from './frame.tsx';
import { type Memory, useLive } from './live.ts';
import { Badge, type Column, Empty, Table, type Tone, toneOf } from './parts.tsx';

const memory: Memory<JobsPage> = new Map();
/** Outlasts a visit to a job. */
let wasFiltered = false;

const pathOf = (line: JobLine): string => `${line.namespace}/${line.name}/${line.job}/${partyIn(line)}`;

function reasonsOf(line: JobLine): { summary: string; detail: string; tone: Tone }[] {
  if (line.state === 'Unknown') return [{ summary: 'It cannot be read', detail: line.reason, tone: 'red' }];
  return line.attention.map((concern) => ({ ...concern, tone: toneOf(concern) }));
}

function figure(title: string, cell: (line: Exclude<JobLine, UnreadableJob>) => ComponentChildren): Column<JobLine> {
  return { title, kind: 'number', cell: (line) => (line.state === 'Unknown' ? null : cell(line)) };
}

function Name({ line }: { readonly line: JobLine }): VNode {
  return (
    <>
      <a href={`#/${pathOf(line)}`}>
        <strong>{line.name}</strong> / {line.job}
      </a>
      <p>
        {titleOf(partyIn(line))} <span class="muted">in {line.namespace}</span>
      </p>
    </>
  );
}

function State({ line }: { readonly line: JobLine }): VNode {
  const reasons = reasonsOf(line);
  return (
    <div class="state">
      <Badge text={line.state} tone={reasons.at(0)?.tone} />
      {reasons.map(({ summary, detail, tone }) => (
        <span class={`concern ${tone}`} title={detail}>
          {summary}
        </span>
      ))}
      {line.state === 'Unknown' && <span class="muted">{line.reason}</span>}
    </div>
  );
}

const columnsAt = (nowMs: number): Column<JobLine>[] => [
  { title: 'Job', kind: 'lead', cell: (line) => <Name line={line} /> },
  { title: 'State', kind: 'lead', cell: (line) => <State line={line} /> },
  figure('Read', ({ counts }) => counts.read),
  figure('Join rate', joinRateText),
  figure('Pending', ({ counts }) => counts.pending),
  figure('Blocks', ({ blocks }) => blocks),
  figure('Workers', ({ workers: { available, desired }, endedAt }) =>
    endedAt || desired === null ? null : `${available} of ${desired}`,
  ),
  figure('Age', ({ createdAt }) => ageOf(createdAt, nowMs)),
];

function Jobs({ address, jobs, readAt }: JobsPage): VNode {
  const [isFiltered, setFiltered] = useState(wasFiltered);
  wasFiltered = isFiltered;
  const needy = jobs.filter((line) => reasonsOf(line).length > 0);
  const rows = isFiltered ? needy : jobs;
  return (
    <>
      <div class="heading">
        <h1>Jobs</h1>
        <label class="filter">
          <input type="checkbox" checked={isFiltered} onChange={() => setFiltered(!isFiltered)} />
          Only those that need attention ({grouped(needy.length)} of {grouped(jobs.length)})
        </label>
        <p class="muted">On the log at {address}</p>
      </div>
      <section class="card jobs">
        {rows.length > 0 ? (
          <Table rows={rows} keyOf={pathOf} columns={columnsAt(Date.parse(readAt))} />
        ) : jobs.length > 0 ? (
          <Empty title="All is well" text="No job needs attention." />
        ) : (
          <Empty title="No jobs yet" text="A job appears here with its first `blockjoin produce` or `blockjoin run`." />
        )}
      </section>
    </>
  );
}

export function JobsView(): VNode {
  return (
    <Frame title="Jobs" live={useLive(memory, 'api/jobs')}>
      {(news) => <Jobs {...news} />}
    </Frame>
  );
}
