import { BlockjoinError, hasCode, messageOf } from '../../../../base/errors.ts';
import { Setback } from '../setback.ts';
import type { Security } from './endpoint.ts';
import { Gibberish } from './frames.ts';

const TLS_ALERT = 0x15;

/** How far a connection has come. A broker that dislikes a client just hangs up, so the moment is the only clue. */
export type Stage = 'connecting' | 'greeting' | 'authenticating' | 'asking' | 'working';

/** Says why a connection failed, in terms of the settings that a user can change. */
export function diagnose(cause: unknown, broker: string, stage: Stage, { tls, sasl }: Security): BlockjoinError {
  if (cause instanceof BlockjoinError) return cause;
  const code = cause instanceof Error && 'code' in cause ? String(cause.code) : '';
  const denied = (message: string) => new BlockjoinError('ACCESS_DENIED', `Kafka at ${broker} ${message}`, { cause });

  if (cause instanceof Gibberish && cause.firstByte === TLS_ALERT && !tls) return denied('expects TLS. Set ssl.');
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return denied(`has a TLS certificate for another name. Use that name, or set ssl.servername. ${messageOf(cause)}`);
  }
  if (/^ERR_SSL_.*ALERT_.*(CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)/.test(code)) {
    return denied(`refused the TLS handshake (${code}). It may want a client certificate: check ssl.cert and ssl.key.`);
  }
  if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
    return denied(`has a TLS certificate that cannot be trusted: ${messageOf(cause)}. Check ssl.ca.`);
  }
  if (sasl && cause instanceof Error) {
    if (cause.name === 'KafkaJSSASLAuthenticationError') {
      return denied(`refused the SASL login. Check the username, the password and the mechanism (${sasl.mechanism}).`);
    }
    const type = 'type' in cause ? cause.type : undefined;
    if (type === 'SASL_AUTHENTICATION_FAILED') return denied(`refused the SASL login: ${cause.message}`);
    if (type === 'UNSUPPORTED_SASL_MECHANISM')
      return denied(`does not offer SASL ${sasl.mechanism}. Set another mechanism.`);
    if (type === 'ILLEGAL_SASL_STATE')
      return denied('does not use SASL on this port. Remove sasl, or use another port.');
  }

  const hungUp = hasCode(cause, 'ECONNRESET', 'EPIPE');
  const reason = hungUp ? `it closed the connection${suspicion(stage, { tls, sasl })}` : plainly(cause);
  return new Setback('down', `Cannot reach Kafka at ${broker}: ${reason}.`, { cause });
}

/** Only a suspicion, since a broker that is restarting hangs up in the same way. */
function suspicion(stage: Stage, { tls, sasl }: Security): string {
  if (stage === 'connecting' && tls) return '. If this port does not use TLS, remove ssl';
  if (stage === 'greeting')
    return tls ? '. If it wants mutual TLS, check ssl.cert and ssl.key' : '. If it uses TLS, set ssl';
  if (stage === 'asking' && !sasl) return '. If it wants a SASL login, set sasl';
  return '';
}

function plainly(cause: unknown): string {
  if (hasCode(cause, 'ECONNREFUSED')) return 'the connection was refused. Check the address, and that Kafka is running';
  if (hasCode(cause, 'ENOTFOUND', 'EAI_AGAIN')) return 'its name does not resolve';
  if (hasCode(cause, 'ETIMEDOUT')) return 'it did not answer in time';
  return cause instanceof AggregateError ? plainly(cause.errors[0]) : messageOf(cause).trim();
}
