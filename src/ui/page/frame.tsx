import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { moment } from '../../reports/words.ts';
import type { Dated } from '../api.ts';
import type { Live } from './live.ts';
import { Badge, Empty, Sentence } from './parts.tsx';

interface FrameProps<T> {
  readonly title: string;
  readonly live: Live<T>;
  readonly children: (news: T) => ComponentChildren;
}

/** What every view has around it: the way home, and the truth about how old its figures are. */
export function Frame<T extends Dated>({ title, live, children }: FrameProps<T>): VNode {
  const { news, trouble, isCurrent } = live;
  const outage = trouble?.isGone ? undefined : trouble;
  useEffect(() => {
    document.title = `${outage ? 'Not current: ' : ''}${title} · blockjoin`;
  });
  return (
    <>
      <div class="top">
        <header>
          <a class="brand" href="#/">
            <img src="ui/page/icon.svg" alt="" width="22" height="22" />
            blockjoin
          </a>
          <nav>
            <a href="#/">All jobs</a>
          </nav>
          <span id="pulse">{outage ? <Badge text="Not current" /> : isCurrent && <Badge text="Live" />}</span>
        </header>
        <div id="trouble" role="alert">
          {outage && (
            <div>
              <strong>
                {outage.title}.{news && ` These figures are old: they are from ${moment(Date.parse(news.readAt))}.`}
              </strong>
              <Sentence text={outage.detail} />
            </div>
          )}
        </div>
      </div>
      <main class="stack">
        {news && children(news)}
        {trouble?.isGone && (
          <div role="status">
            <Empty title={trouble.title} text={trouble.detail} />
          </div>
        )}
        {!news && !trouble && <Empty text="Reading the log…" />}
      </main>
    </>
  );
}
