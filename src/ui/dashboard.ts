import { readdir, readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { hostname } from 'node:os';
import { extname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { BlockjoinError, type ErrorCode, hasCode, messageOf, quote } from '../base/errors.ts';
import type { JobLog } from '../job/job-log.ts';
import { explain } from '../reports/explain/explain.ts';
import { findSides, type JobQuery, throwIfHidden } from '../reports/status/jobs.ts';
import { readReject } from '../reports/status/rejects.ts';
import { listJobs } from '../reports/status/status.ts';
import type { LatestLog } from '../storage/log/latest.ts';
import type { Failure, JobsPage } from './api.ts';
import { isKnownHost, isLoopback } from './hosts.ts';
import { JobPages } from './job-pages.ts';
import { type Endpoint, type Listening, listen, type Reply, textReply } from './listen.ts';

export interface DashboardOptions extends Endpoint {
  readonly logs: LatestLog;
  /** The jobs to show. No request can reach another. */
  readonly jobs: JobQuery;
  /** A job that should be there, by which to tell an empty log from missing rights. */
  readonly expected: JobQuery;
  /** The host names to answer to, besides `localhost` and the one that it listens on. */
  readonly names: readonly string[];
  /** Show rejected records even where other machines can reach the page. */
  readonly showRecords: boolean;
}

const SECURITY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With this the browser itself refuses to take any text for markup.
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
};

const MEDIA_TYPES: Partial<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

const STATUSES: Partial<Record<ErrorCode, number>> = { NOT_FOUND: 404, ACCESS_DENIED: 403, UNREACHABLE: 503 };

const JOB_ROUTE = /^\/api\/jobs\/([^/]+\/[^/]+\/[^/]+\/[^/]+)(?:\/(explanation)|\/rejects\/(\d{1,9})\/(\d{1,15}))?$/;

/** Serves the page, and the JSON that it asks for. */
export async function serveDashboard(options: DashboardOptions): Promise<Listening> {
  const files = await loadFiles();
  const names = [options.host, hostname(), ...options.names];
  // There is no login, so features are shown to other machines only on request. A further name means a proxy.
  const showsRecords = options.showRecords || (isLoopback(options.host) && options.names.length === 0);
  const pages = new JobPages(showsRecords);

  async function answerApi(path: string, query: URLSearchParams): Promise<Reply> {
    // This asks nothing of the log, so the page can tell a slow log from a server that it cannot reach.
    if (path === '/api/ping') return jsonReply({});
    const [readAt, sides] = [new Date().toISOString(), await sidesShown(options)];
    const address = options.logs.name;
    if (path === '/api/jobs') return jsonReply({ readAt, address, jobs: await listJobs(sides) } satisfies JobsPage);

    const [, wanted, explanation, partition, offset] = JOB_ROUTE.exec(path) ?? [];
    const job = sides.find(({ id, partyName }) => `${id.namespace}/${id.name}/${id.job}/${partyName}` === wanted);
    if (!job || !(await job.exists())) {
      throw new BlockjoinError('NOT_FOUND', `There is no such job at ${address}. It may have been deleted.`);
    }
    const own = sides.filter(({ id }) => isDeepStrictEqual(id, job.id));
    if (explanation) return jsonReply(await explain(job, own));
    if (!offset) return jsonReply(await pages.read(job, own, Object.fromEntries(query)).catch(asLoss));
    if (!showsRecords) return textReply(403, 'This dashboard shows no records. Start it with --show-records.');
    return { ...textReply(200, ''), body: (await readReject(job, Number(partition), Number(offset))).record };
  }

  const answer = async (path: string, { url = '', headers: { host } }: IncomingMessage): Promise<Reply> => {
    if (!isKnownHost(host, names)) {
      return textReply(403, `The dashboard does not answer to ${quote(host ?? '')}. Add it with --allow-host.`);
    }
    if (path.startsWith('/api/'))
      return answerApi(path, new URLSearchParams(url.slice(path.length))).catch(failureReply);
    return files.get(path) ?? textReply(404, 'There is no such page.');
  };
  return listen(options, answer, SECURITY_HEADERS);
}

/** All are read at the start, so no request ever names a file. */
async function loadFiles(): Promise<Map<string, Reply>> {
  const folder = new URL('page/', import.meta.url);
  const files = new Map<string, Reply>();
  for (const name of await readdir(folder)) {
    const type = MEDIA_TYPES[extname(name)];
    const route = name === 'index.html' ? '/' : `/ui/page/${name}`;
    if (type) files.set(route, { status: 200, type, body: await readFile(new URL(name, folder)) });
  }
  return files;
}

async function sidesShown({ logs, jobs, expected }: DashboardOptions): Promise<JobLog[]> {
  const log = await logs.current();
  if (!log) return [];
  const sides = await findSides(log, jobs);
  if (sides.length === 0) await throwIfHidden(log, expected);
  return sides;
}

/** The job is there, so what is not found is a part of it. */
function asLoss(error: unknown): never {
  throw hasCode(error, 'NOT_FOUND') ? new BlockjoinError('TRUNCATED', messageOf(error)) : error;
}

function jsonReply(body: unknown, status = 200): Reply {
  return { status, type: 'application/json', body: JSON.stringify(body) };
}

function failureReply(error: unknown): Reply {
  if (!(error instanceof BlockjoinError)) throw error;
  return jsonReply({ code: error.code, message: error.message } satisfies Failure, STATUSES[error.code] ?? 500);
}
