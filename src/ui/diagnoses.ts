import { messageOf } from '../base/errors.ts';
import { sleep } from '../base/waiting.ts';
import type { diagnose } from '../reports/explain/causes.ts';

const KEPT_MS = 10_000;
/** A page waits this long for a diagnosis, and then goes without it. */
const WAIT_MS = 300;

type Diagnosis = Awaited<ReturnType<typeof diagnose>>;

const saying = (finding: string): Diagnosis => ({ causes: [], findings: [finding] });

/** A diagnosis samples ids, which costs more than the rest of a page, and it changes slowly. So pages share one. */
export function nowAndThen(make: typeof diagnose): typeof diagnose {
  /** One for each leader, by the topic of its ids. */
  const all = new Map<string, typeof diagnose>();
  return (job, evidence) => {
    const { topic } = job.at('ids');
    const own = all.get(topic) ?? remembered(make);
    all.set(topic, own);
    return own(job, evidence);
  };
}

function remembered(make: typeof diagnose): typeof diagnose {
  let [known, knownState] = [saying('Still looking for causes.'), ''];
  let [dueMs, making]: [number, Promise<void> | undefined] = [0, undefined];
  return async (job, evidence) => {
    const { state } = job;
    if (!making && (state !== knownState || Date.now() > dueMs)) {
      making = make(job, evidence)
        .catch((error: unknown) => saying(`Looking for causes failed. ${messageOf(error)}`))
        .then((made) => {
          [known, knownState, dueMs, making] = [made, state, Date.now() + KEPT_MS, undefined];
        });
      await Promise.race([making, sleep(WAIT_MS)]);
    }
    return known;
  };
}
