import { createRequire } from 'node:module';

/** The libraries that only some settings need, in code that cannot wait for an `import()`. */
interface Libraries {
  lmdb: typeof import('lmdb');
  luxon: typeof import('luxon');
  'libphonenumber-js': typeof import('libphonenumber-js');
}

/** Loads a library the first time that it is asked for. */
export const library: <Name extends keyof Libraries>(name: Name) => Libraries[Name] = createRequire(import.meta.url);
