import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { LOOPBACK } from '../../scripts/kafka/ports.ts';

/** Stands before a broker's listener, and can make it seem down or hung. */
export async function startProxy({ advertisedPort, port }) {
  const sockets = new Set<Socket>();
  let isHung = false;
  const server = createServer((client) => {
    const pair = [client, connect(port, LOOPBACK)];
    for (const [at, socket] of pair.entries()) {
      sockets.add(socket);
      socket.on('data', (bytes) => isHung || pair[1 - at].write(bytes));
      socket.on('error', () => {}).on('close', () => (sockets.delete(socket), pair[1 - at].destroy()));
    }
  });
  const cut = () => sockets.forEach((socket) => socket.destroy());
  const proxy = {
    hang: () => void (isHung = true),
    down: () => (server.close(), cut()),
    async up() {
      isHung = false;
      cut();
      if (!server.listening) await once(server.listen(advertisedPort, LOOPBACK), 'listening');
    },
  };
  await proxy.up();
  onTestFinished(proxy.down);
  return proxy;
}
