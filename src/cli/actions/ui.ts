import { once } from 'node:events';
import { LatestLog } from '../../storage/log/latest.ts';
import { serveDashboard } from '../../ui/dashboard.ts';
import { type NamedLookFlags, whereToLook } from '../looking.ts';
import { print, say } from '../print.ts';
import { stopSignal } from '../signals.ts';

interface UiFlags extends NamedLookFlags {
  readonly host: string;
  readonly port: number;
  readonly allowHost?: string[];
  readonly showRecords?: boolean;
}

export async function ui(flags: UiFlags): Promise<void> {
  const stopped = once(stopSignal('ends'), 'abort');
  const { host, port, allowHost: names = [], showRecords = false } = flags;
  const { address, many, one } = await whereToLook(flags);
  const logs = new LatestLog(address);
  try {
    await logs.current();
    const server = await serveDashboard({ logs, jobs: many, expected: one, host, port, names, showRecords });
    await print(`The dashboard is at http://${server.address}/\n`);
    const seen = `counts, ids${showRecords ? ', rejected records' : ''} and errors`;
    if (!server.isLoopback) say(`It has no login: whoever can reach this port sees ${seen}.`);
    await stopped;
    await server.close();
  } finally {
    await logs.close();
  }
}
