import type { Socket } from 'node:net';
import KafkajsConnection, { type ConnectionOptions, type Logger } from 'kafkajs/src/network/connection.js';

/** Above the largest message. A TLS alert or an HTTP reply, read as a length, is larger still. */
const MAX_REPLY_BYTES = 256 << 20;
const NEVER_MS = 2 ** 31 - 1;

const ignore = () => {};
const SILENT: Logger = { namespace: () => SILENT, debug: ignore, info: ignore, warn: ignore, error: ignore };

/** The other end sent something that is not Kafka's protocol. */
export class Gibberish extends Error {
  constructor(readonly firstByte: number | undefined) {
    super('its answer is not in the Kafka protocol');
  }
}

/** The connection of kafkajs, which does the framing, SASL and throttling, with its faults mended. */
export class Wire extends KafkajsConnection {
  declare readonly socket: Socket;

  constructor(options: Pick<ConnectionOptions, 'host' | 'port' | 'sasl' | 'socketFactory'>) {
    super({
      ...options,
      sasl: options.sasl && { ...options.sasl },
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

  /** kafkajs would buffer a reply of any size, and throw from the socket's handler on a malformed one. */
  override processData(data: Buffer): void {
    try {
      super.processData(data);
      if (this.bytesNeeded > MAX_REPLY_BYTES) throw new RangeError('The reply is too long.');
    } catch {
      this.socket.destroy(new Gibberish(data.at(0)));
    }
    // It keeps an empty view of the last reply, and with that the whole reply.
    if (this.bytesBuffered === 0) this.chunks = [];
  }
}
