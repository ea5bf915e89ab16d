import { useEffect, useState } from 'preact/hooks';
import { printable } from '../../base/errors.ts';
import { sleep } from '../../base/waiting.ts';
import type { Failure } from '../api.ts';

/* Keeping a view current, and knowing when it is not. */

/** These three add up to how old the figures can be before the page says so. */
const REFRESH_MS = 2000;
const OVERDUE_MS = 3500;
const PING_MS = 2000;
const GIVE_UP_MS = 60_000;

export interface Trouble {
  readonly title: string;
  readonly detail: string;
  /** What was asked for does not exist. That is an answer, and no outage. */
  readonly isGone?: boolean;
}

export interface Live<T> {
  /** The last that came, which with a `trouble` is old. */
  readonly news?: T;
  readonly trouble?: Trouble;
  readonly isCurrent?: boolean;
}

const TITLES: Partial<Record<Failure['code'], string>> = {
  NOT_FOUND: 'No such job',
  ACCESS_DENIED: 'Access denied',
  UNREACHABLE: 'The log does not answer',
};

const SLOW: Trouble = {
  title: 'The log is slow to answer',
  detail: 'The dashboard is running, and is waiting for the log.',
};

/** From here, a server that is down looks the same as a network that is. */
function unreachable(): Trouble {
  if (!navigator.onLine) return { title: 'This browser is offline', detail: 'The page carries on once it is back.' };
  const detail = 'Either the network is down, or `blockjoin ui` has stopped. The page keeps trying.';
  return { title: 'No answer from the dashboard', detail };
}

/** What a view showed last, so that on Back it is there at once, at its full height. */
export type Memory<T> = Map<string, T>;

/** Asks for `path` again and again. With another `query`, what came before stays until the answer does. */
export function useLive<T>(memory: Memory<T>, path: string, query = ''): Live<T> {
  const [live, setLive] = useState<Live<T>>({ news: memory.get(path) });
  useEffect(() => {
    const left = new AbortController();
    const tell = ({ news, trouble }: Live<T>): void => {
      if (left.signal.aborted) return;
      if (news) memory.set(path, news);
      if (trouble?.isGone) memory.delete(path);
      setLive({ news: memory.get(path), trouble, isCurrent: !trouble });
    };
    void keepAsking(path + query, tell, left.signal);
    return () => left.abort();
  }, [path, query]);
  return live;
}

async function keepAsking<T>(url: string, tell: (live: Live<T>) => void, left: AbortSignal): Promise<void> {
  while (!left.aborted) {
    const over = new AbortController();
    const signal = AbortSignal.any([left, over.signal]);
    tell(await Promise.race([ask<T>(url, signal), watch(() => tell({ trouble: SLOW }), signal)]));
    over.abort();
    await sleep(REFRESH_MS, left);
    // A hidden tab is given no frames, and so asks nothing of the log.
    await new Promise(requestAnimationFrame);
  }
}

/** While an answer is overdue, finds out who keeps it. Resolves when waiting on is of no use. */
async function watch(onSlow: () => void, signal: AbortSignal): Promise<Live<never>> {
  for (let waitedMs = 0; waitedMs < GIVE_UP_MS; waitedMs += OVERDUE_MS) {
    await sleep(OVERDUE_MS, signal);
    const { trouble } = await ask('api/ping', AbortSignal.any([signal, AbortSignal.timeout(PING_MS)]));
    if (trouble) return { trouble };
    onSlow();
  }
  return { trouble: SLOW };
}

async function ask<T>(url: string, signal: AbortSignal): Promise<Live<T>> {
  try {
    const response = await fetch(url, { signal });
    if (response.ok) return { news: await bodyOf<T>(response) };
    if (response.headers.get('content-type') === 'application/json') {
      const { code, message } = await bodyOf<Failure>(response);
      const title = TITLES[code] ?? 'The job cannot be read';
      return { trouble: { title, detail: message, isGone: code === 'NOT_FOUND' } };
    }
    // A proxy's own page of HTML would say nothing more.
    const isPlain = response.headers.get('content-type')?.startsWith('text/plain');
    const detail = isPlain ? printable((await response.text()).trim()) : 'It came from a proxy on the way.';
    return { trouble: { title: `The answer was HTTP ${response.status}`, detail } };
  } catch {
    return { trouble: unreachable() };
  }
}

/**
 * Every text is made printable here, once, but for a record's, which keeps its lines. The shape is unchecked: the
 * server is the one that this page came from, and both compile against `api.ts`.
 */
async function bodyOf<T>(response: Response): Promise<T> {
  const inert = (key: string, value: unknown): unknown =>
    typeof value !== 'string' ? value : key === 'text' ? value.replace(/[^\t\r\n]+/g, printable) : printable(value);
  // oxlint-disable-next-line typescript/no-unsafe-return
  return JSON.parse(await response.text(), inert);
}
