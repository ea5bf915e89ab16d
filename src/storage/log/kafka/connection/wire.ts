import type { Socket } from 'node:net';
import KafkajsConnection, { type ConnectionOptions, type Logger } from 'kafkajs/src/network/connection.js';
import Encoder from 'kafkajs/src/protocol/encoder.js';
import type { Call } from '../requests.ts';

const CLIENT_ID = 'blockjoin';
const NEVER_MS = 2 ** 31 - 1;

const ignore = () => {};
const SILENT: Logger = { namespace: () => SILENT, debug: ignore, info: ignore, warn: ignore, error: ignore };

/** The connection of kafkajs, which does SASL and correlation, with its faults mended. */
export class Wire extends KafkajsConnection {
  declare readonly socket: Socket;

  constructor(options: Pick<ConnectionOptions, 'host' | 'port' | 'sasl' | 'socketFactory'>) {
    super({
      ...options,
      sasl: options.sasl && { ...options.sasl },
      clientId: CLIENT_ID,
      logger: SILENT,
      // The socket's owner keeps the time. These timeouts would wake every connection ten times a second.
      enforceRequestTimeout: false,
      connectionTimeout: NEVER_MS,
      // With the default of ten seconds, a shorter session logs in before every request, and the broker refuses that.
      reauthenticationThreshold: 1000,
    });

    // Left alone, the queue checks itself every millisecond for ever, even when it is empty.
    const queue = this.requestQueue;
    const scheduleCheck = queue.scheduleCheckPendingRequests.bind(queue);
    queue.scheduleCheckPendingRequests = () => {
      if (queue.pending.length > 0) scheduleCheck();
    };
  }

  /**
   * In place of `send`, which copies a request three times, and throws the first error code of a reply without saying
   * what that was about. Here the reply comes back unjudged.
   */
  async ask<Reply>({ request, response, clientId = CLIENT_ID }: Call<Reply>): Promise<Reply> {
    const { apiKey, apiName, apiVersion } = request;
    const body = await request.encode();
    const parts = Array.isArray(body) ? body : [body.buffer];
    const correlationId = this.nextCorrelationId();
    const header = new Encoder(32).writeInt32(0).writeInt16(apiKey).writeInt16(apiVersion);
    const head = header.writeInt32(correlationId).writeString(clientId).buffer;
    head.writeInt32BE(parts.reduce((sum, { length }) => sum + length, head.length - 4));

    const sendRequest = (): void => {
      this.socket.cork();
      for (const part of [head, ...parts]) this.socket.write(part);
      this.socket.uncork();
    };
    const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) => {
      const entry = { apiKey, apiName, apiVersion, correlationId, resolve, reject };
      this.requestQueue.push({ entry, expectResponse: true, sendRequest });
    });
    return response.decode(payload);
  }

  /** Takes one whole reply. */
  override processData(frame: Buffer): void {
    super.processData(frame);
    // It keeps an empty view of the reply, which it would then copy the next one onto.
    this.chunks = [];
  }
}
