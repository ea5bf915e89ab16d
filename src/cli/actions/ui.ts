import { once } from 'node:events';
import { serveDashboard } from '../../ui/dashboard.ts';
import { looking, type NamedLookFlags } from '../looking.ts';
import { print, say } from '../print.ts';
import { stopSignal } from '../signals.ts';

interface UiFlags extends NamedLookFlags {
  readonly host: string;
  readonly port: number;
  readonly allowHost?: string[];
}

export function ui(flags: UiFlags): Promise<void> {
  const stopped = once(stopSignal('ends'), 'abort');
  return looking(flags, async ({ log, many, one }) => {
    const { host, port, allowHost: names = [] } = flags;
    const server = await serveDashboard({ log, jobs: many, expected: one, host, port, names });
    await print(`The dashboard is at http://${server.address}/\n`);
    if (!server.isLoopback) say('It has no login: whoever can reach this port sees counts, ids and errors.');
    await stopped;
    await server.close();
  });
}
