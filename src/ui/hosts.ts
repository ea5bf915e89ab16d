import { isIP } from 'node:net';

/**
 * Whether a request's `Host` header is one that the dashboard answers to.
 *
 * A web page elsewhere can point a name of its own at this machine and then read the replies: DNS rebinding. That
 * takes a name, so addresses are safe, and of names only `localhost` and those that the user gave are answered.
 */
export function isKnownHost(header: string | undefined, names: readonly string[]): boolean {
  const [, ipv6, name] = /^(?:\[([^\]]+)\]|([^:]+))(?::\d+)?$/.exec(header ?? '') ?? [];
  const host = (ipv6 ?? name ?? '').toLowerCase();
  return isIP(host) !== 0 || ['localhost', ...names].some((known) => known && known.toLowerCase() === host);
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
}
