import { vi } from 'vitest';

/** Starts the built dashboard in a workspace, on a port of its own. */
export async function startDashboard(space, ...flags) {
  const { child, output, exited } = space.start('ui', '--port', 0, ...flags);
  const [url] = await vi.waitUntil(() => /http:\S+/.exec(output.stdout), { timeout: 60_000 });
  return { url, child, stop: () => (child.kill('SIGTERM'), exited) };
}
