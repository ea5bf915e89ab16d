// Bundles the dashboard's page, and the compiled command with its larger dependencies, which starts 40% sooner so.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { build } from 'esbuild';

/** Hundreds of small files of plain JavaScript. The other dependencies are loaded from where they are installed. */
const BUNDLED = ['commander', 'kafkajs', 'protobufjs', 'rxjs', 'yaml', 'zod'];

/** Replaces `dist/cli` with the bundle. The library beside it stays as it was compiled. */
export async function bundleCommand(root) {
  const outdir = join(root, 'dist/cli');
  const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: ['dist/cli/main.js'],
    outdir,
    bundle: true,
    splitting: true,
    // This writes constants in where they are used. V8 loads one from another module anew at every turn of a loop.
    minifySyntax: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
    // On Node, RxJS offers only CommonJS, of which nothing can be left out.
    alias: { rxjs: './node_modules/rxjs/dist/esm/index.js' },
    banner: {
      js: "import { createRequire as requireAt } from 'node:module';\nconst require = requireAt(import.meta.url);",
    },
    plugins: [keepingAddresses(outdir, join(root, 'dist')), requiring],
    allowOverwrite: true,
    write: false,
    metafile: true,
  });
  rmSync(outdir, { recursive: true });
  mkdirSync(outdir);
  for (const { path, contents } of outputFiles) writeFileSync(path, contents);
  writeFileSync(join(outdir, 'LICENSES'), licencesOf(root, Object.keys(metafile.inputs)));
}

/** Makes `dist/ui/page`: one script and one style sheet, with their libraries in them, and the files that they go with. */
export async function bundlePage(root) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((name) => `src/ui/page/${name}`),
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'dist/ui/page',
    bundle: true,
    minify: true,
    format: 'esm',
    metafile: true,
  });
  writeFileSync(join(root, 'dist/ui/page/LICENSES'), licencesOf(root, Object.keys(metafile.inputs)));
}

/** A module finds the package's other files from its own address, so in the bundle it is told its old one. */
function keepingAddresses(outdir, dist) {
  const load = ({ path }) => {
    if (!path.startsWith(dist + sep)) return undefined;
    const address = `new URL(${JSON.stringify(relative(outdir, path).replaceAll(sep, '/'))}, import.meta.url).href`;
    return { contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', address), resolveDir: dirname(path) };
  };
  return { name: 'addresses', setup: (bundler) => bundler.onLoad({ filter: /\.js$/ }, load) };
}

/** To import CommonJS, Node first compiles a lexer. To import one of its own modules, it loads all the lazy parts too. */
const requiring = {
  name: 'requiring',
  setup(bundler) {
    bundler.onResolve({ filter: /^(node:.*|pino|@node-rs\/crc32)$/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'required' } : { path, external: true },
    );
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

function licencesOf(root, inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const textOf = (folder) => {
    const name = readdirSync(join(root, folder)).find((each) => /^licen[cs]e/i.test(each));
    return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(join(root, folder, name), 'utf8')}`;
  };
  return [...folders]
    .sort((a, b) => a.localeCompare(b))
    .map(textOf)
    .join('\n\n');
}
