// Compiles src/ to dist/, bundles the command, and puts the dashboard's files and its chart library beside its code.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleCommand } from './bundle.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const page = 'src/ui/page';
const require = createRequire(import.meta.url);
const compiler = join(dirname(require.resolve('typescript/package.json')), require('typescript/package.json').bin.tsc);

rmSync(join(root, 'dist'), { recursive: true, force: true });
try {
  // The page has a project of its own, so that no other code sees the browser's globals.
  for (const project of [page, '.']) {
    execFileSync(process.execPath, [compiler, '--project', project], { cwd: root, stdio: 'inherit' });
  }
} catch {
  process.exit(1);
}
await bundleCommand(root);
chmodSync(join(root, 'dist/cli/main.js'), 0o755);

const served = join(root, 'dist/ui/page');
cpSync(join(root, page), served, { recursive: true, filter: (path) => !/\.(ts|json)$/.test(path) });
const uplot = { 'uplot.js': 'dist/uPlot.iife.min.js', 'uplot.css': 'dist/uPlot.min.css', 'uplot.LICENSE': 'LICENSE' };
for (const [name, path] of Object.entries(uplot)) cpSync(require.resolve(`uplot/${path}`), join(served, name));
