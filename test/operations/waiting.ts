import { vi } from 'vitest';

/** Waits for a condition, and fails at once if one of the `workers` exits first. */
export async function whileRunning(workers, condition) {
  const holds = () => {
    const gone = workers.find(({ child }) => child.exitCode !== null);
    if (gone) throw new Error(`A worker exited with ${gone.child.exitCode}:\n${gone.output.stderr}`);
    return condition();
  };
  await vi.waitUntil(holds, { timeout: 90_000, interval: 25 });
}
