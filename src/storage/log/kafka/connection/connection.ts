import type { Socket } from 'node:net';
import type { Versions } from 'kafkajs/src/network/connection.js';
import type { BufferPool } from '../../../../base/buffers.ts';
import { BlockjoinError } from '../../../../base/errors.ts';
import { apiVersions, BROKER_TIMEOUT_MS, type Call } from '../requests.ts';
import { diagnose, type Stage } from './diagnosis.ts';
import { type Endpoint, formatEndpoint, openSocket, type Security } from './endpoint.ts';
import { framesTo } from './frames.ts';
import { TOKEN_TIMEOUT_MS } from './tokens.ts';
import { Wire } from './wire.ts';

/** These count silence, not duration, so a large message on a slow link is in no danger. */
const OPENING_SILENCE_MS = 5000;
const LOGIN_SILENCE_MS = OPENING_SILENCE_MS + TOKEN_TIMEOUT_MS;
const REPLY_SILENCE_MS = BROKER_TIMEOUT_MS + 2000;
/** Sooner than a firewall or the broker would drop it. */
const IDLE_MS = 60_000;

const systemError = (code: `E${string}`) => Object.assign(new Error(code), { code });

/** One socket to one broker, for one request at a time. Any failure closes it. While idle it holds no process open. */
export class Connection {
  readonly broker: string;
  readonly #security: Security;
  readonly #wire: Wire;
  readonly #onClose: () => void;
  #socket: Socket | undefined;
  #stage: Stage = 'connecting';
  #versions: Versions = {};
  #failure: Error | undefined;
  #interrupt: ((failure: Error) => void) | undefined;

  constructor(endpoint: Endpoint, security: Security, buffers: BufferPool, onClose: () => void) {
    this.broker = formatEndpoint(endpoint);
    this.#security = security;
    this.#onClose = onClose;
    const frames = framesTo(
      buffers,
      (frame) => this.#wire.processData(frame),
      (fault) => this.#fail(fault),
    );
    this.#wire = new Wire({
      ...endpoint,
      sasl: security.sasl,
      socketFactory: ({ onConnect }) => this.#watch(openSocket(endpoint, security, frames, onConnect)),
    });
  }

  get isClosed(): boolean {
    return this.#failure !== undefined;
  }

  async send<Reply>(call: Call<Reply>): Promise<Reply> {
    if (this.#stage === 'connecting') await this.#open();
    this.#checkVersion(call);
    // A SASL session that is about to end is renewed first.
    if (this.#security.sasl) await this.#await(this.#wire.authenticate(), LOGIN_SILENCE_MS);
    const reply = await this.#await(this.#wire.ask(call), REPLY_SILENCE_MS + (call.heldMs ?? 0));
    this.#stage = 'working';
    this.#socket?.setTimeout(IDLE_MS).unref();
    return reply;
  }

  /** A request under way rejects with `failure`. */
  close(failure: Error): void {
    if (this.#failure) return;
    this.#failure = failure;
    this.#interrupt?.(failure);
    // With an error, so that kafkajs clears its timers too.
    this.#socket?.destroy(failure);
    this.#wire.requestQueue.destroy();
    this.#onClose();
  }

  async #open(): Promise<void> {
    await this.#await(this.#wire.connect(), OPENING_SILENCE_MS);

    this.#stage = 'greeting';
    const greeting = await this.#await(this.#wire.ask(apiVersions()), OPENING_SILENCE_MS);
    this.#versions = Object.fromEntries(greeting.apiVersions.map((api) => [api.apiKey, api]));

    this.#stage = 'authenticating';
    this.#wire.setVersions(this.#versions);
    this.#wire.setSupportAuthenticationProtocol(true);
    await this.#await(this.#wire.authenticate(), LOGIN_SILENCE_MS);
    this.#stage = 'asking';
  }

  #await<T>(work: Promise<T>, silenceMs: number): Promise<T> {
    this.#socket?.setTimeout(silenceMs).ref();
    return new Promise<T>((resolve, reject) => {
      work.then(resolve, (error: unknown) => this.#fail(error));
      this.#interrupt = reject;
      if (this.#failure) reject(this.#failure);
    }).finally(() => (this.#interrupt = undefined));
  }

  /** Our listeners come before those of kafkajs, which would lose the cause. */
  #watch(socket: Socket): Socket {
    this.#socket = socket;
    return socket
      .on('error', (error) => this.#fail(error))
      .on('end', () => this.#fail(systemError('ECONNRESET')))
      .on('timeout', () => this.#fail(systemError('ETIMEDOUT')));
  }

  #fail(cause: unknown): void {
    if (!this.#failure) this.close(diagnose(cause, this.broker, this.#stage, this.#security));
  }

  #checkVersion({ request: { apiKey, apiName, apiVersion } }: Call<unknown>): void {
    const { minVersion = Infinity, maxVersion = -1 } = this.#versions[apiKey] ?? {};
    if (minVersion <= apiVersion && apiVersion <= maxVersion) return;
    const message = `Kafka at ${this.broker} does not speak version ${apiVersion} of ${apiName}. Use Kafka 3 or 4.`;
    const failure = new BlockjoinError('UNSUPPORTED_VERSION', message);
    this.close(failure);
    throw failure;
  }
}
