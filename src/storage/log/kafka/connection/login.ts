import type { Authenticator, Sasl } from 'kafkajs/src/network/connection.js';
import Decoder from 'kafkajs/src/protocol/decoder.js';
import Encoder from 'kafkajs/src/protocol/encoder.js';
import { BlockjoinError, quote } from '../../../../base/errors.ts';
import type { SaslSettings } from '../settings.ts';
import { Tokens } from './tokens.ts';

/** A login as kafkajs takes it. Its own OAUTHBEARER takes a broker's refusal for a welcome, so that one is ours. */
export function prepareLogin(login: SaslSettings): Sasl {
  if ('username' in login) return login;
  const tokens = new Tokens(login);
  const isAws = login.mechanism === 'aws-msk-iam';
  const extensions = Object.entries((!isAws && login.extensions) || {}).map((pair) => pair.join('='));
  const advice = isAws
    ? 'Check the region, and that the IAM policy allows kafka-cluster:Connect.'
    : "Check its issuer, audience and scope against the broker's settings, and sasl.extensions.";

  const authenticationProvider: Authenticator = ({ host, port, saslAuthenticate }) => ({
    async authenticate() {
      // RFC 7628, section 3.1. A broker that accepts it says nothing.
      const greeting = Buffer.from(['n,,', `auth=Bearer ${await tokens.get()}`, ...extensions, '', ''].join('\x01'));
      const objection = await saslAuthenticate({
        request: { encode: async () => new Encoder().writeBytes(greeting).buffer },
        response: {
          decode: async (bytes) => String(new Decoder(bytes).readBytes() ?? ''),
          parse: async (text) => text,
        },
      });
      if (!objection) return;
      tokens.forget();
      const refusal = `Kafka at ${host}:${port} refused the SASL login's token: ${quote(objection)}.`;
      throw new BlockjoinError('ACCESS_DENIED', `${refusal} ${advice}`);
    },
  });
  return { mechanism: 'oauthbearer', authenticationProvider };
}
