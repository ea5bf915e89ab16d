import type { VNode } from 'preact';
import type { RejectPage, RejectPageQuery, ShownReject } from '../../reports/status/rejects.ts';
import { counted, grouped, moment } from '../../reports/words.ts';
import type { JobPage } from '../api.ts';
import { Empty, Sentence } from './parts.tsx';

interface RejectsProps extends JobPage {
  /** Of the job's JSON. */
  readonly url: string;
  readonly query: RejectPageQuery;
  readonly onQuery: (query: RejectPageQuery) => void;
}

export function Rejects({ rejected, status, url, query, onQuery }: RejectsProps): VNode {
  const { total, causes, matching, skipped, rejects, newer, older } = rejected;
  if (total === 0) {
    return (
      <Empty
        text={
          status.counts.rejected > 0
            ? 'The rejects have been replayed, or are past their retention.'
            : 'No record has been rejected.'
        }
      />
    );
  }
  const choice = (label: string, count: number, cause = '') => (
    <button key={cause} type="button" aria-pressed={cause === (query.cause ?? '')} onClick={() => onQuery({ cause })}>
      <strong>{grouped(count)}</strong> <span>{label}</span>
    </button>
  );
  // Not `disabled`, which would take the focus from someone who has just paged to the end.
  const turn = (label: string, from: string | null) => (
    <button type="button" aria-disabled={from === null} onClick={() => from !== null && onQuery({ ...query, from })}>
      {label}
    </button>
  );
  return (
    <div class="rejects">
      <div class="choices" role="group" aria-label="Causes">
        {choice('All causes', total)}
        {causes.map(({ cause, count }) => choice(cause, count, cause))}
        {caveatsOf(rejected, status.counts.rejected).map((text) => (
          <Sentence text={text} />
        ))}
      </div>
      <div>
        <div class="pager">
          <span class="muted">
            {grouped(Math.min(skipped + 1, matching))}–{grouped(skipped + rejects.length)} of {grouped(matching)}
          </span>
          {turn('Newer', newer)}
          {turn('Older', older)}
        </div>
        {rejects.map((reject) => (
          <Reject key={reject.id} {...reject} url={url} />
        ))}
      </div>
    </div>
  );
}

function Reject({ id, origin, reason, time, record, url }: ShownReject & { readonly url: string }): VNode {
  return (
    <article>
      <p class="verbatim">{reason}</p>
      {record?.text && <pre>{record.text}</pre>}
      <p class="muted">
        {origin} · {moment(Date.parse(time))}
        {record?.encoding === 'base64' && ' · not text, so shown as base64'}
        {record && ' · '}
        {record && (
          <a href={`${url}/rejects/${id}`} target="_blank" rel="noreferrer">
            {record.isCut ? 'Open the whole record' : 'Open as text'}
          </a>
        )}
      </p>
    </article>
  );
}

function caveatsOf({ total, extent, causes, rejects }: RejectPage, everRejected: number): string[] {
  const unlisted = causes.reduce((rest, { count }) => rest - count, total);
  return [
    unlisted > 0 && `Rarer causes account for ${counted(unlisted, 'more reject')}.`,
    extent === 'counting' && 'Still counting.',
    extent === 'latest' && 'These are only the latest. `blockjoin consume --rejects` prints all.',
    extent === 'all' &&
      everRejected > total &&
      `${grouped(everRejected - total)} more have been replayed, or are past their retention.`,
    rejects.some(({ record }) => !record) &&
      'Other machines may reach this page, so it shows records only with `blockjoin ui --show-records`.',
  ].filter((text) => text !== false);
}
