/** The folders of `src`. Each may import only from those before it. `docs/architecture.md` says what they hold. */
const LAYERS = [
  'base',
  'records',
  'join',
  'privacy',
  'storage',
  'protocol',
  'config',
  'operators',
  'job',
  'tracking',
  'ingest',
  'consume',
  'stages',
  'reports',
  'worker',
  'api',
  'ui',
  'cli',
];

const STAGES = ['scan', 'exchange', 'blinding', 'join', 'dump', 'lifecycle'];

const KAFKA = { group: ['kafkajs', 'kafkajs/**'], message: 'Only storage/log knows Kafka.' };
const INPUT_AND_OUTPUT = {
  group: ['node:fs', 'node:fs/*', 'node:net', 'node:http', 'node:stream', 'node:timers', 'node:timers/*', 'rxjs'],
  message: 'Records and joiners have no I/O and no clock.',
};

/** The rule for the files that lie `depth` folders down in a layer, from where `../` must be said that often. */
function importsOf(layer, depth) {
  const later = LAYERS.slice(LAYERS.indexOf(layer) + 1);
  const climbing = (levels, names) => names.map((name) => `${'../'.repeat(levels)}${name}`);
  const folders = (names) => names.map((name) => `${name}/**`);
  const patterns = [
    { group: climbing(depth, [...folders(later), 'index.ts']), message: `${layer} imports only the layers before it.` },
    ...(layer === 'storage' ? [] : [KAFKA]),
    ...(layer === 'records' || layer === 'join' ? [INPUT_AND_OUTPUT] : []),
    ...(layer === 'stages' && depth > 1
      ? [{ group: climbing(depth - 1, folders(STAGES)), message: 'Stages meet only in the log.' }]
      : []),
  ];
  return {
    files: [`src/${layer}/${'*/'.repeat(depth - 1)}*.{ts,tsx}`],
    rules: { 'no-restricted-imports': ['error', { patterns }] },
  };
}

export default {
  plugins: ['typescript', 'import', 'unicorn', 'oxc'],
  categories: { correctness: 'error' },
  ignorePatterns: ['dist'],
  rules: { 'import/no-cycle': 'error', eqeqeq: 'error', 'prefer-const': 'error' },
  overrides: [
    {
      files: ['src/**'],
      rules: {
        'typescript/no-explicit-any': 'error',
        'typescript/no-non-null-assertion': 'error',
        'typescript/no-unsafe-type-assertion': 'error',
        'typescript/no-unsafe-assignment': 'error',
        'typescript/no-unsafe-argument': 'error',
        'typescript/no-unsafe-return': 'error',
        'typescript/no-misused-promises': 'error',
        'typescript/explicit-module-boundary-types': 'error',
        'no-console': 'error',
      },
    },
    ...LAYERS.flatMap((layer) => [1, 2, 3, 4].map((depth) => importsOf(layer, depth))),
  ],
};
