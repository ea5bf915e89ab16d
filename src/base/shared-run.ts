/**
 * Makes a function that resolves as a run of `work` does that began after the call. Runs never overlap, and all who call
 * during one share the next. So a thousand partitions that each want a fresh look at a topic read it twice.
 */
export function sharedRun<T>(work: () => Promise<T>): () => Promise<T> {
  let current: Promise<T> | undefined;
  let next: Promise<T> | undefined;
  const start = (): Promise<T> => {
    next = undefined;
    return (current = work().finally(() => (current = undefined)));
  };
  return () => next ?? (current ? (next = current.then(start, start)) : start());
}
