import { once } from 'node:events';
import { createServer, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import { isLoopback } from './hosts.ts';

export interface Endpoint {
  readonly host: string;
  /** 0 takes any that is free. */
  readonly port: number;
}

export interface Listening {
  /** `host:port`, as it goes into a URL. */
  readonly address: string;
  readonly isLoopback: boolean;
  close(): Promise<void>;
}

export interface Reply {
  readonly status: number;
  readonly type: string;
  readonly body: string | Buffer;
  readonly headers?: OutgoingHttpHeaders;
}

export function textReply(status: number, text: string): Reply {
  return { status, type: 'text/plain; charset=utf-8', body: `${text}\n` };
}

/**
 * A server that only answers GET and HEAD.
 * @param headers Go with every reply.
 */
export async function listen(
  { host, port }: Endpoint,
  answer: (path: string, request: IncomingMessage) => Promise<Reply>,
  headers: OutgoingHttpHeaders = {},
): Promise<Listening> {
  // To Node an empty host means every interface, and an unset variable in a script is no way to ask for that.
  if (host === '') throw new BlockjoinError('USAGE', 'The host to listen on must not be empty.');
  const replyTo = async (request: IncomingMessage): Promise<Reply> => {
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return { ...textReply(405, 'This server is read-only.'), headers: { allow: 'GET, HEAD' } };
    }
    const [path] = (request.url ?? '').split('?');
    return answer(path, request).catch((error: unknown) => textReply(500, messageOf(error)));
  };
  const server = createServer((request, response) => {
    void replyTo(request).then((reply) => {
      const always = { 'content-type': reply.type, 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
      response.writeHead(reply.status, { ...always, ...headers, ...reply.headers }).end(reply.body);
    });
  });

  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const reason = hasCode(cause, 'EADDRINUSE') ? 'it is in use. Choose another port' : messageOf(cause);
    throw new BlockjoinError('UNREACHABLE', `Cannot listen on port ${port} of ${host}: ${reason}.`, { cause });
  }
  const bound = server.address();
  if (bound === null || typeof bound === 'string') throw new Error('A TCP server has no port.');
  const isEverywhere = ['0.0.0.0', '::'].includes(bound.address);
  return {
    address: `${isEverywhere ? hostname() : isIPv6(host) ? `[${host}]` : host}:${bound.port}`,
    isLoopback: isLoopback(bound.address),
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
