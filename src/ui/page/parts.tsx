import type { ComponentChildren, VNode } from 'preact';
import type { Concern } from '../../reports/status/attention.ts';
import { grouped } from '../../reports/words.ts';

/* The page's building blocks. */

export type Tone = 'blue' | 'green' | 'amber' | 'violet' | 'red' | 'grey';

/** A sentence whose commands, which it has in backticks, are set as code. */
export function Sentence({ text }: { readonly text: string }): VNode {
  return <p>{text.split(/`(blockjoin [^`]+)`/).map((part, at) => (at % 2 === 1 ? <code>{part}</code> : part))}</p>;
}

export function Card(props: { title: string; subtitle: string; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <h2>{props.title}</h2>
      <p class="muted">{props.subtitle}</p>
      <div>{props.children}</div>
    </section>
  );
}

export function Empty({ title, text }: { readonly title?: string; readonly text: string }): VNode {
  return (
    <div class="empty">
      {title && <h2>{title}</h2>}
      <Sentence text={text} />
    </div>
  );
}

const TONES: Partial<Record<string, Tone>> = {
  Processing: 'blue',
  Syncing: 'blue',
  Joining: 'blue',
  Ready: 'violet',
  Finished: 'green',
  Synced: 'green',
  Joined: 'green',
  Running: 'green',
  Live: 'green',
  Failed: 'red',
  Lost: 'red',
  Unknown: 'red',
  'Not current': 'red',
};

export function Badge({ text, tone = TONES[text] ?? 'grey' }: { readonly text: string; readonly tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{text}</span>;
}

/** Amber may pass by itself, or leaves the job going. */
export function toneOf({ kind }: Concern): Tone {
  return ['partner-absent', 'partner-unfinished', 'rejects', 'few-workers'].includes(kind) ? 'amber' : 'red';
}

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ComponentChildren;
  /** Numbers go to the right, and prose may wrap. Where a row becomes a card, `lead` takes a line and has no label. */
  readonly kind?: 'number' | 'prose' | 'lead';
}

interface TableProps<Row> {
  readonly rows: readonly Row[];
  /** A row keeps its elements, and so its focus and selection, for as long as it keeps its key. */
  readonly keyOf: (row: Row) => string | number;
  readonly columns: readonly Column<Row>[];
}

/** On a phone, a table of more has a card for each row. */
const NARROW_COLUMNS = 3;

export function Table<Row>({ rows, keyOf, columns }: TableProps<Row>): VNode {
  const shown = (cell: ComponentChildren) => (typeof cell === 'number' ? grouped(cell) : (cell ?? '–'));
  return (
    <div class="scroll">
      <table class={columns.length > NARROW_COLUMNS ? 'folding' : undefined}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th class={kind}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, cell, kind }) => (
                <td class={kind} data-title={title}>
                  {shown(cell(row))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
