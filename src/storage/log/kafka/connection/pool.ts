import type { BufferPool } from '../../../../base/buffers.ts';
import type { Call } from '../requests.ts';
import { Connection } from './connection.ts';
import { type Endpoint, formatEndpoint, type Security } from './endpoint.ts';
import { Quotas } from './quotas.ts';

/**
 * Gives every request a connection to itself. A broker answers a connection's requests strictly in turn, so on a
 * shared one a long poll would hold up everything behind it.
 */
export class Pool {
  readonly #security: Security;
  readonly #quotas: Quotas;
  readonly #open = new Set<Connection>();
  /** The last to be used comes last and is taken first, so those that a burst left over time out. */
  #idle: { connection: Connection; mutedUntilMs: number }[] = [];
  #closed: Error | undefined;

  constructor(
    security: Security,
    private readonly buffers: BufferPool,
    warn: (message: string) => void,
  ) {
    this.#quotas = new Quotas(warn);
    this.#security = security;
  }

  async send<Reply>(endpoint: Endpoint, call: Call<Reply>): Promise<Reply> {
    const broker = formatEndpoint(endpoint);
    await this.#quotas.wait(broker, call.request.apiName);
    if (this.#closed) throw this.#closed;
    const connection = this.#takeIdle(broker) ?? this.#connect(endpoint);
    const reply = await connection.send(call);
    const mutedUntilMs = performance.now() + this.#quotas.heed(broker, call.request.apiName, reply);
    if (!connection.isClosed) this.#idle.push({ connection, mutedUntilMs });
    return reply;
  }

  /** Requests under way, and all later ones, reject with `reason`. */
  close(reason: Error): void {
    this.#closed = reason;
    this.#quotas.close();
    for (const connection of this.#open) connection.close(reason);
  }

  #takeIdle(broker: string): Connection | undefined {
    const nowMs = performance.now();
    const index = this.#idle.findLastIndex(
      ({ connection, mutedUntilMs }) => connection.broker === broker && mutedUntilMs <= nowMs,
    );
    return index < 0 ? undefined : this.#idle.splice(index, 1)[0].connection;
  }

  #connect(endpoint: Endpoint): Connection {
    const connection = new Connection(endpoint, this.#security, this.buffers, () => {
      this.#open.delete(connection);
      this.#idle = this.#idle.filter((other) => other.connection !== connection);
    });
    this.#open.add(connection);
    return connection;
  }
}
