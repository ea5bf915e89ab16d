/** Where the bearer tokens of SASL OAUTHBEARER come from. */
import * as z from 'zod';
import { BlockjoinError, messageOf, quote } from '../../../../base/errors.ts';
import { Setback } from '../setback.ts';
import type { AwsLogin, OAuthLogin } from '../settings.ts';

export const TOKEN_TIMEOUT_MS = 10_000;
/** For a server that does not say. */
const USUAL_LIFETIME_S = 60;

interface Token {
  readonly value: string;
  readonly expiresMs: number;
}

/** One token for all of a client's connections. It is replaced at half its life, so no session starts near its end. */
export class Tokens {
  #held: (Token & { readonly renewMs: number }) | undefined;
  #fetching: Promise<Token> | undefined;

  constructor(private readonly login: OAuthLogin | AwsLogin) {}

  async get(): Promise<string> {
    const held = this.#held;
    if (held && Date.now() < held.renewMs) return held.value;
    try {
      this.#fetching ??= this.#fetch().finally(() => (this.#fetching = undefined));
      return (await this.#fetching).value;
    } catch (error) {
      if (held && Date.now() < held.expiresMs) return held.value;
      throw error;
    }
  }

  /** For when a broker has refused it. */
  forget(): void {
    this.#held = undefined;
  }

  async #fetch(): Promise<Token> {
    const { login } = this;
    const token = await (login.mechanism === 'oauthbearer' ? requestToken(login) : signToken(login));
    this.#held = { ...token, renewMs: (Date.now() + token.expiresMs) / 2 };
    return token;
  }
}

const granted = z.object({ access_token: z.string().min(1), expires_in: z.coerce.number().catch(USUAL_LIFETIME_S) });
const refused = z.object({ error: z.string() });

/** RFC 6749, sections 4.4 and 2.3.1. */
async function requestToken({ tokenUrl, clientId, clientSecret, scope }: OAuthLogin): Promise<Token> {
  const server = `token server at ${new URL(tokenUrl).origin}`;
  const askedMs = Date.now();
  const response = await fetch(tokenUrl, {
    method: 'POST',
    headers: { authorization: `Basic ${btoa([clientId, clientSecret].map(encodeURIComponent).join(':'))}` },
    body: new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }),
    redirect: 'manual',
    signal: AbortSignal.timeout(TOKEN_TIMEOUT_MS),
  }).catch((error: unknown) => {
    const reason = messageOf(error instanceof Error ? (error.cause ?? error) : error);
    throw new Setback('down', `Cannot reach the ${server}: ${reason}.`);
  });
  const { ok, status } = response;
  const body: unknown = await response.json().catch(() => undefined);
  const { data: grant } = granted.safeParse(body);
  if (ok && grant) return { value: grant.access_token, expiresMs: askedMs + 1000 * grant.expires_in };

  if (status >= 500 || status === 429) throw new Setback('down', `The ${server} answered with status ${status}.`);
  const reason = refused.safeParse(body).data?.error;
  const answer = `status ${status}${reason ? `, ${quote(reason)}` : ''}`;
  const advice = 'Check tokenUrl, clientId, clientSecret and scope.';
  throw new BlockjoinError('ACCESS_DENIED', `The ${server} gave no token (${answer}). ${advice}`);
}

async function signToken({ region }: AwsLogin): Promise<Token> {
  const { generateAuthToken } = await import('aws-msk-iam-sasl-signer-js');
  try {
    const { token, expiryTime } = await generateAuthToken({ region });
    return { value: token, expiresMs: expiryTime };
  } catch (error) {
    throw new BlockjoinError('ACCESS_DENIED', `No AWS credentials could sign the login to MSK: ${messageOf(error)}`);
  }
}
