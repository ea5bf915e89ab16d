// Compiles src/ to dist/, and bundles the command and the dashboard's page.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleCommand, bundlePage } from './bundle.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const require = createRequire(import.meta.url);
const compiler = join(dirname(require.resolve('typescript/package.json')), require('typescript/package.json').bin.tsc);

rmSync(join(root, 'dist'), { recursive: true, force: true });
try {
  execFileSync(process.execPath, [compiler], { cwd: root, stdio: 'inherit' });
} catch {
  process.exit(1);
}
await bundlePage(root);
await bundleCommand(root);
chmodSync(join(root, 'dist/cli/main.js'), 0o755);
