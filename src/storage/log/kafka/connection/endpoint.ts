import { connect, isIP, type OnReadOpts, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import type { Sasl } from 'kafkajs/src/network/connection.js';
import { BlockjoinError, messageOf, quote } from '../../../../base/errors.ts';
import type { KafkaSettings } from '../settings.ts';
import { prepareLogin } from './login.ts';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** The settings, in the form in which every connection uses them. */
export interface Security {
  readonly tls?: { readonly secureContext: SecureContext; readonly servername?: string };
  readonly sasl?: Sasl;
}

export function parseEndpoint(text: string): Endpoint {
  const [, ipv6, name, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d+)$/i.exec(text) ?? [];
  if (Number(port) >= 1 && Number(port) <= 65_535) return { host: ipv6 ?? name, port: Number(port) };
  // What stands before an @ may be a password.
  const shown = quote(text.replace(/^.*@/s, '…@'));
  throw new BlockjoinError('BAD_PIPELINE', `A broker is given as host:port, such as localhost:9092, not ${shown}.`);
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export function prepareSecurity({ ssl, sasl: login }: KafkaSettings): Security {
  const sasl = login && prepareLogin(login);
  if (!ssl) return { sasl };
  const { ca, cert, key, passphrase, servername } = ssl === true ? {} : ssl;
  try {
    if (!cert !== !key) throw new Error('cert and key go together');
    if (ca !== undefined && !ca.includes('-----BEGIN')) throw new Error('ca holds no PEM certificate');
    return { tls: { secureContext: createSecureContext({ ca, cert, key, passphrase }), servername }, sasl };
  } catch (error) {
    const advice = 'Check ca, cert, key and passphrase.';
    throw new BlockjoinError('BAD_PIPELINE', `The ssl settings cannot be used: ${messageOf(error)}. ${advice}`);
  }
}

export function openSocket(
  { host, port }: Endpoint,
  { tls }: Security,
  onread: OnReadOpts,
  onConnect: () => void,
): Socket {
  // Both families are tried in turn, since localhost may resolve to one and the broker listen on the other.
  const target = { host, port, onread, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 1000 };
  const socket = tls
    ? connectTls({ ...target, ...tls, servername: tls.servername ?? (isIP(host) ? undefined : host) }, onConnect)
    : connect(target, onConnect);
  return socket.setNoDelay(true);
}
